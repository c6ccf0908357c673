"""`sparring play`."""

import secrets
from typing import Annotated

import typer

from sparring.cli import common, outputs, paths
from sparring.cli.common import GameName, RecordFile
from sparring.cli.interactive import InteractiveGame
from sparring.core.validation import one_of
from sparring.envs.adapters.dealing import SEATS
from sparring.envs.arrays import PLY
from sparring.envs.records.writing import Recorder
from sparring.registry.agents import find_agent
from sparring.registry.games import make_game


def play(
    game: GameName,
    opponent: Annotated[
        str | None, typer.Option(help="Any agent. By default corner-best, or optimal for Race.")
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(
            help="first, second or random. By default random, second for Race, "
            "or the side to move at --position."
        ),
    ] = None,
    position: common.Position = None,
    seed: Annotated[
        int | None,
        typer.Option(help="Fixes every random choice. By default, a new game each time."),
    ] = None,
    record: RecordFile = None,
) -> None:
    """Play against an agent in the terminal."""
    found = make_game(game)
    paths.check(record, inputs=(game, opponent))
    rival = find_agent(found, opponent or found.spec.default_opponent)
    begun = found.notation.unfinished(position or ())
    to_move = SEATS[int(found.notation.replay(begun)[-1, PLY]) % 2]
    seat = one_of("seat", seat or (found.spec.default_seat if position is None else to_move), SEATS)
    contest = InteractiveGame(rival, begun, seat, secrets.randbits(63) if seed is None else seed)
    with Recorder(found, record) as recorder:
        attempt = outputs.Attempt(contest.run)
        recorder.add(contest.record())
        attempt.finish([(record, recorder.save)] if contest.actions else [], [])
    if contest.is_over:
        contest.review()
