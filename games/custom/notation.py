"""The notation and prompts of a user's game.

Moves are names with spaces between, and a position is written as in `[1 0 2] 0`. A prompt uses the
game's own `rules_text` and `text` if it has them.
"""

import inspect
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from sparring.core.errors import PositionError, SparringError
from sparring.core.validation import brief
from sparring.games.arrays import PLY, RESIGN, Position
from sparring.games.custom.interface import Array, Rules
from sparring.games.custom.rules import CustomRules
from sparring.games.notation import Notation
from sparring.games.records import text_lines
from sparring.games.records.record import Draft
from sparring.games.text.prompts import Wording

_SET_UP = re.compile(r"\[((?:[ ,]*-?[0-9]{1,18}\b)*) ?\] ?([01])\b")
_MOST_NAMED = 20  # The default rules text names at most this many moves.


class CustomNotation(Notation):
    rules: CustomRules

    def __init__(self, rules: CustomRules) -> None:
        super().__init__(rules)
        match rules.own.sides:
            case (str(first), str(second)) if first != second:
                self.sides = first, second
            case other:
                raise SparringError(f"{rules.name}: sides must be two names, not {brief(other)}")
        self._names = [str(rules.call("action_name", a)) for a in range(rules.action_count)]
        self._actions = dict[str, int]()
        for action, name in enumerate(self._names):
            word = unicodedata.normalize("NFKC", name).lower()  # As in a tidy line.
            is_word = re.fullmatch(r"\w[\w.:+>-]*", word) and not word.endswith(text_lines.FORFEIT)
            if not is_word or self._actions.setdefault(word, action) != action:
                raise SparringError(
                    f"{rules.name}: action_name must give each action one word of its own, "
                    f"and gives {name!r} for {action}"
                )

    def action_name(self, action: int) -> str:
        return self._names[action]

    def read_action(self, text: str) -> int:
        action = self._actions.get(unicodedata.normalize("NFKC", text).strip().lower())
        if action is None:
            raise PositionError(f"{brief(text)} is not a move, as {self._names[0]} is")
        return action

    def format(self, position: Position) -> str:
        boards, players = self.rules.unpack(position[None])
        return f"[{' '.join(str(int(cell)) for cell in boards.ravel())}] {players[0]}"

    def transcript(self, actions: Sequence[int]) -> str:
        return " ".join(map(self.action_name, actions))

    def scan(self, text: str) -> Draft:
        text, start = text_lines.tidy(text), None
        if text.startswith("["):
            end = set_up.end() if (set_up := _SET_UP.match(text)) else len(text)
            text, start = text[end:], self.format(self.set_up(text[:end]))
        moves = map(self.read_action, text_lines.words(text.removesuffix(text_lines.FORFEIT)))
        return Draft(list(moves), start, RESIGN if text.endswith(text_lines.FORFEIT) else None)

    def set_up(self, formatted: str) -> Position:
        found, board = _SET_UP.fullmatch(formatted), self.rules.board
        if not found or len(cells := text_lines.words(found[1])) != board.size:
            raise PositionError(
                f"a position is {board.size} integers in brackets, then the player to move, 0 or 1"
            )
        boards = np.array(list(map(int, cells))).reshape(1, *board.shape)
        position: Position = self.rules.at(boards, np.array([int(found[2])]))[0]
        return position

    def resembles_position(self, text: str) -> bool:
        text = text_lines.tidy(text)
        known = [word in self._actions for word in text_lines.words(text)]
        return text.startswith("[") or (any(known) and 2 * sum(known) + known[0] > len(known))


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
        if self.notation.sides == Rules.sides:  # Unnamed sides are known by their numbers.
            return f"player {int(position[PLY]) % 2} (the {side})"
        return side

    def _board(self, position: Position) -> Array:
        board: Array = self.rules.unpack(position[None])[0][0]
        return board
