"""The arguments and options that the commands share.

Options that go together form a dataclass. A command lists such a group as one parameter, and
`with_groups` shows Typer the group's fields in its place.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from sparring.core.validation import file_path


def file_option(flag: str, description: str, metavar: str = "FILE") -> Any:
    parser = functools.partial(file_path, flag)
    return typer.Option(flag, metavar=metavar, help=description, parser=parser)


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
Threads = Annotated[int, typer.Option(help="How many threads share the search of one position.")]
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
OpeningMoves = Annotated[
    int | None, typer.Option(help="Random moves that open both games of a pair.")
]
Position = Annotated[
    str | None,
    typer.Option(help="Begin here: at these moves, or at a position as the game writes it."),
]
ResultMeaning = Annotated[
    str | None, typer.Option(help="What its column of results means, such as winner-seat.")
]


@dataclass
class Reading:
    """How to read a file of games or positions."""

    skip_illegal: Annotated[
        bool, typer.Option("--skip-illegal", help="Count a file's faulty games, and go on.")
    ] = False
    format: Annotated[
        str | None, typer.Option(help="The input file's format, if it is ambiguous.")
    ] = None
    moves_column: Annotated[
        str | None, typer.Option(help="The heading, or the number from 1, of its column of moves.")
    ] = None


@dataclass(kw_only=True)
class Openings:
    openings: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Open each pair as a game of this file does; or `balanced`."
        ),
    ] = None
    reading: Reading
    result: ResultMeaning = None


@dataclass
class Parallel:
    workers: Annotated[int, typer.Option(help="How many local processes share the work.")] = 1
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
    ] = None


@dataclass
class MatchFiles:
    json: JsonFile = None
    csv: Annotated[Path | None, file_option("--csv", "Save a row for each match.")] = None


@dataclass
class ReportFiles:
    json: JsonFile = None
    plot: PlotFile = None
    html: HtmlFile = None


@dataclass
class Resuming:
    resume: Annotated[
        Path | None,
        file_option(
            "--resume", "Keep the run's progress in this JSON file; if it exists, go on from it."
        ),
    ] = None
    same_agents: Annotated[
        bool,
        typer.Option(
            "--same-agents",
            help="Vouch that the agents and the game are as they were, "
            "so --resume replays nothing.",
        ),
    ] = False


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a command in a function that takes each option of its groups as a parameter."""

    @functools.wraps(command)
    def flat(**values: Any) -> Any:
        return _call_with_groups(command, values)

    parameters = _flat_parameters(command)
    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat


def _flat_parameters(function: Any) -> list[inspect.Parameter]:
    parameters = []
    for each in inspect.signature(function).parameters.values():
        if is_dataclass(each.annotation):
            parameters += _flat_parameters(each.annotation)
        else:
            parameters.append(each.replace(kind=each.KEYWORD_ONLY))
    return parameters


def _call_with_groups(function: Any, values: dict[str, Any]) -> Any:
    keywords = {}
    for name, each in inspect.signature(function).parameters.items():
        is_group = is_dataclass(each.annotation)
        keywords[name] = _call_with_groups(each.annotation, values) if is_group else values[name]
    return function(**keywords)
