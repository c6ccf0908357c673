"""`sparring grade`."""

from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.reports.json_format import write_json
from sparring.cli import common
from sparring.cli.common import (
    AgentName,
    Cluster,
    GameName,
    JsonFile,
    PlotFile,
    PositionsFile,
    Seed,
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
    positions: PositionsFile = None,
    seed: Seed = 0,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    plot: PlotFile = None,
) -> int:
    """Compare an agent's moves with perfect play."""
    common.check_outputs(json, plot=plot, inputs=(positions, agent))
    with common.pool(workers, cluster) as pool:
        result, status = common.whole_or_part(
            lambda: harness.grade(
                game,
                agent,
                games=games,
                empties=empties,
                opening_moves=opening_moves,
                positions=positions,
                seed=seed,
                **pool,
            )
        )
    common.show(result)
    if json:
        write_json(json, "grade", [result])
    if plot:
        from sparring.benchmarks.reports import plots

        plots.plot_grade(plot, result)
    return status
