"""The public functions that measure agents.

An agent is a name with options, a policy, a `batched` policy, a saved `.npz`, a
Stable-Baselines3 model or its `.zip`, `file.py:function` or `package.module:function`.

`workers` is a number of local processes, and `executor` any `concurrent.futures.Executor`;
neither changes a result. Ctrl-C raises `Interrupted`, which holds the finished part.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from pathlib import Path

from sparring.agents.external.policies import Bot
from sparring.agents.search.searcher import DEFAULT_MEMORY_MB
from sparring.benchmarks.grading import grade as grading
from sparring.benchmarks.grading.grade import Grade
from sparring.benchmarks.matches import bench as tournament
from sparring.benchmarks.matches.playing import Match, play_matches
from sparring.benchmarks.results import BenchResult, MatchResult, PlayedGame
from sparring.benchmarks.solving.positions import Request, Solution, SolvedFile
from sparring.benchmarks.workers import Crew
from sparring.core.errors import Interrupted
from sparring.registry import agents as roster
from sparring.registry.games import GAMES, family, find_game


def make_policy(game: str, agent: object, *, seed: int = 0) -> Bot:
    """Any agent as `bot(observation, action_mask)`, for one observation or a batch of them."""
    return Bot(roster.find_agent(find_game(game), agent), seed)


def match(
    game: str,
    agent: object,
    opponent: object,
    *,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int = 0,
    batch_size: int | None = None,
    on_game: Callable[[PlayedGame], object] | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> MatchResult:
    """Play pairs of games with the seats swapped, and return `agent`'s record.

    `games` is 2,000 by default, or as few as 100 for agents that search deeply. Both games of a
    pair start with the same `opening_moves` random moves. `on_game` sees every game, in order.
    """
    found, crew = find_game(game), Crew(workers, executor, progress)
    players = roster.find_agent(found, agent), roster.find_agent(found, opponent)
    plan = Match.plan(*players, games, seed, opening_moves, batch_size)
    (tally,), interrupted = play_matches([plan], crew, on_game)
    if interrupted:
        raise Interrupted(plan.result(tally)) if tally.games else KeyboardInterrupt
    return plan.result(tally)


def bench(
    game: str,
    agents: object = (),
    *,
    opponents: object = (),
    ladder: bool = False,
    games: int | None = None,
    seed: int = 0,
    opening_moves: int | None = None,
    batch_size: int | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> BenchResult:
    """Match each of `agents` with each opponent; with no agents, the opponents with one another.

    The opponents are the quick baselines by default. `ladder` adds the strong agents, opens the
    games at random and fits Elo ratings.
    """
    found, crew = find_game(game), Crew(workers, executor, progress)
    usual = roster.ladder(found) if ladder else roster.baselines(found)
    if opening_moves is None:
        opening_moves = GAMES[family(found)].ladder_opening if ladder else 0
    return tournament.run(
        [roster.find_agent(found, each) for each in listed(agents)],
        [roster.find_agent(found, each) for each in listed(opponents) or usual],
        crew,
        ladder=ladder,
        games=games,
        seed=seed,
        opening_moves=opening_moves,
        batch_size=batch_size,
    )


def solve(
    game: str,
    position: str | int | None = None,
    *,
    detail: str | None = None,
    time_limit: float | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
) -> Solution:
    """Solve a sum, a transcript or an OBF line exactly; by default, the start.

    `detail` is "value", "best" (also the best moves and the principal line) or "all" (also every
    move's score): by default "all" up to 20 empty squares, and "best" above that. Raises
    `TimeLimitError` rather than return an unfinished search.
    """
    found = find_game(game)
    along = found.start() if position is None else found.line_to(position)
    return Request(found, detail, time_limit, memory_mb).solve(along)


def solve_file(
    game: str,
    path: str | os.PathLike[str],
    *,
    empties: int | None = None,
    detail: str | None = None,
    time_limit: float | None = None,
    memory_mb: int = DEFAULT_MEMORY_MB,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> SolvedFile:
    """Solve each line of a file, with `time_limit` for each.

    With `empties`, a transcript is solved where that many squares were left, not at its end.
    """
    request = Request(find_game(game), detail, time_limit, memory_mb)
    return request.solve_file(Path(path), empties, Crew(workers, executor, progress))


def grade(
    game: str,
    agent: object,
    *,
    games: int | None = None,
    empties: int | None = None,
    opening_moves: int | None = None,
    positions: str | os.PathLike[str] | None = None,
    seed: int = 0,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> Grade:
    """Compare an agent's moves with perfect play.

    Race and 4×4 are graded in every position. On larger boards the agent plays itself `games`
    times (200) after `opening_moves` (6), and is graded from `empties` empty squares down (14;
    20 on 4×6). `positions` names a file of positions or games to grade it on instead.
    """
    return grading.grade(
        roster.find_agent(find_game(game), agent),
        Crew(workers, executor, progress),
        path=None if positions is None else Path(positions),
        games=games,
        empties=empties,
        opening_moves=opening_moves,
        seed=seed,
    )


def listed(agents: object) -> list[object]:
    """One agent or several, as a list."""
    if isinstance(agents, Iterable) and not isinstance(agents, str) and not callable(agents):
        return list(agents)
    return [] if agents is None else [agents]
