"""`sparring review`."""

from pathlib import Path
from typing import Annotated

import typer

from sparring import archives
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.results import Review
from sparring.benchmarks.solving.evaluating import USUAL_DEPTH
from sparring.cli import common, outputs, paths
from sparring.cli.common import Cluster, GameName, JsonFile, PlotFile, SkipIllegal, Threads, Workers
from sparring.core.errors import SparringError
from sparring.core.validation import brief


def review(
    game: GameName,
    file: Annotated[
        Path,
        typer.Argument(help="Transcripts, WTHOR, PGN, GGF, CSV or square numbers.", readable=False),
    ],
    number: Annotated[
        list[int] | None, typer.Option("--game", help="Only the game with this number. Repeatable.")
    ] = None,
    player: Annotated[str | None, typer.Option(help="Only this player's games.")] = None,
    depth: Annotated[int, typer.Option(help="How deep the estimates search.")] = USUAL_DEPTH,
    empties: Annotated[
        int | None,
        typer.Option(help="Solve from this many empty squares down. By default 16; all on 4x6."),
    ] = None,
    skip_illegal: SkipIllegal = False,
    threads: Threads = 1,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    plot: PlotFile = None,
) -> None:
    """Judge the moves of recorded games, and find where each was lost."""
    paths.check(json, plot=plot, inputs=(game, file))
    games = archives.read_games(game, file, skip_illegal=skip_illegal)
    if number:
        if absent := set(number) - {each.number for each in games}:
            raise SparringError(f"{file} has no game {min(absent)}")
        games = games[[each.number in number for each in games]]
    if player is not None and not (games := games[[player in each.players for each in games]]):
        raise SparringError(f"{file} has no game by {brief(player)}")

    def run() -> Review:
        with common.pool(workers, cluster) as pool:
            return archives.review(
                game, games, depth=depth, empties=empties, threads=threads, **pool
            )

    outputs.Attempt(run).deliver(
        lambda result: [
            (json, lambda path: write_json(path, "review", [result])),
            (plot, lambda path: common.plots().plot_review(result).save(path)),
        ]
    )
