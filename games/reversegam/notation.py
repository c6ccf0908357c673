"""Reversegam's notation and prompts.

Games are transcripts (`f5d6c3`), and positions are OBF lines (`--XO-... X`). Prompts call the game
Othello, the name by which language models know it.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.arrays import OVER, PLY, RESIGN, Actions, Flags, Position
from sparring.games.notation import Notation
from sparring.games.records import text_lines
from sparring.games.records.record import Draft, GameRecord
from sparring.games.reversegam.formats import square_numbers
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.rules import Reversegam
from sparring.games.text.prompts import Wording

COLUMNS = "abcdefgh"
_BLACK, _WHITE, _EMPTY = "x*b", "ow", "-."
_CELL = f"[{re.escape(_BLACK + _WHITE + _EMPTY)}]"
_PASSES = ("pass", "pa", "ps", "--", "@@")
_GAP = f"[{text_lines.SEPARATORS}]"

_BANNER = re.compile(r"([-*=.])\1* ?(?:[\w ,:']*[^\Wxobw]{3}[\w ,:']*\1+)?")  # --- Round 2 ---
_DIAGRAM_TAIL = re.compile(rf"(?:{_GAP}+(?:to move|(?:\w\w:)?[+-]?\d+))*")
_MOVE = re.compile(
    rf"""{_GAP}* (?: \d+ (?: [.):]+ | (?=\s) ) {_GAP}* )?  # a move number
    [-+]?? (?P<move> [a-z]\d | {"|".join(_PASSES)} )""".replace(_GAP, _GAP.replace(" ", r"\ ")),
    re.VERBOSE,
)
_TRAILING_COUNTS = re.compile(rf"(?:{_GAP}+\d{{1,2}}){{0,2}}")
# A line is taken for a title only if it has none of these marks of a game.
_SIGNS_OF_PLAY = re.compile(
    r"""^(?:\d+[.):]*\s*)? [a-z]\d(?!\d\d)  # It starts with a square,
    | (?:[a-h][1-8][\W\d]*){2}             # or has two in a row,
    | ^\S?\d[a-h][1-8]                      # or has one after a damaged one,
    | (?:[a-h]\W?[1-8]\W{0,3}){4} | (?:[1-8]\W?[a-h]\W{0,3}){4}  # or many in another style,
    | (?:\d{1,3}\W{1,3}){8} | \d{20}        # or is full of numbers.""",
    re.VERBOSE,
)
# Nearly every line of a large file is like this, and is then read several times as fast.
_PLAIN = re.compile(r"((?:[a-h][1-8])++)(?: (\d\d?)-(\d\d?))?\s*(?:(?:#|//).*)?", re.DOTALL)
_SQUARE = re.compile("[a-h][1-8]")
_LOGISTELLO = re.compile(
    r"((?:[+-][a-h][1-8])++) ?: ?([+-]?\d\d?)(?: \d+)?"
)  # Moves, then a margin.
_EGAROUCID = re.compile(r"([xo-]++) [+-]?\d\d?")  # A board with X to move, then its value.
# Edax puts moves after a board and a semicolon, where OBF has its notes.
_EDAX_MOVES = re.compile(r";(?=[a-h][1-8]$| ?(?:[a-h][1-8]){2})")
_BRACKETED = re.compile(r"(?:bo)?\[ ?(\d+(?:x\d+)?) ([^\]]*)\](.*)")  # As the GGS writes a board.


