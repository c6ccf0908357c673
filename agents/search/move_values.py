"""What each legal move is worth, and what it loses: exact near the end, and estimated earlier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search.solver import MakeSolver, Solver, thread_solver
from sparring.core.errors import SparringError, TooLargeError
from sparring.core.public import public
from sparring.games.arrays import OVER, Flags, Floats, Ints, Positions
from sparring.games.game import Game
from sparring.games.rules import MOST_SOLVED, PackedRules

USUAL_DEPTH = 8
_MOST_SECONDS = 300  # The longest that a teacher may take over one step, or one recorded game.
_MOST_TRIAL_NODES = 2 * 10**7  # A few seconds of compiled search.
_BATCH = 1 << 12
_BRIEF_SEARCH = 10_000  # Up to this `positions * 2**plies`, a search takes under 0.1 seconds.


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


class MoveTable:
    """What each move loses against perfect play, in a batch of positions or in a single one.

    `values` has the mover's final margin for each action, with NaN where the action is illegal.
    An illegal move or a resignation counts as the worst loss that the game allows.
    """

    def __init__(self, values: Floats, max_margin: int) -> None:
        self.values, self.max_margin = values, max_margin
        self.best: Floats = np.fmax.reduce(values, axis=-1)

    @classmethod
    def from_scores(cls, rules: PackedRules, positions: Positions, scores: Ints) -> "MoveTable":
        """Make the table of what `Solver.scores` gives."""
        return cls(np.where(rules.legal(positions), scores, np.nan), rules.max_margin)

    def __getitem__(self, rows: Any) -> "MoveTable":
        return MoveTable(self.values[rows], self.max_margin)

    @property
    def legal(self) -> Flags:
        return ~np.isnan(self.values)

    @property
    def is_best(self) -> Flags:
        return np.asarray(self.values == self.best[..., None])

    @property
    def keeps_result(self) -> Flags:
        """Which actions are legal, and keep the win, draw or loss that perfect play has."""
        return np.asarray(np.sign(self.values) == np.sign(self.best[..., None]))

    @property
    def is_decisive(self) -> Flags:
        """Which positions have a legal move that gives up the win or the draw."""
        return np.asarray((self.legal & ~self.keeps_result).any(axis=-1))

    @property
    def forfeit_loss(self) -> Floats:
        return self.best + self.max_margin

    @property
    def losses(self) -> Floats:
        """The margin that each action gives away."""
        return self.best[..., None] - np.where(self.legal, self.values, -self.max_margin)

    def loss_of(self, actions: NDArray[np.integer]) -> Floats:
        """The margin given away by one action in each position. A negative action resigns."""
        played = self.values[np.arange(len(actions)), np.maximum(actions, 0)]
        played[np.isnan(played) | (actions < 0)] = -self.max_margin
        return np.asarray(self.best - played)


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
        order = np.argsort(-moves_left, kind="stable")  # The hardest first, to fail early.
    values = np.empty((len(positions), game.action_count))

    def search() -> Evaluation:
        for chosen, plies in (order[exact[order]], None), ((~exact).nonzero()[0], depth):
            for first in range(0, len(chosen), _BATCH):
                rows = chosen[first : first + _BATCH]
                values[rows] = solver.move_values(positions.take(rows, axis=0), plies)
        return Evaluation(values, exact)

    try:
        # A search that is over in a moment need not be stoppable, which spares it a thread.
        return search() if is_brief else solver.run(search)
    except TooLargeError as error:
        raise TooLargeError(
            f"{error}. Its values are never estimated, whatever the depth"
        ) from None


def check_teacher(game: Game, starts: Positions, depth: int, advice: str) -> None:
    """Refuse to label games from these starts, if even one game would take too long."""
    if thread_solver(game).estimates:
        most = most_moves_left(game, starts)
        if most > MOST_SOLVED and depth > (limit := affordable_depth(game, most)):
            raise SparringError(
                f"teacher_depth={depth} would take from minutes to hours for each game of "
                f"{game.name}: use a depth of at most {limit}"
            )
    elif not can_solve(game, starts, trials=1):
        raise SparringError(
            f"the teacher of {game.name} must solve each position, whatever its depth, and the "
            f"game is too large to solve from where these games begin: {advice}"
        )


def has_slow_teacher(game: Game) -> bool:
    """Whether every position must be solved, though there are too many to remember them all."""
    return game.rules.reachable is None and not thread_solver(game).estimates


def can_solve(game: Game, positions: Positions, trials: int) -> bool:
    """Try to solve the `trials` earliest of these positions, in a game that has no estimates."""
    if (moves_left := game.rules.moves_left(positions)) is not None:
        positions = positions[np.argsort(-moves_left, kind="stable")]
    solver = thread_solver(game)
    try:
        for position in positions[:trials]:
            solver.most_nodes = solver.nodes + _MOST_TRIAL_NODES
            evaluate(game, position[None], depth=1)
    except TooLargeError:
        return False
    finally:
        solver.most_nodes = Solver.most_nodes
    return True


def most_moves_left(game: Game, positions: Positions) -> int:
    """The most moves left in any unfinished position, or 0 if the game does not count them."""
    moves_left = game.rules.moves_left(positions)
    return 0 if moves_left is None else int(moves_left[positions[:, OVER] == 0].max(initial=0))


def affordable_depth(game: Game, count: int) -> int:
    """The greatest depth at which one core evaluates `count` positions within `_MOST_SECONDS`."""
    # The constants fit times measured in the middle of games with 37 and 65 actions.
    seconds_at_depth_1 = 2e-4 * (game.action_count / 65) ** 4 * max(count, 1)
    extra_plies = int(np.log(_MOST_SECONDS / seconds_at_depth_1) / np.log(1.8))
    return min(MOST_SOLVED, 1 + max(0, extra_plies))
