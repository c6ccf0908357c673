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
    suffixes: tuple[str, ...]  # These choose the format to write. To read, the content has its say.
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Entries]
    """Its drafts' moves must be integers in the action range, as `Notation.read_actions` gives
    them; whether they are legal is checked later. For anything else it raises `PositionError`."""
    write: Callable[[Notation, GameRecord], str] | None = None  # One game.
    header: Callable[[Notation], str] = lambda _: ""
    comment_mark: str = ""  # If it has one, a file that was cut short ends with a note of that.
    has_columns: bool = False  # Whether `moves_column` and `result` bear on it.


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
"""What users may call each."""


def by_content(source: Source) -> Format:
    """The first that recognises it, beginning with the one that its suffix names."""
    named = by_suffix(source.path.suffix)
    tried = FORMATS if named is TRANSCRIPTS else (named, *FORMATS)
    return next(each for each in tried if each.recognises(source))


def by_suffix(suffix: str) -> Format:
    return next((each for each in FORMATS if suffix.lower() in each.suffixes), TRANSCRIPTS)
