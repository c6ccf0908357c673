"""An import path of 0.1.0."""

from sparring.agents.external.policies import Batched, batched
from sparring.released.pickles import Bot, ImportedPolicy, UserPolicy, load_function
