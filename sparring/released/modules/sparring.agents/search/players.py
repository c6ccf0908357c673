"""An import path of 0.1.0."""

from sparring.agents.reversegam.search_agents import Search
