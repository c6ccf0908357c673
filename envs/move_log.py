"""The moves of a batch of games in progress, for the agents and the states that ask for them."""

from typing import NamedTuple

import numpy as np

from sparring.core.jit import inline, kernel
from sparring.games.arrays import (
    OVER,
    WAIT,
    Actions,
    Flags,
    Ints,
    Moves,
    Positions,
    moves_made,
    moves_made_in,
)
from sparring.games.histories import Histories, as_histories
from sparring.games.openings import OpenedGames
from sparring.games.rules import PackedRules


class MoveLog(NamedTuple):
    """A position says how many entries of its game's column are that game's moves."""

    moves: Moves  # (plies, n)
    from_start: Flags  # (n,): false for a game that began at a set-up position.

    @staticmethod
    def blank(rules: PackedRules, count: int) -> "MoveLog":
        return MoveLog(np.zeros((rules.max_plies + 4, count), np.int16), np.zeros(count, np.bool_))

    def open(self, rows: Ints, opened: OpenedGames, last_actions: Actions) -> None:
        """Put new games in these rows, as if their openings had just been played."""
        _write_openings(self.moves, rows, opened.moves, last_actions)
        self.from_start[rows] = True if opened.starts is None else np.equal(opened.starts, None)  # type: ignore[call-overload]

    def add(self, positions: Positions, actions: Actions, last_actions: Actions) -> None:
        """Note the actions that are about to be played, in the log and in `last_actions`."""
        _write_moves(self.moves, positions, actions, last_actions)

    def histories(self, rows: Ints | slice, positions: Positions) -> Histories:
        counts = moves_made(positions)
        lines = self.moves[: counts.max(initial=0), rows].T.tolist()
        return as_histories(
            tuple(moves[:count]) if is_known else None
            for moves, count, is_known in zip(
                lines, counts.tolist(), self.from_start[rows], strict=True
            )
        )

    def snapshot(self, positions: Positions) -> Moves:
        """Return the moves as a pickle holds them, with each game's last move in the last row."""
        counts = moves_made(positions)
        return _rolled(self.moves[: counts.max()], -counts)

    def resume(self, positions: Positions, moves: Moves, from_start: Flags) -> None:
        self.moves[: len(moves)] = _rolled(moves, moves_made(positions))
        self.from_start[:] = from_start


def _rolled(moves: Moves, shifts: Ints) -> Moves:
    """Roll each column down by its own shift."""
    return np.take_along_axis(moves, (np.arange(len(moves))[:, None] - shifts) % len(moves), 0)


@kernel
def _write_openings(moves: Moves, rows: Ints, openings: Ints, last_actions: Actions) -> None:
    for i, row in enumerate(rows):
        count, last_actions[row] = 0, WAIT
        for action in openings[i]:
            if action != WAIT:
                moves[count, row] = last_actions[row] = action
                count += 1


@kernel
def _write_moves(moves: Moves, positions: Positions, actions: Actions, last: Actions) -> None:
    for i in range(len(actions)):
        if actions[i] != WAIT and not positions[i, OVER]:
            last[i] = actions[i]
            write_move(moves, positions, actions, i)


@inline
def write_move(moves: Moves, positions: Positions, actions: Actions, i: int) -> None:
    ply = np.uint64(moves_made_in(positions[i]))
    if ply < len(moves):
        moves[ply, i] = actions[i]
