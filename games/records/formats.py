"""The table of file formats. A new one is a module beside this, and a row here."""

from collections.abc import Callable
from typing import NamedTuple

from sparring.games.notation import Notation
from sparring.games.records import csv, json, transcripts
from sparring.games.records.record import GameRecord
from sparring.games.records.source import Entries, Source
from sparring.games.reversegam.formats import ggf, pgn, sgf, wthor


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # These choose the format to write. Reading also checks the content.
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Entries]
    """The drafts' moves must be in the action range, as `Notation.read_actions` gives them, or the
    reader must raise `PositionError`. Whether they are legal is checked later."""
    write: Callable[[Notation, GameRecord], str] | None = None  # It writes one game.
    header: Callable[[Notation], str] = lambda _: ""
    comment_mark: str = ""  # It begins the note at the end of a partial file.
    has_columns: bool = False  # Whether `moves_column` and `result` apply.


TRANSCRIPTS = Format(
    "transcripts",
    (".txt",),
    lambda _: True,
    transcripts.read,
    transcripts.write,
    transcripts.header,
    comment_mark="#",
)
FORMATS = (  # The surest signs first: much can pass for CSV, and anything for transcripts.
    Format("wthor", (".wtb",), wthor.recognises, wthor.read),
    Format("pgn", (".pgn",), pgn.recognises, pgn.read, pgn.write, comment_mark="%"),
    Format("sgf", (".sgf",), sgf.recognises, sgf.read),
    Format("ggf", (".ggf",), ggf.recognises, ggf.read, ggf.write, comment_mark="%"),
    Format("json", (".json", ".jsonl", ".ndjson"), json.recognises, json.read, has_columns=True),
    Format("csv", (".csv", ".tsv"), csv.recognises, csv.read, has_columns=True),
    TRANSCRIPTS,
)
NAMES = {
    name: each
    for each in FORMATS
    for name in (each.name, *(suffix[1:] for suffix in each.suffixes))
}
"""Each format, by every name that users may give for it."""


def by_content(source: Source) -> Format:
    """Return the first format that recognises the file, trying the one for its suffix first."""
    named = by_suffix(source.path.suffix)
    tried = FORMATS if named is TRANSCRIPTS else (named, *FORMATS)
    return next(each for each in tried if each.recognises(source))


def by_suffix(suffix: str) -> Format:
    return next((each for each in FORMATS if suffix.lower() in each.suffixes), TRANSCRIPTS)
