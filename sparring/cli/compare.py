"""`sparring compare`."""

from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.matches.compare import USUAL_CAP
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.results import Comparison
from sparring.cli import common, outputs, paths
from sparring.cli.common import AgentName, Cluster, GameName, JsonFile, PlotFile, Seed, Workers

_STATUS = {"stronger": 0, "not stronger": 1, "undecided": 3}


def compare(
    game: GameName,
    new: AgentName,
    old: AgentName,
    elo: Annotated[
        tuple[float, float], typer.Option(metavar="LOW HIGH", help="The differences to tell apart.")
    ] = (0, 20),
    alpha: Annotated[float, typer.Option(help="The chance of a false `stronger`, at LOW.")] = 0.05,
    beta: Annotated[
        float, typer.Option(help="The chance of a false `not stronger`, at HIGH.")
    ] = 0.05,
    games: Annotated[int, typer.Option(help="Give up after this many.")] = USUAL_CAP,
    opening_moves: common.OpeningMoves = None,
    openings: common.Openings = None,
    seed: Seed = 0,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    plot: PlotFile = None,
) -> int:
    """Is NEW stronger than OLD? Exits with 0 if so, 1 if not, and 3 if undecided."""
    paths.check(json, plot=plot, inputs=(game, new, old, openings))

    def run() -> Comparison:
        with common.pool(workers, cluster) as pool:
            return harness.compare(
                game,
                new,
                old,
                elo=elo,
                alpha=alpha,
                beta=beta,
                games=games,
                seed=seed,
                opening_moves=opening_moves,
                openings=openings,
                **pool,
            )

    attempt = outputs.Attempt(run)
    attempt.deliver(
        lambda result: [
            (json, lambda path: write_json(path, "compare", [result])),
            (plot, lambda path: common.plots().plot_comparison(result).save(path)),
        ]
    )
    assert attempt.result
    return _STATUS[attempt.result.verdict]
