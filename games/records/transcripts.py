"""Files of positions and games, one to a line: read as people type them, and written."""

import contextlib
import functools
import json
import re

from sparring.core.errors import PositionError, SparringError
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief
from sparring.games.arrays import RESIGN
from sparring.games.notation import Notation
from sparring.games.records import reply_notes, text_lines
from sparring.games.records.record import Draft, GameRecord
from sparring.games.records.source import Entries, Source

FORMAT = 2
_SAMPLE, _LONGEST_NAME = 40, 200
_HEADER = re.compile(
    r"#\s*sparring transcripts\W+format\s+(\d{1,9})\W+game\s+(\S*\w)", re.IGNORECASE
)
_QUOTED = r'("(?:[^"\\]++|\\.)*+")'
_PLAYERS = re.compile(
    rf"\s*{_QUOTED} vs {_QUOTED}"
    r"(?:, dealt (?P<dealt>\d{1,9})\b)?"
    r"(?:, (?:awarded (?P<awarded>[+-]\d{1,9})|(?P<forfeit>.*\S)))?\s*"
)
_START_OF_NUMBERS = re.compile(r"""[\ufeff \t"'\[(]*+-?\d""")
_WIDE_GAP, _GAP = re.compile(r"\t\s*|\s\s+"), re.compile(f"[{text_lines.SEPARATORS}]+")
_TWO_LETTERS = re.compile(r"\S*?[^\W\d_]\S*?[^\W\d_]")
_SIGNED = re.compile(r"""(?<![+-][a-h][1-8]:)[ ,;|"(\[]([+-][\d.]+)[)\]]?$""")
_PARENTHESES = re.compile(r"\(.*?\)")


def read(source: Source) -> Entries:
    notation = source.notation
    source.is_archive = False
    text, replies = _without_replies(source.text)
    # Lengths first, so that a file is refused before the slow work of replaying it.
    for number, line in enumerate(text_lines.split(text), 1):
        if len(line.partition("#")[0].removesuffix("\n")) > text_lines.LONGEST_LINE:
            raise PositionError(
                f"line {number}: longer than {text_lines.LONGEST_LINE:,} characters"
            )
    for number, line in enumerate(text_lines.split(notation.with_boards_on_one_line(text)), 1):
        if resembles_game(notation, line):
            yield number, functools.partial(_draft, source, line, replies.get(number))
        elif text_lines.tidy(line):
            source.skip_title(number, line)
        elif text_lines.COMMENT.search(line):
            _read_comment(source, number, line)
        else:
            source.skipped["blank line"] += 1


def _without_replies(text: str) -> tuple[str, dict[int, str]]:
    """Split off the replies, which may be of any length, and key them by line number."""
    if '[{"ply"' not in text:
        return text, {}
    found = enumerate(map(reply_notes.NOTE.search, text_lines.split(text)), 1)
    return reply_notes.NOTE.sub("", text), {number: note[1] for number, note in found if note}


def resembles_game(notation: Notation, text: str) -> bool:
    if notation.resembles_position(text):
        return True
    written, forfeit = text_lines.split_ending(text_lines.tidy(text))
    return forfeit or notation.numbered_moves(written) is not None


def scan(notation: Notation, text: str) -> Draft:
    """Read a game that is written in the notation, or as a list of numbers."""
    if len(text.partition("#")[0]) > text_lines.LONGEST_LINE + 1:
        raise PositionError(f"longer than {text_lines.LONGEST_LINE:,} characters")
    draft = (_START_OF_NUMBERS.match(text) and _numbered(notation, text)) or notation.scan(text)
    if draft.result and 0 in draft.result and (signed := _SIGNED.search(text_lines.tidy(text))):
        return draft._replace(result=None, result_cell=signed[1])  # Whose margin it is, is unknown.
    return draft


def _numbered(notation: Notation, text: str) -> Draft | None:
    if found := notation.numbered_moves(tidied := text_lines.tidy(text)):
        return Draft(found, numbered=True)
    written, forfeit = text_lines.split_ending(tidied)
    if not (found := notation.numbered_moves(written)):
        return None
    result = text_lines.read_result(tidied[len(written) :])
    return Draft(found, None, RESIGN if forfeit else None, result=result, numbered=True)


def is_readable(notation: Notation, text: str) -> bool:
    try:
        scan(notation, text)
    except PositionError:
        return False
    return True


