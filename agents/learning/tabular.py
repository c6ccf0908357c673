"""Tabular Q-learning, for games small enough to list.

One table serves both sides, since a position is always seen by its mover. What is good for the
opponent is bad for us, so a move's target is the best Q-value of the position that it leads to,
negated if the opponent moves there (Littman's minimax-Q). So it learns from both sides' moves.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.agents.basic import Chooser
from sparring.agents.learning.temporal_difference import TemporalDifference
from sparring.core.errors import SparringError
from sparring.games.arrays import RESIGN, Flags, Positions, for_movers
from sparring.games.game import Game
from sparring.games.play_loop import Ply


class QTable(Chooser, TemporalDifference):
    kind = "tabular"
    default_exploration = 0.3

    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        super().__init__(game)
        if arrays is None:
            positions = game.rules.reachable
            if positions is None:
                raise SparringError(f"{game.name} has too many positions for a table")
            codes = np.unique(game.rules.codes(positions))
            arrays = {"codes": codes, "q": np.zeros((len(codes), game.action_count), np.float32)}
        self._codes, self._q = arrays["codes"], arrays["q"]
        if (
            self._codes.dtype != np.uint64
            or self._q.dtype != np.float32
            or self._codes.ndim != 1
            or self._q.shape != (len(self._codes), game.action_count)
            or not len(self._codes)
            or (self._codes[1:] <= self._codes[:-1]).any()
            or not np.isfinite(self._q).all()
        ):
            raise ValueError("the table does not fit the game")
        self.default_games = 10_000 if len(self._codes) <= 10_001 else 1_000_000

    def candidates(self, positions: Positions) -> Flags:
        q = self._q_values(positions)
        best: Flags = q == q.max(axis=1, keepdims=True)
        return best

    def learn(self, plies: Sequence[Ply], seats: Collection[int], games_before: int) -> float:
        errors = []
        for ply in reversed(plies):  # Backwards, so that a result reaches the opening at once.
            step = ply.step
            best = self._q_values(step.positions).max(axis=1)
            targets = np.where(
                step.over, step.rewards, for_movers(ply.positions, step.positions, best)
            )
            # The games have no chance in them, so nothing needs averaging: the step size is 1.
            moved = ply.actions != RESIGN
            cells = self._rows(ply.positions[moved]), ply.actions[moved]
            errors.append(targets[moved] - self._q[cells])
            self._q[cells] = targets[moved]
        squared = np.concatenate(errors) ** 2
        return float(squared.sum()) / max(len(squared), 1)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"codes": self._codes, "q": self._q}

    def _rows(self, positions: Positions) -> NDArray[np.intp]:
        return np.minimum(
            self._codes.searchsorted(self.rules.codes(positions)), len(self._codes) - 1
        )

    def _q_values(self, positions: Positions) -> NDArray[np.float32]:
        """Look up the Q-values. Illegal moves get minus infinity, and unlisted positions get 0."""
        rows = self._rows(positions)
        listed = self._codes[rows] == self.rules.codes(positions)
        return np.where(self.rules.legal(positions), self._q[rows] * listed[:, None], -np.inf)
