"""The names in the JAX states that 0.2.0 and 0.3.0 pickled."""

from sparring.envs.jax.env import JaxState as State
from sparring.envs.jax.env import random_policy
from sparring.envs.jax.race import RaceEnv, optimal
from sparring.envs.jax.reversegam import Bits, Discs, ReversegamEnv, greedy, search, weighted

random = random_policy
