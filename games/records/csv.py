"""CSV and TSV, with a game in each row and its moves in any column."""

import csv
import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.notation import Notation
from sparring.games.records import text_lines, transcripts
from sparring.games.records.record import Draft
from sparring.games.records.source import Entries, Source, refusal

DELIMITERS = "\t;,|"
NAME_THE_COLUMN = "name it with moves_column= (--moves-column)"
ARCHIVE_SIGNS = frozenset(["black", "result"])  # These headings show that rows are whole games.
_SAMPLE, _HEADINGS_SHOWN = 40, 12
_HEADINGS = {
    "moves": r"(game)?(moves?|actions)(list|sequence|string)?|transcript|sequence",
    "black": r"(player)?(black|first)(player)?(name)?|player1",
    "white": r"(player)?(white|second)(player)?(name)?|player2",
    "result": r"result|winner|outcome",
    "side": r"(side|player|colou?r)?to(move|play)|side|colou?r|mover|(current|next)?player",
    "turn": r"turn",
}


class _Layout(NamedTuple):
    delimiter: str
    columns: dict[str, int]  # Maps the keys of `_HEADINGS` to columns.
    header_line: int  # 0 if there is none.


def recognises(source: Source) -> bool:
    return source.moves_column is not None or _layout_of(source) is not None


def _layout_of(source: Source, is_table: bool = False) -> _Layout | None:
    """Find the layout from the first rows past any titles, or None if they are not a table."""
    sample = "".join(source.head.splitlines(keepends=True)[:_SAMPLE])
    uncommented = re.sub(" #.*", "", sample)  # A transcript's comment has commas.
    delimiters = [mark for mark in DELIMITERS if mark in uncommented]
    found = [_layout(source, sample, mark, is_table) for mark in delimiters + [","] * is_table]
    # Another of the marks may stand in the cells, so the one that finds most headings wins.
    return max(filter(None, found), key=lambda layout: len(layout.columns), default=None)


def _layout(source: Source, sample: str, delimiter: str, is_table: bool) -> _Layout | None:
    """Try one delimiter. If the user says that the file `is_table`, it is never transcripts."""
    notation, wanted = source.notation, source.moves_column
    games, above = list[tuple[list[str], tuple[int, ...]]](), dict[int, list[str]]()
    for line, row, fault in _rows(sample, delimiter):
        # A header may begin with `#`, for the games' numbers.
        if not fault and (not _is_comment(row) or _is_header(row, wanted)):
            if holding := holding_moves(notation, row):
                games.append((row, holding))
            elif not games and len(row) > (not is_table):
                above[line] = row
    first, holding = games[0] if games else ([], ())
    header_line, columns = max(
        ((line, columns_of(tuple(row), wanted, holding)) for line, row in above.items()),
        key=lambda each: (len(each[1]), each[0]),
        default=(0, columns_of(("",) * len(first), wanted, ())),
    )
    written = [delimiter.join(row) for row, _ in games]
    if "moves" in columns:
        # A title may have the word "moves" too, and a transcript may have commas.
        is_title = (
            not is_table
            and games
            and (len(first) != len(above[header_line]) or holding[columns["moves"] :][:2] == (0, 1))
            and all(transcripts.is_readable(notation, line) for line in written)
        )
        return None if is_title else _Layout(delimiter, columns, header_line)
    # With no heading to go by, a damaged transcript must not pass for a row.
    shapes = {(len(row), holding) for row, holding in games}
    if wanted is not None or len(shapes) != 1 or len(holding) != 1:
        return None
    has_header = columns or (holding[0] and len(above.get(header_line, ())) == len(first))
    lone = (transcripts.without_name(source, line) for line in written)
    is_transcript = not has_header and all(transcripts.is_readable(notation, line) for line in lone)
    if not is_table and (len(first) < 2 or is_transcript):
        return None
    return _Layout(delimiter, columns | {"moves": holding[0]}, header_line)


def holding_moves(notation: Notation, row: list[str]) -> tuple[int, ...]:
    """Return the columns that hold moves. A lone number is an index or a score, in any game."""
    return tuple(
        column
        for column, cell in enumerate(row)
        if not re.fullmatch(r"\s*[-+\d.:/]*\s*", cell)
        and transcripts.resembles_game(notation, _unlisted(cell[: text_lines.LONGEST_LINE]))
    )


