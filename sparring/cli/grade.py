"""`sparring grade` and `sparring solve`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from sparring import harness
from sparring.agents import race
from sparring.agents.search.searcher import DEFAULT_MEMORY_MB
from sparring.benchmarks.reports import exports
from sparring.benchmarks.reports.display import Block, Board, Heading, Report
from sparring.cli import common
from sparring.cli.common import AgentName, Cluster, GameName, JsonFile, PlotFile, Seed, Workers
from sparring.core.errors import SparringError, TimeLimitError
from sparring.envs.race.rules import Race
from sparring.registry.games import find_game

_TRACE_LINES = 200

PositionsFile = Annotated[
    Path | None,
    common.file_option("--positions", "A file of OBF lines or transcripts, one to a line."),
]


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
    with common.crew(workers, cluster) as crew:
        result, status = common.whole_or_part(
            lambda: harness.grade(
                game,
                agent,
                games=games,
                empties=empties,
                opening_moves=opening_moves,
                positions=positions,
                seed=seed,
                **crew,
            )
        )
    common.show(result)
    if json:
        exports.write_json(json, "grade", [result])
    if plot:
        from sparring.benchmarks.reports import plots

        plots.plot_grade(plot, find_game(game), result)
    return status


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
    workers: Workers = 1,
    cluster: Cluster = None,
    json: JsonFile = None,
) -> int:
    """Find the exact value and the best moves of a position."""
    found = find_game(game)
    if trace and (positions or not isinstance(found, Race)):
        raise SparringError("--trace follows the recursion from one sum of race-to-21")
    if position and positions:
        raise SparringError("give a position or --positions, not both")
    if not positions and (empties is not None or cluster or workers != 1):
        raise SparringError("--empties, --workers and --cluster go with --positions")
    common.check_outputs(json, inputs=(positions,))

    result: Report
    status, unsolved = 0, 0
    if positions:
        with common.crew(workers, cluster) as crew:
            solved, status = common.whole_or_part(
                lambda: harness.solve_file(
                    game,
                    positions,
                    empties=empties,
                    detail=detail,
                    time_limit=time_limit,
                    memory_mb=memory_mb,
                    **crew,
                )
            )
        common.show(result := solved)
        unsolved = len(solved.unsolved)
    else:
        written = " ".join(position) if position else None
        solution = harness.solve(
            game, written, detail=detail, time_limit=time_limit, memory_mb=memory_mb
        )
        common.show(result := solution)
        if trace and isinstance(found, Race):
            common.show(_trace_blocks(found, int(solution.position)))
    if json:
        exports.write_json(json, "solve", [result])
    if unsolved and not status:
        raise TimeLimitError(f"{unsolved:,} of the positions ran out of time")
    return status


def _trace_blocks(game: Race, total: int) -> list[Block]:
    calls = race.count_calls(game, total)
    lines = itertools.islice(race.trace(game, total), _TRACE_LINES)
    blocks: list[Block] = [
        Heading(f"Calls of the plain recursion from {total}: {calls:,}"),
        Board("\n".join(lines)),
    ]
    if calls > _TRACE_LINES:
        blocks.append(f"Cut off after {_TRACE_LINES} lines. With its memo, it visits a sum once.")
    return blocks
