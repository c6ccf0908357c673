"""`sparring tournament`."""

from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.reports.csv_format import write_csv
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.results import TournamentResult
from sparring.cli import common, outputs, paths
from sparring.cli.common import Cluster, CsvFile, GameName, Games, JsonFile, PlotFile, Seed, Workers


def tournament(
    game: GameName,
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="Two or more, such as ckpt/*.npz.")
    ],
    ladder: Annotated[
        bool, typer.Option("--ladder", help="Also meet the ladder's agents, and rate on its scale.")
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
    """Play a round robin, rate the agents, and point out any cycles."""
    paths.check(json, csv, plot=plot, inputs=(game, openings, *agents))

    def run() -> TournamentResult:
        with common.pool(workers, cluster) as pool:
            return harness.tournament(
                game,
                agents,
                ladder=ladder,
                games=games,
                seed=seed,
                opening_moves=opening_moves,
                openings=openings,
                **pool,
            )

    def saves(result: TournamentResult) -> list[outputs.Save]:
        every: list[outputs.Save] = [
            (json, lambda path: write_json(path, "tournament", [result])),
            (csv, lambda path: write_csv(path, result.matches)),
            (plot, lambda path: result.plot().save(path)),
        ]
        return every if result.matches else []

    outputs.Attempt(run).deliver(saves)
