"""The public functions that measure against perfect play."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from sparring.agents.learning.saving import TrainedAgent
from sparring.agents.registry import find_agent, find_evaluation
from sparring.agents.search import move_values
from sparring.agents.search.move_values import Evaluation
from sparring.agents.search.position_sampling import Sampler
from sparring.agents.search.solver import DEFAULT_MEMORY_MB, MAX_THREADS
from sparring.benchmarks.exploit import attacking
from sparring.benchmarks.exploit.result import ExploitResult
from sparring.benchmarks.grade import grading, plans
from sparring.benchmarks.grade.result import Grade
from sparring.benchmarks.solve import Solution, SolvedFile, SolveOptions
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.public import public
from sparring.core.random_keys import seed_keys
from sparring.core.validation import file_path, flag, positive_seconds, whole_number
from sparring.games.game import Game, make_game, only_position
from sparring.games.openings import MOST_OPENINGS
from sparring.games.records import reading
from sparring.games.records.record import GameRecord
from sparring.games.state import State, unwrap, wrap


@public
def solve(
    game: str | Game,
    position: State | str | int | Sequence[int] | GameRecord | None = None,
    *,
    detail: str | None = None,
    time_limit: float | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
    threads: int = 1,
) -> Solution:
    """Find the exact value and the best moves of one position.

    Args:
        game: A game's name, or what `make_game` returns.
        position: A `State` of one position, text that `Game.parse` reads, a list of actions, or a
            `GameRecord`, which is solved where it ends. By default, the start.
        detail: How much to find: "value"; "best", which adds the best moves and a perfect line of
            play; or "all", which adds every move's score and takes several times as long. By
            default it is "all" with at most 20 moves left or in Connect Four, and else "best".
        time_limit: The most seconds to search for. By default there is no limit.
        memory_mb: The size of the transposition table, in megabytes.
        threads: How many threads share the search. They change no answer.

    Returns:
        A `Solution`.

    Raises:
        PositionError: If the position cannot be read, or holds an illegal move.
        TimeLimitError: If the time ran out. Its message gives the bounds that were proved.
        SparringError: If the position is too early in the game for its solver, or for `memory_mb`.

    Examples:
        >>> solution = sparring.solve("reversegam-4x4", "a2")
        >>> solution.value, solution.best_moves
        (10, ('a1',))
    """
    found = make_game(game)
    options = SolveOptions(found, detail, time_limit, memory_mb, threads)
    if isinstance(position, State):
        return options.solve(only_position(found, position))
    record = found.notation.record_of(() if position is None else position)
    return options.solve(found.notation.replay(record)[-1], record.forfeit)


@public
def solve_file(
    game: str | Game,
    path: str | os.PathLike[str],
    *,
    empties: int | None = None,
    skip_illegal: bool = False,
    format: str | None = None,
    moves_column: str | int | None = None,
    detail: str | None = None,
    time_limit: float | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
    threads: int = 1,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> SolvedFile:
    r"""Solve each position or game in a file.

    Args:
        game: A game's name, or what `make_game` returns.
        path: A file in any format that `read_games` reads.
        empties: Solve each game where it first had at most this many moves left. By default a game
            is solved where it ends. One that stops too early is skipped, with a note.
        skip_illegal: Whether to skip a game that cannot be read or played, and not raise an error.
        format: The file's format, as in `read_games`. By default its content tells.
        moves_column: The heading or the number of its column of moves, as in `read_games`.
        detail: "value", "best" or "all", as in `solve`.
        time_limit: The most seconds for each position. One that needs more goes into `unsolved`.
        memory_mb: The size of each worker's transposition table, in megabytes.
        threads: How many threads share each search. For many small ones, `workers` does better.
        workers: How many cores share the work. The result does not depend on it.
        executor: A `concurrent.futures.Executor` to run the work on instead, such as a cluster's.
        progress: Whether to show a progress bar on a terminal.

    Returns:
        A `SolvedFile`.

    Raises:
        PositionError: If the file has a fault, or holds nothing that can be solved.

    Examples:
        >>> with open("sums.txt", "w") as file:
        ...     print("16", "18", sep="\n", file=file)
        >>> solved = sparring.solve_file("race-to-21", "sums.txt")
        >>> {line: solution.value for line, solution in solved.solutions.items()}
        {1: 1, 2: -1}
    """
    options = SolveOptions(make_game(game), detail, time_limit, memory_mb, threads)
    pool = Workers(workers, executor, progress)
    if empties is not None:
        empties = whole_number("empties", empties, 0, options.game.spec.max_moves_left)
    file = _read(options.game, file_path("path", path), skip_illegal, format, moves_column)
    return options.solve_file(file, empties, pool)


@public
def evaluate(
    game: str | Game,
    state: State,
    *,
    depth: int = move_values.USUAL_DEPTH,
    threads: int = 1,
    network: str | os.PathLike[str] | TrainedAgent | None = None,
) -> Evaluation:
    """Find the value of every legal move in a batch of positions.

    A position with at most `depth` moves left is solved. Earlier ones are estimated in
    Reversegam on 8×8 and 6×6, and solved in every other game.

    Args:
        game: A game's name, or what `make_game` returns.
        state: A `State` of `n` positions.
        depth: How many plies the search looks ahead.
        threads: How many threads share the search. They change no value.
        network: An agent from the "nnue" learner, or its file, whose network makes the estimates
            in place of Sparring's own. Exact values stay the same.

    Returns:
        An `Evaluation`, with `action_values`, `(n, action_count)`, and `exact`, `(n,)`.

    Raises:
        SparringError: If a position that must be solved is too early in the game for that.

    Examples:
        >>> game = sparring.make_game("reversegam")
        >>> found = sparring.evaluate(game, game.parse(["f5d6", "f5f6e6f4"]), depth=2)
        >>> found.action_values.shape, found.exact.tolist()
        ((2, 65), [False, False])
    """
    found = make_game(game)
    return move_values.evaluate(
        found,
        unwrap(found, state),
        whole_number("depth", depth, 1),
        whole_number("threads", threads, 1, MAX_THREADS),
        None if network is None else find_evaluation(found, network)[1],
    )


@public
def sample_positions(
    game: str | Game,
    count: int,
    *,
    empties: int | tuple[int, int] | None = None,
    decisive: bool = False,
    seed: int = 0,
) -> State:
    """Draw varied, realistic positions, each from a game of its own between fallible players.

    None is finished, and none is a position of the game's exam or a symmetric copy of one.

    Args:
        game: A game's name, or what `make_game` returns.
        count: How many positions, up to a million. They all differ, unless the game has too few.
        empties: How many moves are left, which in Reversegam is the count of empty squares: a
            number, or a pair `(fewest, most)` with both ends included. By default any number or,
            with `decisive`, up to the game's usual number for `grade`.
        decisive: Whether to keep only positions in which the choice of move changes the result
            under perfect play. Each must be solved, so this suits endgames and small games.
        seed: Fixes the positions.

    Returns:
        A `State` of `count` positions in a random order, with their `histories`.

    Raises:
        SparringError: If the game has no such position, cannot count its moves left, or is too
            large to solve with so many.

    Examples:
        >>> state = sparring.sample_positions("reversegam", 100, empties=8, decisive=True)
        >>> len(state), set((64 - state.observation.sum(axis=(1, 2, 3))).tolist())
        (100, {8})
    """
    found, count = make_game(game), whole_number("count", count, 0, MOST_OPENINGS)
    sampler = Sampler(found, empties, flag("decisive", decisive))
    positions, histories = sampler.sample(count, seed_keys([seed]))
    return wrap(found, positions, histories=histories)


@public
def grade(
    game: str | Game,
    agent: object,
    *,
    games: int | None = None,
    empties: int | None = None,
    opening_moves: int | None = None,
    positions: State | str | os.PathLike[str] | None = None,
    skip_illegal: bool = False,
    format: str | None = None,
    moves_column: str | int | None = None,
    exam: bool = False,
    questions: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Grade:
    """Compare an agent's moves with perfect play.

    In a game that is small enough to list its positions, all of them are graded. In a larger one
    the agent plays against itself, and the ends of those games are graded. `positions` and `exam`
    choose other positions.

    Args:
        game: A game's name, or what `make_game` returns.
        agent: Any agent that `match` takes, such as a name, a file or a policy.
        games: How many games the agent plays against itself. By default 200, or 20 for a
            language model.
        empties: Grade only positions with at most this many moves left. The default is the game's
            own, from 12 to 20. Connect Four, a small game and an exam are graded whole by default.
        opening_moves: How many random moves open each of those games. By default 6.
        positions: A `State` to grade on, or a file of positions or games in a format that
            `read_games` reads. The agent chooses its own move in each position.
        skip_illegal: Whether to skip a faulty game in that file, and not raise an error.
        format: The file's format, as in `read_games`. By default its content tells.
        moves_column: The heading or the number of its column of moves, as in `read_games`.
        exam: Whether to grade on the game's shipped positions, which need no solving and are the
            same for every agent.
        questions: Shortens the exam to its first so many questions, which are a fair sample of it.
        time_limit: The most seconds for the whole grade. By default there is no limit.
        seed: Fixes the openings and the agent's random choices.
        workers: How many cores share the work. The result does not depend on it.
        executor: A `concurrent.futures.Executor` to run the work on instead, such as a cluster's.
        progress: Whether to show a progress bar on a terminal.

    Returns:
        A `Grade`.

    Raises:
        TimeLimitError: If the time ran out. Its `partial` is the grade of the finished part.
        SparringError: If an argument does not apply to the positions chosen, or if `exam` is
            asked of a game that has none.

    Examples:
        >>> grade = sparring.grade("race-to-21", lambda observation, mask: 0)  # Always add 1.
        >>> grade.kept, grade.decisive
        (6.0, 13)
    """
    found = make_game(game)
    player, pool = find_agent(found, agent), Workers(workers, executor, progress)
    is_file = not isinstance(positions, State | None)
    path = file_path("positions", positions) if is_file else None
    seed = whole_number("seed", seed, 0)
    if path is None:
        _refuse_unused("no file of positions is given", format=format, moves_column=moves_column)
    if empties is not None:
        empties = whole_number("empties", empties, 1, found.spec.max_moves_left)
    endgame = empties or found.spec.graded_moves_left
    self_play = {"games": games, "opening_moves": opening_moves}
    if not flag("exam", exam):
        _refuse_unused("the exam is not asked for", questions=questions)
    if exam:
        _refuse_unused("the exam's positions are fixed", positions=positions, **self_play)
        plan = plans.from_exam(player, seed, empties, questions)
    elif isinstance(positions, State):
        _refuse_unused("positions are given", **self_play)
        plan = plans.from_state(player, seed, positions, empties)
    elif path is not None:
        _refuse_unused("positions come from a file", **self_play)
        file = _read(found, path, skip_illegal, format, moves_column)
        plan = plans.from_file(player, seed, file, endgame)
    elif found.rules.reachable is not None:
        _refuse_unused(f"every position of {found.name} is graded", **self_play)
        plan = plans.every_position(player, seed, found.rules.reachable, empties)
    else:
        plan = plans.own_games(player, seed, endgame, games, opening_moves)
    return grading.run(player, plan, seed, time_limit, pool)


@public
def exploit(
    game: str | Game,
    agent: object,
    *,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = 0,
    progress: bool = True,
) -> ExploitResult:
    """Search for the game that beats an agent by most, from each seat.

    The search asks the agent itself how it would reply. Each game that it finds is then played
    against the agent afresh, which shows whether it is a weakness or only luck.

    Args:
        game: A game's name, or what `make_game` returns.
        agent: The agent, in any form that `match` takes.
        seconds: How long both attacks may take together. By default 10, but a language model has
            no limit. They end sooner if they have searched everything.
        calls: The most calls to make to a language model; by default 1,000.
        seed: Fixes every random choice. How far the search gets still depends on the clock.
        progress: Whether a long run shows a progress bar on a terminal.

    Returns:
        The two games, their margins, and how the attacks did in fresh games.

    Raises:
        SparringError: An argument is bad, a policy failed, or the budget is too small for a game.
        Interrupted: Ctrl-C was pressed. An attack that was finished is in its `partial`.

    Examples:
        >>> found = sparring.exploit("reversegam", "master:depth=2")
        >>> found.margins, found.games[0].winner
        ((64, 64), 0)
    """
    player = find_agent(make_game(game), agent)
    if player.traits.is_language_model:
        calls = attacking.USUAL_CALLS if calls is None else whole_number("calls", calls, 1)
    else:
        _refuse_unused("the agent is no language model", calls=calls)
        seconds = attacking.USUAL_SECONDS if seconds is None else seconds
    seconds = None if seconds is None else positive_seconds("seconds", seconds)
    seed, progress = whole_number("seed", seed, 0), flag("progress", progress)
    return attacking.run(player, seconds, calls, seed, progress)


def _read(
    game: Game, path: Path, skip_illegal: bool, format: str | None, moves_column: str | int | None
) -> reading.GameFile:
    skips = flag("skip_illegal", skip_illegal)
    return reading.read(
        game.notation, path, skip_illegal=skips, format=format, moves_column=moves_column
    )


def _refuse_unused(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise SparringError(f"{name} does not apply, since {reason}")
