"""The arguments, output and clean-up that the commands share."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console, Group

from sparring.benchmarks.reports import views
from sparring.benchmarks.reports.display import Block, as_text, for_terminal
from sparring.benchmarks.results import Result
from sparring.benchmarks.workers import cluster
from sparring.core import files
from sparring.core.errors import Interrupted, SparringError
from sparring.envs.game import Game
from sparring.envs.records import transcripts
from sparring.envs.records.record import GameRecord

Outcome = TypeVar("Outcome")

USER_ERROR, INTERRUPTED = 2, 130
PLOT_SUFFIXES = (".png", ".svg")


def file_option(flag: str, description: str) -> Any:
    return typer.Option(flag, metavar="FILE", help=description, readable=False)


GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME", help="See `sparring list`; or file.py:NAME, for a game that it registers."
    ),
]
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
OPENING_HELP = "Random moves that open both games of a pair."

Games = Annotated[
    int | None,
    typer.Option(
        help="Games in a match, an even number. By default 2,000, or as few as 100 for deep search."
    ),
]
PositionsFile = Annotated[
    Path | None,
    file_option("--positions", "A file of OBF lines or transcripts, one to a line."),
]
CsvFile = Annotated[Path | None, file_option("--csv", "Save a row for each match.")]


def show(report: Result | list[Block]) -> None:
    blocks = report if isinstance(report, list) else views.blocks(report)
    if sys.stdout.isatty():
        Console(highlight=False).print(Group(*for_terminal(blocks)))
    else:
        text = f"\n{as_text(blocks)}"
        print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)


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
def pool(workers: int, address: str | None) -> Iterator[dict[str, Any]]:
    """The `workers` and `executor` keywords for the library's functions."""
    if address is None:
        yield {"workers": workers}
        return
    with cluster(address) as (executor, threads):
        yield {"workers": max(workers, threads), "executor": executor}


def whole_or_part(run: Callable[[], Outcome]) -> tuple[Outcome, int]:
    """The result, or the part finished before Ctrl-C, and the exit status that goes with it."""
    try:
        return run(), 0
    except Interrupted as interrupted:
        return interrupted.partial, INTERRUPTED


@contextlib.contextmanager
def recorder(path: Path | None, game: Game) -> Iterator[Callable[[GameRecord | str], object]]:
    """Yields `write(game or comment)`. The file appears when the block ends without an error."""
    if path is None:
        yield lambda played: None
        return
    with files.replacing(path, text=True) as file:
        file.write(transcripts.header(game))
        yield lambda entry: file.write(
            f"# {entry}\n" if isinstance(entry, str) else transcripts.line_for(game, entry)
        )
