"""AlphaZero's own part of a training: its defaults, and self-play with solved endgames."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from sparring.agents.learning.alphazero import algorithm
from sparring.agents.learning.alphazero.training import Defaults, Method, targets
from sparring.agents.learning.learner import TrainingRun
from sparring.agents.search.solver import thread_solver
from sparring.core.errors import SparringError
from sparring.games.arrays import Flags, Floats
from sparring.games.game import Game
from sparring.games.state import State, unwrap

_FOR_SMALL_GAMES = {"width": 96, "blocks": 2}
_FOR_LARGE_BOARDS = {"solved_moves": 12, "simulations": 8, "trace_decay": 0.8}
_FOR_CONVOLUTIONS = {"width": 16, "blocks": 2}
_FOR_COSTLY_NETWORKS = {"games_in_round": 128, "games_in_job": 64, "batch_size": 256, "reuse": 2.0}
_FOR_COSTLY_NETWORKS_ON_LARGE_BOARDS = {"simulations": 4}
_FOR_A_GPU = {
    "games_in_round": 8192,
    "games_in_job": 8192,
    "threads": 4,
    "half_precision": True,
    "batch_size": 4096,
    "reuse": 2.0,
}
# Longer solving would keep the GPU waiting.
_FOR_LARGE_BOARDS_ON_A_GPU = {"solved_moves": 8, "simulations": 32}
_FOR_CONVOLUTIONS_ON_A_GPU = {"width": 128, "blocks": 6}
_TEMPERATURE = 1 / 6  # In clear leads: that of a solved position's policy.


@dataclasses.dataclass(frozen=True)
class Settings(algorithm.Settings):
    solved_moves: int = 0
    """With at most so many moves left, the solver plays and teaches in place of the search."""


def _defaults(game: Game, network: str, on_gpu: bool) -> Defaults:
    is_small, is_conv = game.rules.reachable is not None, network == "conv"
    is_large, is_costly = thread_solver(game).estimates, network != "perceptron"
    return [
        (is_small, _FOR_SMALL_GAMES),
        (is_large, _FOR_LARGE_BOARDS),
        (is_costly, _FOR_COSTLY_NETWORKS),
        (is_costly and is_large, _FOR_COSTLY_NETWORKS_ON_LARGE_BOARDS),
        (is_conv, _FOR_CONVOLUTIONS),
        (on_gpu and not is_small, _FOR_A_GPU),
        (on_gpu and is_large, _FOR_LARGE_BOARDS_ON_A_GPU),
        (on_gpu and not is_small and is_conv, _FOR_CONVOLUTIONS_ON_A_GPU),
    ]


def _make_play(run: TrainingRun, settings: Settings) -> Callable[..., algorithm.Samples]:
    game = run.game
    if not settings.solved_moves:
        return algorithm.self_play
    if game.rules.moves_left(game.rules.start()) is None:
        raise SparringError(f"solved_moves does not apply: {game.name} counts no moves left")
    endgame = functools.partial(_solved, game, settings.solved_moves)
    return functools.partial(algorithm.self_play, endgame=endgame)


def _solved(game: Game, most_moves: int, state: State) -> tuple[Flags, Floats, Floats]:
    positions, solver = unwrap(game, state), thread_solver(game)
    moves_left = game.rules.moves_left(positions)
    assert moves_left is not None
    late = moves_left <= most_moves
    margins = solver.run(lambda: solver.scores(positions[late]))
    legal = np.where(state.legal_action_mask[late], margins, np.nan)
    return late, *targets(game, legal, _TEMPERATURE * game.spec.clear_lead)


METHOD = Method("alphazero", Settings, _defaults, _make_play)
