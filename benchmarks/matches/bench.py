"""A benchmark: agents against opponents, or the opponents against one another."""

import itertools
from collections.abc import Sequence

from sparring.agents.agent import Agent
from sparring.benchmarks.matches.league import (
    ANCHOR,
    League,
    Planner,
    anchor_among,
    named_apart,
    stored_ratings,
)
from sparring.benchmarks.results import BenchResult
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keeping


def run(
    agents: Sequence[Agent],
    opponents: Sequence[Agent],
    plan: Planner,
    workers: Workers,
    *,
    ladder: bool,
    games: int | None,
) -> BenchResult:
    stored = stored_ratings(opponents) if ladder and agents else {}
    opponents, agents = named_apart([opponents, agents], stored)
    players, zero = [*opponents, *agents], anchor_among(opponents)
    if ladder and not stored and not zero:
        raise SparringError(
            f"these opponents have no stored ratings, so add {ANCHOR}, which is rated 0"
        )
    pairings = list(itertools.product(range(len(opponents), len(players)), range(len(opponents))))
    if not agents or (ladder and not stored):
        pairings += [(a, b) for a in reversed(range(len(opponents))) for b in range(a)]
    if not pairings:
        raise SparringError("a benchmark needs an agent, or at least two opponents")
    league = League(players, pairings, plan)

    def result(partial: bool) -> BenchResult:
        settings = {
            "agents": [agent.name for agent in agents],
            "opponents": [opponent.name for opponent in opponents],
            "ladder": ladder,
        }
        rated = league.rate(stored, zero) if ladder and not partial else ()
        return BenchResult(
            players[0].game.name,
            league.results(),
            rated,
            settings | league.settings(games),
            partial,
        )

    with keeping(lambda: result(partial=True)):
        league.play(workers)
        return result(partial=False)
