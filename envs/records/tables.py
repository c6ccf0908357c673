"""CSV and TSV, with a game in each row and its moves in any column."""

import csv
import functools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from sparring.core.errors import PositionError
from sparring.envs import lines
from sparring.envs.notation import Notation
from sparring.envs.records import transcripts
from sparring.envs.records.record import Draft
from sparring.envs.records.source import Entries, Source, refusal

Codes: TypeAlias = dict[float, int]
"""The numbers in a column of results that stand for another lead than themselves."""

_SAMPLE = 40
_HEADINGS = {
    "moves": r"(game)?(moves?|actions)(list|sequence|string)?|transcript|sequence",
    "black": r"(player)?(black|first)(player)?(name)?|player1",
    "white": r"(player)?(white|second)(player)?(name)?|player2",
    "result": r"result|winner|outcome",
}
_WINNERS = {"black": 1, "b": 1, "x": 1, "white": -1, "w": -1, "o": -1}


class Layout(NamedTuple):
    delimiter: str
    columns: dict[str, int]  # By the keys of `_HEADINGS`.
    header_line: int  # 0 if there is none.


class _Unreadable(NamedTuple):
    text: str
    cause: str


def recognises(source: Source) -> bool:
    return _layout_of(source) is not None


def _layout_of(source: Source) -> Layout | None:
    """None unless its first rows, past any titles, are those of a table of games."""
    notation, sample = source.notation, "".join(source.head.splitlines(keepends=True)[:_SAMPLE])
    found = (_layout(notation, sample, delimiter) for delimiter in "\t;,|" if delimiter in sample)
    return next(filter(None, found), None)


def _layout(notation: Notation, sample: str, delimiter: str) -> Layout | None:
    rows = [
        (n, row)
        for n, row in _rows(sample, delimiter)
        if isinstance(row, list) and _is_data_or_header(row)
    ]
    games = [(line, row) for line, row in rows if _holds_moves(notation, row)]
    above = [(line, row) for line, row in rows if not games or line < games[0][0]]
    header_line, columns = max(
        ((line, _columns(row)) for line, row in above if len(row) > 1),
        key=lambda each: (len(each[1]), each[0]),
        default=(0, {}),
    )
    are_lines = all(transcripts.is_readable(notation, delimiter.join(row)) for _, row in games)
    if "moves" in columns:
        # A title may have that word in it too, and a transcript may have commas.
        width = len(dict(above)[header_line])
        is_title = are_lines and any(
            len(row) != width or _holds_moves(notation, row)[columns["moves"] :][:2] == [0, 1]
            for _, row in games[:1]
        )
        return None if is_title else Layout(delimiter, columns, header_line)
    # With no heading to go by, a damaged transcript must not pass for a row.
    places = {(len(row), *_holds_moves(notation, row)) for _, row in games}
    if len(places) != 1 or len(place := places.pop()) != 2 or place[0] < 2:
        return None
    if are_lines and not columns:
        return None
    return Layout(delimiter, columns | {"moves": place[1]}, header_line)


def _holds_moves(notation: Notation, row: list[str]) -> list[int]:
    """Which cells do. A lone number is an index or a score, whatever the game."""
    return [
        column
        for column, cell in enumerate(row)
        if not re.fullmatch(r"\s*[-+\d.:/]*\s*", cell)
        and transcripts.resembles_game(notation, _unlisted(cell[: lines.LONGEST_LINE]))
    ]


def _columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    return {
        key: column
        for key, pattern in _HEADINGS.items()
        for column, name in reversed(list(enumerate(names)))
        if re.fullmatch(pattern, name)
    }


