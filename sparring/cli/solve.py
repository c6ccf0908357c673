"""`sparring solve`."""

import itertools
from typing import Annotated, Any

import typer

from sparring import harness
from sparring.agents.solver import DEFAULT_MEMORY_MB, new_solver
from sparring.benchmarks.reports.display import Block, Board, Heading
from sparring.benchmarks.reports.json_format import write_json
from sparring.benchmarks.results import Result, SolvedFile
from sparring.cli import common, outputs, paths
from sparring.cli.common import (
    Cluster,
    GameName,
    JsonFile,
    PositionsFile,
    SkipIllegal,
    Threads,
    Workers,
)
from sparring.core.errors import SparringError, TimeLimitError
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
    paths.check(json, inputs=(game, positions))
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
            return harness.solve(found, written, **settings)
        with common.pool(workers, cluster) as pool:
            return harness.solve_file(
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
