"""The commands that measure against perfect play: `solve`, `grade` and `review`."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

import sparring
from sparring.agents.solver import DEFAULT_MEMORY_MB, new_solver
from sparring.benchmarks.reports.display import Block, Board, Heading
from sparring.benchmarks.reports.grades import Grade
from sparring.benchmarks.reports.result import Result, write_json
from sparring.benchmarks.reports.reviews import Review
from sparring.benchmarks.reports.solutions import SolvedFile
from sparring.benchmarks.solving.evaluating import USUAL_DEPTH
from sparring.cli import common, outputs
from sparring.cli.common import (
    AgentName,
    Cluster,
    GameName,
    JsonFile,
    PlotFile,
    PositionsFile,
    Seed,
    SkipIllegal,
    Threads,
    Workers,
)
from sparring.core.errors import SparringError, TimeLimitError
from sparring.core.validation import brief
from sparring.envs.game import Game
from sparring.registry.games import make_game

_TRACE_LINES = 200


def solve(
    game: GameName,
    position: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="POSITION", help="A sum, a transcript or an OBF line. By default, the start."
        ),
    ] = None,
    positions: PositionsFile = None,
    empties: Annotated[
        int | None,
        typer.Option(help="Solve a file's transcripts where this many squares were left."),
    ] = None,
    detail: Annotated[
        str | None,
        typer.Option(
            help="value; best (the best moves and the line); or all (every move's "
            "score). By default all up to 20 empty squares, then best."
        ),
    ] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds for each position.")] = None,
    memory_mb: Annotated[
        int, typer.Option(help="The size of the transposition table.")
    ] = DEFAULT_MEMORY_MB,
    trace: Annotated[
        bool, typer.Option("--trace", help="Race only: print the recursion's calls.")
    ] = False,
    skip_illegal: SkipIllegal = False,
    threads: Threads = 1,
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
) -> None:
    """Find the exact value and the best moves of a position."""
    found = make_game(game)
    if trace and positions:
        raise SparringError("--trace follows the recursion from one position, not from a file")
    if position and positions:
        raise SparringError("give a position or --positions, not both")
    if not positions and (empties is not None or cluster or workers != 1):
        raise SparringError("--empties, --workers and --cluster go with --positions")
    outputs.check(json, inputs=(game, positions))
    settings: dict[str, Any] = {
        "detail": detail,
        "time_limit": time_limit,
        "memory_mb": memory_mb,
        "threads": threads,
    }
    written = " ".join(position) if position else None
    traced = _trace_blocks(found, written) if trace else []

    def run() -> Result:
        if not positions:
            return sparring.solve(found, written, **settings)
        with common.pool(workers, cluster) as pool:
            return sparring.solve_file(
                found, positions, empties=empties, skip_illegal=skip_illegal, **settings, **pool
            )

    attempt = outputs.Attempt(run)
    attempt.deliver(lambda result: [(json, lambda path: write_json(path, "solve", [result]))])
    if traced:
        outputs.show(traced)
    if isinstance(attempt.result, SolvedFile) and attempt.result.unsolved:
        raise TimeLimitError(f"{len(attempt.result.unsolved):,} of the positions ran out of time")


def _trace_blocks(game: Game, written: str | None) -> list[Block]:
    position = game.notation.parse(written or ())
    calls, lines = new_solver(game, 1).trace(position)
    blocks: list[Block] = [
        Heading(f"Calls of the plain recursion from {game.notation.format(position)}: {calls:,}"),
        Board("\n".join(itertools.islice(lines, _TRACE_LINES))),
    ]
    if calls > _TRACE_LINES:
        blocks.append(f"Cut off after {_TRACE_LINES} lines. With its memo, it visits a sum once.")
    return blocks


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
    outputs.check(json, plot=plot, inputs=(game, positions, agent))

    def run() -> Grade:
        with common.pool(workers, cluster) as pool:
            return sparring.grade(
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
            (plot, lambda path: result.plot().save(path)),
        ]
    )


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
    outputs.check(json, plot=plot, inputs=(game, file))
    games = sparring.read_games(game, file, skip_illegal=skip_illegal)
    if number:
        if absent := set(number) - {each.number for each in games}:
            raise SparringError(f"{file} has no game {min(absent)}")
        games = games[[each.number in number for each in games]]
    if player is not None and not (games := games[[player in each.players for each in games]]):
        raise SparringError(f"{file} has no game by {brief(player)}")

    def run() -> Review:
        with common.pool(workers, cluster) as pool:
            return sparring.review(
                game, games, depth=depth, empties=empties, threads=threads, **pool
            )

    outputs.Attempt(run).deliver(
        lambda result: [
            (json, lambda path: write_json(path, "review", [result])),
            (plot, lambda path: result.plot().save(path)),
        ]
    )
