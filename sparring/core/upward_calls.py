"""The few calls that reach up to a higher layer. Every other dependency is an ordinary import."""

import enum
import pkgutil
from typing import Any


class Upward(enum.Enum):
    # A game names its solver and its JAX environment.
    ALPHA_BETA = "sparring.agents.search.alpha_beta:AlphaBeta"
    MINIMAX = "sparring.agents.search.minimax:Minimax"
    RACE_SOLVER = "sparring.agents.race:RaceSolver"
    REVERSEGAM_SOLVER = "sparring.agents.reversegam.engine.searcher:Searcher"
    CONNECT4_JAX = "sparring.envs.jax.connect4:make_env"
    RACE_JAX = "sparring.envs.jax.race:make_env"
    REVERSEGAM_JAX = "sparring.envs.jax.reversegam:make_env"

    # Recorded games have methods that label their moves, and that draw them.
    MOVE_VALUES = "sparring.agents.search.move_values"
    VIEWER = "sparring.benchmarks.viewer.page"

    # A Stable-Baselines3 model is fed as the environment that it holds would feed it.
    ENV_CLASSES = "sparring.types"

    # These make an object again from its pickle.
    RESTORE_AGENT = "sparring.agents.registry:restore"
    MAKE_JAX = "sparring:make_jax"

    # These bring what an earlier release stored up to date.
    OLD_FILES = "sparring.storage.files"
    OLD_RESULTS = "sparring.storage.results"

    def load(self) -> Any:
        return pkgutil.resolve_name(self.value)
