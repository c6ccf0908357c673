"""The public functions that measure against perfect play."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor

from sparring.agents.solver import DEFAULT_MEMORY_MB, MAX_THREADS
from sparring.benchmarks.grading import grade as grading
from sparring.benchmarks.reports.grades import Grade
from sparring.benchmarks.reports.solutions import Evaluation, Solution, SolvedFile
from sparring.benchmarks.solving import evaluating
from sparring.benchmarks.solving.positions import SolveOptions
from sparring.benchmarks.workers.pool import Workers
from sparring.core.validation import file_path, flag, whole_number
from sparring.envs.game import Game, only_position
from sparring.envs.records.record import GameRecord
from sparring.envs.state import State, unwrap
from sparring.registry.agents import find_agent
from sparring.registry.games import make_game


def solve(
    game: str | Game,
    position: State | str | int | Sequence[int] | GameRecord | None = None,
    *,
    detail: str | None = None,
    time_limit: float | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
    threads: int = 1,
) -> Solution:
    """Solve a `State` of one position, a list of actions, or text exactly; by default, the start.

    `detail` is "value", "best" (also the best moves and the principal line) or "all" (also every
    move's score): by default "all" up to 20 empty squares, and "best" above that. Raises
    `TimeLimitError` rather than return an unfinished search. `threads` share the search, and
    change no answer.
    """
    found = make_game(game)
    options = SolveOptions(found, detail, time_limit, memory_mb, threads)
    if isinstance(position, State):
        return options.solve(only_position(found, position))
    record = found.notation.record_of(() if position is None else position)
    return options.solve(found.notation.replay(record)[-1], record.forfeit)


def solve_file(
    game: str | Game,
    path: str | os.PathLike[str],
    *,
    empties: int | None = None,
    skip_illegal: bool = False,
    detail: str | None = None,
    time_limit: float | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
    threads: int = 1,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> SolvedFile:
    """Solve each position or game of a file that `read_games` reads, with `time_limit` for each.

    With `empties`, a transcript is solved where that many squares were left, not at its end.
    """
    options = SolveOptions(make_game(game), detail, time_limit, memory_mb, threads)
    return options.solve_file(
        file_path("path", path),
        empties,
        flag("skip_illegal", skip_illegal),
        Workers(workers, executor, progress),
    )


def evaluate(
    game: str | Game, state: State, *, depth: int = evaluating.USUAL_DEPTH, threads: int = 1
) -> Evaluation:
    """The value of every legal move in each position, by a search `depth` plies deep.

    It is exact with at most `depth` empty squares, and always in Race and on the small boards.
    """
    found = make_game(game)
    return evaluating.evaluate(
        found,
        unwrap(found, state),
        whole_number("depth", depth, 1),
        whole_number("threads", threads, 1, MAX_THREADS),
    )


def grade(
    game: str | Game,
    agent: object,
    *,
    games: int | None = None,
    empties: int | None = None,
    opening_moves: int | None = None,
    positions: str | os.PathLike[str] | None = None,
    skip_illegal: bool = False,
    exam: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Grade:
    """Compare an agent's moves with perfect play.

    Race and 4×4 are graded in every position. On larger boards the agent plays itself `games`
    times (200) after `opening_moves` (6), and is graded from `empties` empty squares down (14;
    20 on 4×6). `positions` names a file of positions or games to grade it on instead, and
    `exam` the shipped positions, which need no solving.
    After `time_limit` seconds in all, `TimeLimitError` holds the finished part.
    """
    return grading.grade(
        find_agent(make_game(game), agent),
        Workers(workers, executor, progress),
        path=None if positions is None else file_path("positions", positions),
        exam=flag("exam", exam),
        skip_illegal=flag("skip_illegal", skip_illegal),
        games=games,
        empties=empties,
        opening_moves=opening_moves,
        time_limit=time_limit,
        seed=seed,
    )
