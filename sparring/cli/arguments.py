"""The arguments that the commands share."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from sparring.core.validation import file_path


def file_option(flag: str, description: str) -> Any:
    return typer.Option(flag, metavar="FILE", help=description, parser=partial(file_path, flag))


GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME", help="See `sparring list`; or file.py:NAME, for a game that it registers."
    ),
]
AgentName = Annotated[
    str,
    typer.Argument(
        help="A name such as search:depth=4, a model's file, file.py:function, gtp:COMMAND "
        "or chat:model=NAME."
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
HtmlFile = Annotated[
    Path | None, file_option("--html", "Save a page to step through in a browser, and to share.")
]
RecordFile = Annotated[
    Path | None, file_option("--record", "Save transcripts that review, grade and solve read.")
]
Games = Annotated[
    int | None,
    typer.Option(
        help="Games in a match, an even number. By default 2,000, and fewer for deep search."
    ),
]
PositionsFile = Annotated[
    Path | None,
    file_option("--positions", "Positions or games: transcripts, PGN, CSV and other formats."),
]
SkipIllegal = Annotated[
    bool, typer.Option("--skip-illegal", help="Count a file's faulty games, and go on.")
]
Openings = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Open each pair as a game of this file does; or `balanced`."),
]
OpeningMoves = Annotated[
    int | None, typer.Option(help="Random moves that open both games of a pair.")
]
Position = Annotated[
    str | None,
    typer.Option(help="Begin here: at these moves, or at a position as the game writes it."),
]
CsvFile = Annotated[Path | None, file_option("--csv", "Save a row for each match.")]
ResumeFile = Annotated[
    Path | None,
    file_option(
        "--resume", "Keep the run's progress in this JSON file; if it exists, go on from it."
    ),
]
SameAgents = Annotated[
    bool,
    typer.Option(
        "--same-agents",
        help="Vouch that the agents and the game are as they were, so --resume replays nothing.",
    ),
]
Format = Annotated[str | None, typer.Option(help="The input file's format, if it is ambiguous.")]
MovesColumn = Annotated[
    str | None, typer.Option(help="The heading, or the number from 1, of its column of moves.")
]
ResultMeaning = Annotated[
    str | None, typer.Option(help="What its column of results means, such as winner-seat.")
]
