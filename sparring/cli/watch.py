"""`sparring watch` and `sparring play`."""

import secrets
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from sparring.benchmarks.matches.playing import Match
from sparring.benchmarks.reports.display import printable
from sparring.cli import common
from sparring.cli.common import AgentName, GameName, RecordFile, Seed
from sparring.cli.play import Sitting, announce, status_line
from sparring.core import files
from sparring.core.errors import SparringError, one_of
from sparring.envs.adapters.episodes import SEATS
from sparring.envs.rules import WAIT
from sparring.registry import agents as roster
from sparring.registry.games import find_game

_FRAME_MS, _LAST_FRAME_MS, _MOST_FRAMES = 500, 3000, 1000


def watch(
    game: GameName,
    first: AgentName,
    second: AgentName,
    final: Annotated[
        bool, typer.Option("--final", help="Show only the last board and the score.")
    ] = False,
    delay: Annotated[
        float, typer.Option(min=0, max=60, help="Seconds between moves, on a terminal.")
    ] = 0.5,
    opening_moves: Annotated[int, typer.Option(help="Random moves that open the game.")] = 0,
    seed: Seed = 0,
    gif: Annotated[
        Path | None, common.file_option("--gif", "Save the game as an animation.")
    ] = None,
    record: RecordFile = None,
) -> None:
    """Show one game between two agents, move by move."""
    found = find_game(game)
    common.check_outputs(gif, record, inputs=(first, second))
    match = Match.plan(
        roster.find_agent(found, first), roster.find_agent(found, second), 2, seed, opening_moves
    )
    played = match.first_game()
    line = [found.start()[0]]
    for action in played.actions[: len(played.actions) - played.forfeit]:
        line.append(found.after(line[-1], action))

    if gif:
        if len(line) > _MOST_FRAMES:
            raise SparringError(
                f"a GIF holds {_MOST_FRAMES:,} moves, and this game has {len(line):,}"
            )
        opening, *rest = map(found.picture, line, (WAIT, *played.actions))
        durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
        with files.replacing(gif) as file:
            opening.save(
                file,
                "GIF",
                save_all=True,
                append_images=rest,
                duration=durations if rest else _LAST_FRAME_MS,
                loop=0,
            )
    with common.recorder(record, found) as write:
        write(played)

    for ply, action in enumerate(() if final else played.actions):
        print(found.text(line[ply]))
        print(announce(found, played.players, ply, action), end="\n\n", flush=True)
        if sys.stdout.isatty():
            time.sleep(delay)
    print(found.text(line[-1]))
    print(printable(status_line(found, played)))


def play(
    game: GameName,
    opponent: Annotated[
        str | None, typer.Option(help="Any agent. By default corner-best, or optimal for Race.")
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(help="first, second or random. By default random, or second for Race."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(help="Fixes every random choice. By default, a new game each time."),
    ] = None,
    record: RecordFile = None,
) -> int:
    """Play against an agent in the terminal."""
    found = find_game(game)
    common.check_outputs(record, inputs=(opponent,))
    rival = roster.find_agent(found, opponent or found.default_opponent)
    seat = one_of("seat", seat or found.default_seat, SEATS)
    sitting, status = Sitting(rival, seat, secrets.randbits(63) if seed is None else seed), 0
    try:
        sitting.run()
    except KeyboardInterrupt:
        print()
        status = common.INTERRUPTED
    finally:
        if sitting.actions:
            with common.recorder(record, found) as write:
                write(sitting.summary())
    if sitting.is_over:
        sitting.review()
    return status
