"""Reversegam as a `Game`, on a board of any even size up to 8×8."""

import functools
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from sparring.core.errors import PositionError
from sparring.core.keys import Keys
from sparring.envs.reversegam import kernels, notation
from sparring.envs.reversegam import rendering as views
from sparring.envs.reversegam.bitboards import PASS, bitboard
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN, WIDTH
from sparring.envs.rules import (
    PLY,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Game,
    Ints,
    Position,
    Positions,
    Step,
    explore,
    players,
)

Bitboards: TypeAlias = NDArray[np.uint64]

_LISTABLE_CELLS = 16


class Reversegam(Game):
    """Positions are `(PLY, OVER, OWN, OTHER, MOVES)`. The last action passes."""

    sides = ("X", "O")
    default_opponent = "corner-best"
    pass_action: int

    def __init__(self, rows: int = 8, columns: int = 8) -> None:
        self.rows, self.columns = rows, columns
        self.cells = self.max_margin = self.pass_action = rows * columns
        self.name = "reversegam" if self.cells == 64 else f"reversegam-{rows}x{columns}"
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

    # Rules

    def at(self, own: Bitboards, other: Bitboards, player: int = 0) -> Positions:
        """The positions with these discs."""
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
        planes = observations.reshape(len(observations), self.cells, 2) != 0
        own, other = self.pack(planes[..., 0]), self.pack(planes[..., 1])
        if (own & other).any():
            raise PositionError("an observation has both sides' discs on one square")
        return self.at(own, other)

    def margins(self, finished: Positions) -> Ints:
        out = np.empty(len(finished), np.int64)
        kernels.margins(self.cells, finished, out)
        return out

    def discs(self, positions: Positions) -> Ints:
        counts = np.bitwise_count(positions[:, OWN : OTHER + 1]).astype(np.int64)
        return np.where(players(positions)[:, None], counts[:, ::-1], counts)

    def empties(self, positions: Positions) -> Ints:
        filled = np.bitwise_count(positions[:, OWN] | positions[:, OTHER])
        empties: Ints = self.cells - filled.astype(np.int64)
        return empties

    def random_actions(self, positions: Positions, keys: Keys) -> Actions:
        return self.pick(positions[:, MOVES].copy(), keys)

    def reachable(self) -> Positions | None:
        return explore(self) if self.cells <= _LISTABLE_CELLS else None

    # Bitboards and actions

    def pack(self, cells: Flags) -> Bitboards:
        """Bitboards from `(n, cells)` flags."""
        packed: Bitboards = cells @ self._bits
        return packed

    def unpack(self, bitboards: Bitboards) -> Flags:
        """`(n, action_count)` flags from bitboards; an empty bitboard is a pass."""
        return np.column_stack([bitboards[:, None] & self._bits != 0, bitboards == 0])

    def pick(self, candidates: Bitboards, keys: Keys) -> Actions:
        """The action of a random square of each bitboard; a pass for an empty one."""
        actions = np.empty(len(keys), np.int64)
        kernels.pick_actions(self.columns, self.cells, candidates, keys, actions)
        return actions

    def symmetries(self) -> list[Ints]:
        """Each way to turn or mirror the board, as a permutation of its cells."""
        grid = np.arange(self.cells).reshape(self.rows, self.columns)
        mirrored = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
        turned = [image.T for image in mirrored] if self.rows == self.columns else []
        return [image.ravel() for image in mirrored + turned]

    # Notation and drawing

    def read(self, text: str) -> Positions:
        return notation.read(self, text)

    def resembles_position(self, text: str) -> bool:
        return notation.resembles_position(text)

    def format(self, position: Position) -> str:
        return f"{views.cells(self, position)} {self.sides[int(position[PLY]) % 2]}"

    def transcript(self, actions: list[int]) -> str:
        return "".join(self.action_name(a) for a in actions if a != self.pass_action)

    def action_name(self, action: int) -> str:
        row, column = divmod(action, self.columns)
        return "pass" if action == self.pass_action else f"{notation.COLUMNS[column]}{row + 1}"

    def read_action(self, text: str) -> int:
        return notation.read_action(self, text)

    def text(self, position: Position, *, hints: bool = False) -> str:
        return views.text(self, position, hints)

    def picture(self, position: Position, last_action: int = WAIT) -> Image:
        return views.picture(self, position, last_action)
