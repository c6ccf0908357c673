"""An import path of 0.2.0."""

from sparring.envs.race.jax_rules import RaceEnv
