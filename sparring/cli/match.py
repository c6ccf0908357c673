"""`sparring match`."""

from typing import Annotated

import typer

from sparring import harness
from sparring.benchmarks.reports.csv_format import write_csv
from sparring.benchmarks.reports.display import printable
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.reports.matches import game_line
from sparring.benchmarks.results import MatchResult
from sparring.cli import common, outputs, paths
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
from sparring.core.interrupts import raise_afterwards
from sparring.envs.records.record import GameRecord
from sparring.envs.records.writing import Recorder
from sparring.registry.games import make_game


def match(
    game: GameName,
    agent: AgentName,
    opponent: AgentName,
    games: Games = None,
    opening_moves: Annotated[int, typer.Option(help=common.OPENING_HELP)] = 0,
    openings: common.Openings = None,
    seed: Seed = 0,
    each: Annotated[bool, typer.Option("--each", help="Print a line for each game.")] = False,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
    csv: CsvFile = None,
    record: RecordFile = None,
) -> None:
    """Play one agent against another."""
    paths.check(json, csv, record, inputs=(game, openings, agent, opponent))
    found = make_game(game)

    def on_game(played: GameRecord) -> None:
        recorder.add(played)
        try:
            if each:
                print(printable(game_line(played)))
        except OSError as error:
            raise_afterwards(error)  # So that the record and the totals hold the same games.

    def run() -> MatchResult:
        with common.pool(workers, cluster) as pool:
            return harness.match(
                found,
                agent,
                opponent,
                games=games,
                seed=seed,
                opening_moves=opening_moves,
                openings=openings,
                on_game=on_game if each or record else None,
                **pool,
            )

    def saves(result: MatchResult) -> list[outputs.Save]:
        note = f"PARTIAL: {result.games:,} of {result.games_planned:,} games" * result.partial
        return [
            (json, lambda path: write_json(path, "match", [result])),
            (csv, lambda path: write_csv(path, [result])),
            (record, lambda path: recorder.save(path, note)),
        ]

    with Recorder(found, record) as recorder:
        outputs.Attempt(run).deliver(saves)