def without_name(source: Source, line: str) -> str:
    """Strip a trailing name, such as an opening's, unless it may be a damaged move."""
    notation, text = source.notation, text_lines.COMMENT.split(line, maxsplit=1)[0].rstrip()
    for gap in reversed(list(_GAP.finditer(text, max(0, len(text) - _LONGEST_NAME)))):
        moves, name = text[: gap.start()], text_lines.tidy(text[gap.end() :])
        if name and text_lines.tidy(moves) and is_readable(notation, moves):
            is_apart = _WIDE_GAP.search(gap[0]) and re.search(r"[^\W\d_]", name)
            is_name = is_apart or (source.named and _TWO_LETTERS.match(name))
            is_damaged = re.match(r"[a-z]\d", name) or notation.mentions_move(
                _PARENTHESES.sub("", name)
            )
            return moves if is_name and not is_damaged else line
    return line


def holds_games(source: Source) -> bool:
    """Whether the file begins with Sparring's header, or mostly with legal games."""
    if _HEADER.match(source.head):
        return True
    sample = [line for line in source.head.splitlines()[:_SAMPLE] if text_lines.tidy(line)]
    games = 0
    for line in sample:
        with contextlib.suppress(PositionError):
            games += bool(source.notation.record_of(line[: text_lines.LONGEST_LINE]).actions)
    return 2 * games > len(sample)


def _draft(source: Source, line: str, replies: str | None) -> Draft:
    notation, (moves, _, comment) = source.notation, line.partition("#")
    try:
        draft = scan(notation, line)
    except PositionError:
        draft = scan(notation, without_name(source, line))
        source.skipped["opening name"] += 1
    if not (noted := _read_notes(notation, comment)):
        return draft._replace(replies=reply_notes.read(replies)) if replies else draft
    players, dealt, awarded, forfeit = noted
    if "//" in moves:
        dealt = Upward.OLD_FILES.load().dealt_among_moves(moves) or dealt
    return draft._replace(
        start=None if not draft.moves and draft.start == notation.usual_start else draft.start,
        forfeit=draft.forfeit if draft.forfeit is None else forfeit,
        players=players,
        result=awarded or draft.result,
        dealt=dealt,
        overrules=awarded is not None,
        replies=reply_notes.read(replies),
    )


@functools.lru_cache(1024)
def _read_notes(
    notation: Notation, comment: str
) -> tuple[tuple[str, str], int, tuple[int, int] | None, int] | None:
    """Read the players, dealt count, awarded result and forfeit from a comment by `write`."""
    if not (found := _PLAYERS.fullmatch(comment)):
        return None
    players = ("", "")
    with contextlib.suppress(ValueError):
        players = json.loads(found[1]), json.loads(found[2])
    awarded = text_lines.lead(int(found["awarded"])) if found["awarded"] else None
    forfeit = notation.forfeit_from_words(found["forfeit"] or "")
    return players, int(found["dealt"] or 0), awarded, forfeit


def header(notation: Notation) -> str:
    return f"# sparring transcripts, format {FORMAT}, game {notation.rules.name}\n"


def write(notation: Notation, played: GameRecord) -> str:
    """Write a game's moves, its score or forfeit, and comments with the players and any replies."""
    # JSON quoting keeps a name on one line.
    comment = " vs ".join(json.dumps(name, ensure_ascii=False) for name in played.players)
    comment += f", dealt {played.dealt}" if played.dealt else ""
    ending = "" if played.discs is None else "{}-{}".format(*played.discs)
    if played.forfeit:
        ending, comment = text_lines.FORFEIT, f"{comment}, {notation.forfeit_in_words(played)}"
    elif played.awarded is not None:
        comment += f", awarded {played.awarded:+}"
    moves = notation.line(played)
    if not (moves or played.forfeit):  # A line with only a comment would be skipped.
        moves = notation.usual_start
    line = " ".join(filter(None, [moves, ending, "#", comment]))
    if line.index("#") > text_lines.LONGEST_LINE:
        raise SparringError(
            f"game {played.number} is too long to record: "
            f"a line holds {text_lines.LONGEST_LINE:,} characters"
        )
    return f"{line} {reply_notes.write('#', played.replies)}\n" if played.replies else f"{line}\n"


def _read_comment(source: Source, number: int, line: str) -> None:
    """Check Sparring's own comments, and count any other as skipped."""
    name = source.notation.rules.name
    if line.startswith("# PARTIAL: "):
        source.titles.append(f"the note {brief(line[2:].strip())}")
    elif not (found := _HEADER.search(line)):
        source.skipped["comment line"] += 1
    elif int(found[1]) > FORMAT:
        raise PositionError(
            f"line {number}: format {found[1]} is newer than {FORMAT}: upgrade Sparring"
        )
    elif found[2].lower() != name.lower():
        raise PositionError(f"line {number}: these are games of {found[2]}, not {name}")
