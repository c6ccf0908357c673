"""The value of every legal move of a batch: exact near the end, and estimated before that."""

from dataclasses import dataclass

import numpy as np

from sparring.agents.search.solver import MakeSolver, Solver, thread_solver
from sparring.core.errors import SparringError, TooLargeError
from sparring.core.public import public
from sparring.games.arrays import OVER, Flags, Floats, Positions
from sparring.games.game import Game
from sparring.games.rules import MOST_SOLVED

USUAL_DEPTH = 8
_MOST_SECONDS = 300  # For one step of all the games.


_BATCH = 1 << 12
_BRIEF_SEARCH = 10_000  # Positions, doubled for each ply: a tenth of a second, or less.


@public
@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `sparring.evaluate` returns: the value of every legal move in `n` positions.

    Attributes:
        action_values: `(n, action_count)` final margins for the side to move, with NaN where an
            action is illegal.
        exact: `(n,)` booleans that say which rows were solved. The others are estimates.

    Examples:
        >>> game = sparring.make_game("race-to-21")
        >>> found = sparring.evaluate(game, game.parse([16, 20]))
        >>> found.action_values.tolist(), found.exact.tolist()
        ([[-1.0, 1.0], [1.0, nan]], [True, True])
    """

    action_values: Floats
    exact: Flags


def evaluate(
    game: Game, positions: Positions, depth: int, threads: int = 1, make: MakeSolver | None = None
) -> Evaluation:
    solver, exact = thread_solver(game, threads, make), np.ones(len(positions), np.bool_)
    moves_left, order, is_brief = game.rules.moves_left(positions), np.arange(len(positions)), False
    if solver.estimates and moves_left is not None:
        moves_left[positions[:, OVER] == 1] = 0
        if (plies := min(depth, int(moves_left.max(initial=0)))) > game.spec.max_moves_left:
            raise SparringError(
                f"a depth of {depth} is over the limit of {game.spec.max_moves_left}"
            )
        exact, is_brief = moves_left <= depth, len(positions) << plies <= _BRIEF_SEARCH
    elif moves_left is not None:
        order = np.argsort(-moves_left, kind="stable")  # So that any refusal comes at once.
    values = np.full((len(positions), game.action_count), np.nan)

    def search() -> Evaluation:
        for first in range(0, len(positions), _BATCH):
            rows = order[first : first + _BATCH]
            batch = positions.take(rows, axis=0)
            parents, actions, step = game.rules.successors(batch, game.rules.legal(batch))
            after = _values(solver, step.positions, exact[rows[parents]], depth - 1)
            values[rows[parents], actions] = 0 - after  # Which is never -0.0.
        return Evaluation(values, exact)

    try:
        # A search that is over in a moment need not be stoppable, which spares it a thread.
        return search() if is_brief else solver.run(search)
    except TooLargeError as error:
        raise TooLargeError(
            f"{error}. Its values are never estimated, whatever the depth"
        ) from None


def _values(solver: Solver, positions: Positions, exact: Flags, depth: int) -> Floats:
    values = np.empty(len(positions))
    if len(rows := exact.nonzero()[0]):
        values[rows] = solver.values(positions.take(rows, axis=0))
    if len(rows := (~exact).nonzero()[0]):
        values[rows] = solver.estimate(positions.take(rows, axis=0), depth)
    return values


def check_teacher(game: Game, starts: Positions, depth: int) -> None:
    """Refuse to value all the moves of games from these starts, if even one game is too much."""
    moves_left = game.rules.moves_left(starts)
    if thread_solver(game).estimates:
        assert moves_left is not None
        most = int(moves_left.max(initial=0))
        limit = min(MOST_SOLVED, affordable_depth(game, most))
        if depth > limit and most > MOST_SOLVED:
            raise SparringError(
                f"teacher_depth={depth} would take from minutes to hours for each game of "
                f"{game.name}: use a depth of at most {limit}"
            )
        return
    earliest = 0 if moves_left is None or not len(starts) else int(moves_left.argmax())
    try:
        evaluate(game, starts[earliest : earliest + 1], depth)
    except TooLargeError:
        raise SparringError(
            f"the teacher of {game.name} must solve each position, whatever its depth, and the "
            "game is too large to solve from where these games begin: give their later positions "
            "to sparring.evaluate"
        ) from None


def affordable_depth(game: Game, count: int) -> int:
    """From times measured in the middle of games with 37 and 65 actions, on one core."""
    seconds_at_depth_1 = 2e-4 * (game.action_count / 65) ** 4 * max(count, 1)
    return 1 + max(0, int(np.log(_MOST_SECONDS / seconds_at_depth_1) / np.log(1.8)))
