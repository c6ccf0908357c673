"""Perfect play for any game. Race and Reversegam override the plain search with faster ones."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sparring.envs.rules import OVER, Flags, Game, Ints, Positions, identities, successors

Result = TypeVar("Result")


class Solver:
    """Values are final margins for the side to move. Call the searches inside `run`."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.bounds: tuple[Ints, Ints] | None = None
        """What the latest search had proved about its positions when it ended."""
        self._known: dict[bytes, int] = {}

    @property
    def nodes(self) -> int:
        """How many positions have been searched."""
        return len(self._known)

    def compile(self) -> None:
        """Get ready, so that no time limit or worker has to wait for the compiler."""

    def run(self, work: Callable[[], Result], time_limit: float | None = None) -> Result:
        return work()

    def values(self, positions: Positions) -> Ints:
        """Memoised minimax, which is enough for a game of a few thousand positions."""
        names = identities(positions)
        for name, one in zip(names, positions[:, None], strict=True):
            if name not in self._known:
                value = self.game.margins(one) if one[0, OVER] else self.scores(one)
                self._known[name] = int(value.max())
        return np.array([self._known[name] for name in names], np.int64)

    def scores(self, positions: Positions) -> Ints:
        """The value of every action, `(n, action_count)`. An illegal one is the worst loss."""
        legal = self.game.legal(positions)
        rows, actions, step = successors(self.game, positions, legal)
        scores = np.full(legal.shape, -self.game.max_margin)
        scores[rows, actions] = -self.values(step.positions)
        return scores

    def best_moves(self, positions: Positions, values: Ints) -> Flags:
        """Which actions keep each position's value."""
        best: Flags = self.game.legal(positions) & (self.scores(positions) == values[:, None])
        return best
