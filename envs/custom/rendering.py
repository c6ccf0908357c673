"""A user's game on the screen."""

import functools
import math

import numpy as np
from PIL import Image, ImageDraw

from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.envs import drawing
from sparring.envs.arrays import OVER, WAIT, Ints, Position, Positions
from sparring.envs.custom.grids import Grid, Marks, characters, find_grid
from sparring.envs.custom.interface import Rules
from sparring.envs.custom.rules import CustomRules
from sparring.envs.rendering import EMPTY, Heat, Renderer, Scene, data_url

_COLUMN, _ROW = 16, 32  # Pixels for a character. Video encoders want multiples of 16.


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
        # All the frames of a game must have one size, so it goes by the start, with room to spare.
        at_start = self.text(self.rules.start()[0]).splitlines() or [""]
        columns, rows = 2 * max(map(len, at_start)) + 2, len(at_start) + 1
        board = _typeset(self.text(position), columns, rows) if own is None else own.convert("RGB")
        if not heat:
            return board
        lines = self.caption(heat).split(", ")
        caption = _typeset("\n".join(lines), max(map(len, lines)) + 2, len(lines) + 1)
        size = board.width + caption.width, max(board.height, caption.height)
        both = Image.new("RGB", size, drawing.PAPER)
        both.paste(board)
        both.paste(caption, (board.width, 0))
        return both

    def scene(self, positions: Positions) -> Scene:
        """Its own pictures; or else pieces on a grid, if that shows all; or else its text."""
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
        """Its text's characters or, if it has no text of its own, its array's numbers."""
        board = self.rules.unpack(position[None])[0][0]
        if type(self.rules.own).text is not Rules.text or board.ndim > 2:
            return characters(self.plain_text(position))
        side = math.isqrt(board.size)
        is_square = board.shape == (side * side,) == (self.rules.action_count,)
        return np.atleast_2d(board.reshape(side, side) if is_square else board).astype(np.str_)

    def _targets(self, grid: Grid, positions: Positions, frames: list[str]) -> Ints:
        """The one empty cell that each legal action fills, unless another fills it too."""
        rules = self.rules
        rows, actions, step = rules.successors(positions, rules.legal(positions))
        changes = rules.unpack(positions[rows])[0] != rules.unpack(step.positions)[0]
        targets = np.full((len(positions), rules.action_count), -1)
        for row, action, change, after in zip(rows, actions, changes, step.positions, strict=True):
            # Drawing every successor would be slow, and like changes fill the same cell.
            if (key := (action, change.tobytes())) not in self._filled:
                pairs = zip(frames[row], grid.frame(self._marks(after)) or "", strict=False)
                cells = [n for n, (old, new) in enumerate(pairs) if old == EMPTY != new]
                self._filled[key] = cells[0] if len(cells) == 1 else -1
            targets[row, action] = self._filled[key]
        for own in targets:
            own[np.bincount(own + 1)[own + 1] > 1] = -1
        return targets

    @functools.cached_property
    def _filled(self) -> dict[tuple[int, bytes], int]:
        return {}

    def _call(self, method: str, position: Position) -> object:
        boards, players = self.rules.unpack(position[None])
        return self.rules.call(method, boards[0], int(players[0]))


def _typeset(text: str, columns: int, rows: int) -> Image.Image:
    image = drawing.canvas(columns * _COLUMN, rows * _ROW)
    draw, unit = ImageDraw.Draw(image), drawing.OVERSAMPLING
    for row, line in enumerate(text.splitlines(), 1):
        for column, mark in enumerate(line):
            drawing.label(draw, (column + 1.5) * _COLUMN * unit, row * _ROW * unit, mark, 20)
    return drawing.finish(image)
