"""What the file formats share."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeAlias

from sparring.core.errors import PositionError, SparringError
from sparring.core.validation import brief
from sparring.envs.arrays import RESIGN
from sparring.envs.notation import Notation
from sparring.envs.records.record import Draft, GameRecord
from sparring.envs.reversegam.notation import ReversegamNotation

Entries: TypeAlias = Iterator[tuple[int | None, Callable[[], Draft]]]
"""What a reader yields for each game: its line, if it has one, and what reads it, or refuses it."""

LONGEST_NAME = 200
_TITLES_SHOWN = 10
_ESCAPE = re.compile(r"""\\(u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4}|[\\"“”\[\]])""")
_FORFEIT = re.compile(r"resigned|illegal move (\S+)")


class Skipped:
    """What a reader passed over."""

    def __init__(self) -> None:
        self.titles, self.counts = list[str](), Counter[str]()

    def title(self, number: int, text: str) -> None:
        if len(self.titles) < _TITLES_SHOWN:
            self.titles.append(f"line {number} as a title: {brief(text.strip())}")
        else:
            self.counts["more title line"] += 1

    def in_words(self) -> tuple[str, ...]:
        kinds = sorted(self.counts.items(), reverse=True)
        return (*self.titles, *(f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in kinds))


def othello(notation: Notation, form: str) -> ReversegamNotation:
    if not isinstance(notation, ReversegamNotation):
        raise PositionError(f"{form} holds games of Reversegam, not of {notation.rules.name}")
    return notation


def forfeit_in_words(notation: Notation, record: GameRecord) -> str:
    last = record.actions[-1]
    return "resigned" if last == RESIGN else f"illegal move {notation.action_name(last)}"


def forfeit_from_words(notation: Notation, words: str) -> int:
    found = _FORFEIT.fullmatch(words)
    try:
        return notation.read_action(found[1]) if found and found[1] else RESIGN
    except SparringError:
        return RESIGN


def margin(notation: ReversegamNotation, record: GameRecord) -> int | None:
    """Black's, as tournaments score it: empty squares go to the winner, and all to a forfeit's."""
    if not record.finished or record.discs is None:
        return record.awarded
    cells, sign = notation.rules.cells, {0: 1, None: 0, 1: -1}[record.winner]
    return sign * (cells if record.forfeit else cells - 2 * min(record.discs))


def escape(name: str, special: str) -> str:
    """With a backslash before each special character, and those that do not print spelled out."""

    def escaped(mark: str) -> str:
        if mark in f"\\{special}":
            return f"\\{mark}"
        if mark.isprintable():
            return mark
        return f"\\u{ord(mark):04x}" if ord(mark) < 1 << 16 else f"\\U{ord(mark):08x}"

    return "".join(map(escaped, name[:LONGEST_NAME]))


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda it: chr(int(it[1][1:], 16)) if it[1][1:] else it[1], text)
