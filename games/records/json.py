"""JSON and JSON Lines. A game is its moves, as a list or a string, or an object that holds them."""

import contextlib
import functools
import json
import re
from typing import Any

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.records import csv, text_lines, transcripts
from sparring.games.records.record import Draft
from sparring.games.records.source import Entries, Source

# Lines such as [37, 43] are left to the transcripts, where a set-up position may look the same.
_OPENING = re.compile(r"""\s*+(?:\{\s*+["']|\[\s*+[{\["']|\[[ \t]*+\n\s*+-?\d)""")
_GAME_KEY = re.compile("moves|actions|transcript|sequence|opening|line", re.IGNORECASE)
_ASIDE = re.compile(r"^[ \t]*+(?:#|//|```).*", re.MULTILINE)  # A comment, or Markdown's fence.


def recognises(source: Source) -> bool:
    return bool(_OPENING.match(_ASIDE.sub("", source.head)))


def read(source: Source) -> Entries:
    source.is_archive = False  # Until a game is seen to have players or a result.
    text, asides = _ASIDE.subn("", source.text)
    source.skipped.update(["comment line"] * asides)
    try:
        document = _loads(text)
    except PositionError:
        if not text.lstrip().partition("\n")[0].rstrip().endswith(("}", "]")):
            raise
        for number, line in enumerate(text_lines.split(text), 1):
            if line.strip():
                yield number, functools.partial(_draft_of_line, source, line.strip())
    else:
        for game in _games(source, document):
            yield None, functools.partial(_draft, source, game)


def _loads(text: str) -> Any:
    try:
        return json.loads(text if '"' in text else text.replace("'", '"'))  # As Python prints it.
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " * ("\n" in text) + f"column {error.colno}"
        raise PositionError(f"it is not valid JSON at {where}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise PositionError("its JSON is nested too deeply, or has too long a number") from None


def _games(source: Source, document: Any) -> list[Any]:
    """List a document's games. It is one game, a list, an object with a list, or table columns."""
    if not isinstance(document, dict):
        return document if _is_many(source, document) else [document]
    if isinstance(games := document.get("games"), list) and source.moves_column != "games":
        return games
    many = [key for key, value in document.items() if value and _is_many(source, value)]
    if (key := _keys(source, document).get("moves")) is None:
        return document[many[0]] if len(many) == 1 and not _inner(source, document) else [document]
    if key not in many and not isinstance(document[key], dict):
        return [document]
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in document.items()
        if isinstance(cells, dict | list)
    }
    return [{name: cells.get(row) for name, cells in columns.items()} for row in columns[key]]


def _keys(source: Source, game: dict[str, Any]) -> dict[str, str]:
    """Match an object's keys as a table's headings are matched, to "moves", "black" and so on."""
    keys = tuple(game)
    holding = tuple(n for n, value in enumerate(game.values()) if isinstance(value, str | list))
    return {k: keys[n] for k, n in csv.columns_of(keys, source.moves_column, holding).items()}


def _moves_key(source: Source, game: dict[str, Any]) -> str | None:
    """Find the key that is named for the moves, or else the only one whose value holds moves."""
    if (named := _keys(source, game).get("moves")) or source.moves_column is not None:
        return named
    cells = [_as_text(_without_objects(source, value)) for value in game.values()]
    found = csv.holding_moves(source.notation, cells)
    return list(game)[found[0]] if len(found) == 1 else None


def _inner(source: Source, game: dict[str, Any]) -> dict[str, Any]:
    """Return the nested object that has the moves, if exactly one has."""
    found = [v for v in game.values() if isinstance(v, dict) and "moves" in _keys(source, v)]
    return found[0] if len(found) == 1 else {}


def _is_many(source: Source, value: Any) -> bool:
    """Whether the value is a list of games, rather than of one game's moves."""
    if not isinstance(value := _without_objects(source, value), list):
        return False
    if not value or not isinstance(first := value[0], str):
        return not value or isinstance(first, dict | list)
    return not _is_move(source, first) and transcripts.resembles_game(source.notation, first)


def _is_move(source: Source, value: Any) -> bool:
    with contextlib.suppress(PositionError):
        return str(value).isdecimal() or source.notation.read_action(str(value)) >= 0
    return False


def _without_objects(source: Source, value: Any) -> Any:
    """Turn a list of objects that have one move each into a list of the moves."""
    if value and isinstance(value, list) and all(isinstance(each, dict) for each in value):
        is_flat = not any(isinstance(each, dict | list) for each in value[0].values())
        key = _moves_key(source, value[0]) if is_flat else _keys(source, value[0]).get("moves")
        key = key or "action"
        if not _GAME_KEY.search(key) and all(_is_move(source, v.get(key)) for v in value):
            return [each[key] for each in value]
    return value


def _draft_of_line(source: Source, line: str) -> Draft:
    return _draft(source, _loads(line))


def _draft(source: Source, game: Any) -> Draft:
    keys = dict[str, str]()
    if isinstance(moves := game, dict):
        game = game if "moves" in _keys(source, game) else game | _inner(source, game)
        if (key := _moves_key(source, game)) is None:
            raise csv.no_moves_column(source, list(game))
        keys, moves = _keys(source, game), game[key]
    if not isinstance(moves := _without_objects(source, moves), str | list):
        raise PositionError(f"moves are text or a list, not {brief(moves)}")
    source.is_archive |= not csv.ARCHIVE_SIGNS.isdisjoint(keys)
    cells = {name: _as_text(game[key]) for name, key in keys.items() if name != "moves"}
    return csv.draft_of(source.notation, moves, cells)


def _as_text(value: Any) -> str:
    listed = value if isinstance(value, list) else [value]
    return " ".join(str(each) for each in listed if isinstance(each, str | int | float))
