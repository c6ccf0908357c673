"""What the formats that hold only Othello share: its scores, and names in brackets or quotes."""

import re

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.envs.notation import Notation
from sparring.envs.records.record import GameRecord
from sparring.envs.reversegam.notation import ReversegamNotation

_ESCAPE = re.compile(r"""\\(u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4}|[\\"“”\[\]])""")


def board_of(notation: Notation, form: str) -> ReversegamNotation:
    if not isinstance(notation, ReversegamNotation):
        raise PositionError(f"{form} holds games of Reversegam, not of {notation.rules.name}")
    return notation


def margin_of(notation: ReversegamNotation, record: GameRecord) -> int | None:
    """Black's, as tournaments score it: empty squares go to the winner, and all to a forfeit's."""
    if not record.finished or record.awarded is not None or record.discs is None:
        return record.awarded
    cells, sign = notation.rules.cells, {0: 1, None: 0, 1: -1}[record.winner]
    return sign * (cells if record.forfeit else cells - 2 * min(record.discs))


def read_dealt(text: str) -> int:
    """`GameRecord.dealt`, from a tag that is left out if it is 0."""
    if text and not re.fullmatch(r"\d{1,9}", text):
        raise PositionError(f"{brief(text)} is not a count of the moves that were dealt")
    return int(text or 0)


def escape(name: str, special: str) -> str:
    """With a backslash before each special character, and those that do not print spelled out."""

    def escaped(mark: str) -> str:
        if mark in f"\\{special}":
            return f"\\{mark}"
        if mark.isprintable():
            return mark
        return f"\\u{ord(mark):04x}" if ord(mark) < 1 << 16 else f"\\U{ord(mark):08x}"

    return "".join(map(escaped, name))


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda it: chr(int(it[1][1:], 16)) if it[1][1:] else it[1], text)
