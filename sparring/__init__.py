"""A reinforcement-learning gym for two-player games, with perfect play to measure against.

Importing it registers the environments with Gymnasium and PettingZoo. Only `__all__` is public.
"""

import importlib
from typing import TYPE_CHECKING

from sparring.core.errors import (
    IllegalMoveError,
    Interrupted,
    PolicyError,
    PositionError,
    SparringError,
    TimeLimitError,
)
from sparring.registry import games
from sparring.released import aliases

if TYPE_CHECKING:
    from sparring.agents.external.policies import batched
    from sparring.agents.race import is_winning_sum
    from sparring.environments import make_aec, make_sb3_vec
    from sparring.harness import bench, grade, make_policy, match, solve, solve_file
    from sparring.training import train
else:
    # These load on first use, so that importing Sparring does not import Numba.
    _HOMES = {
        "sparring.agents.external.policies": ["batched"],
        "sparring.agents.race": ["is_winning_sum"],
        "sparring.environments": ["make_aec", "make_sb3_vec"],
        "sparring.harness": ["bench", "grade", "make_policy", "match", "solve", "solve_file"],
        "sparring.training": ["train"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(module), name)
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = "0.1.0"
__all__ = [
    "IllegalMoveError",
    "Interrupted",
    "PolicyError",
    "PositionError",
    "SparringError",
    "TimeLimitError",
    "batched",
    "bench",
    "grade",
    "is_winning_sum",
    "make_aec",
    "make_policy",
    "make_sb3_vec",
    "match",
    "solve",
    "solve_file",
    "train",
]

aliases.install()
games.register()
