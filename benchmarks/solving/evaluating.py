"""The value of every legal move of a batch: exact near the end, and estimated before that."""

import numpy as np

from sparring.agents.minimax import TooLargeError
from sparring.agents.solver import Solver, thread_solver
from sparring.benchmarks.reports.solutions import Evaluation
from sparring.core.errors import SparringError
from sparring.envs.arrays import OVER, Flags, Floats, Positions
from sparring.envs.game import Game

USUAL_DEPTH = 8
_BATCH = 1 << 14


def evaluate(game: Game, positions: Positions, depth: int, threads: int = 1) -> Evaluation:
    solver, exact = thread_solver(game, threads), np.ones(len(positions), np.bool_)
    moves_left = game.rules.moves_left(positions)
    if solver.estimates and moves_left is not None:
        moves_left[positions[:, OVER] == 1] = 0
        if min(depth, moves_left.max(initial=0)) > game.spec.max_moves_left:
            raise SparringError(
                f"a depth of {depth} is over the limit of {game.spec.max_moves_left}"
            )
        exact = moves_left <= depth
    values = np.full((len(positions), game.action_count), np.nan)
    order = np.arange(len(positions))
    if not solver.estimates and moves_left is not None:
        order = np.argsort(-moves_left, kind="stable")  # So that any refusal comes at once.

    def search() -> None:
        for first in range(0, len(positions), _BATCH):
            rows = order[first : first + _BATCH]
            values[rows] = _action_values(solver, positions[rows], exact[rows], depth)

    try:
        solver.run(search)
    except TooLargeError as error:
        raise TooLargeError(
            f"{error}. Its values are never estimated, whatever the depth"
        ) from None
    return Evaluation(values, exact)


def _action_values(solver: Solver, positions: Positions, exact: Flags, depth: int) -> Floats:
    legal = solver.rules.legal(positions)
    rows, actions, step = solver.rules.successors(positions, legal)
    solved, after, values = exact[rows], np.empty(len(rows)), np.full(legal.shape, np.nan)
    if solved.any():
        after[solved] = solver.values(step.positions[solved])
    if not solved.all():
        after[~solved] = solver.estimate(step.positions[~solved], depth - 1)
    values[rows, actions] = 0 - after  # Which is never -0.0.
    return values
