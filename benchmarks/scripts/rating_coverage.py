"""How often the 95% intervals of ratings hold the truth, in real games on small boards.

    python benchmarks/scripts/rating_coverage.py [--trials N]

Copies of one agent are truly equal. Other agents' true ratings are those that fit the scores of
very long matches, with every match weighing alike.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import sparring
from sparring.agents.registry import find_agents
from sparring.benchmarks.league import ratings
from sparring.benchmarks.league.playing import League
from sparring.benchmarks.league.result import BenchResult, Rating, TournamentResult
from sparring.benchmarks.match.playing import MatchSettings
from sparring.benchmarks.match.resuming import Checkpoint
from sparring.benchmarks.workers.pool import Workers
from sparring.games.openings import RandomOpenings

SMALL, LARGER, RACE = "reversegam-4x4", "reversegam-6x6", "race-to-21"
RUNGS = ["random", "worst", "corner-side-best", "corner-best"]
OPENINGS = ["a2a1", "a2a3", "a2c1", "b1a1", "b1c1"]
LONG_RUN = 200
"""How many times longer the matches are that give the truth."""


class Case(NamedTuple):
    play: Callable[..., BenchResult | TournamentResult]
    """A function of the keywords `games` and `seed`."""
    games: int = 100
    are_copies: bool = False


def with_epsilons(agent: str, *chances: float) -> list[str]:
    return [f"{agent}{',' if ':' in agent else ':'}epsilon={chance}" for chance in chances]


def copies(agent: str, chance: float, count: int) -> list[str]:
    """Name equal agents that Sparring takes for different ones, as it would copies of a file."""
    return with_epsilons(agent, *(chance + 1e-12 * n for n in range(count)))


def tournament(game: str, agents: object, **settings: Any) -> Callable[..., TournamentResult]:
    return partial(sparring.tournament, game, agents, **settings)


def bench(game: str, agents: list[str], rungs: list[str]) -> Callable[..., BenchResult]:
    return partial(sparring.bench, game, agents, opponents=rungs, ladder=True)


def on_a_new_ladder(games: int, seed: int) -> BenchResult:
    """Rate the rungs in short matches, and place an agent against those ratings in long ones."""
    game = sparring.make_game(SMALL)
    rungs = sparring.tournament(game, RUNGS, games=games // 10, seed=2 * seed, opening_moves=2)
    stored = {r.agent: Rating(r.agent, r.elo, r.interval, True) for r in rungs.ratings}
    players = find_agents(game, [*with_epsilons("corner-best", 0.1), *RUNGS])
    settings = MatchSettings(games, 2 * seed + 1, RandomOpenings(game.rules, 2))
    league = League(players, [(0, rung) for rung in range(1, len(players))], settings, stored, None)
    return league.run("bench", BenchResult, {}, Workers(), Checkpoint())


SIMILAR = with_epsilons("corner-best", 0.05, 0.1, 0.15, 0.2, 0.25)
FIXED = {
    "first": sparring.batched(lambda boards, masks: masks.argmax(axis=1)),
    "last": sparring.batched(lambda boards, masks: masks.cumsum(axis=1).argmax(axis=1)),
}
CASES = {
    "12 copies of one agent": Case(tournament(SMALL, copies("corner-best", 0.1, 12)), 100, True),
    "6 copies, with no opening moves": Case(
        tournament(LARGER, copies("corner-best", 0.1, 6), opening_moves=0), are_copies=True
    ),
    "5 nearly deterministic copies": Case(
        tournament(RACE, copies("optimal-stall", 0.02, 5)), are_copies=True
    ),
    "5 similar agents": Case(tournament(LARGER, SIMILAR)),
    "the same, with 10 games a match": Case(tournament(LARGER, SIMILAR), games=10),
    "3 similar agents, one given twice": Case(tournament(LARGER, [*SIMILAR[:3], SIMILAR[1]])),
    "5 similar agents, 5 listed openings": Case(tournament(SMALL, SIMILAR, openings=OPENINGS)),
    "2 deterministic and 2 similar agents, 5 listed openings": Case(
        tournament(SMALL, FIXED | {name: name for name in SIMILAR[:2]}, openings=OPENINGS), 1000
    ),
    "tournament --ladder": Case(tournament(RACE, with_epsilons("optimal", 0.2, 0.25), ladder=True)),
    "bench --ladder, stored rungs": Case(bench(SMALL, SIMILAR[:2], RUNGS)),
    "bench --ladder, stored rungs that are unsure": Case(on_a_new_ladder, games=1000),
    "bench --ladder, no stored rungs": Case(
        bench(RACE, with_epsilons("optimal", 0.5, 0.55), ["random", *copies("random", 0.5, 3)])
    ),
}


def true_ratings(long_run: BenchResult | TournamentResult) -> dict[str, float]:
    rated = long_run.ratings
    numbers = {name: n for n, r in enumerate(rated) for name in (r.agent, *r.aliases)}
    scores = {
        frozenset([a, b]): ratings.Outcome(a, b, match.score, match.games)
        for match in long_run.matches
        if (a := numbers[match.agent]) != (b := numbers[match.opponent])
    }
    anchors = {n: rating.elo for n, rating in enumerate(rated) if not _is_fitted(rating)}
    fitted = ratings.fit(len(rated), list(scores.values()), anchors)
    return {rated[n].agent: elo for n, (elo, _) in fitted.items()}


def coverage(case: Case, trials: int) -> float:
    """The share of the fitted ratings' intervals that hold the truth, over so many seeds."""
    truth = {}
    if not case.are_copies:
        truth = true_ratings(case.play(games=LONG_RUN * case.games, seed=trials))
    held = [
        rating.interval.low <= (truth[rating.agent] if truth else 0) <= rating.interval.high
        for seed in range(trials)
        for rating in filter(_is_fitted, case.play(games=case.games, seed=seed).ratings)
    ]
    return float(np.mean(held))


def _is_fitted(rating: Rating) -> bool:
    return not rating.stored and rating.interval != (0, 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure how often ratings' intervals are right.")
    parser.add_argument("--trials", type=int, default=300, help="how many seeds each case tries")
    seeds = parser.parse_args().trials
    for name, each in CASES.items():
        print(f"{coverage(each, seeds):.1%}  {name}", flush=True)
