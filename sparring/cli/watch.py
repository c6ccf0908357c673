"""`sparring watch`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from sparring.benchmarks.matches.playing import Match
from sparring.benchmarks.reports.display import printable
from sparring.cli import common, paths
from sparring.cli.common import AgentName, GameName, RecordFile, Seed
from sparring.cli.interactive import announce, status_line
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.envs.arrays import WAIT
from sparring.envs.opening_sets import make_openings
from sparring.envs.records.writing import Recorder
from sparring.registry.agents import find_agent
from sparring.registry.games import make_game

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
    position: common.Position = None,
    seed: Seed = 0,
    gif: Annotated[
        Path | None, common.file_option("--gif", "Save the game as an animation.")
    ] = None,
    record: RecordFile = None,
) -> None:
    """Show one game between two agents, move by move."""
    found = make_game(game)
    paths.check(gif, record, inputs=(game, first, second))
    if position is not None and opening_moves:
        raise SparringError("give --position or --opening-moves, not both")
    begun = found.notation.unfinished(position or ())
    opened = make_openings(found, opening_moves, None if position is None else [begun])
    agents = find_agent(found, first), find_agent(found, second)
    played = Match.plan(*agents, 2, seed, opened).first_game()
    line = found.notation.replay(played)

    if gif:
        if len(line) > _MOST_FRAMES:
            raise SparringError(
                f"a GIF holds {_MOST_FRAMES:,} moves, and this game has {len(line):,}"
            )
        opening, *rest = map(found.renderer.picture, line, (WAIT, *played.actions))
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
    if record:
        with Recorder(found, record) as recorder:
            recorder.add(played)
            recorder.save(record)

    for ply in () if final else range(len(begun.actions), len(played.actions)):
        print(found.renderer.text(line[ply]))
        print(
            announce(found, played.players, line[ply], played.actions[ply]), end="\n\n", flush=True
        )
        if sys.stdout.isatty():
            time.sleep(delay)
    print(found.renderer.text(line[-1]))
    print(printable(status_line(found, played)))
