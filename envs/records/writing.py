"""Writing games in the format that a file's name asks for."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from types import ModuleType

from sparring.core import files
from sparring.core.errors import SparringError
from sparring.envs.game import Game
from sparring.envs.records import formats, ggf, pgn, transcripts
from sparring.envs.records.record import GameRecord

_FORMATS: dict[str, ModuleType] = {".pgn": pgn, ".ggf": ggf}


class Recorder(contextlib.AbstractContextManager["Recorder"]):
    """Keeps games on the disk as they come, until `save` puts them in their place."""

    def __init__(self, game: Game, path: Path | None) -> None:
        self._notation, self._spool = game.notation, None
        if path is None:
            return
        self._format = _FORMATS.get(path.suffix.lower(), transcripts)
        if self._format is not transcripts:
            formats.othello(game.notation, path.suffix[1:].upper())
        folder = None if files.is_stream(path) else path.resolve().parent
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._write(transcripts.header(game) if self._format is transcripts else "")

    def add(self, played: GameRecord) -> None:
        if self._spool:
            self._write(self._format.write(self._notation, played))

    def save(self, path: Path, comment: str = "") -> None:
        assert self._spool
        mark = "#" if self._format is transcripts else "%"
        with files.replacing(path) as file:
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, file)
            file.write(f"{mark} {comment}\n".encode() if comment else b"")

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            if self._spool:
                self._spool.close()

    def _write(self, text: str) -> None:
        assert self._spool
        try:
            self._spool.write(text.encode(errors="backslashreplace"))
        except OSError as error:
            raise SparringError(f"cannot record the games: {error.strerror}") from None
