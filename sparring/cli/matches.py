"""The commands that play matches: `match`, `bench`, `compare` and `tournament`."""

from typing import Annotated, Any

import typer

import sparring
from sparring.benchmarks.matches.compare import USUAL_CAP
from sparring.benchmarks.reports.comparisons import Comparison
from sparring.benchmarks.reports.display import printable
from sparring.benchmarks.reports.leagues import BenchResult, TournamentResult, plot_bench
from sparring.benchmarks.reports.matches import MatchResult, game_line, write_csv
from sparring.benchmarks.reports.result import write_json
from sparring.cli import common, outputs
from sparring.cli.common import (
    AgentName,
    Cluster,
    CsvFile,
    GameName,
    Games,
    JsonFile,
    PlotFile,
    RecordFile,
    Seed,
    Workers,
)
from sparring.core.errors import SparringError
from sparring.core.interrupts import raise_afterwards
from sparring.envs.openings import make_openings
from sparring.envs.records.record import GameRecord
from sparring.envs.records.writing import Recorder
from sparring.registry.games import make_game
from sparring.registry.lineups import find_agents

_MAIN_GAMES = ("race-to-21", "reversegam")
_STATUS = {"stronger": 0, "not stronger": 1, "undecided": 3}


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
    outputs.check(json, csv, record, inputs=(game, openings, agent, opponent))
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
            return sparring.match(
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
    outputs.check(json, csv, plot=plot, inputs=[game, openings, *named])
    results = list[BenchResult]()

    def run() -> None:
        with common.pool(workers, cluster) as pool:
            for name in [game] if game else _games_played_by(named, openings):
                results.append(
                    sparring.bench(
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
        (plot, lambda path: plot_bench(played).save(path)),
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
    outputs.check(json, plot=plot, inputs=(game, new, old, openings))

    def run() -> Comparison:
        with common.pool(workers, cluster) as pool:
            return sparring.compare(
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
            (plot, lambda path: result.plot().save(path)),
        ]
    )
    assert attempt.result
    return _STATUS[attempt.result.verdict]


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
    outputs.check(json, csv, plot=plot, inputs=(game, openings, *agents))

    def run() -> TournamentResult:
        with common.pool(workers, cluster) as pool:
            return sparring.tournament(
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
