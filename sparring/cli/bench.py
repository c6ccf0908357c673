"""`sparring bench`."""

from typing import Annotated, Any

import typer

from sparring import harness
from sparring.benchmarks.reports.csv_format import write_csv
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.results import BenchResult
from sparring.cli import common, outputs, paths
from sparring.cli.common import (
    Cluster,
    CsvFile,
    Games,
    JsonFile,
    PlotFile,
    Seed,
    Workers,
)
from sparring.core.errors import SparringError
from sparring.envs.opening_sets import make_openings
from sparring.registry.games import make_game
from sparring.registry.lineups import find_agents

_MAIN_GAMES = ("race-to-21", "reversegam")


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
    opening_moves: common.OpeningMoves = None,
    openings: common.Openings = None,
    seed: Seed = 0,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    csv: CsvFile = None,
    plot: PlotFile = None,
) -> None:
    """Report win rates of the baselines, or of your agents against them."""
    named = [*(agent or []), *(opponent or [])]
    paths.check(json, csv, plot=plot, inputs=[game, openings, *named])
    results = list[BenchResult]()

    def run() -> None:
        with common.pool(workers, cluster) as pool:
            for name in [game] if game else _games_played_by(named, openings):
                results.append(
                    harness.bench(
                        name,
                        agent,
                        opponents=opponent,
                        ladder=ladder,
                        games=games,
                        seed=seed,
                        opening_moves=opening_moves,
                        openings=openings,
                        **pool,
                    )
                )

    attempt = outputs.Attempt[Any](run)
    results += [attempt.result] if attempt.result else []
    played = [result for result in results if result.matches]
    saves: list[outputs.Save] = [
        (json, lambda path: write_json(path, "bench", results)),
        (csv, lambda path: write_csv(path, (m for result in played for m in result.matches))),
        (plot, lambda path: common.plots().plot_bench(played).save(path)),
    ]
    attempt.finish(saves if played else [], results if played else [])


def _games_played_by(names: list[str], openings: str | None) -> list[str]:
    playable, refusals = [], []
    for game in _MAIN_GAMES:
        try:
            make_openings(found := make_game(game), None, openings)
            find_agents(found, names)
            playable.append(game)
        except SparringError as refusal:
            refusals.append(refusal)
    if not playable:
        raise refusals[-1]
    return playable
