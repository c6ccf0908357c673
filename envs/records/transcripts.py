"""Files of positions and games, one to a line: read as people type them, and written."""

import contextlib
import functools
import json
import re

from sparring.core.errors import PositionError, SparringError
from sparring.envs import lines
from sparring.envs.arrays import RESIGN
from sparring.envs.notation import Notation
from sparring.envs.records import numbers
from sparring.envs.records.record import Draft, GameRecord
from sparring.envs.records.source import Entries, Source

FORMAT = 1
_HEADER = re.compile(
    r"#\s*sparring transcripts\W+format\s+(\d{1,9})\W+game\s+(\S*\w)", re.IGNORECASE
)
_QUOTED = r'("(?:[^"\\]++|\\.)*+")'
_PLAYERS = re.compile(rf"\s*{_QUOTED} vs {_QUOTED}(?:, (?:awarded ([+-]\d{{1,9}})|(.*\S)))?\s*")
_NAME = re.compile(r"""(?<=[\s,;|"])(?!pass\b)[^\W\d_][^\W\d_]*[-']?[^\W\d_]+\b""")
_ASIDE = re.compile(r"\(.*?\)")


def read(source: Source) -> Entries:
    notation, text, source.is_archive = source.notation, source.text, False
    # Lengths first, so that a file is refused before the slow work of replaying it.
    for number, line in enumerate(lines.split(text), 1):
        if len(line.removesuffix("\n")) > lines.LONGEST_LINE:
            raise PositionError(f"line {number}: longer than {lines.LONGEST_LINE:,} characters")
    for number, line in enumerate(lines.split(notation.with_boards_on_one_line(text)), 1):
        if resembles_game(notation, line):
            yield number, functools.partial(_draft, notation, line, source.named)
        elif lines.tidy(line):
            source.skip_title(number, line)
        elif lines.COMMENT.search(line):
            _check_header(notation.rules.name, number, line)
            source.skipped["comment line"] += 1
        else:
            source.skipped["blank line"] += 1


def resembles_game(notation: Notation, text: str) -> bool:
    if notation.resembles_position(text):
        return True
    written, forfeit = lines.split_ending(lines.tidy(text))
    return forfeit or numbers.scan(notation, written) is not None


def scan(notation: Notation, text: str) -> Draft:
    """A game in the notation, or as a list of numbers."""
    if len(text) > lines.LONGEST_LINE + 1:
        raise PositionError(f"longer than {lines.LONGEST_LINE:,} characters")
    if text.lstrip("\ufeff \t\"'[(")[:1].isdigit():
        if found := numbers.scan(notation, tidied := lines.tidy(text)):
            return Draft(found, numbered=True)
        written, forfeit = lines.split_ending(tidied)
        if found := numbers.scan(notation, written):
            result = lines.read_result(tidied[len(written) :])
            return Draft(found, None, RESIGN if forfeit else None, result=result, numbered=True)
    return notation.scan(text)


def is_readable(notation: Notation, text: str) -> bool:
    try:
        scan(notation, text)
    except PositionError:
        return False
    return True


def _draft(notation: Notation, line: str, named: bool) -> Draft:
    draft = scan(notation, _without_name(notation, line) if named else line)
    if not (found := _PLAYERS.fullmatch(line.partition("#")[2])):
        return draft
    if not draft.moves and draft.start == notation.usual_start:
        draft = draft._replace(start=None)
    with contextlib.suppress(ValueError):
        draft = draft._replace(players=(_unquoted(found[1]), _unquoted(found[2])))
    if found[3]:
        return draft._replace(result=lines.lead(int(found[3])))
    if found[4] and draft.forfeit is not None:
        return draft._replace(forfeit=notation.forfeit_from_words(found[4]))
    return draft


_unquoted = functools.lru_cache(1024)(json.loads)


def header(notation: Notation) -> str:
    return f"# sparring transcripts, format {FORMAT}, game {notation.rules.name}\n"


def write(notation: Notation, played: GameRecord) -> str:
    """A game's moves, then its score or forfeit, then a comment that names the players."""
    # JSON quoting keeps a name on one line.
    names = (json.dumps(name[: lines.LONGEST_NAME], ensure_ascii=False) for name in played.players)
    comment = " vs ".join(names)
    ending = "" if played.discs is None else "{}-{}".format(*played.discs)
    if played.forfeit:
        ending, comment = lines.FORFEIT, f"{comment}, {notation.forfeit_in_words(played)}"
    elif played.awarded is not None:
        comment += f", awarded {played.awarded:+}"
    moves = notation.line(played)
    if not (moves or played.forfeit):  # Nothing but a comment would be no game.
        moves = notation.usual_start
    line = " ".join(filter(None, [moves, ending, "#", comment]))
    if len(line) > lines.LONGEST_LINE:
        raise SparringError(
            f"game {played.number} is too long to record: "
            f"a line holds {lines.LONGEST_LINE:,} characters"
        )
    return line + "\n"


def _without_name(notation: Notation, text: str) -> str:
    """A name begins with a word of letters, and holds no move: that would be a damaged line."""
    for name in _NAME.finditer(tidied := lines.tidy(text)):
        moves, rest = tidied[: name.start()], _ASIDE.sub("", tidied[name.start() :])
        if (
            not notation.mentions_move(rest)
            and not is_readable(notation, tidied[: name.end()])
            and is_readable(notation, moves)
        ):
            return moves
    return text


def _check_header(name: str, number: int, text: str) -> None:
    if found := _HEADER.search(text):
        if int(found[1]) > FORMAT:
            raise PositionError(
                f"line {number}: format {found[1]} is newer than {FORMAT}: upgrade Sparring"
            )
        if found[2].lower() != name.lower():
            raise PositionError(f"line {number}: these are games of {found[2]}, not {name}")