class ReversegamNotation(Notation):
    rules: Reversegam
    sides = ("X", "O")

    def action_name(self, action: int) -> str:
        row, column = divmod(action, self.rules.columns)
        return "pass" if action == self.rules.pass_action else f"{COLUMNS[column]}{row + 1}"

    def read_action(self, text: str) -> int:
        """Read `d3`, a pass, or the column and row digits of Sweigart's book, as in `43`."""
        name, rules = re.sub(r"[\s,]", "", unicodedata.normalize("NFKC", text).lower()), self.rules
        if name in _PASSES:
            return rules.pass_action
        if re.fullmatch("[a-h1-8][1-8]", name):
            column = int(name[0]) - 1 if name[0].isdigit() else COLUMNS.index(name[0])
            row = int(name[1]) - 1
            if row < rules.rows and column < rules.columns:
                return row * rules.columns + column
        raise PositionError(self._no_square(text))

    def cells(self, position: Position, empty: str = "-", legal: str = "-") -> str:
        """Write one character for each square, from a1 along the rows."""
        player = int(position[PLY]) % 2
        own, other, moves = (int(position[column]) for column in (OWN, OTHER, MOVES))
        marks = [(own, self.sides[player]), (other, self.sides[1 - player]), (moves, legal)]
        return "".join(
            next((mark for bits, mark in marks if bits >> square & 1), empty)
            for square in self.rules.squares[:-1].tolist()
        )

    def format(self, position: Position) -> str:
        return f"{self.cells(position)} {self.sides[int(position[PLY]) % 2]}"

    def transcript(self, actions: Sequence[int]) -> str:
        return "".join(self.action_name(a) for a in actions if a != self.rules.pass_action)

    def line(self, record: GameRecord) -> str:
        # Without a last pass, the wrong side would seem to be on turn.
        shows_pass = record.played_actions[-1:] == (self.rules.pass_action,)
        return super().line(record) + " pass" * shows_pass

    def scan(self, text: str) -> Draft:
        if plain := _PLAIN.fullmatch(text):
            result = (int(plain[2]), int(plain[3])) if plain[2] else None
            return Draft(self.read_actions(_SQUARE.findall(plain[1])), result=result)
        has_notes = text.partition("#")[0].count(";") > 1
        text, start = self._unbracketed(text_lines.tidy(text)), None
        if logged := _LOGISTELLO.fullmatch(text):
            sides = logged[1][::3].replace("+", "B").replace("-", "W")
            names = text_lines.with_passes(_SQUARE.findall(logged[1]), sides)
            return Draft(self.read_actions(names), result=text_lines.lead(int(logged[2])))
        if (valued := _EGAROUCID.fullmatch(text)) and len(valued[1]) == self.rules.cells:
            text = f"{valued[1]} x"
        if _is_diagram(text):
            text = text if has_notes else _EDAX_MOVES.sub(" ", text)
            marks, text = _read_marks(text, self.rules.cells)
            start = self.format(self.set_up(marks))
        written, forfeit = text_lines.split_ending(text)
        result = text_lines.read_result(text[len(written) :])
        return Draft(self.read_moves(written), start, RESIGN if forfeit else None, result=result)

    def read_actions(self, names: Sequence[str]) -> list[int]:
        try:
            return list(map(self._actions.__getitem__, names))
        except KeyError as error:
            unknown = error.args[0]
            if unknown.lower() in self._actions:
                return self.read_actions([name.lower() for name in names])
            number = names.index(unknown) + 1
            raise PositionError(f"move {number}: {self._no_square(unknown)}") from None

    def read_moves(self, written: str) -> list[int]:
        """Read tidy text that holds nothing but moves, which may be numbered."""
        end, names = 0, []
        while token := _MOVE.match(written, end):
            end = token.end()
            names.append(token["move"])
        if end < len(written) and not (names and _TRAILING_COUNTS.fullmatch(written, end)):
            raise PositionError(
                f"move {len(names) + 1}: cannot read {brief(written[end:].strip()[:20])}"
            )
        return self.read_actions(names)

    def explain_illegal(self, position: Position, action: int) -> str:
        why = super().explain_illegal(position, action)
        if action != self.rules.pass_action or position[OVER]:
            return why
        mover, other = ("White", "Black") if position[PLY] % 2 else ("Black", "White")
        return f"{why}. {other} cannot move twice, where {mover} has a move"

    def numbered_moves(self, tidied: str, *, is_cell: bool = False) -> list[int] | None:
        return square_numbers.scan(tidied, is_cell)

    def renumberer(self) -> square_numbers.Renumberer:
        return square_numbers.Renumberer(self)

    def mentions_move(self, tidied: str) -> bool:
        return bool(_SQUARE.search(tidied))

    def lacks_side(self, text: str) -> bool:
        return bool(re.fullmatch(rf"\s*+(?:{_CELL}[\s/]*+){{{self.rules.cells}}}", text.lower()))

    def with_boards_on_one_line(self, text: str) -> str:
        """Join boards that have a line for each row, and the side to move on the next."""
        rows, cell = self.rules.rows, rf"{_CELL}[ \t]*+"
        row = rf"[ \t]*+(?:{cell}){{{self.rules.columns}}}"
        side = r"[ \t]*+(?:black|white|[x*bow])(?: to move)?[ \t]*+$"
        board = re.compile(rf"^(?:{row}\n?){{{rows}}}(?<=\n){side}", re.IGNORECASE | re.MULTILINE)
        return board.sub(lambda it: it[0].replace("\n", " ") + "\n" * it[0].count("\n"), text)

    def set_up(self, formatted: str) -> Position:
        marks, rest = _read_marks(formatted.lower(), self.rules.cells)
        if rest:
            raise PositionError(f"cannot read {brief(rest)} after the side to move")
        player = int(marks[-1] in _WHITE)
        discs = self.rules.pack(
            np.array([[m in side for m in marks[:-1]] for side in (_BLACK, _WHITE)])
        )
        position: Position = self.rules.at(discs[[player]], discs[[1 - player]], player)[0]
        return position

    def resembles_position(self, text: str) -> bool:
        if _PLAIN.fullmatch(text):
            return True
        text = text_lines.tidy(text)
        return bool(_SIGNS_OF_PLAY.search(text) or _BRACKETED.match(text)) or (
            _is_diagram(text) and not _BANNER.fullmatch(text)
        )

    @functools.cached_property
    def _actions(self) -> dict[str, int]:
        squares = {self.action_name(action): action for action in range(self.rules.cells)}
        lower = squares | dict.fromkeys(_PASSES, self.rules.pass_action)
        return lower | {name.upper(): action for name, action in lower.items()}

    def _no_square(self, text: str) -> str:
        return f"{brief(text)} is not a square from a1 to {self.action_name(self.rules.cells - 1)}"

    def _unbracketed(self, text: str) -> str:
        if not (found := _BRACKETED.fullmatch(text)):
            return text
        if found[1] not in (str(self.rules.rows), f"{self.rules.rows}x{self.rules.columns}"):
            raise PositionError(f"the board's size is {found[1]}, not that of {self.rules.name}")
        return f"{found[2]} {found[3]}".strip()


