"""Connect Four's notation and prompts.

Moves are columns, from 1, as in `4453`. A set-up position gives the rows from the top, as in
`..../..../.O../.XX.`. The count of discs tells who is to move.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.arrays import RESIGN, Position, Positions, players
from sparring.games.connect4.rules import PackedConnectFour
from sparring.games.notation import Notation
from sparring.games.records import text_lines
from sparring.games.records.record import Draft
from sparring.games.text.prompts import Wording

MARKS = ".XO"
_BOARD = re.compile(r"[-.xo]{2,}(?:/[-.xo]+)*")
_MOVE_NUMBER = re.compile(r"\d+[.):](?!\d)")
_WITH_SCORE = re.compile(r"(\d{2,})[\s,;]+(\d{1,2})")  # As in Pascal Pons's sets of positions.


class ConnectFourNotation(Notation):
    rules: PackedConnectFour
    sides = ("X", "O")

    def action_name(self, action: int) -> str:
        return str(action + 1)

    def read_action(self, text: str) -> int:
        names = list(map(self.action_name, range(self.rules.action_count)))
        if (name := text.strip()) not in names:
            raise PositionError(f"{brief(text)} is not a column from 1 to {names[-1]}")
        return names.index(name)

    def cells(self, positions: Positions) -> NDArray[np.int64]:
        """Return the boards, top row first, with 0 for an empty cell, 1 for X and 2 for O."""
        own, other = np.moveaxis(self.rules.observe(positions).observations, -1, 0)
        movers = players(positions)[:, None, None]
        return np.asarray(own * (1 + movers) + other * (2 - movers))

    def rows(self, position: Position) -> list[str]:
        return ["".join(MARKS[cell] for cell in row) for row in self.cells(position[None])[0]]

    def diagram(self, position: Position) -> str:
        numbers = self.transcript(range(self.rules.action_count))
        return "\n".join(map(" ".join, [*self.rows(position), numbers]))

    def format(self, position: Position) -> str:
        return "/".join(self.rows(position))

    def transcript(self, actions: Sequence[int]) -> str:
        return "".join(map(self.action_name, actions))

    def scan(self, text: str) -> Draft:
        text, start = text_lines.tidy(text), None
        if board := _BOARD.match(text):
            text, start = text[board.end() :], self.format(self.set_up(board[0]))
        written, forfeit = text_lines.split_ending(text)
        if (scored := _WITH_SCORE.fullmatch(written)) and int(scored[2]) <= self.rules.max_margin:
            written = scored[1]
        words = text_lines.words(_MOVE_NUMBER.sub(" ", written))
        names = (name for word in words for name in (word if word.isdecimal() else [word]))
        return Draft(list(map(self.read_action, names)), start, RESIGN if forfeit else None)

    def set_up(self, formatted: str) -> Position:
        rows, columns, _ = self.rules.observation_shape
        marks = formatted.upper().replace("-", ".").replace("/", "")
        lengths = set(map(len, formatted.split("/")))
        if (
            len(marks) != rows * columns
            or set(marks) - set(MARKS)
            or lengths - {columns, len(marks)}
        ):
            raise PositionError(f"a position is {rows} rows of {columns} marks: . X or O")
        cells = np.array(list(marks)).reshape(1, rows, columns, 1)
        order = ["X", "O"] if marks.count("X") == marks.count("O") else ["O", "X"]
        try:
            position: Position = self.rules.recognise(cells == order).positions[0]
        except PositionError:
            raise PositionError(
                "no game has this position: no disc may float, X has as many discs as O or one "
                "more, and only the side that has just moved may have a line of four"
            ) from None
        return position

    def resembles_position(self, text: str) -> bool:
        text = text_lines.tidy(text)
        if board := _BOARD.match(text):
            return "/" in board[0] or len(board[0]) == self.rules.max_plies
        marks = "".join(re.findall(r"\w", text_lines.split_ending(text)[0]))
        return marks[:1].isdecimal() and 2 * sum(map(str.isdecimal, marks)) >= len(marks)


class ConnectFourWording(Wording):
    rules: PackedConnectFour
    notation: ConnectFourNotation
    move_form = "the number of a column"

    def rules_text(self) -> str:
        rows, columns, _ = self.rules.observation_shape
        return (
            f"This is Connect Four, on an upright board of {rows} rows and {columns} columns. "
            "X and O take turns dropping a disc into a column that is not full, where it falls "
            "to the lowest empty cell. The first with four discs in a line wins: across, up and "
            "down, or diagonally. A full board with no such line is a draw."
        )

    def grid(self, position: Position) -> str:
        return self.notation.diagram(position)

    def lists(self, position: Position) -> str:
        columns = zip(*reversed(self.notation.rows(position)), strict=True)
        discs = (", ".join(mark for mark in column if mark != ".") for column in columns)
        lines = (f"Column {number}: {each or 'empty'}" for number, each in enumerate(discs, 1))
        return "\n".join(["Each column's discs, from the bottom up:", *lines])
