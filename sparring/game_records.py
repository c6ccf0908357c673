"""The public functions for collections of games: reading, playing and reviewing them."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

from sparring.agents.learning.saving import TrainedAgent
from sparring.agents.registry import find_evaluation
from sparring.agents.search.move_values import USUAL_DEPTH
from sparring.agents.search.solver import MAX_THREADS, thread_solver
from sparring.benchmarks.review import reviewing
from sparring.benchmarks.review.result import Review
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keep_partial_result
from sparring.core.public import public
from sparring.core.validation import brief, file_path, flag, whole_number
from sparring.games.game import Game, make_game
from sparring.games.records import reading
from sparring.games.records.collection import GameCollection, collect
from sparring.games.records.record import GameRecord
from sparring.matches import match


@public
def read_games(
    game: str | Game,
    path: str | os.PathLike[str],
    *,
    skip_illegal: bool = False,
    format: str | None = None,
    moves_column: str | int | None = None,
    result: str | None = None,
) -> GameCollection:
    r"""Read a file of games or positions.

    Passes that the file leaves out are inserted. What it leaves ambiguous is an error that names
    the keyword which settles it.

    Args:
        game: A game's name, or a `Game`.
        path: The file.
        skip_illegal: Whether to leave out and count the games that cannot be read or played.
        format: "transcripts", "csv", "json", "pgn", "ggf", "sgf" or "wthor". By default the
            content tells which, whatever the file's name.
        moves_column: In CSV or JSON, the heading or key of the moves, or their column's number
            from 1. By default it is one such as "moves", or the only one that holds any.
        result: What the column of results means, which matters only for unfinished games. It is
            the first player's "margin", "count" of pieces or "score" (1, 0.5 or 0); the
            "second-margin"; the "winner-seat" (0 or 1), "winner-number" (1 or 2), "winner-name"
            or "winner-side" (black or white); or "ignore". By default a column of numbers is
            refused, unless the file's finished games prove its meaning.

    Returns:
        A `GameCollection`, in the file's order.

    Raises:
        PositionError: If the file holds no games, has one that cannot be read or played, or is
            ambiguous.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("games.csv").write_text("black,white,moves\nAnn,Bob,f5d6c3")
        >>> (record,) = sparring.read_games("reversegam", "games.csv")
        >>> record.players, record.actions
        (('Ann', 'Bob'), (37, 43, 18))
    """
    found = make_game(game)
    file = reading.read(
        found.notation,
        file_path("path", path),
        skip_illegal=flag("skip_illegal", skip_illegal),
        format=format,
        moves_column=moves_column,
        result=result,
    )
    return collect(found, file.records, file.skipped, file.illegal)


@public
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
    """Play the games that `match` plays with the same arguments, and keep them.

    Args:
        game: A game's name, or a `Game`.
        agent: An agent's name, a file or a policy. It moves first in games 1, 3, 5 and so on.
        opponent: The agent that it plays.
        games: How many games, in pairs with the seats swapped. The default is `match`'s.
        seed: The same seed gives the same games.
        opening_moves: How many moves long each pair's opening is. They are random moves, or the
            first so many of each game in `openings`.
        openings: "balanced", a file, a `GameCollection`, a `State` or a list of positions.
        batch_size: How many games a policy is shown at once.
        workers: How many processes or threads share the work.
        executor: A `concurrent.futures.Executor` to do the work instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        A `GameCollection`, in the order of the games' numbers.

    Examples:
        >>> sparring.play_games("reversegam", "corner-best", "random", games=20)
        <20 games of reversegam, 0 unfinished>
    """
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


@public
def review(
    game: str | Game,
    games: GameCollection | GameRecord | Iterable[object] | str | os.PathLike[str],
    *,
    depth: int = USUAL_DEPTH,
    empties: int | None = None,
    network: str | os.PathLike[str] | TrainedAgent | None = None,
    threads: int = 1,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Review:
    """Judge the moves of games: what each player lost, and where each game turned.

    Late moves are solved exactly, and earlier ones are estimated by a search. Opening moves that
    were dealt are not judged.

    Args:
        game: A game's name, or a `Game`.
        games: A `GameCollection`, a file, one `GameRecord`, or a list of records or transcripts.
        depth: How many moves ahead the estimates look.
        empties: Moves are solved once there are at most so many left to play. The default is 16
            in Reversegam, and the whole game where that is quick to solve.
        network: An agent from the "nnue" learner, or its file, whose network makes the estimates
            in place of Sparring's own.
        threads: How many threads solve each position.
        workers: How many processes or threads share the work.
        executor: A `concurrent.futures.Executor` to do the work instead, such as a cluster's.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        A `Review`, which prints as tables.

    Examples:
        >>> games = sparring.play_games("race-to-21", "optimal", "random", games=2)
        >>> len(sparring.review("race-to-21", games).games)
        2
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    if empties is None:
        is_large = thread_solver(found).estimates
        empties = reviewing.USUAL_MOVES_LEFT if is_large else found.spec.reviewed_moves_left
    empties = whole_number("empties", empties, 1, found.spec.max_moves_left)
    reviewer = reviewing.Reviewer(
        found,
        whole_number("depth", depth, 1, reviewing.MAX_DEPTH),
        empties,
        whole_number("threads", threads, 1, MAX_THREADS),
        *() if network is None else find_evaluation(found, network),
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
    records = game.notation.check(listed, "games[{}]: ")[0]
    for row, each in enumerate(listed):
        if not isinstance(each, GameRecord):
            records[row] = replace(records[row], number=row + 1)
    return collect(game, records)