def read(source: Source) -> Entries:
    notation, layout = source.notation, _layout_of(source)
    assert layout
    source.is_archive = "result" in layout.columns or "black" in layout.columns
    column, header = layout.columns["moves"], None
    rows = list(_rows(source.text, layout.delimiter))
    codes = _result_codes(rows, layout.columns)
    for line, row in rows:
        if isinstance(row, _Unreadable):
            if line < layout.header_line and not transcripts.resembles_game(notation, row.text):
                source.skip_title(line, row.text)
            else:
                yield line, refusal(f"cannot read the row: {row.cause}")
            continue
        cell = _unlisted(row[column]) if column < len(row) else ""
        if line == layout.header_line or row == header:  # Joined files repeat it.
            header = row
        elif not "".join(row).strip():
            source.skipped["blank line"] += 1
        elif _is_comment(row) and not transcripts.resembles_game(notation, cell):
            source.skipped["comment line"] += 1
        elif line > layout.header_line and cell.strip():
            if header or transcripts.resembles_game(notation, cell):
                width = len(header or row)
                yield line, functools.partial(_draft, notation, layout, codes, row, cell, width)
            else:
                source.skip_title(line, layout.delimiter.join(row))
        elif _holds_moves(notation, row):
            why = f"its moves are not in column {column + 1}, as the other rows' are"
            yield line, refusal(why)
        elif header and len(row) == len(header):
            source.skipped["row without move"] += 1
        else:
            source.skip_title(line, layout.delimiter.join(row))


def _draft(
    notation: Notation, layout: Layout, codes: Codes, row: list[str], cell: str, width: int
) -> Draft:
    columns = layout.columns
    if len(row) > width and _holds_moves(notation, row[columns["moves"] + 1 :]):
        raise PositionError("its moves run on into the next columns: put them in quotes")
    cells = {key: row[column].strip() for key, column in columns.items() if column < len(row)}
    draft = transcripts.scan(notation, cell)
    players = (cells.get("black", ""), cells.get("white", ""))
    players = draft.players if "".join(players).isdigit() else players  # Then they are scores.
    return draft._replace(
        players=players, result=_result(cells.get("result", ""), players, codes) or draft.result
    )


def _result_codes(
    rows: list[tuple[int, list[str] | _Unreadable]], columns: dict[str, int]
) -> Codes:
    """A number is Black's lead, unless the column holds only scores or only players' numbers."""
    if "result" not in columns:
        return {}
    moves, result = columns["moves"], columns["result"]
    whole = (row for _, row in rows if isinstance(row, list) and len(row) > max(moves, result))
    cells = {row[result] for row in whole if row[moves].strip()}  # A row of totals has no moves.
    used = set(map(_number, cells)) - {None}
    if 0.5 in used and used <= {0, 0.5, 1}:
        return {0: -1, 0.5: 0}
    return {2: -1} if {1, 2} <= used <= {0, 1, 2} else {}


def _number(cell: str) -> float | None:
    try:
        return float(cell) if math.isfinite(float(cell)) else None
    except ValueError:
        return None


def _result(cell: str, players: tuple[str, str], codes: Codes) -> tuple[int, int] | None:
    number = _number(cell)
    if number is not None and (number in codes or number in range(-128, 129)):
        return lines.lead(codes.get(number, int(number)))
    named = {players[0].lower(): 1, players[1].lower(): -1} if players[0] != players[1] else {}
    winner = re.sub(" wins$| won$", "", cell[: lines.LONGEST_NAME].lower())
    lead = (named | _WINNERS).get(winner) if winner else None
    return lines.read_result(cell[:40].lower()) if lead is None else lines.lead(lead)


def _is_data_or_header(row: list[str]) -> bool:
    """A header may begin with `#`, for the games' numbers."""
    return not _is_comment(row) or "moves" in _columns(row)


def _unlisted(cell: str) -> str:
    """Without the brackets of a list that pandas wrote."""
    return cell[1:-1] if cell[:1] == "[" and cell[-1:] == "]" and "," in cell else cell


def _is_comment(row: list[str]) -> bool:
    return bool(row and lines.COMMENT.match(row[0].lstrip()))


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | _Unreadable]]:
    """A row with a stray quote is a fault of its own, and takes no later line with it."""
    written, line = list(lines.split(text)), 1
    while (skipped := line - 1) < len(written):
        rest = map(written.__getitem__, range(skipped, len(written)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield line, row
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            yield line, _Unreadable(written[line - 1], str(error))
            line += 1
