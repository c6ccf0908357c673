"""The rules of Reversegam, on a board of any even size up to 8×8."""

import functools
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.random_keys import Keys
from sparring.games.arrays import (
    PLY,
    Actions,
    Bytes,
    Flags,
    Ints,
    Positions,
    Step,
    any_true,
    players,
)
from sparring.games.reversegam import kernels
from sparring.games.reversegam.bitboards import PASS, bitboard
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN, WIDTH
from sparring.games.rules import PackedRules

Bitboards: TypeAlias = NDArray[np.uint64]

_LISTABLE_CELLS = 16


class Reversegam(PackedRules):
    """Positions are `(PLY, OVER, OWN, OTHER, MOVES)`. The last action passes."""

    pass_action: int
    is_compiled = alternates = True

    def __init__(self, rows: int = 8, columns: int = 8) -> None:
        self.rows, self.columns = rows, columns
        self.cells = self.max_margin = self.pass_action = rows * columns
        self.name = "reversegam" if self.cells == 64 else f"reversegam-{rows}x{columns}"
        self.max_plies = 2 * (self.cells - 4)  # A pass is always followed by a move.
        self.action_count = self.cells + 1
        self.observation_shape = (rows, columns, 2)

        grid = [(row, column) for row in range(rows) for column in range(columns)]
        self.squares = np.array([8 * row + column for row, column in grid] + [PASS], np.int64)
        """Each action's square."""
        self._bits = np.uint64(1) << self.squares[:-1].astype(np.uint64)
        self.board = bitboard(grid)
        self.corners = bitboard([(r, c) for r in (0, rows - 1) for c in (0, columns - 1)])
        self.edges = self.board ^ bitboard(
            [(r, c) for r, c in grid if 0 < r < rows - 1 and 0 < c < columns - 1]
        )

    def at(self, own: Bitboards, other: Bitboards, player: int = 0) -> Positions:
        """Return the positions with these discs."""
        positions = np.empty((len(own), WIDTH), np.uint64)
        positions[:, PLY], positions[:, OWN], positions[:, OTHER] = player, own, other
        kernels.complete(self.board, positions)
        return positions

    @functools.cached_property
    def _start(self) -> Positions:
        row, column = self.rows // 2, self.columns // 2
        black = bitboard([(row, column - 1), (row - 1, column)])
        white = bitboard([(row, column), (row - 1, column - 1)])
        return self.at(np.array([black]), np.array([white]))

    def start(self, count: int = 1) -> Positions:
        return self._start.repeat(count, axis=0)

    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        kernels.advance(self.squares, positions, actions, *out)

    def from_observations(self, observations: Bytes) -> Positions:
        positions = np.zeros((len(observations), WIDTH), np.uint64)
        planes = np.ascontiguousarray(observations).reshape(len(observations), self.cells, 2)
        kernels.place_discs(self.squares, planes, positions)
        kernels.complete(self.board, positions)
        return positions

    def margins(self, finished: Positions) -> Ints:
        out = np.empty(len(finished), np.int64)
        kernels.margins(self.cells, finished, out)
        return out

    def rewarded_margins(self, step: Step) -> Ints:
        out = np.zeros(len(step.over), np.int64)
        if any_true(step.over):
            kernels.rewarded_margins(self.cells, step.positions, step.rewards, step.forfeits, out)
        return out

    def can_arise(self, positions: Positions) -> Flags:
        centre = np.bitwise_or(*self.start()[0, OWN : OTHER + 1])
        is_filled: Flags = (positions[:, OWN] | positions[:, OTHER]) & centre == centre
        return is_filled

    def piece_counts(self, positions: Positions) -> Ints:
        counts = np.bitwise_count(positions[:, OWN : OTHER + 1]).astype(np.int64)
        return np.where(players(positions)[:, None], counts[:, ::-1], counts)

    def moves_left(self, positions: Positions) -> Ints:
        filled = np.bitwise_count(positions[:, OWN] | positions[:, OTHER])
        empties: Ints = self.cells - filled.astype(np.int64)
        return empties

    def random_actions(self, positions: Positions, keys: Keys) -> Actions:
        return self.pick(positions[:, MOVES].copy(), keys)

    @functools.cached_property
    def reachable(self) -> Positions | None:
        return super().reachable if self.cells <= _LISTABLE_CELLS else None

    # Bitboards and actions

    def pack(self, cells: Flags) -> Bitboards:
        """Turn `(n, cells)` flags into bitboards."""
        packed: Bitboards = cells @ self._bits
        return packed

    def unpack(self, bitboards: Bitboards) -> Flags:
        """Turn bitboards into `(n, action_count)` flags. An empty bitboard flags the pass."""
        return np.column_stack([bitboards[:, None] & self._bits != 0, bitboards == 0])

    def pick(self, candidates: Bitboards, keys: Keys) -> Actions:
        """Choose the action of a random square in each bitboard, or a pass if it is empty."""
        actions = np.empty(len(keys), np.int64)
        kernels.pick_actions(self.columns, self.cells, candidates, keys, actions)
        return actions

    def symmetries(self) -> list[Ints]:
        """List each way to turn or mirror the board, as a permutation of its cells."""
        grid = np.arange(self.cells).reshape(self.rows, self.columns)
        mirrored = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
        turned = [image.T for image in mirrored] if self.rows == self.columns else []
        return [image.ravel() for image in mirrored + turned]

    def symmetric_copies(
        self, observations: NDArray[Any], policies: NDArray[Any]
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        flat = observations.reshape(len(observations), self.cells, 2)
        for cells in self.symmetries():
            actions = [*cells.tolist(), self.pass_action]
            yield (
                flat.take(cells, axis=1).reshape(observations.shape),
                policies.take(actions, axis=1),
            )
