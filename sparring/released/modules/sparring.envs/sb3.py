"""An import path of 0.1.0."""

from sparring.envs.adapters.sb3 import LearnerVecEnv
