"""Reading a file of games or positions, in whatever format its content shows."""

import contextlib
import gc
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sparring.core.errors import PositionError, SparringError
from sparring.envs.notation import Notation
from sparring.envs.records import formats, numbers, replay
from sparring.envs.records.record import Draft, GameRecord
from sparring.envs.records.source import Entries, Source, read_bytes

MOST_GAMES = 10_000_000
_ILLEGAL_SHOWN, _NAMED = 3, 10


@dataclass
class GameFile:
    path: Path
    records: list[GameRecord] = field(default_factory=list)
    lines: list[int | None] = field(default_factory=list)  # Each record's, in a format with lines.
    skipped: tuple[str, ...] = ()  # What was passed over, in words.
    illegal: int = 0  # How many games were, for a fault.
    is_archive: bool = True  # It holds games, so that one which stops early is no mere position.

    @property
    def numbered_by(self) -> str:
        return "game" if self.lines[0] is None else "line"

    def note(self, rows: list[int], why: str) -> list[str]:
        """For `skipped`, if there are any."""
        places = self.places()
        named = ", ".join(str(places[row]) for row in rows[:_NAMED])
        more = f" and {len(rows) - _NAMED:,} more" * (len(rows) > _NAMED)
        return (
            [f"{self.numbered_by}{'s' * (len(rows) > 1)} {named}{more}, for {why}"] if rows else []
        )

    def places(self) -> list[int]:
        """Each record's line, or else its number."""
        return [line or each.number for line, each in zip(self.lines, self.records, strict=True)]

    def is_whole_game(self, record: GameRecord) -> bool:
        return record.finished or (self.is_archive and bool(record.actions))

    def error(self, row: int, cause: object) -> PositionError:
        return PositionError(
            f"{self.path}, {_place(self.lines[row], self.records[row].number)}: {cause}"
        )


@contextlib.contextmanager
def _gc_paused() -> Iterator[None]:
    """Records hold no cycles, and the garbage collector's search would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_gc_paused()
def read(
    notation: Notation, path: Path, *, skip_illegal: bool = False, named: bool = False
) -> GameFile:
    """If lines may be `named`, words after their moves are passed over."""
    source, file, faults = (
        Source(notation, path, read_bytes(path), named),
        GameFile(path),
        list[str](),
    )
    try:
        entries = formats.by_content(source).read(source)
        for number, line, found in _checked(notation, entries):
            if isinstance(found, GameRecord):
                file.records.append(found)
                file.lines.append(line)
            elif skip_illegal:
                file.illegal += 1
                faults += [f"{_place(line, number)}: {found}"][: _ILLEGAL_SHOWN - len(faults)]
            else:
                raise PositionError(f"{_place(line, number)}: {found}")
    except SparringError as error:
        joint = "," if str(error).startswith(("line ", "game ")) else ":"
        raise PositionError(f"{path}{joint} {error}") from None
    if file.illegal > len(faults):
        faults.append(f"{file.illegal - len(faults):,} more games with faults")
    file.skipped, file.is_archive = (*faults, *source.skipped_in_words()), source.is_archive
    if not file.records:
        first = "".join(f" (skipped {what})" for what in [*faults, *source.titles][:1])
        raise PositionError(f"{path} holds no positions of {notation.rules.name}{first}")
    return file


def _checked(
    notation: Notation, entries: Entries
) -> Iterator[tuple[int, int | None, GameRecord | SparringError]]:
    """Each game's number, its line, and its record or its fault."""
    numbered, numbering = enumerate(entries, 1), None
    while batch := list(itertools.islice(numbered, replay.BATCH)):
        if batch[-1][0] > MOST_GAMES:
            raise PositionError(f"it has more than the limit of {MOST_GAMES:,} games")
        drafts, found = dict[int, Draft](), dict[int, GameRecord | SparringError]()
        for number, (_, scan) in batch:
            try:
                drafts[number] = scan()
            except SparringError as error:
                found[number] = error
        if unresolved := {number: draft for number, draft in drafts.items() if draft.numbered}:
            numbering = numbering or numbers.find_numbering(notation, list(unresolved.values()))
            for number in unresolved:
                try:
                    drafts[number] = numbering.apply(drafts.pop(number))
                except SparringError as error:
                    found[number] = error
            numbering = None if numbering.doubt else numbering
        found.update(
            zip(drafts, replay.check(notation, [*drafts.values()], [*drafts]), strict=True)
        )
        yield from ((number, line, found[number]) for number, (line, _) in batch)


def _place(line: int | None, number: int) -> str:
    return f"game {number}" if line is None else f"line {line}: game {number}"
