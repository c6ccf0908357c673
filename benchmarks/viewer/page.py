"""Putting the page together: its sources and its games, in one file or in a notebook's frame."""

import base64
import functools
import hashlib
import html
import itertools
import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from sparring.benchmarks.viewer import entries
from sparring.benchmarks.viewer.entries import Entry
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.validation import file_path
from sparring.games.game import Game, make_game
from sparring.games.records.record import GameRecord

MOST_GAMES, MOST_BYTES = 2000, 20_000_000
SUFFIXES = (".html", ".htm")
_MOST_IN_NOTEBOOK, _BYTES_IN_NOTEBOOK = 50, 1_000_000
_STYLES = ("page.css", "board.css", "panels.css")
_IMPORT = re.compile(r'^import [^;]* from "\./([\w-]+\.js)";\n', re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Page:
    """What a page shows. Write it only once, since that may use up its `entries`."""

    game: Game
    title: str
    entries: Iterable[Entry]  # It is read only as far as the page has room.
    total: int  # How many entries there would be with no limit.
    subject: Literal["game", "mistake"] = "game"  # A mistake is a game of one move.
    phases: Sequence[str] = ()  # The names of a review's phases.
    notes: Sequence[str] = ()  # Sentences that say what the page leaves out.
    report: str = ""  # As HTML.

    def save(self, path: Path) -> None:
        files.check_writable(path, files.HTML)  # Fail before the slow work of drawing.
        text = self._html(MOST_GAMES, MOST_BYTES)
        with files.replacing(path, text=True) as file:
            file.write(text)

    def in_frame(self) -> str:
        """Wrap the page in an iframe, which keeps its keys, styles and scripts from a notebook."""
        text = html.escape(self._html(_MOST_IN_NOTEBOOK, _BYTES_IN_NOTEBOOK))
        return (
            '<iframe title="Game viewer" sandbox="allow-scripts" '
            f'style="width:100%;height:600px;border:0" srcdoc="{text}"></iframe>'
        )

    def _html(self, most_games: int, most_bytes: int) -> str:
        script, data = _script(), _as_inert_json(self._data(most_games, most_bytes))
        parts = {
            "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "title": html.escape(self.title).encode(errors="backslashreplace").decode(),
            "style": f"<style>{''.join(map(_source, _STYLES))}</style>",
            "report": self.report,
            "data": f'<script type="application/json" id="data">{data}</script>',
            "script": f'<script type="module">{script}</script>',
        }
        # Fill all the gaps in one pass, so that a name which looks like a gap is left as it is.
        gaps = re.compile(r"<!-- (style|data|script) -->|__([A-Z]+)__")
        return gaps.sub(lambda gap: parts[gap[1] or gap[2].lower()], _source("page.html"))

    def _data(self, most_games: int, most_bytes: int) -> dict[str, Any]:
        """Make the `Page` of static/types.d.ts."""
        game, kept, size, notes = self.game, list[dict[str, Any]](), 0, list(self.notes)
        for entry in entries.as_data(game, itertools.islice(self.entries, most_games)):
            if (size := size + len(_as_inert_json(entry))) > most_bytes and kept:
                break
            kept.append(entry)
        if len({each["number"] for each in kept}) < len(kept):  # An address must name just one.
            kept = [each | {"number": number} for number, each in enumerate(kept, 1)]
        if len(kept) < self.total:
            notes.append(
                f"These are the first {len(kept):,} of {self.total:,} {self.subject}s. This page "
                f"holds at most {most_games:,}, or {most_bytes / 1e6:g} MB."
            )
        return {
            "subject": self.subject,
            "sides": game.notation.sides,
            "actionNames": game.action_names,
            "passAction": game.rules.pass_action,
            "unit": game.spec.unit,
            "hasMargins": game.rules.max_margin > 1,
            "clearLead": game.spec.clear_lead,
            "phases": self.phases,
            "notes": notes,
            "entries": kept,
        }


def page_of_games(game: Game, records: Sequence[GameRecord], illegal: int = 0) -> Page:
    """Make a page of checked records. `illegal` counts the games skipped for a fault."""
    count, notes = len(records), [f"Games that were skipped for a fault: {illegal:,}."]
    title = f"{game.name}: {count:,} games" if count != 1 else game.name
    return Page(
        game=game,
        title=title,
        entries=map(Entry, records),
        total=count,
        notes=notes if illegal else [],
    )


def record_in_frame(record: GameRecord) -> str | None:
    """Draw one game for a notebook. Return None if it is faulty, or its game is not registered."""
    try:
        game = make_game(record.game)
        return page_of_games(game, [game.notation.record_of(record)]).in_frame()
    except SparringError:
        return None


def page_path(path: str | os.PathLike[str]) -> Path:
    """Check the path that was given to a result's `save`."""
    if (target := file_path("path", path)).suffix.lower() not in SUFFIXES:
        raise SparringError(
            f"cannot write {target}: save writes a page, whose name ends in .html. "
            "For JSON, use to_dict()"
        )
    return target


def _as_inert_json(data: object) -> str:
    """Write JSON with no `<`, so that it cannot end its script element or begin a comment."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


@functools.cache
def _script() -> str:
    """Join the JavaScript modules into one script, each after the modules that it imports."""
    joined = dict[str, str]()

    def add(name: str) -> None:
        for imported in _IMPORT.findall(_source(name)):
            add(imported)
        joined.setdefault(name, _IMPORT.sub("", _source(name)))

    add("main.js")
    return "\n".join(joined.values())


@functools.cache
def _source(name: str) -> str:
    return (resources.files(__package__) / "static" / name).read_text(encoding="utf-8")
