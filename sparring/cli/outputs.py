"""What commands leave behind. Files come before printing, and a run that fails keeps its work."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

from rich.console import Console, Group

from sparring.benchmarks.reports import views
from sparring.benchmarks.reports.display import Block, as_text, for_terminal
from sparring.benchmarks.results import Result
from sparring.cli.paths import beside
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted
from sparring.envs.game import Game
from sparring.envs.records import transcripts
from sparring.envs.records.record import GameRecord

Outcome = TypeVar("Outcome")
Save: TypeAlias = tuple[Path | None, Callable[[Path], object]]


def show(report: Result | Sequence[Block]) -> None:
    blocks = views.blocks(report) if isinstance(report, Result) else report
    if sys.stdout.isatty():
        Console(highlight=False).print(Group(*for_terminal(blocks)))
    else:
        text, rule = as_text(blocks), "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
        has_rule = rule.encode(sys.stdout.encoding or "ascii", "ignore")
        print(f"\n{text if has_rule else text.replace(rule, '-')}", flush=True)


class Attempt(Generic[Outcome]):
    """A run's result or, however it ended early, its finished part."""

    def __init__(self, run: Callable[[], Outcome]) -> None:
        self.stop: BaseException | None = None
        self.result: Outcome | None
        try:
            self.result = run()
        except (Exception, KeyboardInterrupt) as stop:
            self.result, self.stop = getattr(stop, "partial", None), stop

    def finish(self, saves: Iterable[Save], reports: Iterable[Result | Sequence[Block]]) -> None:
        """Save, then show, then raise whatever ended the run or the saving."""
        saved, trouble = list[str](), self.stop
        with uninterrupted():
            for path, write in saves:
                try:
                    if path is not None:
                        write(path := self._place(path))
                        saved.append(str(path))
                except (SparringError, BrokenPipeError) as error:
                    if trouble is not None:
                        trouble.add_note(f"Also: {error}.")
                    trouble = trouble or error
        notes = (
            [f"The finished part is saved in {', '.join(saved)}."] if self.stop and saved else []
        )
        if notes and trouble and not isinstance(trouble, KeyboardInterrupt):
            trouble.add_note(notes.pop())
        try:
            for report in [*reports, *([notes] if notes else [])]:
                show(report)
        finally:
            if trouble:
                raise trouble

    def _place(self, path: Path) -> Path:
        """A run that fails never replaces an earlier file: its part goes beside that."""
        is_failure = isinstance(self.stop, Exception) and not isinstance(self.stop, OSError)
        return beside(path) if is_failure else path

    def deliver(self, saves: Callable[[Outcome], Iterable[Save]]) -> None:
        """`finish`, for a run whose result is a report."""
        if isinstance(self.result, Result):
            self.finish(saves(self.result), [self.result])
        else:
            self.finish([], [])


class Recorder(contextlib.AbstractContextManager["Recorder"]):
    """Keeps games on the disk as they come, until `save` puts them in their place."""

    def __init__(self, game: Game, path: Path | None) -> None:
        folder = None if path is None or files.is_stream(path) else path.resolve().parent
        self._game, self._spool = game, None
        if path:
            self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            self._write(transcripts.header(game))

    def add(self, played: GameRecord) -> None:
        if self._spool:
            self._write(transcripts.write(self._game.notation, played))

    def save(self, path: Path, comment: str = "") -> None:
        assert self._spool
        with files.replacing(path) as file:
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, file)
            file.write(f"# {comment}\n".encode() if comment else b"")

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
