"""Reading Reversegam as people write it: transcripts (`f5d6c3`) and OBF lines (`--XO-... X`)."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.envs import lines
from sparring.envs.arrays import PLY, Position
from sparring.envs.notation import Notation
from sparring.envs.records.record import GameRecord
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.rules import Reversegam

COLUMNS = "abcdefgh"
_BLACK, _WHITE, _EMPTY = "x*b", "ow", "-."
_CELL = f"[{re.escape(_BLACK + _WHITE + _EMPTY)}]"
_PASSES = ("pass", "pa", "ps", "--")
_GAP = f"[{lines.SEPARATORS}]"

_BANNER = re.compile(r"([-*=.])\1* ?(?:[\w ,:']*[^\Wxobw]{3}[\w ,:']*\1+)?")  # --- Round 2 ---
_DIAGRAM_TAIL = re.compile(rf"(?:{_GAP}+(?:to move|(?:\w\w:)?[+-]?\d+))*")
_MOVE = re.compile(
    rf"""{_GAP}* (?: \d+ (?: [.):]+ | (?=\s) ) {_GAP}* )?  # a move number
    -?? (?P<move> [a-z]\d | {"|".join(_PASSES)} )""".replace(_GAP, _GAP.replace(" ", r"\ ")),
    re.VERBOSE,
)
_TRAILING_COUNTS = re.compile(rf"(?:{_GAP}+\d{{1,2}}){{0,2}}")
# A line is taken for a title only if it has none of these marks of a game.
_SIGNS_OF_PLAY = re.compile(
    r"""^(?:\d+[.):]*\s*)? [a-z]\d(?!\d\d)  # It starts with a square,
    | (?:[a-h][1-8][\W\d]*){2}             # or has two in a row,
    | ^\S?\d[a-h][1-8]                      # or has one after a damaged one.""",
    re.VERBOSE,
)


class ReversegamNotation(Notation):
    rules: Reversegam
    sides = ("X", "O")

    def action_name(self, action: int) -> str:
        row, column = divmod(action, self.rules.columns)
        return "pass" if action == self.rules.pass_action else f"{COLUMNS[column]}{row + 1}"

    def read_action(self, text: str) -> int:
        """`d3`, the book's column and row digits `43`, or a pass."""
        name, rules = re.sub(r"[\s,]", "", text.lower()), self.rules
        if name in _PASSES:
            return rules.pass_action
        if re.fullmatch("[a-h1-8][1-8]", name):
            column = int(name[0]) - 1 if name[0].isdigit() else COLUMNS.index(name[0])
            row = int(name[1]) - 1
            if row < rules.rows and column < rules.columns:
                return row * rules.columns + column
        last = self.action_name(rules.cells - 1)
        raise PositionError(f"{brief(text)} is not a square from a1 to {last}")

    def cells(self, position: Position, empty: str = "-", legal: str = "-") -> str:
        """One character for each square, from a1 along the rows."""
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

    def read(self, text: str) -> GameRecord:
        text, start = lines.tidy(text), None
        if _is_diagram(text):
            marks, text = _read_marks(text, self.rules.cells)
            start = self.format(self.set_up(marks))
        written, forfeit = lines.split_ending(text)
        return self.record(self._moves(written), start, forfeit=forfeit, infer_passes=True)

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
        text = lines.tidy(text)
        return bool(_SIGNS_OF_PLAY.search(text)) or (
            _is_diagram(text) and not _BANNER.fullmatch(text)
        )

    def _moves(self, written: str) -> Iterator[int]:
        end = count = 0
        while token := _MOVE.match(written, end):
            end, count = token.end(), count + 1
            yield self.read_action(token["move"])
        if end < len(written) and not (count and _TRAILING_COUNTS.fullmatch(written, end)):
            raise PositionError(
                f"move {count + 1}: cannot read {brief(written[end:].strip()[:20])}"
            )


def _is_diagram(text: str) -> bool:
    """Whether it is, or was before some damage, a row of cells."""
    start = re.sub("[ /,]", "", text)[:16]
    return len(start) >= 4 and len(re.findall(_CELL, start)) >= 0.75 * len(start)


def _read_marks(text: str, cells: int) -> tuple[str, str]:
    """A mark for each cell and one for the side to move; and what follows, unless only scores."""
    head = text.partition(";")[0].strip()
    head = head.replace("black", "x").replace("white", "o")
    marks, end = "", 0
    for word in re.finditer(rf"[^/{lines.SEPARATORS}]+", head):
        if len(marks) > cells or (marks and word[0][-1].isdigit()):
            break
        if stranger := re.sub(_CELL, "", word[0]):
            raise PositionError(f"{stranger[0]!r} is not a cell: write X, O or -")
        marks, end = marks + word[0], word.end()
    if len(marks) != cells + 1:
        raise PositionError(
            f"expected {cells} cells and the side to move, but found {len(marks)} marks in all"
        )
    if marks[-1] in _EMPTY:
        raise PositionError(f"the side to move must be X or O, not {marks[-1]!r}")
    only_scores = _DIAGRAM_TAIL.fullmatch(lines.split_ending(f"x{head[end:]}")[0], 1)
    return marks, "" if only_scores and not head.endswith(lines.FORFEIT) else head[end:].strip()
