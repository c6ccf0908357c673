"""Reading a column of results, with the meaning that the user names or that the file proves."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.records import text_lines
from sparring.games.records.record import GameRecord

_CODES: dict[str, dict[float, int]] = {  # The first player's lead for each number.
    "score": {1: 1, 0.5: 0, 0: -1},
    "winner-seat": {0: 1, 1: -1, -1: 0, 2: 0},
    "winner-number": {1: 1, 2: -1, 0: 0},
    "winner-name": {0: 0},
    "winner-side": {0: 0},
}
MEANINGS, IGNORE = ("margin", "second-margin", "count", *_CODES), "ignore"
_SIDES = {"black": 1, "b": 1, "x": 1, "white": -1, "w": -1, "o": -1}
_NO_RESULT = ("", "*", "?", "-", "nan", "na", "n/a", "none", "null", "void")
_NUMBER = re.compile(r"[+-]?(?:\d{1,3}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?0*[0-2])?")
_OPTION = "result= (--result)"
_IMPOSSIBLE = -1  # It equals no record's winner.


class _Cell(NamedTuple):
    text: str  # As `text_lines.tidy` leaves it.
    leads: dict[str, int]  # The first player's lead, under each meaning that the cell can have.
    proves: str  # The meaning that the cell proves by itself, as "white" and 0.5 do, or "".
    is_explicit: bool  # The cell gives the same lead under every meaning, as "white" does.

    def winner(self, meaning: str) -> int | None:
        """Return the winner's seat under this meaning, None for a draw, or `_IMPOSSIBLE`."""
        if (lead := self.leads.get(meaning)) is None:
            return _IMPOSSIBLE
        return None if lead == 0 else int(lead < 0)


def without_counts_as_names(records: list[GameRecord], most: int) -> list[GameRecord]:
    """Clear the players' names if the columns headed with the sides hold scores instead."""
    if not all(re.fullmatch(r"\d{0,9} \d{0,9}", " ".join(each.players)) for each in records):
        return records
    pairs = [(tuple(map(int, r.players)), r.discs) for r in records if r.discs and all(r.players)]
    if 2 * sum(pair == pieces or sum(pair) == most for pair, pieces in pairs) <= len(pairs):
        return records
    return [dataclasses.replace(each, players=("", "")) for each in records]


def settle(
    records: list[GameRecord], column: Mapping[int, str], meaning: str | None, most: int
) -> list[str]:
    """Give unfinished records their results, in place, and return notes on any unused results.

    `column` is keyed by game number, and `most` is the greatest margin. With no `meaning`, the file
    must prove one.
    """
    if meaning in MEANINGS and not column:
        raise PositionError(f"{_OPTION} needs a column headed result, winner or outcome")
    if meaning == IGNORE or all(each.finished or each.number not in column for each in records):
        return []
    cells = [_cell(column.get(each.number, ""), each.players, most) for each in records]
    pairs = list(zip(cells, records, strict=True))
    ended = [(cell, record.winner) for cell, record in pairs if record.finished and cell.leads]
    waiting = {  # A count of the pieces so far is no result.
        row: cell
        for row, (cell, record) in enumerate(pairs)
        if cell.leads and not record.finished
        if not record.discs or text_lines.read_result(cell.text) != record.discs
    }
    evidence = [(cell, won) for cell, won in ended if not cell.is_explicit]
    fitting, is_proved = ([meaning], True) if meaning else _fitting(cells, evidence)
    seen, has_losses = {c.text for c, _ in evidence}, any(c.text in ("l", "loss") for c in cells)
    for row, cell in waiting.items():
        record, meanings = records[row], [*cell.leads] if cell.is_explicit else fitting
        place = f"game {record.number}: it is unfinished, and its result {brief(cell.text)}"
        if meaning and meaning not in cell.leads and not cell.is_explicit:
            raise PositionError(f"{place} cannot be a {meaning}, as {_OPTION} says")
        if cell.text == "w" and has_losses and not meaning:
            raise PositionError(f"{place} may mean a win, but not whose: give {_OPTION} {IGNORE}")
        winners = set(map(cell.winner, meanings))
        if len(winners) != 1 or not (is_proved or cell.is_explicit or cell.text in seen):
            why = "is ambiguous, since the finished games do not prove what the column means"
            why = why if fitting else "has no meaning that fits the column and every finished game"
            choices = ", ".join(fitting or MEANINGS)
            raise PositionError(f"{place} {why}: give {_OPTION} one of {choices} or {IGNORE}")
        lead, *others = {cell.leads[name] for name in meanings}
        if meanings != ["count"] or not record.discs or lead != 2 * record.discs[0] - most:
            awarded = lead // abs(lead) if others else lead  # Meanings may agree only on who won.
            records[row] = dataclasses.replace(record, awarded=awarded, winner=winners.pop())
    unread = sum(not (r.finished or c.leads or c.text in _NO_RESULT) for c, r in pairs)
    wrong = sum(won not in map(cell.winner, fitting or MEANINGS) for cell, won in ended)
    notes = {"cannot be read": unread, "the moves contradict": wrong if waiting else 0}
    return [f"{n:,} result{'s' * (n > 1)} that {why}" for why, n in notes.items() if n]


def _fitting(cells: list[_Cell], ended: list[tuple[_Cell, int | None]]) -> tuple[list[str], bool]:
    """Return the meanings that no cell or finished game rules out, and whether they are proved."""
    fitting = [
        name
        for name in MEANINGS
        if all(name in cell.leads for cell in cells if cell.leads and not cell.is_explicit)
        and all(cell.winner(name) == won for cell, won in ended)
    ]
    shown = sorted({cell.proves for cell in cells}.intersection(fitting))
    if shown == ["margin"] and any(_NUMBER.fullmatch(cell.text) for cell in cells):
        shown = []  # A pair of scores says nothing of the lone numbers round it.
    # Until each side has won, a number may be the winner's own margin, whoever that is.
    return shown or fitting, bool(shown) or {0, 1} <= {won for _, won in ended}


@functools.lru_cache(1024)
def _cell(written: str, players: tuple[str, str], most: int) -> _Cell:
    name, first, second = (unicodedata.normalize("NFKC", t).lower() for t in (written, *players))
    name = re.sub(" wins$| won$", "", name)
    text = text_lines.tidy(name)
    named = (name == first) - (name == second) if name else 0  # 1 or -1 if it names one player.
    leads, proves = (dict.fromkeys(MEANINGS, named), "winner-name") if named else ({}, "")
    if is_number := bool(_NUMBER.fullmatch(text) or text == "1/2"):
        number = float(text.replace("1/2", "0.5").replace(",", "."))
        leads = {name: code[number] for name, code in _CODES.items() if number in code}
        leads |= {"margin": text_lines.whole(number), "second-margin": -text_lines.whole(number)}
        if number in range(most + 1):
            leads["count"] = 2 * int(number) - most
        if number == 0.5 and text[0] != "+":
            proves = "score"
        elif number <= max(most, 2):  # A small number may equal a player's id by chance.
            proves = ""
    elif text in _SIDES:
        leads = dict.fromkeys(["winner-side"] if named else MEANINGS, _SIDES[text])
        proves = "" if named else "winner-side"
    elif not named and (scores := text_lines.read_result(text)):
        leads = dict.fromkeys(MEANINGS, scores[0] - scores[1])
        if text[0].isdigit():  # As in 33-31, where Black comes first unless the games deny it.
            leads["second-margin"], proves = -leads["margin"], "margin"
    if named:
        leads["winner-name"] = named
    return _Cell(text, leads, proves, not is_number and len(set(leads.values())) == 1)
