"""SGF, the Smart Game Format, as it holds Othello: `(;FF[4]GM[2]SZ[8]PB[name];B[f5];W[d6])`."""

import codecs
import functools
import itertools
import re

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.records import text_lines
from sparring.games.records.record import Draft
from sparring.games.records.source import HEAD, Entries, Source, decode
from sparring.games.reversegam.formats import shared
from sparring.games.reversegam.notation import ReversegamNotation

# GGF begins alike, but names its game in words, and has no ; between properties.
_SIGN = re.compile(
    rf"(?:\s*+[A-Za-z]++(?:\s*+{shared.VALUE})++)*?"
    r"\s*+(?:(?:Ga?Me?|FF|Si?Ze?)\[\d|A(?:dd)?[BW]|[(\s]*+;\s*+(?!GM)[A-Z])"
)
_CHARSET = re.compile(rb"[];]\s*+C[a-z]*+A[a-z]*+\s*+\[\s*+([\w.:-]{1,40})\s*+\]")
_PROPERTY = re.compile(r"([A-Za-z]*+)\s*+\[((?:[^\]\\]++|\\.)*+)\]", re.DOTALL)
_MARKS = {"AB": "X", "AW": "O", "AE": "-"}


def recognises(source: Source) -> bool:
    if not (opening := shared.OPENING.search(source.text, 0, HEAD)):
        return False
    return bool(_SIGN.match(source.text, opening.end()) or _CHARSET.search(source.raw, 0, HEAD))


def read(source: Source) -> Entries:
    draft_of = functools.partial(_draft, shared.as_reversegam(source.notation, "SGF"))
    return shared.read(_text(source), draft_of, is_flat=False)


def _text(source: Source) -> str:
    """Decode each game in its own charset, unless a byte-order mark shows an editor resaved it."""
    if source.raw.startswith(codecs.BOM_UTF8) or not _CHARSET.search(source.raw):
        return source.text
    parts, charset = [], None
    for part in re.split(rb"(?=\(\s*+;)", source.raw):
        charset = found[1].decode() if (found := _CHARSET.search(part)) else charset
        parts.append(decode(part, charset if re.search(rb"[\x1b\x80-\xff]", part) else None))
    return "".join(parts)


def _draft(notation: ReversegamNotation, body: str, _: str | None) -> Draft:
    rules, properties, name = notation.rules, list[tuple[str, str]](), ""
    for long_name, value in _PROPERTY.findall(body):
        # SGF before version 4 writes PlayerBlack for PB. A property's second value has no name.
        name = re.sub("[a-z]", "", long_name) or long_name.upper() or name
        properties.append((name, value))
    values = dict(properties)
    if values.get("GM", "2").strip().lower() not in ("2", "othello", "reversi"):
        raise PositionError(f"it is another game: GM is {brief(values['GM'])}, and Othello's is 2")
    size = values.get("SZ", f"{rules.columns}:{rules.rows}").strip()
    if (size if ":" in size else f"{size}:{size}") != f"{rules.columns}:{rules.rows}":
        raise PositionError(f"the board's size is {brief(size)}, not that of {rules.name}")

    cells, moves, sides, mover = ["-"] * rules.cells, list[str](), "", ""
    for name, value in properties:
        if name in ("B", "W"):
            moves.append(_square(value))
            sides += name
        elif name == "PL" and not moves:
            mover = value.strip().upper()[:1]
        elif name in _MARKS:
            # A compressed list gives two corners of a rectangle, as in dd:ee.
            corners = [notation.read_action(_square(each)) for each in value.split(":", 1)]
            if moves or rules.pass_action in corners:
                raise PositionError(f"{name} must set up a square, before the first move")
            spans = zip(*(divmod(corner, rules.columns) for corner in corners), strict=True)
            for row, column in itertools.product(*(range(min(n), max(n) + 1) for n in spans)):
                cells[row * rules.columns + column] = _MARKS[name]
    board = "".join(cells) if values.keys() & _MARKS.keys() else notation.usual_start[:-2]
    first = "W" if (mover or sides[:1]) in ("W", "2") else "B"
    start = f"{board} {'O' if first == 'W' else 'X'}"

    # A win by resignation, on time or by forfeit has a word in place of its margin.
    result = re.sub(r"^([bw])\+[a-z]*$", r"\1+1", text_lines.tidy(values.get("RE", "")[:40]))
    black, white = (re.sub(r"\\\n|\\(.)", r"\1", values.get(name, "")) for name in ("PB", "PW"))
    return Draft(
        notation.read_actions(text_lines.with_passes(moves, sides, first)),
        None if start == notation.usual_start else start,
        players=(black, white),
        result=(0, 0) if result == "0" else text_lines.read_result(result),
        overrules=bool(re.search("[1-9]", values.get("KM", ""))),
    )


def _square(point: str) -> str:
    """Name an SGF point. Edax writes f5. Others write fe, as in Go, and pass with nothing or tt."""
    if re.fullmatch("[a-h][a-h]", point := point.strip().lower()):
        return f"{point[0]}{ord(point[1]) - ord('a') + 1}"
    return "pass" if point in ("", "tt") else point
