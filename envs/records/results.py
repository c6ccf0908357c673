"""What a table's column of results means. Its finished games are the evidence."""

import dataclasses
import functools
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.envs import text_lines
from sparring.envs.records.record import GameRecord

MEANINGS = (
    "margin",
    "second-margin",
    "count",
    "score",
    "winner-seat",
    "winner-number",
    "winner-name",
    "winner-side",
)
IGNORE = "ignore"

_CODES: dict[str, dict[float, int]] = {  # The first player's lead for each number.
    "score": {1: 1, 0.5: 0, 0: -1},
    "winner-seat": {0: 1, 1: -1, -1: 0, 2: 0},
    "winner-number": {1: 1, 2: -1, 0: 0},
    "winner-name": {0: 0},
    "winner-side": {0: 0},
}
_SIDES = {"black": 1, "b": 1, "x": 1, "white": -1, "w": -1, "o": -1}
_NO_RESULT = ("", "*", "?", "-", "nan", "na", "n/a", "none", "null", "void")
_NUMBER = re.compile(r"[+-]?(?:\d{1,3}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?0*[0-2])?")
_GAMES_FOR_EACH_SLIP = 10  # Real archives have a few wrong results, and games lost on time.
_SETTLE = "result= (--result)"


class _Cell(NamedTuple):
    text: str  # Tidy.
    named: int  # 1 if it is the first player's name, -1 if the second's, and otherwise 0.

    @property
    def number(self) -> float | None:
        text = "0.5" if self.text == "1/2" else self.text
        return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None

    def leads(self, most: int) -> dict[str, int]:
        """The first player's lead, under each meaning that it can have."""
        leads = {}
        if (number := self.number) is not None:
            leads = {name: code[number] for name, code in _CODES.items() if number in code}
            leads |= {
                "margin": text_lines.whole(number),
                "second-margin": -text_lines.whole(number),
            }
            leads |= {"count": 2 * int(number) - most} if number in range(most + 1) else {}
        elif self.text in _SIDES:
            leads = dict.fromkeys(["winner-side"] if self.named else MEANINGS, _SIDES[self.text])
        elif self.named:
            leads = dict.fromkeys(MEANINGS, self.named)
        elif scores := text_lines.read_result(self.text):
            leads = dict.fromkeys(MEANINGS, scores[0] - scores[1])
            leads["second-margin"] *= -1 if self.text[0].isdigit() else 1
        return leads | ({"winner-name": self.named} if self.named else {})


def without_counts_as_names(records: list[GameRecord], most: int) -> list[GameRecord]:
    """The columns that are headed with the sides may hold their scores, or their players' ids."""
    if not all(re.fullmatch(r"\d{0,9} \d{0,9}", " ".join(each.players)) for each in records):
        return records
    pairs = [(tuple(map(int, r.players)), r.discs) for r in records if r.discs and all(r.players)]
    if 2 * sum(pair == pieces or sum(pair) == most for pair, pieces in pairs) <= len(pairs):
        return records
    return [dataclasses.replace(each, players=("", "")) for each in records]


