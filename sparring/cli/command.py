"""What every command does: check its files, do its work, save the result, and then print it.

A command's flags have the names of its library function's parameters, and are passed on by name.
"""

import contextlib
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import typer
from rich.console import Console, Group

from sparring.benchmarks.match.result import write_csv
from sparring.benchmarks.match.resuming import Checkpoint
from sparring.benchmarks.report.display import Block, as_text, for_terminal, printable
from sparring.benchmarks.report.result import Result, write_json
from sparring.benchmarks.workers.pool import MAX_WORKERS, cluster
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.files import RunFile
from sparring.core.interrupts import uninterrupted
from sparring.games.game import make_game
from sparring.games.openings import BALANCED, read_openings
from sparring.games.records.reading import GameFile

Outcome = TypeVar("Outcome")
_OUTPUT_FLAGS = ("json", "csv", "gif", "record", "out", "plot", "html")
_READING_FLAGS = ("skip_illegal", "format", "moves_column", "result")
_KINDS = {
    "json": files.JSON,
    "csv": files.CSV,
    "gif": files.GIF,
    "html": files.HTML,
    "out": files.AGENT,
}
_PLOT_KINDS = {".png": files.PNG, ".svg": files.SVG}


class Command:
    """One run of a command. The constructor checks the files that the command will write."""

    def __init__(self, context: typer.Context, **changes: Any) -> None:
        self.name, given = str(context.info_name), context.params | changes
        paths = {flag: path for flag in _OUTPUT_FLAGS if (path := given.pop(flag, None))}
        self.flags: dict[str, Any] = given
        """The values of the flags, except the output files."""
        self.stop: BaseException | None = None
        """The exception that ended the work early, if there was one."""
        self.is_unfinished = False
        """Whether the user left the work unfinished, with no error."""
        self._checkpoint: Checkpoint | None = None
        values = (each if isinstance(each, list | tuple) else [each] for each in given.values())
        inputs = [str(text) for each in values for text in each if isinstance(text, str | Path)]
        _check_paths(paths, inputs, given.get("resume"))
        self.files = {flag: RunFile(path) for flag, path in paths.items()}
        """The output files, by flag."""
        if "openings" in given and (reading := self.take_reading_flags()):
            given["openings"] = _read_openings(given["game"], given["openings"], reading)

    def take_reading_flags(self) -> dict[str, Any]:
        """Remove the flags of `read_games` from `flags`, and return the ones that were given."""
        return {flag: value for flag in _READING_FLAGS if (value := self.flags.pop(flag))}

    def keep_progress(self, checkpoint: Checkpoint) -> None:
        """Let the work be resumed: from the checkpoint's file, or from --json if it stops early."""
        self._checkpoint = self.flags["resume"] = checkpoint
        if not (file := checkpoint.file):
            return
        if "json" in self.files and files.is_same(self.files["json"].path, file.path):
            self.files["json"] = file
        if not file.path.exists():  # The user may have mistyped the name.
            print(f"There is no {file.path} yet, so this is a new run.", file=sys.stderr)

    def run(self, function: Callable[..., Outcome], *without: str, **changes: Any) -> Outcome:
        """Call the library's function with the flags, then save and print its result."""
        result = self.call(function, *without, **changes)
        self.finish([] if result is None else [result])
        assert result is not None
        return result

    def call(
        self, function: Callable[..., Outcome], *without: str, **changes: Any
    ) -> Outcome | None:
        """Call the function with the flags, except those named in `without`.

        If it raises, keep the exception in `stop` and return the finished part of its work.
        """
        keywords = {name: it for name, it in self.flags.items() if name not in without} | changes
        try:
            with contextlib.ExitStack() as stack:
                if (address := keywords.pop("cluster", None)) is not None:
                    keywords["executor"], threads = stack.enter_context(cluster(address))
                    keywords["workers"] = min(max(keywords["workers"], threads), MAX_WORKERS)
                return function(**keywords)
        except (Exception, KeyboardInterrupt) as stop:
            self.stop = stop
            return getattr(stop, "partial", None)

    def finish(
        self,
        results: Sequence[Any],
        reports: Sequence[Sequence[Block]] | None = None,
        **writers: Callable[[Path], object],
    ) -> None:
        """Save the results, print them or `reports`, and raise whatever ended the work early.

        `writers` maps a flag to the function that saves its file. The flags --json, --csv, --plot
        and --html have default writers.
        """
        matches = [match for result in results for match in getattr(result, "matches", [result])]
        writers = {
            "json": lambda path: write_json(path, self.name, results),
            "csv": lambda path: write_csv(path, matches),
            "plot": lambda path: results[0].plot().save(path),
            "html": lambda path: results[0]._page().save(path),
        } | writers
        if self.stop and self._checkpoint:
            writers["json"] = self._checkpoint.write
        saved, failure = self._save(writers) if matches else ({}, self.stop)
        notes = self._notes(saved) if matches else []
        if notes and isinstance(failure, Exception):
            failure.add_note(" ".join(notes))
            notes = []
        try:
            for report in [*(results if reports is None else reports), *filter(None, [notes])]:
                show(report)
        finally:
            if failure:
                raise failure

    def _save(
        self, writers: dict[str, Callable[[Path], object]]
    ) -> tuple[dict[str, Path], BaseException | None]:
        """Save the output files. Return their paths by flag, and the first failure."""
        saved, failure = dict[str, Path](), self.stop
        is_finished = not (self.stop or self.is_unfinished)
        with uninterrupted():
            for flag in filter(writers.__contains__, self.files):
                try:
                    saved[flag] = self.files[flag].save(writers[flag], is_finished=is_finished)
                except (SparringError, BrokenPipeError) as error:
                    if failure is not None:
                        failure.add_note(f"Also: {error}.")
                    failure = failure or error
        return saved, failure

    def _notes(self, saved: dict[str, Path]) -> list[str]:
        """Tell the user of files that were saved under another name, and how to resume."""
        if not (self.stop or self.is_unfinished):
            moved = (self.files[flag] for flag in saved if saved[flag] != self.files[flag].path)
            return [file.displacement() for file in moved]
        checkpoint = self._checkpoint
        if checkpoint and checkpoint.file and checkpoint.file.place:
            saved = saved | {"resume": checkpoint.file.place}
        places = ", ".join(dict.fromkeys(map(str, saved.values())))
        notes = [f"The finished part is saved in {places}."] if saved else []
        progress = saved.get("resume", saved.get("json"))
        if checkpoint and progress and not files.is_stream(progress):
            advice = f"--resume {shlex.quote(str(progress))}{' --same-agents' * checkpoint.is_paid}"
            is_ahead = progress == saved.get("json") and "record" in self.files.keys() - saved
            # Without a replay, the games that the record lacks cannot be recovered.
            if is_ahead and (checkpoint.is_paid or checkpoint.same_agents):
                advice += " and without --record"
            notes.append(f"To go on, repeat the command with {advice}")
        elif checkpoint:
            notes.append("A run that is given --resume FILE can go on after a stop.")
        return notes


