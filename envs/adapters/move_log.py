"""The moves of an environment's games, kept so cheaply that any opponent can be swapped in."""

from typing import NamedTuple

import numpy as np

from sparring.core.jit import kernel
from sparring.envs.arrays import PLY, WAIT, Actions, Flags, Ints, Moves, Positions
from sparring.envs.histories import Histories, as_histories
from sparring.envs.openings import Opened
from sparring.envs.rules import PackedRules


class MoveLog(NamedTuple):
    """A ring with a row for each ply of the whole batch, so that a step writes one row.

    A game's moves are the last `PLY` entries of its column before the environment's clock.
    """

    ring: Moves  # (slots, n)
    from_start: Flags  # (n,): false for a game that began at a set-up position.

    @staticmethod
    def blank(rules: PackedRules, count: int) -> "MoveLog":
        return MoveLog(np.zeros((rules.max_plies + 4, count), np.int16), np.zeros(count, np.bool_))

    def open(self, clock: int, rows: Ints, opened: Opened, last_actions: Actions) -> None:
        """Put new games in these rows, as if their openings had just been played."""
        _write_openings(self.ring, clock, rows, opened.moves, last_actions)
        self.from_start[rows] = True if opened.starts is None else np.equal(opened.starts, None)  # type: ignore[call-overload]

    def histories(self, clock: int, rows: Ints, positions: Positions) -> Histories:
        plies = positions[:, PLY].astype(np.int64)
        recent = self.recent(clock, plies.max(initial=0))[:, rows].T.tolist()
        return as_histories(
            tuple(moves[len(moves) - count :]) if is_known else None
            for moves, count, is_known in zip(
                recent, plies.tolist(), self.from_start[rows], strict=True
            )
        )

    def recent(self, clock: int, count: int) -> Moves:
        return self.ring.take(np.arange(clock - count, clock) % len(self.ring), axis=0)


@kernel
def _write_openings(
    ring: Moves, clock: int, rows: Ints, moves: Ints, last_actions: Actions
) -> None:
    for i in range(len(rows)):
        slot, last_actions[rows[i]] = clock, WAIT
        for ply in range(moves.shape[1] - 1, -1, -1):
            if moves[i, ply] != WAIT:
                slot -= 1
                ring[slot % len(ring), rows[i]] = moves[i, ply]
                if slot == clock - 1:
                    last_actions[rows[i]] = moves[i, ply]
