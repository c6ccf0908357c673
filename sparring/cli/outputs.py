"""What commands leave behind. Files come before printing, and a run that fails keeps its work."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

from rich.console import Console, Group

from sparring.benchmarks.reports import views
from sparring.benchmarks.reports.display import Block, as_text, for_terminal
from sparring.benchmarks.results import Result
from sparring.cli.paths import beside
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted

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
