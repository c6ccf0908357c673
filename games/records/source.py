"""A file that is being read: its bytes, its text, and what its reader passed over."""

import functools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from sparring.core.errors import PositionError, SparringError
from sparring.core.files import PAGE_BEGINNING
from sparring.core.validation import brief
from sparring.games.notation import Notation
from sparring.games.records import reply_notes
from sparring.games.records.record import Draft

Entries: TypeAlias = Iterator[tuple[int | None, Callable[[], Draft]]]
"""For each game, a reader yields its line, if any, and a function that reads it or raises."""

MAX_BYTES = 1 << 30
HEAD = 1 << 16  # A file's format is told from this many characters.
_TITLES_SHOWN = 10
_ARCHIVES = (b"PK\3\4", b"\x1f\x8b", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh9")


@dataclass
class Source:
    notation: Notation
    path: Path
    raw: bytes
    named: bool = False  # Whether a single space may separate a line's moves from a name.
    moves_column: str | int | None = None
    is_archive: bool = True  # Whether unfinished entries are games, rather than positions.
    titles: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # Counts of all else that was skipped.

    @functools.cached_property
    def text(self) -> str:
        return decode(self.raw)

    @functools.cached_property
    def head(self) -> str:
        """The beginning of the text, less any replies, which could pass for any format."""
        return reply_notes.NOTE.sub("", self.text[:HEAD])

    def skip_title(self, line: int, text: str) -> None:
        if len(self.titles) < _TITLES_SHOWN:
            self.titles.append(f"line {line} as a title: {brief(text.strip())}")
        else:
            self.skipped["more title line"] += 1

    def skipped_in_words(self) -> tuple[str, ...]:
        kinds = sorted(self.skipped.items(), reverse=True)
        return (*self.titles, *(f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in kinds))


def refusal(why: str) -> Callable[[], Draft]:
    """Make the entry for a game that cannot be read."""

    def refuse() -> Draft:
        raise PositionError(why)

    return refuse


def read_bytes(path: Path) -> bytes:
    too_large = PositionError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            # A pipe has no size to go by. For a file, a limit would set all that memory aside.
            raw = file.read(-1 if path.is_file() else MAX_BYTES + 1)
    except OSError as error:
        raise SparringError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise too_large
    return raw


def decode(raw: bytes, charset: str | None = None) -> str:
    """Decode a file, in its `charset` if it names one, and make every line ending a newline."""
    if raw.startswith(_ARCHIVES):
        raise PositionError("it is not a text file: unpack it, or export it as CSV")
    if re.match(PAGE_BEGINNING, raw):
        raise PositionError("it is the viewer's page, for a browser: save games with --record")
    encoding = charset or json.detect_encoding(raw)
    try:
        text = raw.decode(encoding)
    except (LookupError, ValueError):
        if charset or not encoding.startswith("utf-8"):
            why = "correct its CA" if charset else "is it cut short?"
            raise PositionError(f"it cannot be read as {encoding.upper()}: {why}") from None
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise PositionError("it is not a text file")
    return text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
