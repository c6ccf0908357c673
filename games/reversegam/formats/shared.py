"""What Othello's formats share: scores, escaped names, and the syntax of SGF and GGF.

Those two put a game between `(;` and `)`, and make it of properties such as `B[f5]`.
"""

import functools
import re
from collections.abc import Callable

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.notation import Notation
from sparring.games.records import reply_notes
from sparring.games.records.record import Draft, GameRecord
from sparring.games.records.source import Entries, refusal
from sparring.games.reversegam.notation import ReversegamNotation

_ESCAPE = re.compile(r"""\\(u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4}|[\\"“”\[\]])""")
OPENING = re.compile(r"^[ \t\d]*+\(\s*+;(?=[\s;(]{0,99}+[A-Za-z]++\s*+\[)", re.MULTILINE)
# An unclosed value stops before the next game. The first branch is only for speed.
VALUE = r"\[(?:[^\]\\(]*+\]|(?:[^\]\\(]++|\\(?s:.)?|\((?!;GM\[|;FF\[))*+\]?)"
_TOKEN = re.compile(
    rf"(?P<run>(?:[A-Za-z]++\s*+(?:{VALUE}\s*+)++[\s;]*+)++)|(?P<opens>\(\s*+;)"
    rf"|(?P<closes>\))(?:\s*+{reply_notes.NOTE.pattern})?|\w++|[^\s;]",
    re.DOTALL,
)
_STRAY_MOVE = re.compile(r"\b[BW]\[\w\w|(?:[a-h][1-8]){3}", re.IGNORECASE)
_CUT_SHORT = "it has no ) at its end, and may be cut short"


def as_reversegam(notation: Notation, form: str) -> ReversegamNotation:
    if not isinstance(notation, ReversegamNotation):
        raise PositionError(f"{form} holds games of Reversegam, not of {notation.rules.name}")
    return notation


def margin_of(notation: ReversegamNotation, record: GameRecord) -> int | None:
    """Return Black's margin. The winner gets the empty squares, or every square after a forfeit."""
    if not record.finished or record.awarded is not None or record.discs is None:
        return record.awarded
    cells, sign = notation.rules.cells, {0: 1, None: 0, 1: -1}[record.winner]
    return sign * (cells if record.forfeit else cells - 2 * min(record.discs))


def read_dealt(text: str) -> int:
    """Read `GameRecord.dealt` from its tag, which is left out for 0."""
    if text and not re.fullmatch(r"\d{1,9}", text):
        raise PositionError(f"{brief(text)} is not a count of the moves that were dealt")
    return int(text or 0)


def escape(name: str, special: str) -> str:
    """Put a backslash before each special character, and write unprintable ones as codes."""

    def escaped(mark: str) -> str:
        if mark in f"\\{special}":
            return f"\\{mark}"
        if mark.isprintable():
            return mark
        return f"\\u{ord(mark):04x}" if ord(mark) < 1 << 16 else f"\\U{ord(mark):08x}"

    return "".join(map(escaped, name))


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda it: chr(int(it[1][1:], 16)) if it[1][1:] else it[1], text)


def read(text: str, draft_of: Callable[[str, str | None], Draft], *, is_flat: bool) -> Entries:
    """Split SGF or GGF into games. `draft_of` gets a game's main line and any replies after it.

    The main line takes the first of each set of variations, and so ends at the first `)`.
    """
    runs, fault, depth, is_main = list[str](), "", 0, False
    for token in _TOKEN.finditer(text):
        if token["opens"]:
            if depth and (is_flat or text.startswith(("GM[", "FF["), token.end())):
                yield None, refusal(_CUT_SHORT)
                depth = 0
            if not depth:
                runs, fault, is_main = [], "", True
            depth += 1
        elif not depth:
            if not fault and _STRAY_MOVE.search(token[0]):
                yield None, refusal(fault := "there are moves with no (; before them")
        elif token["closes"]:
            depth, is_main = depth - 1, False
            if not depth:
                draft = functools.partial(draft_of, "".join(runs), token[4])
                yield None, refusal(fault) if fault else draft
        elif not token["run"]:
            fault = fault or f"cannot read {brief(text[token.start() : token.end() + 20])}"
        elif is_main:
            runs.append(token[0])
    if depth:
        yield None, refusal(_CUT_SHORT)
