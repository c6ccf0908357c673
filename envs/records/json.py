"""JSON and JSON Lines. A game is its moves, as a list or a string, or an object that holds them."""

import functools
import json
import re
from typing import Any

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.envs import text_lines
from sparring.envs.notation import Notation
from sparring.envs.records import csv_tables, square_numbers, transcripts
from sparring.envs.records.record import Draft
from sparring.envs.records.source import Entries, Source

# Lines such as [37, 43] are left to the transcripts, where a set-up position may look the same.
_OPENING = re.compile(r'\s*+(?:\{\s*+"|\[\s*+[{\["]|\[[ \t]*+\n\s*+-?\d)')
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
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " * ("\n" in text) + f"column {error.colno}"
        raise PositionError(f"it is not valid JSON at {where}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise PositionError("its JSON is nested too deeply, or has too long a number") from None


def _games(source: Source, document: Any) -> list[Any]:
    """A document is one game, a list of games, an object round that list, or a table's columns."""
    if not isinstance(document, dict):
        return document if _is_many(source.notation, document) else [document]
    if isinstance(games := document.get("games"), list) and source.moves_column != "games":
        return games
    many = [key for key, value in document.items() if value and _is_many(source.notation, value)]
    column = csv_tables.columns_of(tuple(document), source.moves_column, ()).get("moves")
    if column is None:
        return document[many[0]] if len(many) == 1 else [document]
    key = list(document)[column]
    if key not in many and not isinstance(document[key], dict):
        return [document]
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in document.items()
        if isinstance(cells, dict | list)
    }
    return [{name: cells.get(row) for name, cells in columns.items()} for row in columns[key]]


def _is_many(notation: Notation, value: Any) -> bool:
    """Whether it is a list of games, and not of one game's moves."""
    if not isinstance(value, list) or not value or not isinstance(value[0], str):
        return isinstance(value, list) and all(isinstance(each, dict | list) for each in value[:1])
    try:
        notation.read_action(value[0])
    except PositionError:
        return not value[0].isdecimal() and transcripts.resembles_game(notation, value[0])
    return False


def _draft_of_line(source: Source, line: str) -> Draft:
    return _draft(source, _loads(line))


def _draft(source: Source, game: Any) -> Draft:
    if not isinstance(game, dict):
        return _draft_of_moves(source.notation, game)
    values = list(game.values())
    holding = tuple(n for n, value in enumerate(values) if isinstance(value, str | list))
    columns = csv_tables.columns_of(tuple(game), source.moves_column, holding)
    if "moves" not in columns:
        found = csv_tables.holding_moves(source.notation, list(map(_as_text, values)))
        if len(found) != 1 or source.moves_column is not None:
            raise csv_tables.no_moves_column(source, list(game))
        columns = columns | {"moves": found[0]}
    source.is_archive |= csv_tables.is_archive(columns)
    cells = {key: _as_text(values[n]) for key, n in columns.items() if key != "moves"}
    return csv_tables.with_cells(_draft_of_moves(source.notation, values[columns["moves"]]), cells)


def _draft_of_moves(notation: Notation, moves: Any) -> Draft:
    if isinstance(moves, str):
        return csv_tables.scan_cell(notation, moves)
    if not isinstance(moves, list) or len(moves) > text_lines.LONGEST_LINE:
        raise PositionError(
            f"moves are text, or a list of up to {text_lines.LONGEST_LINE:,}, not {brief(moves)}"
        )
    names = [str(each).strip() for each in moves]
    if found := square_numbers.scan(notation, f"[{' '.join(names)}]", is_cell=True):
        return Draft(found, numbered=True)
    return Draft(notation.read_actions(names))


def _as_text(value: Any) -> str:
    listed = value if isinstance(value, list) else [value]
    return " ".join(str(each) for each in listed if isinstance(each, str | int | float))
