"""The solver for any game: memoised minimax, a whole ply of positions at a time."""

import numpy as np

from sparring.agents.solver import DEFAULT_MEMORY_MB, Solver
from sparring.core.errors import SparringError
from sparring.envs.arrays import OVER, Ints, Positions, identities
from sparring.envs.rules import PackedRules

_POSITIONS_IN_MB, _BATCH = 8192, 4096


class TooLargeError(SparringError):
    """The positions that follow do not fit in the solver's memory."""


class Minimax(Solver):
    def __init__(
        self, rules: PackedRules, memory_mb: int = DEFAULT_MEMORY_MB, threads: int = 1
    ) -> None:
        super().__init__(rules)
        self._room = memory_mb * _POSITIONS_IN_MB
        self._known: dict[bytes, int] = {}

    def values(self, positions: Positions) -> Ints:
        if len(self._known) > self._room:
            self._known.clear()
        try:
            self._solve(positions)
        except TooLargeError:
            if len(positions) == 1:
                raise
            return np.concatenate([self.values(half) for half in np.array_split(positions, 2)])
        return self._look_up(identities(positions))

    def _solve(self, positions: Positions) -> None:
        """Go down through the positions that are not yet known, then pass their values up."""
        expanded, count = [], 0
        while len(level := self._unknown(positions)):
            reached = []
            for first in range(0, len(level), _BATCH):
                if self.stop[0]:
                    raise InterruptedError
                batch = level[first : first + _BATCH]
                rows, _, step = self.rules.successors(batch, self.rules.legal(batch))
                expanded.append((batch, rows, step.positions))
                reached.append(step.positions)
                if (count := count + len(batch)) > self._room:
                    raise TooLargeError(
                        f"{self.rules.name} is too large to solve from here: over {self._room:,} "
                        "positions follow, so start later in the game, or give more memory"
                    )
            positions = np.concatenate(reached)
        for batch, rows, children in reversed(expanded):
            best = np.full(len(batch), -self.rules.max_margin)
            np.maximum.at(best, rows, -self._look_up(identities(children)))
            self._known.update(zip(identities(batch), best.tolist(), strict=True))

    def _unknown(self, positions: Positions) -> Positions:
        """The distinct positions that need a search. Finished ones become known here."""
        names = enumerate(identities(positions))
        fresh: Positions = positions[
            list({n: row for row, n in names if n not in self._known}.values())
        ]
        self.nodes += len(fresh)
        finished = fresh[fresh[:, OVER] == 1]
        margins = self.rules.margins(finished).tolist()
        self._known.update(zip(identities(finished), margins, strict=True))
        return fresh.compress(fresh[:, OVER] == 0, axis=0)

    def _look_up(self, names: list[bytes]) -> Ints:
        return np.array([self._known[name] for name in names], np.int64)
