"""`sparring bench` and `sparring match`."""

from pathlib import Path
from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.reports import exports
from sparring.benchmarks.reports.display import printable
from sparring.benchmarks.reports.matches import game_line
from sparring.benchmarks.results import PlayedGame
from sparring.cli import common
from sparring.cli.common import (
    AgentName,
    Cluster,
    GameName,
    JsonFile,
    PlotFile,
    RecordFile,
    Seed,
    Workers,
)
from sparring.core.errors import SparringError
from sparring.registry import agents as roster
from sparring.registry.games import find_game

_MAIN_GAMES = ("race-to-21", "reversegam")
_OPENING_HELP = "Random moves that open both games of a pair."

Games = Annotated[
    int | None,
    typer.Option(
        help="Games in a match, an even number. By default 2,000, or as few as 100 for deep search."
    ),
]
CsvFile = Annotated[Path | None, common.file_option("--csv", "Save a row for each match.")]


def bench(
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help="By default, race-to-21 and reversegam.")
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="Play this agent against each opponent. Repeatable.")
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(help="Use this in place of the baselines. Repeatable.")
    ] = None,
    ladder: Annotated[
        bool,
        typer.Option(
            "--ladder", help="Add the strong agents and fit Elo ratings. Takes minutes on 8x8."
        ),
    ] = False,
    games: Games = None,
    opening_moves: Annotated[int | None, typer.Option(help=_OPENING_HELP)] = None,
    seed: Seed = 0,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    csv: CsvFile = None,
    plot: PlotFile = None,
) -> int:
    """Report win rates of the baselines, or of your agents against them."""
    named = [*(agent or []), *(opponent or [])]
    common.check_outputs(json, csv, plot=plot, inputs=tuple(named))
    results, status = [], 0
    with common.crew(workers, cluster) as crew:
        for name in [game] if game else _games_played_by(named):
            result, status = common.whole_or_part(
                lambda name=name: harness.bench(  # type: ignore[misc]
                    name,
                    agent,
                    opponents=opponent,
                    ladder=ladder,
                    games=games,
                    seed=seed,
                    opening_moves=opening_moves,
                    **crew,
                )
            )
            common.show(result)
            results.append(result)
            if status:
                break
    if played := [result for result in results if result.matches]:
        if json:
            exports.write_json(json, "bench", results)
        if csv:
            exports.write_csv(csv, (match for result in played for match in result.matches))
        if plot:
            from sparring.benchmarks.reports import plots

            plots.plot_bench(plot, played)
    return status


def match(
    game: GameName,
    agent: AgentName,
    opponent: AgentName,
    games: Games = None,
    opening_moves: Annotated[int, typer.Option(help=_OPENING_HELP)] = 0,
    seed: Seed = 0,
    each: Annotated[bool, typer.Option("--each", help="Print a line for each game.")] = False,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    csv: CsvFile = None,
    record: RecordFile = None,
) -> int:
    """Play one agent against another."""
    common.check_outputs(json, csv, record, inputs=(agent, opponent))
    with common.crew(workers, cluster) as crew, common.recorder(record, find_game(game)) as write:

        def on_game(played: PlayedGame) -> None:
            write(played)
            if each:
                print(printable(game_line(played)))

        result, status = common.whole_or_part(
            lambda: harness.match(
                game,
                agent,
                opponent,
                games=games,
                seed=seed,
                opening_moves=opening_moves,
                on_game=on_game if each or record else None,
                **crew,
            )
        )
        if result.partial:
            write(f"PARTIAL: {result.games:,} of {result.games_planned:,} games")
    common.show(result)
    if json:
        exports.write_json(json, "match", [result])
    if csv:
        exports.write_csv(csv, [result])
    return status


def _games_played_by(names: list[str]) -> list[str]:
    playable, refusals = [], []
    for game in _MAIN_GAMES:
        try:
            for name in names:
                roster.find_agent(find_game(game), name)
            playable.append(game)
        except SparringError as refusal:
            refusals.append(refusal)
    if not playable:
        raise refusals[-1]
    return playable
