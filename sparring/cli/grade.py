"""`sparring grade`."""

from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.results import Grade
from sparring.cli import common, outputs, paths
from sparring.cli.common import (
    AgentName,
    Cluster,
    GameName,
    JsonFile,
    PlotFile,
    PositionsFile,
    Seed,
    SkipIllegal,
    Workers,
)


def grade(
    game: GameName,
    agent: AgentName,
    games: Annotated[
        int | None, typer.Option(help="How many of its own games to grade. By default 200.")
    ] = None,
    empties: Annotated[
        int | None,
        typer.Option(
            help="Grade from this many empty squares down. By default 14; all on 4x4 and 4x6."
        ),
    ] = None,
    opening_moves: Annotated[
        int | None, typer.Option(help="Random moves that open its games. By default 6.")
    ] = None,
    exam: Annotated[
        bool, typer.Option("--exam", help="Use the 2,000 shipped positions of 8x8 or 6x6.")
    ] = False,
    positions: PositionsFile = None,
    skip_illegal: SkipIllegal = False,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds in all; then the finished part is reported.")
    ] = None,
    seed: Seed = 0,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    plot: PlotFile = None,
) -> None:
    """Compare an agent's moves with perfect play."""
    paths.check(json, plot=plot, inputs=(game, positions, agent))

    def run() -> Grade:
        with common.pool(workers, cluster) as pool:
            return harness.grade(
                game,
                agent,
                games=games,
                empties=empties,
                opening_moves=opening_moves,
                positions=positions,
                skip_illegal=skip_illegal,
                exam=exam,
                time_limit=time_limit,
                seed=seed,
                **pool,
            )

    outputs.Attempt(run).deliver(
        lambda result: [
            (json, lambda path: write_json(path, "grade", [result])),
            (plot, lambda path: common.plots().plot_grade(result).save(path)),
        ]
    )
