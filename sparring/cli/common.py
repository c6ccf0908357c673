"""The arguments that the commands share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from sparring.benchmarks.workers.cluster import cluster
from sparring.benchmarks.workers.pool import MAX_WORKERS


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
        help="A name such as search:depth=4, a model's file, file.py:function or gtp:COMMAND."
    ),
]
Seed = Annotated[int, typer.Option(help="Fixes every random choice.")]
Workers = Annotated[int, typer.Option(help="How many local processes share the work.")]
Threads = Annotated[int, typer.Option(help="How many threads share the search of one position.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
JsonFile = Annotated[Path | None, file_option("--json", "Save the results, settings and versions.")]
PlotFile = Annotated[Path | None, file_option("--plot", "Save a picture, as .png or .svg.")]
RecordFile = Annotated[
    Path | None, file_option("--record", "Save transcripts that review, grade and solve read.")
]
OPENING_HELP = "Random moves that open both games of a pair."

Games = Annotated[
    int | None,
    typer.Option(
        help="Games in a match, an even number. By default 2,000, or as few as 50 for deep search."
    ),
]
PositionsFile = Annotated[
    Path | None,
    file_option("--positions", "Positions or games: OBF, transcripts, WTHOR, PGN, GGF or CSV."),
]
SkipIllegal = Annotated[
    bool, typer.Option("--skip-illegal", help="Count a file's faulty games, and go on.")
]
Openings = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Open each pair as a game of this file does; or `balanced`."),
]
OpeningMoves = Annotated[int | None, typer.Option(help=OPENING_HELP)]
Position = Annotated[
    str | None, typer.Option(help="Begin here: a transcript, an OBF line or a sum.")
]
CsvFile = Annotated[Path | None, file_option("--csv", "Save a row for each match.")]


@contextlib.contextmanager
def pool(workers: int, address: str | None) -> Iterator[dict[str, Any]]:
    """The `workers` and `executor` keywords for the library's functions."""
    if address is None:
        yield {"workers": workers}
        return
    with cluster(address) as (executor, threads):
        yield {"workers": min(max(workers, threads), MAX_WORKERS), "executor": executor}
