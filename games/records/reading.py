"""Reading a file of games or positions, in whatever format its content shows."""

import contextlib
import gc
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sparring.core.errors import PositionError, SparringError
from sparring.core.validation import one_of, whole_number
from sparring.games.notation import Notation
from sparring.games.records import csv, formats, replay, results
from sparring.games.records.record import Draft, GameRecord
from sparring.games.records.source import Entries, Source, read_bytes

MOST_GAMES = 10_000_000
_ILLEGAL_SHOWN, _NAMED = 3, 10


@dataclass
class GameFile:
    path: Path
    records: list[GameRecord] = field(default_factory=list)
    lines: list[int | None] = field(default_factory=list)  # Each record's line, if it has one.
    skipped: tuple[str, ...] = ()  # What was passed over, in words.
    illegal: int = 0  # How many games were skipped for a fault.
    is_archive: bool = True  # Whether unfinished entries are games, rather than positions.

    @property
    def numbered_by(self) -> str:
        return "game" if self.lines[0] is None else "line"

    def note(self, rows: list[int], why: str) -> list[str]:
        """Return a note for `skipped` that names these rows, or an empty list if there are none."""
        if not rows:
            return []
        places = self.places()
        named = ", ".join(str(places[row]) for row in rows[:_NAMED])
        more = f" and {len(rows) - _NAMED:,} more" * (len(rows) > _NAMED)
        return [f"{self.numbered_by}{'s' * (len(rows) > 1)} {named}{more}, for {why}"]

    def places(self) -> list[int]:
        """Return each record's line, or its number in a format without lines."""
        return [line or each.number for line, each in zip(self.lines, self.records, strict=True)]

    def is_whole_game(self, record: GameRecord) -> bool:
        """Whether the record stands for a game, rather than for the position in which it stops."""
        return record.finished or (self.is_archive and bool(record.actions))

    def error(self, row: int, cause: object) -> PositionError:
        place = _place(self.lines[row], self.records[row].number)
        return PositionError(f"{self.path}, {place}: {cause}")


@contextlib.contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which would take a third of the time. Records hold no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_gc_paused()
def read(
    notation: Notation,
    path: Path,
    *,
    skip_illegal: bool = False,
    format: str | None = None,
    moves_column: str | int | None = None,
    result: str | None = results.IGNORE,
    named: bool = False,
) -> GameFile:
    """Read a file with `read_games`'s keywords. By default a column of results is ignored.

    If lines may be `named`, as openings are, any words after their moves are skipped.
    """
    form = None if format is None else formats.NAMES[one_of("format", format, formats.NAMES)]
    if result is not None:
        one_of("result", result, (*results.MEANINGS, results.IGNORE))
    if moves_column is not None and not isinstance(moves_column, str):
        moves_column = whole_number("moves_column", moves_column, 1)
    source, file = Source(notation, path, read_bytes(path), named, moves_column), GameFile(path)
    try:
        form = form or formats.by_content(source)
        needs_results = result in results.MEANINGS and form is not formats.TRANSCRIPTS
        if not form.has_columns and (moves_column is not None or needs_results):
            raise PositionError(
                f"moves_column and result are for CSV and JSON, but it is read as {form.name}"
            )
        if form.name not in ("wthor", "sgf") and source.text:
            source.raw = b""  # Avoid holding a large file twice, as bytes and as text.
        _fill(file, source, form, skip_illegal, result)
    except SparringError as error:
        joint = "," if str(error).startswith(("line ", "game ")) else ":"
        # Transcripts are what is left when nothing else fits.
        may_be_table = form is formats.TRANSCRIPTS and not format and csv.has_header(source)
        advice = f". If it is a table, find its column of moves and {csv.NAME_THE_COLUMN}"
        raise PositionError(f"{path}{joint} {error}{advice * may_be_table}") from None
    return file


def _fill(
    file: GameFile, source: Source, form: formats.Format, skip_illegal: bool, result: str | None
) -> None:
    rules, faults, column = source.notation.rules, list[str](), dict[int, str]()
    for number, line, found in _checked(source.notation, form.read(source), column):
        if isinstance(found, GameRecord):
            file.records.append(found)
            file.lines.append(line)
        elif skip_illegal:
            file.illegal += 1
            if len(faults) < _ILLEGAL_SHOWN:
                faults.append(f"{_place(line, number)}: {found}")
        else:
            raise PositionError(f"{_place(line, number)}: {found}")
    if not file.records:
        first = "".join(f" (skipped {what})" for what in [*faults, *source.titles][:1])
        raise PositionError(f"it holds no positions of {rules.name}{first}")
    if file.illegal > len(faults):
        faults.append(f"{file.illegal - len(faults):,} more games with faults")
    if form.has_columns:
        file.records = results.without_counts_as_names(file.records, rules.max_margin)
    faults += results.settle(file.records, column, result, rules.max_margin)
    file.skipped, file.is_archive = (*faults, *source.skipped_in_words()), source.is_archive


def _checked(
    notation: Notation, entries: Entries, result_cells: dict[int, str]
) -> Iterator[tuple[int, int | None, GameRecord | SparringError]]:
    """Yield each game's number, its line, and its record or fault. Also fill `result_cells`."""
    counted, renumber = enumerate(entries, 1), notation.renumberer()
    while batch := list(itertools.islice(counted, replay.BATCH)):
        if batch[-1][0] > MOST_GAMES:
            raise PositionError(f"it has more than the limit of {MOST_GAMES:,} games")
        found = dict[int, Any]()  # A draft, and later a record; or else a fault.
        for number, (_, scan) in batch:
            try:
                found[number] = scan()
            except SparringError as error:
                found[number] = error
        if numbered := {n: each for n, each in _drafts(found).items() if each.numbered}:
            found |= zip(numbered, renumber([*numbered.values()]), strict=True)
        drafts = _drafts(found)
        if batch[0][0] == 1 and _has_a_move_each(notation, [*drafts.values()]):
            raise PositionError("it has a line for each move: put each game's moves together")
        result_cells |= {n: each.result_cell for n, each in drafts.items() if each.result_cell}
        found |= zip(drafts, replay.check(notation, [*drafts.values()], [*drafts]), strict=True)
        yield from ((number, line, found[number]) for number, (line, _) in batch)


def _has_a_move_each(notation: Notation, drafts: list[Draft]) -> bool:
    """Whether the drafts are single moves, and the second is legal only after the first."""
    if len(drafts) < 2 or any(len(each.moves) != 1 or each.start for each in drafts):
        return False
    both = Draft([*drafts[0].moves, *drafts[1].moves])
    return bool(replay.follow(notation, [both, drafts[1]]).used.tolist() == [2, 0])


def _drafts(found: dict[int, Any]) -> dict[int, Draft]:
    return {number: each for number, each in found.items() if isinstance(each, Draft)}


def _place(line: int | None, number: int) -> str:
    return f"game {number}" if line is None else f"line {line}: game {number}"
