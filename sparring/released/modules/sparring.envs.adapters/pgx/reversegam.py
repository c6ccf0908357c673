"""An import path of 0.2.0."""

from sparring.envs.reversegam.jax_rules import Discs, ReversegamEnv
