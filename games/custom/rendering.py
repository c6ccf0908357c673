"""Drawing a user's game, and finding a grid in it so that the viewer can draw pieces.

A position is a table of marks: its text's characters, or else its array's numbers. If each of the
first two moves fills one empty cell, those moves tell which marks are empty and which are pieces.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.games import rendering
from sparring.games.arrays import OVER, WAIT, Flags, Ints, Position, Positions
from sparring.games.custom.interface import Rules
from sparring.games.custom.rules import CustomRules
from sparring.games.rendering import EMPTY, PIECES, Heat, Renderer, Scene, data_url

_COLUMN, _ROW = 16, 32  # Pixels for a character. Video encoders want multiples of 16.
_MOST_ACROSS = 26  # The most rows or columns in a grid.

Marks: TypeAlias = NDArray[np.str_]  # (lines, places)


@dataclass(frozen=True)
class Grid:
    start: Marks
    is_cell: Flags  # Which marks are the board's cells. The rest are borders and labels.
    meanings: dict[str, str]  # Maps each mark that a cell may hold to `EMPTY` or a piece.
    column_names: Sequence[str]
    row_names: Sequence[str]

    @property
    def columns(self) -> int:
        return int(self.is_cell.any(axis=0).sum())

    def frame(self, marks: Marks) -> str | None:
        """Return the cells as a `Scene` frame, or None if that would hide some of the marks."""
        if marks.shape != self.start.shape or (marks != self.start)[~self.is_cell].any():
            return None
        cells = marks[self.is_cell].tolist()
        if not self.meanings.keys() >= set(cells):
            return None
        return "".join(map(self.meanings.__getitem__, cells))


class CustomRenderer(Renderer):
    rules: CustomRules

    def text(self, position: Position, *, hints: bool = False) -> str:
        return str(self._call("text", position))

    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image.Image:
        own = self._call("picture", position)
        if own is not None and not isinstance(own, Image.Image):
            raise SparringError(
                f"{self.rules.name}: picture must be a Pillow image, not {brief(own)}"
            )
        # All frames of a video must have one size, so use that of the start, with room to spare.
        at_start = self.text(self.rules.start()[0]).splitlines() or [""]
        columns, rows = 2 * max(map(len, at_start)) + 2, len(at_start) + 1
        board = _typeset(self.text(position), columns, rows) if own is None else own.convert("RGB")
        if not heat:
            return board
        lines = self.caption(heat).split(", ")
        caption = _typeset("\n".join(lines), max(map(len, lines)) + 2, len(lines) + 1)
        size = board.width + caption.width, max(board.height, caption.height)
        both = Image.new("RGB", size, rendering.PAPER)
        both.paste(board)
        both.paste(caption, (board.width, 0))
        return both

    def scene(self, positions: Positions) -> Scene:
        """Use the game's own pictures, or else a grid if it shows everything, or else text."""
        if self._call("picture", positions[0]) is not None:
            return Scene(kind="picture", frames=[data_url(self.picture(p)) for p in positions])
        if grid := self._grid:
            frames = list(filter(None, (grid.frame(self._marks(each)) for each in positions)))
            if len(frames) == len(positions):
                return Scene(
                    kind="grid",
                    frames=frames,
                    columns=grid.columns,
                    targets=self._targets(grid, positions, frames),
                    column_names=grid.column_names,
                    row_names=grid.row_names,
                )
        return super().scene(positions)

    @functools.cached_property
    def _grid(self) -> Grid | None:
        along = [self.rules.start()]
        while len(along) < 3 and not along[-1][0, OVER]:
            along.append(self.rules.play(along[-1], self.rules.legal(along[-1]).argmax(axis=1)))
        return find_grid(*(self._marks(each[0]) for each in along)) if len(along) == 3 else None

    def _marks(self, position: Position) -> Marks:
        """Return the characters of the game's own text or, if it has none, the board's numbers."""
        board = self.rules.unpack(position[None])[0][0]
        if type(self.rules.own).text is not Rules.text or board.ndim > 2:
            return characters(self.plain_text(position))
        side = math.isqrt(board.size)
        is_square = board.shape == (side * side,) == (self.rules.action_count,)
        return np.atleast_2d(board.reshape(side, side) if is_square else board).astype(np.str_)

    def _targets(self, grid: Grid, positions: Positions, frames: list[str]) -> Ints:
        """Find the empty cell that each legal action fills: -1 if it has no cell of its own."""
        rules = self.rules
        rows, actions, step = rules.successors(positions, rules.legal(positions))
        changes = rules.unpack(positions[rows])[0] != rules.unpack(step.positions)[0]
        targets = np.full((len(positions), rules.action_count), -1)
        for row, action, change, after in zip(rows, actions, changes, step.positions, strict=True):
            # Drawing every successor would be slow, and equal changes fill the same cell.
            if (key := (action, change.tobytes())) not in self._target_cache:
                pairs = zip(frames[row], grid.frame(self._marks(after)) or "", strict=False)
                cells = [n for n, (old, new) in enumerate(pairs) if old == EMPTY != new]
                self._target_cache[key] = cells[0] if len(cells) == 1 else -1
            targets[row, action] = self._target_cache[key]
        for own in targets:
            own[np.bincount(own + 1)[own + 1] > 1] = -1
        return targets

    @functools.cached_property
    def _target_cache(self) -> dict[tuple[int, bytes], int]:
        return {}

    def _call(self, method: str, position: Position) -> object:
        boards, players = self.rules.unpack(position[None])
        return self.rules.call(method, boards[0], int(players[0]))


def _typeset(text: str, columns: int, rows: int) -> Image.Image:
    image = rendering.canvas(columns * _COLUMN, rows * _ROW)
    draw, unit = ImageDraw.Draw(image), rendering.OVERSAMPLING
    for row, line in enumerate(text.splitlines(), 1):
        for column, mark in enumerate(line):
            rendering.label(draw, (column + 1.5) * _COLUMN * unit, row * _ROW * unit, mark, 20)
    return rendering.finish(image)


def characters(text: str) -> Marks:
    lines = text.splitlines()
    width = max(map(len, lines), default=0)
    return np.array([list(line.ljust(width)) for line in lines], np.str_).reshape(len(lines), width)


def find_grid(start: Marks, first: Marks, second: Marks) -> Grid | None:
    """Infer a grid from the marks at the start and after each of the first two moves."""
    changes = list[tuple[str, str]]()
    for before, after in itertools.pairwise([start, first, second]):
        if before.shape != after.shape or (changed := before != after).sum() != 1:
            return None
        changes.append((before[changed].item(), after[changed].item()))
    (empty, piece), (also_empty, other_piece) = changes
    meanings = dict(zip([empty, piece, other_piece], EMPTY + PIECES, strict=True))
    if empty != also_empty or empty.isspace() or len(meanings) < 3:
        return None
    is_known = np.isin(start, list(meanings))
    rows, columns = (np.flatnonzero(is_known.any(axis=axis)) for axis in (1, 0))
    if is_known.sum() != len(rows) * len(columns) or max(len(rows), len(columns)) > _MOST_ACROSS:
        return None
    return Grid(start, is_known, meanings, _names(start[:, columns]), _names(start[rows].T))


def _names(lines: Marks) -> Sequence[str]:
    """Find the first line that labels each cell with a different letter or digit."""
    labels = (line for line in lines.tolist() if len(set(line)) == len(line) > 2)
    return next((line for line in labels if "".join(line).isalnum()), ())
