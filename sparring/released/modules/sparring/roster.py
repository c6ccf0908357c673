"""An import path of 0.1.0."""

from sparring.registry.agents import find_agent
