"""An import path of 0.2.0."""

from sparring.agents.race.jax_policies import optimal
from sparring.agents.reversegam.jax_policies import greedy
from sparring.envs.adapters.jax_env import random_policy as random
