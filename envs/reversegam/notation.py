"""Reading Reversegam as people write it: transcripts (`f5d6c3`) and OBF lines (`--XO-... X`)."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from sparring.core.errors import PositionError, brief
from sparring.envs import notation as transcripts
from sparring.envs.reversegam.kernels import MOVES
from sparring.envs.rules import OVER, Positions

if TYPE_CHECKING:
    from sparring.envs.reversegam.rules import Reversegam

COLUMNS = "abcdefgh"
_BLACK, _WHITE, _EMPTY = "x*b", "ow", "-."
_CELL = f"[{re.escape(_BLACK + _WHITE + _EMPTY)}]"
_PASSES = ("pass", "pa", "ps", "--")
_GAP = f"[{transcripts.SEPARATORS}]"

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


def read(game: Reversegam, text: str) -> Positions:
    text = transcripts.tidy(text)
    if _is_diagram(text):
        return _read_diagram(game, text)
    return _read_transcript(game, text)


def resembles_position(text: str) -> bool:
    text = transcripts.tidy(text)
    return bool(_SIGNS_OF_PLAY.search(text)) or (_is_diagram(text) and not _BANNER.fullmatch(text))


def read_action(game: Reversegam, text: str) -> int:
    """`d3`, the book's column and row digits `43`, or a pass."""
    name = re.sub(r"[\s,]", "", text.lower())
    if name in _PASSES:
        return game.pass_action
    if re.fullmatch("[a-h1-8][1-8]", name):
        column = int(name[0]) - 1 if name[0].isdigit() else COLUMNS.index(name[0])
        row = int(name[1]) - 1
        if row < game.rows and column < game.columns:
            return row * game.columns + column
    last = game.action_name(game.cells - 1)
    raise PositionError(f"{brief(text)} is not a square from a1 to {last}")


def _is_diagram(text: str) -> bool:
    """Whether it is, or was before some damage, a row of cells."""
    start = re.sub("[ /,]", "", text)[:16]
    return len(start) >= 4 and len(re.findall(_CELL, start)) >= 0.75 * len(start)


def _read_diagram(game: Reversegam, text: str) -> Positions:
    head = transcripts.split_ending(text.partition(";")[0].strip())[0]
    head = head.replace("black", "x").replace("white", "o")
    marks, end = "", 0
    for word in re.finditer(rf"[^/{transcripts.SEPARATORS}]+", head):
        if len(marks) > game.cells or (marks and word[0][-1].isdigit()):
            break
        if stranger := re.sub(_CELL, "", word[0]):
            raise PositionError(f"{stranger[0]!r} is not a cell: write X, O or -")
        marks, end = marks + word[0], word.end()
    if len(marks) != game.cells + 1:
        raise PositionError(
            f"expected {game.cells} cells and the side to move, but found {len(marks)} marks in all"
        )
    if marks[-1] in _EMPTY:
        raise PositionError(f"the side to move must be X or O, not {marks[-1]!r}")
    if not _DIAGRAM_TAIL.fullmatch(head, end):
        raise PositionError(f"cannot read {brief(head[end:].strip())} after the side to move")
    player = int(marks[-1] in _WHITE)
    discs = game.pack(np.array([[m in side for m in marks[:-1]] for side in (_BLACK, _WHITE)]))
    return game.at(discs[[player]], discs[[1 - player]], player)


def _read_transcript(game: Reversegam, text: str) -> Positions:
    written, forfeited = transcripts.split_ending(text)
    line, end, number = list(game.start()), 0, 0

    def play_omitted_pass() -> None:
        if not line[-1][MOVES] and not line[-1][OVER]:
            line.append(game.after(line[-1], game.pass_action))

    while token := _MOVE.match(written, end):
        end, number = token.end(), number + 1
        action = read_action(game, token["move"])
        if action != game.pass_action:
            play_omitted_pass()
        elif line[-1][OVER]:
            continue  # Some programs close a game with passes.
        transcripts.play_written(game, line, action, number)
    if end < len(written) and not (number and _TRAILING_COUNTS.fullmatch(written, end)):
        raise PositionError(f"move {number + 1}: cannot read {brief(written[end:].strip()[:20])}")
    return transcripts.finish(line, forfeited)
