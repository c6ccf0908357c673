"""A Reversegam position as text, as a picture and in the viewer."""

import numpy as np
from PIL import Image, ImageDraw

from sparring.games import rendering
from sparring.games.arrays import OVER, PLY, WAIT, Position, Positions, players
from sparring.games.rendering import EMPTY, PIECES, Heat, Renderer, Scene
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.notation import COLUMNS, ReversegamNotation
from sparring.games.reversegam.rules import Reversegam

_CELL, _MARGIN, _FOOTER = 48, 32, 32  # Multiples of 16, which video encoders want.
_COLOURS = {"X": rendering.BLACK, "O": rendering.WHITE}


class ReversegamRenderer(Renderer):
    rules: Reversegam
    notation: ReversegamNotation

    def text(self, position: Position, *, hints: bool = False) -> str:
        """Draw the board of Sweigart's book, with dots for hints, but with letters for columns."""
        marks, width = self.notation.cells(position, " ", "." if hints else " "), self.rules.columns
        letters, rule = f"  {COLUMNS[:width]}", f" +{'-' * width}+"
        rows = [
            f"{r + 1}|{marks[r * width : (r + 1) * width]}|{r + 1}" for r in range(self.rules.rows)
        ]
        return "\n".join([letters, rule, *rows, rule, letters])

    def scene(self, positions: Positions) -> Scene:
        rules, movers = self.rules, players(positions)[:, None]
        own, other = (rules.unpack(positions[:, side])[:, :-1] for side in (OWN, OTHER))
        marks = np.array(list(EMPTY + PIECES))[own * (1 + movers) + other * (2 - movers)]
        return Scene(
            kind="grid",
            frames=list(map("".join, marks.tolist())),
            columns=rules.columns,
            targets=np.tile([*range(rules.cells), -1], (len(positions), 1)),
            column_names=list(COLUMNS[: rules.columns]),
            row_names=[str(row + 1) for row in range(rules.rows)],
        )

    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image.Image:
        """Draw the board and the score. Dots mark the legal moves and the last move."""
        rules, heat = self.rules, heat or {}
        image = rendering.canvas(
            rules.columns * _CELL + 2 * _MARGIN, rules.rows * _CELL + 2 * _MARGIN + _FOOTER
        )
        draw = ImageDraw.Draw(image)
        unit = rendering.OVERSAMPLING
        cell, margin = _CELL * unit, _MARGIN * unit
        mover = self.notation.sides[int(position[PLY]) % 2]

        for action, mark in enumerate(self.notation.cells(position, legal=".")):
            row, column = divmod(action, rules.columns)
            x, y = margin + (column + 0.5) * cell, margin + (row + 0.5) * cell
            square = [x - cell / 2, y - cell / 2, x + cell / 2, y + cell / 2]
            strength = heat[action].strength if action in heat else 0
            draw.rectangle(square, rendering.heated(rendering.FELT, strength), rendering.GRID, unit)
            if action in heat:
                ink = rendering.BLACK if strength > 0.5 else rendering.WHITE
                rendering.label(draw, x, y, heat[action].label, 14, ink)
            elif mark in _COLOURS:
                rendering.disc(draw, x, y, 0.41 * cell, _COLOURS[mark])
            elif mark == ".":
                rendering.disc(draw, x, y, 0.08 * cell, _COLOURS[mover])
            if action == last_action:
                rendering.disc(draw, x, y, 0.12 * cell, rendering.ACCENT)
            if row == 0:
                rendering.label(draw, x, margin / 2, COLUMNS[column], 15)
            if column == 0:
                rendering.label(draw, margin / 2, y, str(row + 1), 15)

        y = margin + rules.rows * cell + (margin + _FOOTER * unit) / 2
        counts = rules.piece_counts(position[None])[0]
        sides = (margin + cell / 2, image.width - margin - cell / 2)
        for x, count, fill, ink in zip(sides, counts, "XO", "OX", strict=True):
            rendering.disc(draw, x, y, 0.36 * cell, _COLOURS[fill], rendering.BLACK)
            rendering.label(draw, x, y, str(count), 16, _COLOURS[ink])
        colour = "Black" if mover == "X" else "White"
        status = f"{colour} to move" if position[MOVES] else f"{colour} passes"
        rendering.label(draw, image.width / 2, y, "Game over" if position[OVER] else status, 14)
        return rendering.finish(image)
