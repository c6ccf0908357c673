"""GGF, the Generic Game Server's format: `(;GM[Othello]PB[name]BO[8 ... *]B[f5]W[d6];)`."""

import functools
import re

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.envs import text_lines
from sparring.envs.notation import Notation
from sparring.envs.records import reply_notes
from sparring.envs.records.othello_shared import board_of, escape, margin_of, read_dealt, unescape
from sparring.envs.records.record import Draft, GameRecord
from sparring.envs.records.source import Entries, Source, refusal
from sparring.envs.reversegam.notation import ReversegamNotation

# A value never runs on into the next game.
_VALUE = r"\[(?:[^\[\]\\]++|\\.|(?<!\(;\w)(?<!\(;\w\w)\[){0,1000}+\]"
_OPENING = re.compile(r"^[ \t\d]*\(;\s*[A-Za-z]+\[", re.MULTILINE)
_GAME = re.compile(
    rf"\(;((?:\s*+[A-Za-z]++{_VALUE})*+)\s*+(;?\s*\))?(?:\s*+{reply_notes.NOTE.pattern})?",
    re.DOTALL,
)
# A run of moves is taken whole, which is several times as quick as one at a time.
_PROPERTY = re.compile(rf"((?:[BWbw]\[[^\]]*+\]\s*+)++)|([A-Za-z]++)({_VALUE})", re.DOTALL)
_MOVE = re.compile(r"\[\s*([^/\]\s]*)[^\]]*\]")
_MARGIN = re.compile(r"\s*([+-]?\d{1,3}(?:\.\d*)?)(:\w+)?\s*")  # And why, as in :r for resigned.
_ANTI = re.compile(r"\d.*a|a.*\d|anti", re.IGNORECASE)
_NO_RESULT = "-127.000"  # As Edax writes it.
_STRAY_MOVE = re.compile(r"\b[BW]\[\w\d|(?:[a-h][1-8]){3}", re.IGNORECASE)


def recognises(source: Source) -> bool:
    return bool(_OPENING.search(source.head))


def read(source: Source) -> Entries:
    board, text, end, is_closed = board_of(source.notation, "GGF"), source.text, 0, True
    stray = refusal("there are moves with no (; before them")
    for game in _GAME.finditer(text):
        if is_closed and _STRAY_MOVE.search(text, end, game.start()):
            yield None, stray
        end, is_closed = game.end(), bool(game[2])
        rest = text[end : end + 20]
        yield None, functools.partial(_draft, board, game[1], is_closed, rest, game[3])
    if is_closed and _STRAY_MOVE.search(text, end):
        yield None, stray


def _draft(
    notation: ReversegamNotation, body: str, is_closed: bool, rest: str, replies: str | None
) -> Draft:
    if not is_closed:
        raise PositionError(
            f"cannot read {brief(rest)}" if rest.strip() else "it has no ;) and may be cut short"
        )
    moves, values = list[str](), dict[str, str]()
    for run, name, value in _PROPERTY.findall(body):
        if run:
            moves += _MOVE.findall(run)
        else:
            values[name.upper()] = value[1:-1]
    kind, variant = values.get("GM", "othello"), values.get("TY", "")
    if kind.strip().lower() not in ("othello", "reversi") or _ANTI.search(variant):
        raise PositionError(f"it is another game: GM is {brief(kind)}, and TY {brief(variant)}")
    result = _MARGIN.fullmatch(values.get("RE", "").removesuffix(_NO_RESULT))
    has_komi = "k" in variant.lower() or "KM" in values
    return Draft(
        notation.read_actions(moves),
        _start(notation, values["BO"]) if "BO" in values else None,
        notation.forfeit_from_words(values["FO"]) if "FO" in values else None,
        (unescape(values.get("PB", "")), unescape(values.get("PW", ""))),
        text_lines.lead(text_lines.whole(float(result[1]))) if result else None,
        dealt=read_dealt(values.get("DL", "")),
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
    board = board_of(notation, "GGF")
    size, margin = _size(board), margin_of(board, record)
    start = record.start or board.usual_start
    result = "?" if margin is None else f"{margin:+}.000"
    if record.forfeit or record.awarded is not None:  # Resigned, or else a score that was agreed.
        result += ":r" if record.forfeit or not record.finished else ":s"
    black, white = (escape(name, "[]") for name in record.players)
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


def _size(notation: ReversegamNotation) -> str:
    rows, columns = notation.rules.rows, notation.rules.columns
    return str(rows) if rows == columns else f"{rows}x{columns}"
