"""The public functions that measure agents.

An agent is a name with options, a policy, a `batched` policy, a saved `.npz`, a
Stable-Baselines3 model or its `.zip`, `file.py:function` or `package.module:function`.

`workers` is a number of local processes, and `executor` any `concurrent.futures.Executor`;
neither changes a result. Ctrl-C raises `Interrupted`. That, or any other exception that ends a run,
holds the finished part as `partial`.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

from sparring.agents.bot import Bot
from sparring.benchmarks.matches import compare as comparing
from sparring.benchmarks.matches import league
from sparring.benchmarks.matches.compare import SPRT
from sparring.benchmarks.matches.playing import Match, play_matches
from sparring.benchmarks.reports.comparisons import Comparison
from sparring.benchmarks.reports.leagues import BenchResult, TournamentResult
from sparring.benchmarks.reports.matches import MatchResult
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keep_partial_result
from sparring.core.validation import brief, flag
from sparring.envs.game import Game
from sparring.envs.openings import make_openings, varied_plies
from sparring.envs.records.record import GameRecord
from sparring.registry.agents import baselines, find_agent
from sparring.registry.agents import ladder as ladder_of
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
    with keep_partial_result(lambda: plan.result(tally) if tally.games else None):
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
    return league.run_bench(*players, plan, pool, ladder=ladder, games=games)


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
    return league.run_tournament(players, rungs, plan, pool, games)