def _is_diagram(text: str) -> bool:
    """Whether the text begins like a board of cells, even a damaged one."""
    start = re.sub("[ /,]", "", text)[:16]
    return len(start) >= 4 and len(re.findall(_CELL, start)) >= 0.75 * len(start)


def _read_marks(text: str, cells: int) -> tuple[str, str]:
    """Split a diagram into its marks, for the cells and the side to move, and the text after them.

    That text is dropped if it holds only scores.
    """
    head = text.partition(";")[0].strip()
    head = head.replace("black", "x").replace("white", "o")
    marks, end = "", 0
    for word in re.finditer(rf"[^/{text_lines.SEPARATORS}]+", head):
        if len(marks) > cells or (marks and word[0][-1].isdigit()):
            break
        if unknown := re.sub(_CELL, "", word[0]):
            raise PositionError(f"{unknown[0]!r} is not a cell: write X, O or -")
        marks, end = marks + word[0], word.end()
    if len(marks) != cells + 1:
        raise PositionError(
            f"expected {cells} cells and the side to move, but found {len(marks)} marks in all"
        )
    if marks[-1] in _EMPTY:
        raise PositionError(f"the side to move must be X or O, not {marks[-1]!r}")
    tail = head[end:]
    only_scores = _DIAGRAM_TAIL.fullmatch(text_lines.split_ending(f"x{tail}")[0], 1)
    return marks, "" if only_scores and not head.endswith(text_lines.FORFEIT) else tail.strip()


class ReversegamWording(Wording):
    rules: Reversegam
    notation: ReversegamNotation
    move_form = "a square (column letter, then row number) or pass"
    naive_rule = "a corner, or else the first move listed"

    def naive_actions(self, legal: Flags) -> Actions:
        squares, width = self.rules.rows * self.rules.columns, self.rules.columns
        priority = np.ones(legal.shape[1], np.int8)
        priority[[0, width - 1, squares - width, squares - 1]] = 2
        actions: Actions = (legal * priority).argmax(axis=1)
        return actions

    def rules_text(self) -> str:
        return (
            f"This is Othello, with columns a-{COLUMNS[self.rules.columns - 1]} and rows "
            f"1-{self.rules.rows}. X and O take turns placing a disc on an empty square. The disc "
            "must trap an unbroken line of the opponent's discs (horizontal, vertical or diagonal) "
            "against another of your discs, and every line that it traps flips to your side. Pass "
            "only if you have no such move. When neither side can move, the one with more discs "
            "wins, and also scores any empty squares. Play for the best final margin."
        )

    def grid(self, position: Position) -> str:
        # With spaces between, each cell is a token of its own.
        cells, width = self.notation.cells(position, ".", "."), self.rules.columns
        rows = [f"{r + 1}{cells[r * width : (r + 1) * width]}" for r in range(self.rules.rows)]
        return "\n".join(" ".join(row) for row in [f" {COLUMNS[:width]}", *rows])

    def lists(self, position: Position) -> str:
        cells, name = self.notation.cells(position), self.notation.action_name
        lines = []
        for side in self.notation.sides:
            held = sorted(name(action) for action, mark in enumerate(cells) if mark == side)
            lines.append(f"{side} discs: {', '.join(held) or 'none'}")
        return "\n".join(lines)