@functools.lru_cache(64)
def columns_of(
    header: tuple[str, ...], moves_column: str | int | None, holding: tuple[int, ...]
) -> dict[str, int]:
    """Map the keys of `_HEADINGS` to columns. For the moves, prefer a column in `holding`."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    found = {
        key: [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]
        for key, pattern in _HEADINGS.items()
    }
    found["moves"].sort(key=lambda column: column not in holding)
    if moves_column is not None:
        wanted, numbered = str(moves_column).strip().lower(), range(len(header))
        headed = numbered if isinstance(moves_column, str) else ()
        found["moves"] = [n for n in headed if header[n].strip().lower() == wanted]
        found["moves"] += [n for n in numbered if str(n + 1) == wanted]
    return {key: columns[0] for key, columns in found.items() if columns}


def no_moves_column(source: Source, header: Sequence[str]) -> PositionError:
    listed = ", ".join(map(brief, header[:_HEADINGS_SHOWN]))
    listed += ", ..." * (len(header) > _HEADINGS_SHOWN)
    if source.moves_column is None:
        return PositionError(f"cannot tell which of {listed} holds the moves: {NAME_THE_COLUMN}")
    return PositionError(f"there is no column {brief(source.moves_column)} among {listed}")


def has_header(source: Source) -> bool:
    """Whether a line that was taken for a title may be a table's header."""
    return any(re.search(r"[;,|]|\\t", title.partition("title: ")[2]) for title in source.titles)


def draft_of(notation: Notation, moves: str | list[object], cells: dict[str, str]) -> Draft:
    """Read a row's game. `cells` has the keys of `_HEADINGS`."""
    tidied = (unicodedata.normalize("NFC", cells.get(key, "")).strip() for key in _HEADINGS)
    _, black, white, result, side, turn = tidied
    if len(moves) > text_lines.LONGEST_LINE:
        raise PositionError(f"longer than {text_lines.LONGEST_LINE:,} characters or moves")
    text = moves if isinstance(moves, str) else f"[{' '.join(map(str, moves))}]"
    if (side := side or turn) and notation.lacks_side(text):
        if not re.fullmatch("(black|white|[x*bow])( to move)?", text_lines.tidy(side)):
            raise PositionError(f"the side to move must be black or white, not {brief(side)}")
        text += f" {side}"
    if found := notation.numbered_moves(text, is_cell=True):
        draft = Draft(found, numbered=True)
    elif isinstance(moves, str):
        draft = transcripts.scan(notation, _unlisted(text))
    else:
        draft = Draft(notation.read_actions([str(each).strip() for each in moves]))
    return draft._replace(players=(black, white), result_cell=result or draft.result_cell)


def read(source: Source) -> Entries:
    notation, is_plain = source.notation, source.moves_column is None
    if not (layout := (is_plain and _layout_of(source)) or _layout_of(source, is_table=True)):
        heading = next((line for line in source.head.splitlines() if line.strip()), "")
        raise no_moves_column(source, re.split(f"[{DELIMITERS}]", heading))
    source.is_archive = not ARCHIVE_SIGNS.isdisjoint(layout.columns)
    column, header = layout.columns["moves"], None
    for line, row, fault in _rows(source.text, layout.delimiter):
        cell = _unlisted(row[column]) if column < len(row) else ""
        if fault and line < layout.header_line and not transcripts.resembles_game(notation, row[0]):
            source.skip_title(line, row[0])
        elif fault:
            yield line, refusal(f"cannot read the row: {fault}")
        elif line == layout.header_line or row == header:  # Joined files repeat the header.
            header = row
        elif not "".join(row).strip():
            source.skipped["blank line"] += 1
        elif _is_comment(row) and not transcripts.resembles_game(notation, cell):
            source.skipped["comment line"] += 1
        elif line > layout.header_line and cell.strip():
            if header or transcripts.resembles_game(notation, cell):
                width = len(header or row)
                yield line, functools.partial(_draft, notation, layout.columns, row, width)
            else:
                source.skip_title(line, layout.delimiter.join(row))
        elif holding_moves(notation, row):
            why = f"its moves are not in column {column + 1}, as the other rows' are"
            yield line, refusal(why)
        elif header and len(row) == len(header):
            source.skipped["row without move"] += 1
        else:
            source.skip_title(line, layout.delimiter.join(row))


def _draft(notation: Notation, columns: dict[str, int], row: list[str], width: int) -> Draft:
    if len(row) > width and holding_moves(notation, row[columns["moves"] + 1 :]):
        raise PositionError("its moves run on into the next columns: put them in quotes")
    cells = {key: row[column] for key, column in columns.items() if column < len(row)}
    return draft_of(notation, cells["moves"], cells)


def _is_header(row: list[str], moves_column: str | int | None) -> bool:
    heading = moves_column if isinstance(moves_column, str) else None
    return "moves" in columns_of(tuple(row), heading, ())


def _unlisted(cell: str) -> str:
    """Strip the brackets from a list that pandas wrote."""
    return cell[1:-1] if cell[:1] == "[" and cell[-1:] == "]" and "," in cell else cell


def _is_comment(row: list[str]) -> bool:
    return bool(row and text_lines.COMMENT.match(row[0].lstrip()))


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str], str]]:
    """Yield each row's line number, cells and any fault. A stray quote spoils only its own line."""
    written, line = list(text_lines.split(text)), 1
    while (skipped := line - 1) < len(written):
        rest = map(written.__getitem__, range(skipped, len(written)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield line, row, ""
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            yield line, [written[line - 1]], str(error)
            line += 1
