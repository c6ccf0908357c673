"""Files of positions and games, one to a line: read as people save them, and written."""

import codecs
import dataclasses
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from sparring.core.errors import PositionError, SparringError
from sparring.core.validation import brief
from sparring.envs import lines
from sparring.envs.arrays import RESIGN
from sparring.envs.game import Game
from sparring.envs.records.record import GameRecord

Kept = TypeVar("Kept")

FORMAT = 1
MAX_BYTES = 256 << 20
_HEADER = re.compile(
    r"#\s*sparring transcripts\W+format\s+(\d{1,9})\W+game\s+(\S*\w)", re.IGNORECASE
)
_NAME = re.compile(r"""(?<=[\s,;|"])(?!pass\b)[^\W\d_][^\W\d_]*[-']?[^\W\d_]+\b""")
_SQUARE = re.compile(r"[a-h][1-8]")
_ASIDE = re.compile(r"\(.*?\)")
_TITLES_SHOWN = 10
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class PositionFile(Generic[Kept]):
    lines: list[tuple[int, Kept]]  # Each line's number, and what was kept from it.
    skipped: tuple[str, ...]  # What was passed over, in words.


def read(
    game: Game, path: Path, keep: Callable[[GameRecord], Kept], named: bool = False
) -> PositionFile[Kept]:
    """Read a whole file. `keep` takes what is wanted from each line's game, or refuses it.

    If lines may be `named`, words after the moves are passed over.
    """
    kept, titles, blanks, comments = [], [], 0, 0
    for number, text in _numbered_lines(path):
        try:
            if lines.split_ending(lines.tidy(text))[1] or game.notation.resembles_position(text):
                kept.append(
                    (number, keep(_read_line(game, _without_name(game, text) if named else text)))
                )
            elif lines.tidy(text):
                titles.append(f"line {number} as a title: {brief(text.strip())}")
            elif lines.COMMENT.search(text):
                _check_header(game, text)
                comments += 1
            else:
                blanks += 1
        except SparringError as error:
            raise PositionError(f"{path}, line {number}: {error}") from None
    if not kept:
        raise PositionError(
            f"{path} holds no positions of {game.name}"
            + "".join(f" (skipped {t})" for t in titles[:1])
        )
    counts = {"more title": len(titles) - _TITLES_SHOWN, "comment": comments, "blank": blanks}
    skipped = [f"{n} {kind} line{'s' if n > 1 else ''}" for kind, n in counts.items() if n > 0]
    return PositionFile(kept, (*titles[:_TITLES_SHOWN], *skipped))


def header(game: Game) -> str:
    return f"# sparring transcripts, format {FORMAT}, game {game.name}\n"


def line_for(game: Game, played: GameRecord) -> str:
    """A game's moves, then its score or forfeit, then a comment that names the players."""
    # JSON quoting keeps a name on one line.
    comment = " vs ".join(json.dumps(name[:200], ensure_ascii=False) for name in played.players)
    ending = "" if played.discs is None else "{}-{}".format(*played.discs)
    if played.forfeit:
        ending = lines.FORFEIT
        last = played.actions[-1]
        comment += (
            ", resigned" if last == RESIGN else f", illegal move {game.notation.action_name(last)}"
        )
    line = " ".join(filter(None, [game.notation.line(played), ending, "#", comment]))
    if len(line) > lines.LONGEST_LINE:
        raise SparringError(
            f"game {played.number} is too long to record: "
            f"a line holds {lines.LONGEST_LINE:,} characters"
        )
    return line + "\n"


def _without_name(game: Game, text: str) -> str:
    """A name begins with a word of letters, and holds no square: that would be a damaged line."""
    for name in _NAME.finditer(tidied := lines.tidy(text)):
        moves, rest = tidied[: name.start()], _ASIDE.sub("", tidied[name.start() :])
        if (
            not _SQUARE.search(rest)
            and not _reads(game, tidied[: name.end()])
            and _reads(game, moves)
        ):
            return moves
    return text


def _reads(game: Game, text: str) -> bool:
    try:
        game.notation.read(text)
    except PositionError:
        return False
    return True


def _read_line(game: Game, text: str) -> GameRecord:
    record = game.notation.read(text)
    if record.actions and not record.finished:
        # A transcript that stops before a forced pass means the same as one that writes it.
        passing = game.rules.forced_pass(game.notation.replay(record)[-1])
        if passing is not None:
            return dataclasses.replace(record, actions=(*record.actions, passing))
    return record


def _check_header(game: Game, text: str) -> None:
    if found := _HEADER.search(text):
        if int(found[1]) > FORMAT:
            raise SparringError(f"format {found[1]} is newer than {FORMAT}: upgrade Sparring")
        if found[2].lower() != game.name:
            raise SparringError(f"these are games of {found[2]}, not {game.name}")


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    text = _decode(path)
    # Lengths first, so that a file is refused before the slow work of replaying it.
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if len(line.removesuffix("\n")) > lines.LONGEST_LINE:
            raise PositionError(
                f"{path}, line {number}: longer than {lines.LONGEST_LINE:,} characters"
            )
    return enumerate(io.StringIO(text, newline=None), 1)


def _decode(path: Path) -> str:
    too_large = PositionError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)  # A pipe has no size to go by.
    except OSError as error:
        raise SparringError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise too_large
    encoding = next(
        (name for mark, name in _BYTE_ORDER_MARKS.items() if raw.startswith(mark)), None
    )
    if encoding is None and b"\0" in raw[:2]:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    try:
        text = raw.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        if encoding:
            raise PositionError(
                f"{path} is not valid {encoding.upper()}: is it cut short?"
            ) from None
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise PositionError(f"{path} is not a text file")
    return text.rstrip("\x1a")
