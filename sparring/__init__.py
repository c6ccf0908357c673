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
from sparring.core.old_paths import old_modules
from sparring.registry import game_table

if TYPE_CHECKING:
    from sparring.agents.external.networks import torch_policy
    from sparring.agents.external.policies import batched
    from sparring.agents.external.text_policies import text_policy
    from sparring.agents.learning.saving import TrainedAgent
    from sparring.agents.race.recursion import is_winning_sum
    from sparring.agents.tree.search import SearchResult, TreeSearch
    from sparring.benchmarks.reports.attacks import ExploitResult
    from sparring.benchmarks.reports.comparisons import Comparison
    from sparring.benchmarks.reports.grades import Grade
    from sparring.benchmarks.reports.leagues import BenchResult, TournamentResult
    from sparring.benchmarks.reports.loading import load_result
    from sparring.benchmarks.reports.matches import MatchResult
    from sparring.benchmarks.reports.ratings import RatingResult
    from sparring.benchmarks.reports.reviews import Review
    from sparring.benchmarks.reports.solutions import Evaluation, Solution, SolvedFile
    from sparring.benchmarks.reports.summaries import Summary
    from sparring.benchmarks.summarizing import summarize
    from sparring.environments import make_aec, make_jax, make_parallel, make_sb3_vec, make_text
    from sparring.envs.custom.interface import Rules
    from sparring.envs.game import Game
    from sparring.envs.records.collection import GameCollection
    from sparring.envs.records.record import GameRecord
    from sparring.envs.state import State
    from sparring.game_records import play_games, read_games, review
    from sparring.language_models import move_reward, questions
    from sparring.matches import bench, compare, make_policy, match, rate, tournament
    from sparring.perfect_play import evaluate, exploit, grade, sample_positions, solve, solve_file
    from sparring.registry.games import check_game, make_game, register_game
    from sparring.training import make_sb3_callback, train
else:
    # These load on first use, so that importing Sparring does not import Numba.
    _HOMES = {
        "agents.external.networks": "torch_policy",
        "agents.external.policies": "batched",
        "agents.external.text_policies": "text_policy",
        "agents.learning.saving": "TrainedAgent",
        "agents.race.recursion": "is_winning_sum",
        "benchmarks.reports.attacks": "ExploitResult",
        "benchmarks.reports.comparisons": "Comparison",
        "benchmarks.reports.grades": "Grade",
        "benchmarks.reports.leagues": "BenchResult TournamentResult",
        "benchmarks.reports.loading": "load_result",
        "benchmarks.reports.matches": "MatchResult",
        "benchmarks.reports.ratings": "RatingResult",
        "benchmarks.reports.reviews": "Review",
        "benchmarks.reports.solutions": "Evaluation Solution SolvedFile",
        "benchmarks.reports.summaries": "Summary",
        "benchmarks.summarizing": "summarize",
        "environments": "make_aec make_jax make_parallel make_sb3_vec make_text",
        "envs.custom.interface": "Rules",
        "envs.game": "Game",
        "game_records": "play_games read_games review",
        "envs.records.collection": "GameCollection",
        "envs.records.record": "GameRecord",
        "envs.state": "State",
        "language_models": "move_reward questions",
        "matches": "bench compare make_policy match rate tournament",
        "perfect_play": "evaluate exploit grade sample_positions solve solve_file",
        "registry.games": "check_game make_game register_game",
        "agents.tree.search": "SearchResult TreeSearch",
        "training": "make_sb3_callback train",
    }

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(importlib.import_module(f"sparring.{module}"), name)
        if name in ("games", "roster"):  # 0.1.0 imported these itself.
            return importlib.import_module(f"sparring.{name}")
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = "0.3.0"
__all__ = [
    "BenchResult",
    "Comparison",
    "Evaluation",
    "ExploitResult",
    "Game",
    "GameCollection",
    "GameRecord",
    "Grade",
    "IllegalMoveError",
    "Interrupted",
    "MatchResult",
    "PolicyError",
    "PositionError",
    "RatingResult",
    "Review",
    "Rules",
    "SearchResult",
    "Solution",
    "SolvedFile",
    "SparringError",
    "State",
    "Summary",
    "TimeLimitError",
    "TournamentResult",
    "TrainedAgent",
    "TreeSearch",
    "batched",
    "bench",
    "check_game",
    "compare",
    "evaluate",
    "exploit",
    "grade",
    "is_winning_sum",
    "load_result",
    "make_aec",
    "make_game",
    "make_jax",
    "make_parallel",
    "make_policy",
    "make_sb3_callback",
    "make_sb3_vec",
    "make_text",
    "match",
    "move_reward",
    "play_games",
    "questions",
    "rate",
    "read_games",
    "register_game",
    "review",
    "sample_positions",
    "solve",
    "solve_file",
    "summarize",
    "text_policy",
    "torch_policy",
    "tournament",
    "train",
]

__path__.append(old_modules(__name__))
game_table.register_built_in()
