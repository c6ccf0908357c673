"""The commands that measure against perfect play: `solve`, `grade`, `exploit` and `review`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.agents.search.move_values import USUAL_DEPTH
from sparring.agents.search.solver import DEFAULT_MEMORY_MB, new_solver
from sparring.benchmarks.report.display import Block, Board, Heading
from sparring.cli import arguments
from sparring.cli.command import Command, show
from sparring.core.errors import SparringError, TimeLimitError
from sparring.core.validation import brief
from sparring.games.game import Game, make_game

_TRACE_LINES = 200


def solve(
    context: typer.Context,
    *,
    game: arguments.GameName,
    position: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="POSITION",
            help="Moves, or a position as the game writes it. By default, the start.",
        ),
    ] = None,
    positions: arguments.PositionsFile = None,
    empties: Annotated[
        int | None,
        typer.Option(help="Solve a file's transcripts where this many moves were left."),
    ] = None,
    detail: Annotated[
        str | None,
        typer.Option(
            help="value; best (the best moves and the line); or all (every move's "
            "score). By default all where that is quick, and else best."
        ),
    ] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds for each position.")] = None,
    memory_mb: Annotated[
        int, typer.Option(help="The size of the transposition table.")
    ] = DEFAULT_MEMORY_MB,
    trace: Annotated[
        bool, typer.Option("--trace", help="Print each call of a solver that is a recursion.")
    ] = False,
    reading: arguments.Reading,
    threads: arguments.Threads = 1,
    parallel: arguments.Parallel,
    json: arguments.JsonFile = None,
) -> None:
    """Find the exact value and the best moves of a position."""
    found = make_game(game)
    if trace and positions:
        raise SparringError("--trace follows the recursion from one position, not from a file")
    if position and positions:
        raise SparringError("give a position or --positions, not both")
    says_how_to_read = empties is not None or reading.format or reading.moves_column
    if not positions and (says_how_to_read or parallel.cluster or parallel.workers != 1):
        raise SparringError(
            "--empties, --format, --moves-column, --workers and --cluster go with --positions"
        )
    command = Command(context)
    if positions:
        solved = command.run(sparring.solve_file, "position", "positions", "trace", path=positions)
        if solved.unsolved:
            raise TimeLimitError(f"{len(solved.unsolved):,} of the positions ran out of time")
        return
    written = " ".join(position) if position else None
    traced = _trace_blocks(found, written) if trace else []
    for_files = ("positions", "empties", *vars(reading), *vars(parallel))
    command.run(sparring.solve, "trace", *for_files, position=written)
    if traced:
        show(traced)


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
    context: typer.Context,
    *,
    game: arguments.GameName,
    agent: arguments.AgentName,
    games: Annotated[
        int | None,
        typer.Option(help="How many of its own games to grade. By default 200; 20 for chat."),
    ] = None,
    empties: Annotated[
        int | None,
        typer.Option(
            help="Grade from this many moves left. By default 12 to 20, or all of a solved game."
        ),
    ] = None,
    opening_moves: Annotated[
        int | None, typer.Option(help="Random moves that open its games. By default 6.")
    ] = None,
    exam: Annotated[
        bool, typer.Option("--exam", help="Use the game's 2,000 shipped positions, if it has them.")
    ] = False,
    questions: Annotated[
        int | None, typer.Option(help="Shorten the exam to its first so many questions.")
    ] = None,
    positions: arguments.PositionsFile = None,
    reading: arguments.Reading,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds in all; then the finished part is reported.")
    ] = None,
    seed: arguments.Seed = 0,
    parallel: arguments.Parallel,
    outputs: arguments.ReportFiles,
) -> None:
    """Compare an agent's moves with perfect play."""
    Command(context).run(sparring.grade)


def exploit(
    context: typer.Context,
    game: arguments.GameName,
    agent: arguments.AgentName,
    seconds: Annotated[
        float | None, typer.Option(help="How long to search. By default 10; for chat, no limit.")
    ] = None,
    calls: Annotated[
        int | None, typer.Option(help="The most calls to a language model. By default 1,000.")
    ] = None,
    seed: arguments.Seed = 0,
    json: arguments.JsonFile = None,
    record: arguments.RecordFile = None,
    plot: arguments.PlotFile = None,
    html: arguments.HtmlFile = None,
) -> None:
    """Find the games that beat an agent by most."""
    command = Command(context)
    found = list(filter(None, [command.call(sparring.exploit)]))
    command.finish(found, record=lambda path: found[0].games.save(path))


def review(
    context: typer.Context,
    *,
    game: arguments.GameName,
    file: Annotated[
        Path,
        typer.Argument(help="Games: transcripts, PGN, CSV and other formats.", readable=False),
    ],
    number: Annotated[
        list[int] | None, typer.Option("--game", help="Only the game with this number. Repeatable.")
    ] = None,
    player: Annotated[str | None, typer.Option(help="Only this player's games.")] = None,
    depth: Annotated[int, typer.Option(help="How deep the estimates search.")] = USUAL_DEPTH,
    empties: Annotated[
        int | None,
        typer.Option(
            help="Solve from this many moves left. By default 16, or all of a small game."
        ),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Estimate with this agent from the nnue learner."),
    ] = None,
    reading: arguments.Reading,
    result: arguments.ResultMeaning = None,
    threads: arguments.Threads = 1,
    parallel: arguments.Parallel,
    outputs: arguments.ReportFiles,
) -> None:
    """Judge the moves of recorded games, and find where each was lost."""
    command = Command(context)
    games = sparring.read_games(game, file, **command.take_reading_flags())
    if number:
        if absent := set(number) - {each.number for each in games}:
            raise SparringError(f"{file} has no game {min(absent)}")
        games = games[[each.number in number for each in games]]
    if player is not None and not (games := games[[player in each.players for each in games]]):
        raise SparringError(f"{file} has no game by {brief(player)}")
    command.run(sparring.review, "file", "number", "player", games=games)
