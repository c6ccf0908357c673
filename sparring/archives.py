"""The public functions for collections of games: reading, playing and reviewing them."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

from sparring.agents.solver import MAX_THREADS, thread_solver
from sparring.benchmarks.grading import review as reviewing
from sparring.benchmarks.reports.reviews import Review
from sparring.benchmarks.solving.evaluating import USUAL_DEPTH
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import PositionError, SparringError
from sparring.core.interrupts import keep_partial_result
from sparring.core.validation import brief, file_path, flag, whole_number
from sparring.envs.game import Game
from sparring.envs.records import reading
from sparring.envs.records.collection import GameCollection, collect
from sparring.envs.records.record import GameRecord
from sparring.matches import match
from sparring.registry.games import make_game


def read_games(
    game: str | Game, path: str | os.PathLike[str], *, skip_illegal: bool = False
) -> GameCollection:
    """Read transcripts, WTHOR, PGN, GGF, CSV, TSV or square numbers: the content tells which.

    A game that cannot be read or played is a `PositionError`; with `skip_illegal` it is counted.
    """
    found = make_game(game)
    file = reading.read(
        found.notation, file_path("path", path), skip_illegal=flag("skip_illegal", skip_illegal)
    )
    return collect(found, file.records, file.skipped, file.illegal)


def play_games(
    game: str | Game,
    agent: object,
    opponent: object,
    *,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int = 0,
    openings: object = None,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> GameCollection:
    """The games that `match` plays with the same arguments."""
    found, records = make_game(game), list[GameRecord]()
    if games is not None:
        whole_number("games", games, 1, reading.MOST_GAMES)
    with keep_partial_result(lambda: collect(found, records) if records else None):
        match(
            found,
            agent,
            opponent,
            games=games,
            seed=seed,
            opening_moves=opening_moves,
            openings=openings,
            batch_size=batch_size,
            on_game=records.append,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    return collect(found, records)


def review(
    game: str | Game,
    games: GameCollection | GameRecord | Iterable[object] | str | os.PathLike[str],
    *,
    depth: int = USUAL_DEPTH,
    empties: int | None = None,
    threads: int = 1,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Review:
    """Judge the moves of a collection, a file, one `GameRecord`, or a list of those or transcripts.

    They are solved from `empties` empty squares down (16; all on the small boards), and estimated
    at `depth` before that.
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    if empties is None:
        is_large = thread_solver(found).estimates
        empties = reviewing.USUAL_EMPTIES if is_large else found.spec.reviewed_moves_left
    empties = whole_number("empties", empties, 1, found.spec.max_moves_left)
    reviewer = reviewing.Reviewer(
        found,
        whole_number("depth", depth, 1, reviewing.MAX_DEPTH),
        empties,
        whole_number("threads", threads, 1, MAX_THREADS),
    )
    return reviewing.run(reviewer, _as_collection(found, games), pool)


def _as_collection(game: Game, given: object) -> GameCollection:
    if isinstance(given, str | os.PathLike):
        return read_games(game, given)
    if isinstance(given, GameCollection):
        if given.game != game:
            raise SparringError(f"these are games of {given.game.name}, not {game.name}")
        return given
    listed = [given] if isinstance(given, GameRecord) else given
    if not isinstance(listed, list | tuple):
        raise SparringError(f"games are a collection, a file or a list, not {brief(given)}")
    records = []
    for row, each in enumerate(listed):
        try:
            record = game.notation.record_of(each)
        except SparringError as error:
            raise PositionError(f"games[{row}]: {error}") from None
        records.append(record if isinstance(each, GameRecord) else replace(record, number=row + 1))
    return collect(game, records)
