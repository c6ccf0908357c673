"""`sparring match`."""

from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.reports.csv_format import write_csv
from sparring.benchmarks.reports.display import printable
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.reports.matches import game_line
from sparring.cli import common
from sparring.cli.common import (
    AgentName,
    Cluster,
    CsvFile,
    GameName,
    Games,
    JsonFile,
    RecordFile,
    Seed,
    Workers,
)
from sparring.envs.records.record import GameRecord
from sparring.registry.games import make_game


def match(
    game: GameName,
    agent: AgentName,
    opponent: AgentName,
    games: Games = None,
    opening_moves: Annotated[int, typer.Option(help=common.OPENING_HELP)] = 0,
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
    with common.pool(workers, cluster) as pool, common.recorder(record, make_game(game)) as write:

        def on_game(played: GameRecord) -> None:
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
                **pool,
            )
        )
        if result.partial:
            write(f"PARTIAL: {result.games:,} of {result.games_planned:,} games")
    common.show(result)
    if json:
        write_json(json, "match", [result])
    if csv:
        write_csv(csv, [result])
    return status
