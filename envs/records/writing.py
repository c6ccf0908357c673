"""Writing games in the format that a file's name asks for."""

import contextlib
import shutil
import tempfile
from pathlib import Path

from sparring.core import files
from sparring.core.errors import SparringError
from sparring.envs.game import Game
from sparring.envs.records import formats, transcripts
from sparring.envs.records.record import GameRecord


class Recorder(contextlib.AbstractContextManager["Recorder"]):
    """Keeps games on the disk as they come, until `save` puts them in their place."""

    def __init__(self, game: Game, path: Path | None) -> None:
        self._notation, self._spool = game.notation, None
        if path is None:
            return
        self._format = formats.by_suffix(path.suffix)
        self._text_of(GameRecord(actions=(), finished=False))  # Some formats hold only one game.
        folder = None if files.is_stream(path) else path.resolve().parent
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._write(self._format.header(game.notation))

    def add(self, played: GameRecord) -> None:
        if self._spool:
            self._write(self._text_of(played))

    def save(self, path: Path, comment: str = "") -> None:
        assert self._spool
        with files.replacing(path) as file:
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, file)
            file.write(f"{self._format.comment_mark} {comment}\n".encode() if comment else b"")

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            if self._spool:
                self._spool.close()

    def _text_of(self, played: GameRecord) -> str:
        return (self._format.write or transcripts.write)(self._notation, played)

    def _write(self, text: str) -> None:
        assert self._spool
        try:
            self._spool.write(text.encode(errors="backslashreplace"))
        except OSError as error:
            raise SparringError(f"cannot record the games: {error.strerror}") from None
