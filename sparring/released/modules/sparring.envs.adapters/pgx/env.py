"""An import path of 0.2.0."""

from sparring.envs.adapters.jax_env import Env, State
