"""What commands leave behind, and where.

No output replaces an input. Files come before printing, and a run that fails keeps its work.
"""

import contextlib
import glob
import importlib.util
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

from rich.console import Console, Group

from sparring.benchmarks.reports.display import Block, as_text, for_terminal
from sparring.benchmarks.reports.result import Result
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted

PLOT_SUFFIXES = (".png", ".svg")
Outcome = TypeVar("Outcome")
Save: TypeAlias = tuple[Path | None, Callable[[Path], object]]


def check(*outputs: Path | None, plot: Path | None = None, inputs: Iterable[object] = ()) -> None:
    """Refuse, before the work begins, files that could not be written or would destroy another."""
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SparringError(f"a plot's name must end in .png or .svg, and {plot} does not")
    taken = [path for each in inputs if each for path in _files_in(str(each))]
    for path in filter(None, (*outputs, plot)):
        files.check_writable(path)
        if not files.is_stream(path) and any(_is_same(path, other) for other in taken):
            raise SparringError(f"{path} is named twice, and would be overwritten")
        taken.append(path)


def _files_in(text: str) -> Iterator[Path]:
    """Whatever the name of an agent or a game may stand for: files, modules and options' values."""
    names = [text]
    with contextlib.suppress(ValueError):
        names += [word.rpartition("=")[2] for word in shlex.split(text.partition(":")[2])]
    with contextlib.suppress(ValueError):
        name, given = options.split(text)
        names += [name, source := name.rpartition(":")[0], *map(str, given.values())]
        names += glob.glob(os.path.expanduser(name)) if "*" in name else []  # noqa: PTH111, PTH207
        names.append(f"{source.replace('.', '/')}.py")
        with contextlib.suppress(Exception):
            if not source.endswith(".py") and (spec := importlib.util.find_spec(source)):
                names.append(str(spec.origin))
    for name in names:
        with contextlib.suppress(SparringError):
            yield files.existing(name)


def _is_same(one: Path, other: Path) -> bool:
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )


def partial_path(path: Path) -> Path:
    """The path if it is free; otherwise a free one for a part, such as `name.partial.json`."""
    place, number = path, 0
    while place.exists() and not files.is_stream(place):
        number += 1
        place = path.with_stem(f"{path.stem}.partial{number if number > 1 else ''}")
    return place


def unused(path: Path) -> Path:
    """The path if it is free; otherwise a free one such as `name-2.npz`."""
    place, number = path, 1
    while place.exists():
        number += 1
        place = path.with_stem(f"{path.stem}-{number}")
    return place


def show(report: Result | Sequence[Block]) -> None:
    blocks = report._blocks() if isinstance(report, Result) else report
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
        return partial_path(path) if is_failure else path

    def deliver(self, saves: Callable[[Outcome], Iterable[Save]]) -> None:
        """`finish`, for a run whose result is a report."""
        if isinstance(self.result, Result):
            self.finish(saves(self.result), [self.result])
        else:
            self.finish([], [])
