"""Othello's PGN: tags such as `[Black "name"]`, and then numbered moves."""

import functools
import re
from collections.abc import Iterator

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.notation import Notation
from sparring.games.records import reply_notes, text_lines
from sparring.games.records.record import Draft, GameRecord
from sparring.games.records.source import Entries, Source
from sparring.games.reversegam.formats import shared
from sparring.games.reversegam.notation import ReversegamNotation

# Not everyone escapes a quote. The bound keeps a file of unclosed tags from taking long.
_UNQUOTED = r"""(?:[^"“”\\\n]++|\\.)*+"""
_VALUE = rf"""{_UNQUOTED}(?:["“”](?![ \t]*+\]){_UNQUOTED}){{0,64}}+"""
# An unclosed comment stops before the next game's tags.
_COMMENT = r"""\{(?:[^{}\n]++|\n(?!\[\w++ "))*+\}|[;%#][^\n]*+"""
_TAG = rf"""\[[ \t]*(?P<name>\w+)[ \t]*["“](?P<value>{_VALUE})["”][ \t]*\]"""
# A repeat of one of these tags begins a new game. The date is not one, since Edax writes it twice.
_ONCE = ("event", "black", "white", "result", "fen")
_REPLIES = "% replies"  # Kept among the tags, under a name that no tag can have.
_ADJUDICATED = "adjudication"
_QUOTES = '"“”'
_OPENING = re.compile(rf"^[ \t]*{_TAG}", re.MULTILINE)
_TOKEN = re.compile(
    rf"{_TAG}\s*|(?:{_COMMENT})\s*|(?P<moves>[^\[{{;%#()]++)|(?P<mark>.)", re.DOTALL
)
_RESULT = re.compile(r"(?<!\S)(\d+ ?[-:] ?\d+|1/2-1/2|½-½|\*)(?!\S)")
_RESULT_MARK = re.compile("[-*:]")
_PLAIN = re.compile(r"(?:\s*+(?:[a-h][1-8]|\d++\.++|pass))*+\s*+")
_MOVE = re.compile(r"[a-h][1-8]|pass")
_ANNOTATION = re.compile(r"\$\d+|[!?]+")


def recognises(source: Source) -> bool:
    return bool(_OPENING.search(source.head))


def read(source: Source) -> Entries:
    board = shared.as_reversegam(source.notation, "PGN")
    for tags, written in _games(source.text):
        if tags or board.resembles_position(written[: text_lines.LONGEST_LINE]):
            yield None, functools.partial(_draft, board, tags, written)
        else:
            source.skipped["passage of text between game"] += 1


def _games(text: str) -> Iterator[tuple[dict[str, str], str]]:
    """Yield each game's tags and main line. It ends at its result, or where tags begin again."""
    tags, parts, depth = dict[str, str](), list[str](), 0
    for token in _TOKEN.finditer(text):
        name, value, moves, mark = token.groups()
        if name:
            if parts or depth or (name.lower() in tags and name.lower() in _ONCE):
                yield tags, " ".join(parts) + " (" * bool(depth)
                tags, parts, depth = {}, [], 0
            tags[name.lower()] = value
        elif not (moves or mark) and (note := reply_notes.NOTE.match(token[0])):
            tags[_REPLIES] = note[1]
        elif mark == "(" or (mark == ")" and depth):
            depth += 1 if mark == "(" else -1
        elif not depth and (written := moves or mark):
            *ended, rest = _split_at_results(written)
            for last, result in zip(ended[::2], ended[1::2], strict=True):
                yield {"result": result} | tags, " ".join([*parts, last])
                tags, parts = {}, []
            parts += [rest] if rest.strip() else []
    if tags or parts:
        yield tags, " ".join(parts) + " (" * bool(depth)


def _split_at_results(written: str) -> list[str]:
    """Split the text at its results. The search is slow, so it starts near the first -, * or :."""
    if not (mark := _RESULT_MARK.search(written)):
        return [written]
    start = written.rfind(" ", 0, max(0, mark.start() - 1)) + 1
    first, *others = _RESULT.split(written[start:])
    return [written[:start] + first, *others]


def _draft(notation: ReversegamNotation, tags: dict[str, str], written: str) -> Draft:
    variant = tags.get("variant", "").lower()
    if variant.startswith("reversegam") and variant != notation.rules.name:
        raise PositionError(f"it is a game of {brief(variant)}, not {notation.rules.name}")
    if _PLAIN.fullmatch(written := written.lower()):
        moves = notation.read_actions(_MOVE.findall(written))
    else:
        moves = notation.read_moves(text_lines.tidy(_ANNOTATION.sub(" ", written)))
    return Draft(
        moves,
        _start(notation, tags["fen"]) if "fen" in tags else None,
        notation.forfeit_from_words(tags["forfeit"]) if "forfeit" in tags else None,
        (shared.unescape(tags.get("black", "")), shared.unescape(tags.get("white", ""))),
        text_lines.read_result(tags.get("result", "")[:40].lower().strip()),
        dealt=shared.read_dealt(tags.get("dealt", "")),
        overrules=tags.get("termination", "").lower() in (_ADJUDICATED, "time forfeit"),
        replies=reply_notes.read(tags.get(_REPLIES)),
    )


def _start(notation: ReversegamNotation, fen: str) -> str:
    """Read an OBF line, or FEN as Edax writes it: the last row first, and `p` for Black."""
    board, _, side = fen[: text_lines.LONGEST_LINE].strip().partition(" ")
    if re.fullmatch("[pP1-8/]+", board):
        rows = re.sub(r"\d", lambda run: "-" * int(run[0]), board).split("/")
        board, side = "".join(reversed(rows)).replace("p", "X").replace("P", "O"), side[:1]
    return notation.format(notation.set_up(f"{board} {side}"))


def write(notation: Notation, record: GameRecord) -> str:
    board = shared.as_reversegam(notation, "PGN")
    result = _result(board.rules.cells, shared.margin_of(board, record))
    tags = {"Black": record.players[0], "White": record.players[1], "Result": result}
    if board.rules.cells != 64:
        tags["Variant"] = board.rules.name
    if record.start:
        tags |= {"SetUp": "1", "FEN": record.start}
    if record.forfeit:
        tags["Forfeit"] = board.forfeit_in_words(record)
    elif record.finished and record.awarded is not None:
        tags["Termination"] = _ADJUDICATED
    if record.dealt:
        tags["Dealt"] = str(record.dealt)
    passing, played = board.rules.pass_action, record.played_actions
    names = [board.action_name(action).upper() for action in played if action != passing]
    turns = [
        f"{n}. {' '.join(names[at : at + 2])}" for n, at in enumerate(range(0, len(names), 2), 1)
    ]
    moves = "\n".join(" ".join(turns[at : at + 7]) for at in range(0, len(turns), 7))
    # A last pass tells whose forfeit it is. Edax, which cannot read PASS, skips this spelling.
    if played[-1:] == (passing,) and (record.forfeit or not names):
        moves += " --"
    head = "".join(f'[{name} "{shared.escape(value, _QUOTES)}"]\n' for name, value in tags.items())
    head += f"{reply_notes.write('%', record.replies)}\n" if record.replies else ""
    return f"{head}\n{moves} {result}\n\n"


def _result(cells: int, margin: int | None) -> str:
    if margin is None:
        return "*"
    if margin % 2 or abs(margin) > cells:
        return "{}-{}".format(*text_lines.lead(margin))
    return f"{(cells + margin) // 2}-{(cells - margin) // 2}"
