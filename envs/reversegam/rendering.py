"""A Reversegam position as text and as a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PIL import Image, ImageDraw

from sparring.envs import drawing
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.notation import COLUMNS
from sparring.envs.rules import OVER, PLY, Position

if TYPE_CHECKING:
    from sparring.envs.reversegam.rules import Reversegam

_CELL, _MARGIN, _FOOTER = 48, 32, 32  # Multiples of 16, which video encoders want.
_COLOURS = {"X": drawing.BLACK, "O": drawing.WHITE}


def cells(game: Reversegam, position: Position, empty: str = "-", legal: str = "-") -> str:
    """One character for each square, from a1 along the rows."""
    player = int(position[PLY]) % 2
    own, other, moves = (int(position[column]) for column in (OWN, OTHER, MOVES))
    marks = [(own, game.sides[player]), (other, game.sides[1 - player]), (moves, legal)]
    return "".join(
        next((mark for bits, mark in marks if bits >> square & 1), empty)
        for square in game.squares[:-1].tolist()
    )


def text(game: Reversegam, position: Position, hints: bool) -> str:
    """The board as Sweigart's book prints it, with its dots for hints."""
    marks, width = cells(game, position, " ", "." if hints else " "), game.columns
    numbers, rule = "  " + "12345678"[:width], f" +{'-' * width}+"
    rows = [f"{r + 1}|{marks[r * width : (r + 1) * width]}|{r + 1}" for r in range(game.rows)]
    return "\n".join([numbers, rule, *rows, rule, numbers])


def picture(game: Reversegam, position: Position, last_action: int) -> Image.Image:
    """The board with coordinates and the score. Dots are legal moves; the last move is marked."""
    image = drawing.canvas(
        game.columns * _CELL + 2 * _MARGIN, game.rows * _CELL + 2 * _MARGIN + _FOOTER
    )
    draw = ImageDraw.Draw(image)
    unit = drawing.OVERSAMPLING
    cell, margin = _CELL * unit, _MARGIN * unit
    mover = game.sides[int(position[PLY]) % 2]

    for action, mark in enumerate(cells(game, position, legal=".")):
        row, column = divmod(action, game.columns)
        x, y = margin + (column + 0.5) * cell, margin + (row + 0.5) * cell
        square = [x - cell / 2, y - cell / 2, x + cell / 2, y + cell / 2]
        draw.rectangle(square, drawing.FELT, drawing.GRID, unit)
        if mark in _COLOURS:
            drawing.disc(draw, x, y, 0.41 * cell, _COLOURS[mark])
        elif mark == ".":
            drawing.disc(draw, x, y, 0.08 * cell, _COLOURS[mover])
        if action == last_action:
            drawing.disc(draw, x, y, 0.12 * cell, drawing.ACCENT)
        if row == 0:
            drawing.label(draw, x, margin / 2, COLUMNS[column], 15)
        if column == 0:
            drawing.label(draw, margin / 2, y, str(row + 1), 15)

    y = margin + game.rows * cell + (margin + _FOOTER * unit) / 2
    counts = game.discs(position[None])[0]
    sides = (margin + cell / 2, image.width - margin - cell / 2)
    for x, count, fill, ink in zip(sides, counts, "XO", "OX", strict=True):
        drawing.disc(draw, x, y, 0.36 * cell, _COLOURS[fill], drawing.BLACK)
        drawing.label(draw, x, y, str(count), 16, _COLOURS[ink])
    colour = "Black" if mover == "X" else "White"
    status = f"{colour} to move" if position[MOVES] else f"{colour} passes"
    drawing.label(draw, image.width / 2, y, "Game over" if position[OVER] else status, 14)
    return drawing.finish(image)