def settle(
    records: list[GameRecord], column: Mapping[int, str], meaning: str | None, most: int
) -> list[str]:
    """Award the unfinished games the results in `column`, by game number. Returns any notes.

    `most` is the greatest margin. With no `meaning`, the file must bear one out.
    """
    if meaning in MEANINGS and not column:
        raise PositionError(
            f"{_SETTLE} needs a column headed result, winner or outcome, with results"
        )
    if meaning == IGNORE or all(each.finished or each.number not in column for each in records):
        return []
    leads = functools.cache(lambda cell: cell.leads(most))
    finished, waiting = Counter[tuple[_Cell, int]](), dict[int, _Cell]()
    unread, texts = 0, set[str]()
    for row, record in enumerate(records):
        if not leads(cell := _cell(column.get(record.number, ""), record.players)):
            texts.add(cell.text)
            unread += not record.finished and cell.text not in _NO_RESULT
        elif record.finished:
            finished[cell, {0: 1, None: 0, 1: -1}[record.winner]] += 1
        elif not record.discs or text_lines.read_result(cell.text) != record.discs:
            waiting[row] = cell  # A count of the pieces so far is no result.

    def slips(name: str) -> int:
        return sum(n for (c, won), n in finished.items() if _sign(leads(c).get(name, -won)) != won)

    cells = {*waiting.values(), *(cell for cell, _ in finished)}
    fitting = [meaning] if meaning else [m for m in MEANINGS if all(m in leads(c) for c in cells)]
    if not meaning:
        fewest = min([finished.total() // _GAMES_FOR_EACH_SLIP, *map(slips, fitting)])
        fitting = [name for name in fitting if slips(name) == fewest]
        if usual := [name for name in _customary(cells) if name in fitting]:
            if waiting and "winner-seat" in fitting and len({c.number for c in cells} - {None}) > 1:
                warnings.warn(
                    f"the results are read as {usual[0]}, but no finished game rules out that "
                    f"they are the winner's seat: {_SETTLE} settles it",
                    stacklevel=2,
                )
            fitting = usual
    for row, cell in waiting.items():
        record = records[row]
        place = f"game {record.number}: it is unfinished, and its result {brief(cell.text)}"
        if cell.text == "w" and not meaning and not texts.isdisjoint(("l", "loss")):
            raise PositionError(f"{place} may mean a win, but not whose: give {_SETTLE} {IGNORE}")
        is_plain = cell.number is None and len(set(leads(cell).values())) == 1  # As "white" is.
        lead = _agreed(place, leads(cell), list(leads(cell)) if is_plain else fitting)
        if fitting != ["count"] or not record.discs or cell.number != record.discs[0]:
            winner = None if lead == 0 else int(lead < 0)
            records[row] = dataclasses.replace(record, awarded=lead, winner=winner)
    contradicted = min(map(slips, fitting or MEANINGS)) if waiting else 0
    notes = {"cannot be read": unread, "the moves contradict": contradicted}
    return [f"{n:,} result{'s' * (n > 1)} that {why}" for why, n in notes.items() if n]


@functools.lru_cache(1024)
def _cell(written: str, players: tuple[str, str]) -> _Cell:
    name, first, second = (
        unicodedata.normalize("NFKC", text[: text_lines.LONGEST_NAME]).lower()
        for text in (written, *players)
    )
    name = re.sub(" wins$| won$", "", name)
    return _Cell(text_lines.tidy(name), bool(name) * ((name == first) - (name == second)))


def _customary(cells: set[_Cell]) -> Iterable[str]:
    """The meanings that the cells show by themselves. A column of 1 and 0 shows none."""
    numbers = {cell.number for cell in cells}
    has_sides = any(cell.text in _SIDES and not cell.named for cell in cells)
    shown = {
        "margin": any(re.search(r"(?<!e)[+:-] ?\d", cell.text) for cell in cells),
        "score": 0.5 in numbers,
        "winner-number": numbers >= {1, 2},
        "winner-name": not has_sides and any(cell.named for cell in cells),
        "winner-side": has_sides,
    }
    return filter(shown.get, shown)


def _agreed(fault: str, leads: dict[str, int], fitting: list[str]) -> int:
    """The lead under every meaning that fits; or 1 or -1, if they agree only on the winner."""
    if not fitting:
        raise PositionError(
            f"{fault} has no meaning that fits the whole column and the finished games: "
            f"give {_SETTLE} one of {', '.join(MEANINGS)} or {IGNORE}"
        )
    if fitting[0] not in leads:
        raise PositionError(f"{fault} cannot be a {fitting[0]}, as {_SETTLE} says")
    margins = {leads[name] for name in fitting}
    if len(signs := set(map(_sign, margins))) > 1:
        raise PositionError(
            f"{fault} is ambiguous, since no finished game tells what the column means: "
            f"give {_SETTLE} one of {', '.join(fitting)} or {IGNORE}"
        )
    return margins.pop() if len(margins) == 1 else signs.pop()


def _sign(lead: int) -> int:
    return (lead > 0) - (lead < 0)
