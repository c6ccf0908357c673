"""SGF, the Smart Game Format, as it holds Othello: `(;FF[4]GM[2]SZ[8]PB[name];B[f5];W[d6])`."""

import functools
import re

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.envs import text_lines
from sparring.envs.records.othello_shared import board_of
from sparring.envs.records.record import Draft
from sparring.envs.records.source import Entries, Source, refusal
from sparring.envs.reversegam.notation import ReversegamNotation

_VALUE = r"\[((?:[^\]\\]++|\\.?)*+)(?:\]|\Z)"
_VALUES = re.compile(_VALUE, re.DOTALL)
# GGF begins alike, but names its game in words, and has no ; between properties.
_OPENING = re.compile(
    r"^[ \t]*+\(\s*+;(?:\s*+[A-Z]++(?:\s*+\[(?:[^\]\\]|\\.){0,999}+\])++){0,99}?"
    r"\s*+(?:(?:GM|FF|SZ)\[\d|;\s*+[BW]\[)",
    re.MULTILINE | re.DOTALL,
)
_TOKEN = re.compile(
    rf"(?P<name>[A-Za-z]++)\s*+(?P<values>(?:{_VALUE}\s*+)++)|\(\s*+;|\w++|[^\s;]", re.DOTALL
)
_MARKS = {"AB": "X", "AW": "O", "AE": "-"}


def recognises(source: Source) -> bool:
    return bool(_OPENING.search(source.head))


def read(source: Source) -> Entries:
    """The main line takes the first of each set of variations, and so ends at the first `)`."""
    board, depth, is_main = board_of(source.notation, "SGF"), 0, False
    properties, stray = list[tuple[str, str]](), ""
    for token in _TOKEN.finditer(source.text):
        if token[0].startswith("(") and token[0].endswith(";"):
            if not depth:
                properties, stray, is_main = [], "", True
            depth += 1
        elif not depth:
            if token["name"] in ("B", "W") and not stray:
                yield None, refusal(stray := "there are moves with no (; before them")
        elif token[0] == ")":
            depth, is_main = depth - 1, False
            if not depth:
                yield (
                    None,
                    refusal(stray) if stray else functools.partial(_draft, board, properties),
                )
        elif not token["name"]:
            stray = stray or f"cannot read {brief(source.text[token.start() : token.end() + 20])}"
        elif is_main:
            properties += [(token["name"].upper(), v) for v in _VALUES.findall(token["values"])]
    if depth:
        yield None, refusal("it has no ) at its end, and may be cut short")


def _draft(notation: ReversegamNotation, properties: list[tuple[str, str]]) -> Draft:
    rules, values = notation.rules, dict(properties)
    if values.get("GM", "2").strip().lower() not in ("2", "othello", "reversi"):
        raise PositionError(f"it is another game: GM is {brief(values['GM'])}, and Othello's is 2")
    size = values.get("SZ", f"{rules.columns}:{rules.rows}").strip()
    if (size if ":" in size else f"{size}:{size}") != f"{rules.columns}:{rules.rows}":
        raise PositionError(f"the board's size is {brief(size)}, not that of {rules.name}")

    cells, moves = ["-"] * rules.cells, list[tuple[str, str]]()
    for name, value in properties:
        if name in ("B", "W"):
            moves.append((name, _square(value)))
        elif name in _MARKS:
            if moves or (cell := notation.read_action(_square(value))) == rules.pass_action:
                raise PositionError(f"{name} must set up a square, before the first move")
            cells[cell] = _MARKS[name]
    mover = (moves[0][0] if moves else values.get("PL", "B")).strip().upper()
    board = "".join(cells) if values.keys() & _MARKS.keys() else notation.usual_start[:-2]
    start = f"{board} {'O' if mover in ('W', '2') else 'X'}"

    # A win by resignation, on time or by forfeit has a word in place of its margin.
    result = re.sub(r"^([bw])\+[a-z]*$", r"\1+1", text_lines.tidy(values.get("RE", "")[:40]))
    return Draft(
        notation.read_actions([square for _, square in moves]),
        None if start == notation.usual_start else start,
        players=(_unescaped(values.get("PB", "")), _unescaped(values.get("PW", ""))),
        result=(0, 0) if result == "0" else text_lines.read_result(result),
        overrules=bool(re.search("[1-9]", values.get("KM", ""))),
    )


def _square(point: str) -> str:
    """Edax writes f5. Others write fe, as in Go, and pass with nothing or with tt."""
    if re.fullmatch("[a-h][a-h]", point := point.strip().lower()):
        return f"{point[0]}{ord(point[1]) - ord('a') + 1}"
    return "pass" if point in ("", "tt") else point


def _unescaped(text: str) -> str:
    return re.sub(r"\\\n|\\(.)", r"\1", text)