def _read_openings(game: str | None, path: str | None, reading: dict[str, Any]) -> GameFile:
    if game is None or path in (None, BALANCED):
        flag = next(iter(reading)).replace("_", "-")
        raise SparringError(f"--{flag} goes with a GAME and --openings FILE")
    file = read_openings(make_game(game), path, **reading)
    if file.illegal:
        print(printable(f"Skipped in {path}: {'; '.join(file.skipped)}"), file=sys.stderr)
    return file


def show(report: Result | Sequence[Block]) -> None:
    blocks = report._blocks() if isinstance(report, Result) else report
    if sys.stdout.isatty():
        Console(highlight=False).print(Group(*for_terminal(blocks)))
    else:
        print(f"\n{as_text(blocks)}", flush=True)


def _check_paths(outputs: Mapping[str, Path], inputs: Iterable[str], resumed: Path | None) -> None:
    """Refuse, before the work begins, files that could not be written or would destroy another.

    `outputs` maps flags to paths. Only --json or --out may replace the file that is `resumed`.
    """
    kinds = dict(_KINDS)
    if plot := outputs.get("plot"):
        if plot.suffix.lower() not in _PLOT_KINDS:
            raise SparringError(f"a plot's name must end in .png or .svg, and {plot} does not")
        kinds["plot"] = _PLOT_KINDS[plot.suffix.lower()]
    taken = [path for text in inputs for path in files.named_in(text)]
    taken += [resumed] if resumed else []
    for flag, path in outputs.items():
        files.check_writable(path)
        goes_on = flag in ("json", "out") and resumed and files.is_same(path, resumed)
        if not (goes_on or files.is_stream(path)) and any(files.is_same(path, p) for p in taken):
            raise SparringError(f"{path} is named twice, and would be overwritten")
        files.check_writable(path, kinds.get(flag))
        taken.append(path)
