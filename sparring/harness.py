"""The public functions that measure agents.

An agent is a name with options, a policy, a `batched` policy, a saved `.npz`, a
Stable-Baselines3 model or its `.zip`, `file.py:function` or `package.module:function`.

`workers` is a number of local processes, and `executor` any `concurrent.futures.Executor`;
neither changes a result. Ctrl-C raises `Interrupted`. That, or any other exception that ends a run,
holds the finished part as `partial`.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

from sparring import notebooks, pickling  # noqa: F401  # They set how things show, and pickle.
from sparring.agents.bot import Bot
from sparring.agents.solver import DEFAULT_MEMORY_MB, MAX_THREADS
from sparring.benchmarks.grading import grade as grading
from sparring.benchmarks.matches import bench as benchmarking
from sparring.benchmarks.matches import compare as comparing
from sparring.benchmarks.matches import tournament as round_robin
from sparring.benchmarks.matches.playing import Match, play_matches
from sparring.benchmarks.matches.sprt import SPRT
from sparring.benchmarks.results import (
    BenchResult,
    Comparison,
    Evaluation,
    Grade,
    MatchResult,
    Solution,
    SolvedFile,
    TournamentResult,
)
from sparring.benchmarks.solving import evaluating
from sparring.benchmarks.solving.positions import SolveOptions
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keeping
from sparring.core.validation import brief, file_path, flag, whole_number
from sparring.envs.game import Game, only_position
from sparring.envs.opening_sets import make_openings, varied_plies
from sparring.envs.records.record import GameRecord
from sparring.envs.state import State, unwrap
from sparring.registry.agents import find_agent
from sparring.registry.built_in import baselines
from sparring.registry.built_in import ladder as ladder_of
from sparring.registry.games import make_game
from sparring.registry.lineups import find_agents

_MOST_IN_TOURNAMENT = 100


def make_policy(game: str | Game, agent: object, *, seed: int = 0) -> Bot:
    """Any agent as `bot(observation, action_mask)`, for one observation or a batch of them."""
    return Bot(find_agent(make_game(game), agent), seed)


def match(
    game: str | Game,
    agent: object,
    opponent: object,
    *,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int = 0,
    openings: object = None,
    batch_size: int | None = None,
    on_game: Callable[[GameRecord], object] | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> MatchResult:
    """Play pairs of games with the seats swapped, and return `agent`'s record.

    `games` is 2,000 by default, or as few as 50 for agents that search deeply. Both games of a
    pair start with the same `opening_moves` random moves, or the same one of `openings`:
    "balanced", a file or a list of positions. `on_game` sees every game, in order.
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    if on_game is not None and not callable(on_game):
        raise SparringError(f"on_game must be a function, not {brief(on_game)}")
    players = find_agent(found, agent), find_agent(found, opponent)
    plan = Match.plan(
        *players, games, seed, make_openings(found, opening_moves, openings), batch_size
    )
    tally = plan.tally()
    with keeping(lambda: plan.result(tally) if tally.games else None):
        play_matches([plan], [tally], pool, on_game)
    return plan.result(tally)


def bench(
    game: str | Game,
    agents: object = (),
    *,
    opponents: object = (),
    ladder: bool = False,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int | None = None,
    openings: object = None,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> BenchResult:
    """Match each of `agents` with each opponent; with no agents, the opponents with one another.

    The opponents are the quick baselines by default. `ladder` adds the strong agents, opens the
    games at random and fits Elo ratings. A dict of agents gives them their names.
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    ladder = flag("ladder", ladder)
    usual = ladder_of(found) if ladder else baselines(found)
    opened = make_openings(found, opening_moves, openings, found.spec.ladder_opening * ladder)
    plan = partial(Match.plan, games=games, seed=seed, openings=opened, batch_size=batch_size)
    players = find_agents(found, agents), find_agents(found, opponents) or find_agents(found, usual)
    return benchmarking.run(*players, plan, pool, ladder=ladder, games=games)


def compare(
    game: str | Game,
    new: object,
    old: object,
    *,
    elo: tuple[float, float] = (0, 20),
    alpha: float = 0.05,
    beta: float = 0.05,
    games: int = comparing.USUAL_CAP,
    seed: int = 0,
    opening_moves: int | None = None,
    openings: object = None,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Comparison:
    """Play pairs of games until it is clear whether `new` is stronger than `old`, or up to `games`.

    If `new` is `elo[0]` stronger, the verdict is "stronger" with chance `alpha` at most. If it is
    `elo[1]` stronger, it is "not stronger" with chance `beta` at most. Games open at random.
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    sprt, players = SPRT(elo, alpha, beta), (find_agent(found, new), find_agent(found, old))
    opened = make_openings(found, opening_moves, openings, varied_plies(found))
    cap = comparing.USUAL_CAP if games is None else games
    return comparing.run(Match.plan(*players, cap, seed, opened, batch_size), sprt, pool)


def tournament(
    game: str | Game,
    agents: object,
    *,
    ladder: bool = False,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int | None = None,
    openings: object = None,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> TournamentResult:
    """A round robin of a list of agents, a dict that names them, or files such as "ckpt/*.npz".

    The first agent is rated 0. With `ladder` they also meet its agents, and `random` is 0.
    Games open at random.
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    players = find_agents(found, agents, _MOST_IN_TOURNAMENT, in_order=True)
    if len(players) < 2:
        raise SparringError("a tournament needs two agents or more")
    ladder = flag("ladder", ladder)
    opened = make_openings(
        found, opening_moves, openings, found.spec.ladder_opening if ladder else varied_plies(found)
    )
    plan = partial(Match.plan, games=games, seed=seed, openings=opened, batch_size=batch_size)
    rungs = find_agents(found, ladder_of(found)) if ladder else []
    return round_robin.run(players, rungs, plan, pool, games)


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
