"""The arguments, output and clean-up that the commands share."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console

from sparring.benchmarks import workers as parallel
from sparring.benchmarks.reports.display import Block, Blocks, Report
from sparring.benchmarks.results import PlayedGame
from sparring.core import files
from sparring.core.errors import Interrupted, SparringError
from sparring.envs.records import transcripts as position_files
from sparring.envs.rules import Game

Result = TypeVar("Result")

USER_ERROR, INTERRUPTED = 2, 130
PLOT_SUFFIXES = (".png", ".svg")


def file_option(flag: str, description: str) -> Any:
    return typer.Option(flag, metavar="FILE", help=description, readable=False)


GameName = Annotated[str, typer.Argument(metavar="GAME", help="See `sparring list`.")]
AgentName = Annotated[
    str,
    typer.Argument(
        help="A name such as search:depth=4, a .npz or .zip, file.py:function or module:function."
    ),
]
Seed = Annotated[int, typer.Option(help="Fixes every random choice.")]
Workers = Annotated[int, typer.Option(help="How many local processes share the work.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
JsonFile = Annotated[Path | None, file_option("--json", "Save the results, settings and versions.")]
PlotFile = Annotated[Path | None, file_option("--plot", "Save a picture, as .png or .svg.")]
RecordFile = Annotated[
    Path | None, file_option("--record", "Save transcripts that grade and solve read.")
]


def show(report: Report | list[Block]) -> None:
    report = Blocks(report) if isinstance(report, list) else report
    if sys.stdout.isatty():
        Console(highlight=False).print(report)
    else:  # Nothing is wrapped, so that a line can be searched for.
        print(
            f"\n{report}".encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding),
            flush=True,
        )


def check_outputs(
    *outputs: Path | None, plot: Path | None = None, inputs: tuple[object, ...] = ()
) -> None:
    """Refuse, before the work begins, files that could not be written or would destroy another."""
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SparringError(f"a plot's name must end in .png or .svg, and {plot} does not")
    taken = [Path(str(each)).resolve() for each in inputs if each]
    for path in filter(None, (*outputs, plot)):
        files.check_writable(path)
        if path.resolve() in taken:
            raise SparringError(f"{path} is named twice, and would be overwritten")
        taken.append(path.resolve())


@contextlib.contextmanager
def crew(workers: int, address: str | None) -> Iterator[dict[str, Any]]:
    """The `workers` and `executor` keywords for the library's functions."""
    if address is None:
        yield {"workers": workers}
        return
    with parallel.cluster(address) as (executor, threads):
        yield {"workers": max(workers, threads), "executor": executor}


def whole_or_part(run: Callable[[], Result]) -> tuple[Result, int]:
    """The result, or the part finished before Ctrl-C, and the exit status that goes with it."""
    try:
        return run(), 0
    except Interrupted as interrupted:
        return interrupted.partial, INTERRUPTED


@contextlib.contextmanager
def recorder(path: Path | None, game: Game) -> Iterator[Callable[[PlayedGame | str], object]]:
    """Yields `write(game or comment)`. The file appears when the block ends without an error."""
    if path is None:
        yield lambda played: None
        return
    with files.replacing(path, text=True) as file:
        file.write(position_files.header(game))
        yield lambda entry: file.write(
            f"# {entry}\n" if isinstance(entry, str) else position_files.line_for(game, entry)
        )
