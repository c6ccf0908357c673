"""Writing games in the format that a file's name asks for."""

import contextlib
import functools
import re
import shutil
import tempfile
from pathlib import Path

from sparring.core import files
from sparring.core.errors import PositionError, SparringError
from sparring.games.game import Game
from sparring.games.records import formats, transcripts
from sparring.games.records.record import GameRecord
from sparring.games.records.source import HEAD, Source

_NO_GAMES = re.compile(rb"\s*(?:% PARTIAL: .*\s*)?")


class Recorder(contextlib.AbstractContextManager["Recorder"]):
    """Keeps games on the disk as they come, until `save` puts them in their place.

    A path that could not be saved to is refused at once, before any game is played.
    """

    def __init__(self, game: Game, path: Path | None) -> None:
        self._notation, self._spool = game.notation, None
        if path is None:
            return
        self._format = formats.by_suffix(suffix := path.suffix.lower())
        if not self._format.write or suffix in files.FORMAT_SUFFIXES - set(self._format.suffixes):
            written = ", ".join(sorted(each.suffixes[0] for each in formats.FORMATS if each.write))
            hint = ". For a page that shows them, use --html" * suffix.startswith(".htm")
            raise SparringError(
                f"cannot write {path}: games are saved as {written}, not as {suffix}{hint}"
            )
        self._text_of = functools.partial(self._format.write, game.notation)
        self._text_of(
            GameRecord(actions=(), finished=False)
        )  # Raise if the format lacks this game.
        self._check_place(path)
        folder = None if files.is_stream(path) else path.resolve().parent
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._write(self._format.header(game.notation))

    def add(self, played: GameRecord) -> None:
        if self._spool:
            self._write(self._text_of(played))

    def save(self, path: Path, comment: str = "") -> None:
        assert self._spool
        self._check_place(path)
        with files.replacing(path) as file:
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, file)
            if comment and (mark := self._format.comment_mark):
                file.write(f"{mark} {comment}\n".encode())

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            if self._spool:
                self._spool.close()

    def _check_place(self, path: Path) -> None:
        """Only an empty file, or one of games in the same format, may be replaced."""
        files.check_writable(path)
        if not path.exists() or files.is_stream(path):
            return
        with contextlib.suppress(OSError, PositionError), path.open("rb") as file:
            source = Source(self._notation, path, file.read(HEAD))
            if _NO_GAMES.fullmatch(source.raw) or (
                formats.by_content(source) is self._format
                and (self._format is not formats.TRANSCRIPTS or transcripts.holds_games(source))
            ):
                return
        raise SparringError(
            f"cannot write {path}: it holds something other than games as {self._format.name}, "
            "which would be lost. Choose another name, or delete it"
        )

    def _write(self, text: str) -> None:
        assert self._spool
        try:
            self._spool.write(text.encode(errors="backslashreplace"))
        except OSError as error:
            raise SparringError(f"cannot record the games: {error.strerror}") from None
