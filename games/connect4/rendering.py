"""A position of Connect Four as text, as a picture and in the viewer."""

import numpy as np
from PIL import Image, ImageDraw

from sparring.games import rendering
from sparring.games.arrays import OVER, PLY, WAIT, Position, Positions
from sparring.games.connect4.notation import ConnectFourNotation
from sparring.games.connect4.rules import PackedConnectFour
from sparring.games.rendering import EMPTY, PIECES, Heat, Renderer, Scene

_CELL, _MARGIN, _FOOTER = 48, 32, 16  # Multiples of 16, which video encoders want.
_HOLE = "#1a6340"
_COLOURS = (_HOLE, rendering.BLACK, rendering.WHITE)


class ConnectFourRenderer(Renderer):
    rules: PackedConnectFour
    notation: ConnectFourNotation

    def text(self, position: Position, *, hints: bool = False) -> str:
        return self.notation.diagram(position)

    def scene(self, positions: Positions) -> Scene:
        cells, columns = self.notation.cells(positions), self.rules.action_count
        marks = np.array(list(EMPTY + PIECES))[cells.reshape(len(cells), -1)]
        landings = (cells == 0).sum(axis=1) - 1  # The row at which a disc would stop.
        return Scene(
            kind="grid",
            frames=list(map("".join, marks.tolist())),
            columns=columns,
            targets=np.where(landings < 0, -1, landings * columns + np.arange(columns)),
            column_names=list(self.notation.transcript(range(columns))),
        )

    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image.Image:
        """Draw the board. A dot marks the last move, and a figure stands where its disc would."""
        (cells,), heat, unit = (
            self.notation.cells(position[None]),
            heat or {},
            rendering.OVERSAMPLING,
        )
        (rows, columns), cell, margin = cells.shape, _CELL * unit, _MARGIN * unit
        image = rendering.canvas(
            columns * _CELL + 2 * _MARGIN, rows * _CELL + 2 * _MARGIN + _FOOTER
        )
        draw, bottom = ImageDraw.Draw(image), margin + rows * cell
        draw.rounded_rectangle(
            [margin, margin, image.width - margin, bottom], 8 * unit, rendering.FELT
        )
        for column in range(columns):
            x, ys = margin + (column + 0.5) * cell, margin + (np.arange(rows) + 0.5) * cell
            rendering.label(draw, x, margin / 2, self.notation.action_name(column), 15)
            for y, mark in zip(ys, cells[:, column], strict=True):
                rendering.disc(draw, x, y, 0.41 * cell, _COLOURS[mark])
            empty = int((cells[:, column] == 0).sum())
            if column == last_action and empty < rows:
                rendering.disc(draw, x, ys[empty], 0.12 * cell, rendering.ACCENT)
            if column in heat:
                fill = rendering.heated(_HOLE, heat[column].strength)
                rendering.disc(draw, x, ys[empty - 1], 0.41 * cell, fill)
                ink = rendering.BLACK if heat[column].strength > 0.5 else rendering.WHITE
                rendering.label(draw, x, ys[empty - 1], heat[column].label, 14, ink)
        mover = ("X (black)", "O (white)")[int(position[PLY]) % 2]
        status = "Game over" if position[OVER] else f"{mover} to move"
        rendering.label(draw, image.width / 2, (bottom + image.height) / 2, status, 14)
        return rendering.finish(image)
