"""The interface of perfect play. A game's entry in the registry names its solver."""

import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from sparring.agents.basic import Chooser
from sparring.core.errors import SparringError
from sparring.core.interrupts import Result, run_stoppably
from sparring.core.random_keys import Keys
from sparring.games.arrays import Flags, Floats, Ints, Position, Positions, for_movers
from sparring.games.game import Game
from sparring.games.rules import PackedRules

DEFAULT_MEMORY_MB, _KEPT_MEMORY_MB = 128, 64
MAX_THREADS = 256

_thread = threading.local()


class Solver(ABC):
    """Values are final margins for the side to move. For use by one thread at a time.

    Call the searches inside `run`, which is what lets Ctrl-C or a time limit stop them.
    """

    nodes = 0
    """How many positions have been searched."""
    most_nodes = 1 << 62
    """A solver whose table never fills raises `TooLargeError` once `nodes` passes this."""
    bounds: tuple[Ints, Ints] | None = None
    """What the latest search had proved about its positions when it ended."""
    estimates = False
    """Whether `estimate` is approximate. If it is not, it solves each position."""

    def __init__(
        self, rules: PackedRules, memory_mb: int = DEFAULT_MEMORY_MB, threads: int = 1
    ) -> None:
        self.rules = rules
        self.stop = np.zeros(1, np.int64)

    @abstractmethod
    def values(self, positions: Positions) -> Ints:
        """Solve each position. Raise InterruptedError once `stop` is set."""

    def estimate(self, positions: Positions, depth: int) -> Floats:
        """The values as a search of this depth sees them."""
        return self.values(positions).astype(float)

    def move_values(self, positions: Positions, depth: int | None) -> Floats:
        """Each action's value, or NaN if it is illegal: at this depth, or with None exactly."""
        rows, actions, step = self.rules.successors(positions, self.rules.legal(positions))
        values = np.full((len(positions), self.rules.action_count), np.nan)
        if len(after := step.positions):
            found = self.values(after) if depth is None else self.estimate(after, depth - 1)
            values[rows, actions] = for_movers(positions[rows], after, found)
        return values

    def play_on(self, positions: Positions, targets: Ints, keys: Keys, considered: Floats) -> Ints:
        """Play each game on, in place, until it has at most its target of moves left.

        Only a solver that `estimates` can. The players see each move with the chance `considered`,
        and play the one that looks best, or any if they see none. It returns the padded actions.
        """
        raise NotImplementedError

    def compile(self) -> None:
        """Compile the kernels, so that no time limit or worker has to wait for the compiler."""
        self.scores(self.rules.start(0))

    def run(self, work: Callable[[], Result], time_limit: float | None = None) -> Result:
        return run_stoppably(work, self.stop, time_limit)

    def scores(self, positions: Positions) -> Ints:
        """The value of every action, `(n, action_count)`. An illegal one is the worst loss."""
        legal = self.rules.legal(positions)
        rows, actions = map(np.ascontiguousarray, legal.nonzero())
        scores = np.full(legal.shape, -self.rules.max_margin)
        after = self.rules.play(before := positions[rows], actions)
        scores[rows, actions] = for_movers(before, after, self.values(after))
        return scores

    def best_moves(self, positions: Positions, values: Ints) -> Flags:
        """Which actions keep each position's value."""
        best: Flags = self.rules.legal(positions) & (self.scores(positions) == values[:, None])
        return best

    def extra_fields(self) -> dict[str, Any]:
        """The fields of a `Solution` that only this game fills."""
        return {}

    def trace(self, position: Position) -> tuple[int, Iterator[str]]:
        """Explain a search: return its number of steps, and a line of text for each."""
        raise SparringError(f"--trace does not apply: the solver of {self.rules.name} keeps none")


MakeSolver: TypeAlias = Callable[[Any, int, int], Solver]
"""A stand-in for the class of a game's solver, which makes one that uses another network."""


def new_solver(
    game: Game, memory_mb: int = DEFAULT_MEMORY_MB, threads: int = 1, make: MakeSolver | None = None
) -> Solver:
    try:
        solver: Solver = (make or game.spec.solver.load())(game.rules, memory_mb, threads)
    except MemoryError:
        raise SparringError(f"this machine cannot spare {memory_mb:,} MB") from None
    return solver


def thread_solver(game: Game, threads: int = 1, make: MakeSolver | None = None) -> Solver:
    """This thread's solver for the game, which remembers earlier calls' work."""
    if not hasattr(_thread, "solver"):
        _thread.solver = functools.lru_cache(4)(lambda _, *arguments: new_solver(*arguments))
    solver: Solver = _thread.solver(game._key, game, _KEPT_MEMORY_MB, threads, make)
    return solver


def is_solved(game: Game) -> bool:
    """Whether the solver soon answers for any position of the game, even the first."""
    at_start = game.rules.moves_left(game.rules.start())
    is_short = at_start is not None and at_start[0] <= game.spec.graded_moves_left
    return is_short or game.rules.reachable is not None


class Perfect(Chooser):
    """Plays any move that keeps the position's exact value."""

    def candidates(self, positions: Positions) -> Flags:
        solver = thread_solver(self.game)
        scores = solver.run(lambda: solver.scores(positions))
        best: Flags = self.rules.legal(positions) & (scores == scores.max(axis=1, keepdims=True))
        return best
