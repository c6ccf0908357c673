"""GGF, the Generic Game Server's format: `(;GM[Othello]PB[name]BO[8 ... *]B[f5]W[d6];)`."""

import functools
import re

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.notation import Notation
from sparring.games.records import reply_notes, text_lines
from sparring.games.records.record import Draft, GameRecord
from sparring.games.records.source import Entries, Source
from sparring.games.reversegam.formats import shared
from sparring.games.reversegam.notation import ReversegamNotation

# A run of moves is taken whole, which is several times as quick as one at a time.
_PROPERTY = re.compile(rf"((?:[BWbw]\[[^\]]*+\]\s*+)++)|([A-Za-z]++)\s*+({shared.VALUE})")
_MOVE = re.compile(r"\[\s*([^/\]\s]*)[^\]]*\]")
_MARGIN = re.compile(r"\s*([+-]?\d{1,3}(?:\.\d*)?)(:\w+)?\s*")  # A reason such as :r may follow.
_ANTI = re.compile(r"\d.*a|a.*\d|anti", re.IGNORECASE)
_NO_RESULT = "-127.000"  # As Edax writes it.


def recognises(source: Source) -> bool:
    return bool(shared.OPENING.search(source.head))


def read(source: Source) -> Entries:
    draft_of = functools.partial(_draft, shared.as_reversegam(source.notation, "GGF"))
    return shared.read(source.text, draft_of, is_flat=True)


def _draft(notation: ReversegamNotation, body: str, replies: str | None) -> Draft:
    found = _PROPERTY.findall(body)
    values = {name.upper(): value[1:-1] for _, name, value in found}
    parts = _MOVE.split("".join(run for run, _, _ in found))
    moves, sides = parts[1::2], "".join("".join(parts[::2]).upper().split())
    kind, variant = values.get("GM", "othello"), values.get("TY", "")
    if kind.strip().lower() not in ("othello", "reversi") or _ANTI.search(variant):
        raise PositionError(f"it is another game: GM is {brief(kind)}, and TY {brief(variant)}")
    result = _MARGIN.fullmatch(values.get("RE", "").removesuffix(_NO_RESULT))
    has_komi = "k" in variant.lower() or "KM" in values
    start = _start(notation, values["BO"]) if "BO" in values else None
    first = "W" if start and start.endswith("O") else "B"
    return Draft(
        notation.read_actions(text_lines.with_passes(moves, sides, first)),
        start,
        notation.forfeit_from_words(values["FO"]) if "FO" in values else None,
        (shared.unescape(values.get("PB", "")), shared.unescape(values.get("PW", ""))),
        text_lines.lead(text_lines.whole(float(result[1]))) if result else None,
        dealt=shared.read_dealt(values.get("DL", "")),
        overrules=has_komi or bool(result and result[2]),
        replies=reply_notes.read(replies),
    )


@functools.lru_cache(16)
def _start(notation: ReversegamNotation, board: str) -> str | None:
    start = notation.scan(f"[{board[: text_lines.LONGEST_LINE]}]").start
    if start is None:
        raise PositionError(f"cannot read the board {brief(board)}")
    return None if start == notation.usual_start else start


def write(notation: Notation, record: GameRecord) -> str:
    board = shared.as_reversegam(notation, "GGF")
    rows, columns = board.rules.rows, board.rules.columns
    size = rows if rows == columns else f"{rows}x{columns}"
    margin = shared.margin_of(board, record)
    start = record.start or board.usual_start
    result = "?" if margin is None else f"{margin:+}.000"
    if record.forfeit or record.awarded is not None:  # Resigned, or else a score that was agreed.
        result += ":r" if record.forfeit or not record.finished else ":s"
    black, white = (shared.escape(name, "[]") for name in record.players)
    forfeit = f"FO[{board.forfeit_in_words(record)}]" if record.forfeit else ""
    dealt = f"DL[{record.dealt}]" if record.dealt else ""
    moves = "".join(
        f"{'BW'[ply % 2]}[{board.action_name(action)}]"
        for ply, action in enumerate(record.played_actions, start.endswith("O"))
    )
    replies = f" {reply_notes.write('%', record.replies)}" if record.replies else ""
    return (
        f"(;GM[Othello]PC[Sparring]PB[{black}]PW[{white}]TY[{size}]RE[{result}]{forfeit}{dealt}"
        f"BO[{size} {start.replace('X', '*')}]{moves.replace('pass', 'PA')};){replies}\n"
    )
