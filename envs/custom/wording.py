"""A user's game in a prompt: its own words where it has them, and else what its rules show."""

import inspect

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.envs.arrays import PLY, Position
from sparring.envs.custom.interface import Array, Rules
from sparring.envs.custom.rules import CustomRules
from sparring.envs.prompts import Wording

_MOST_NAMED = 20  # Of the moves, in the default rules.


class CustomWording(Wording):
    rules: CustomRules
    move_form = "the name of one move"

    def rules_text(self) -> str:
        own = self.rules.call("rules_text")
        if isinstance(own, str):
            return inspect.cleandoc(own)
        if own is not None:
            raise SparringError(f"{self.rules.name}: rules_text must be text, not {brief(own)}")
        count, name = self.rules.action_count, self.notation.action_name
        names = list(map(name, range(min(count, _MOST_NAMED))))
        if count > _MOST_NAMED:
            names[-2:] = "...", name(count - 1)
        sentences = (
            f"This is {self.rules.name}, a game in which two players take turns.",
            *(type(self.rules.own).__doc__ or "").split(),
            f"The moves are named {', '.join(names)}.",
        )
        return " ".join(sentences)

    def grid(self, position: Position) -> str:
        board = self._board(position)
        if type(self.rules.own).text is not Rules.text:
            return str(self.rules.call("text", board, int(position[PLY]) % 2))
        # NumPy's own printing depends on its settings, and leaves out the middle of a large board.
        rows = np.atleast_2d(board).astype(np.int64).tolist()
        return "\n".join(["Board:", *map(str, rows)])

    def lists(self, position: Position) -> str:
        board = np.atleast_1d(self._board(position))
        lines = ["The board's cells are counted from 0. Those not listed hold 0."]
        for value in np.unique(board[board != 0]):
            cells = np.argwhere(board == value).tolist()
            named = (str(cell[0] if board.ndim == 1 else tuple(cell)) for cell in cells)
            lines.append(f"Cells that hold {int(value)}: {', '.join(named)}")
        return "\n".join(lines)

    def side(self, position: Position) -> str:
        side = super().side(position)
        if self.notation.sides == Rules.sides:  # Then a board knows its players by their numbers.
            return f"player {int(position[PLY]) % 2} (the {side})"
        return side

    def _board(self, position: Position) -> Array:
        board: Array = self.rules.unpack(position[None])[0][0]
        return board
