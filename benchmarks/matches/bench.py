"""A benchmark: many matches, and the ratings that they imply."""

import copy
import itertools
from collections import Counter
from collections.abc import Collection, Sequence

from sparring.agents.agent import Agent
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.matches.playing import Match, play_matches
from sparring.benchmarks.matches.tally import Tally
from sparring.benchmarks.results import BenchResult, Rating
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keeping

ANCHOR = "random"
"""The agent whose rating is 0."""


def run(
    agents: Sequence[Agent],
    opponents: Sequence[Agent],
    workers: Workers,
    *,
    ladder: bool,
    games: int | None,
    seed: int,
    opening_moves: int,
    batch_size: int | None,
) -> BenchResult:
    """Each agent against each opponent; with no agents, the opponents against one another."""
    game = opponents[0].game
    stored = ratings.stored(game.name) if ladder and agents else {}
    if not all(_built_in(opponent) in stored for opponent in opponents):
        stored = {}
    reserved = {a.name for a in (*agents, *opponents) if _built_in(a)} | set(stored)
    agents, opponents = named_apart(agents, reserved), named_apart(opponents, reserved)
    players = [*opponents, *agents]
    if ladder and not stored and all(_built_in(opponent) != ANCHOR for opponent in opponents):
        raise SparringError(
            f"these opponents have no stored ratings, so add {ANCHOR}, which is rated 0"
        )

    pairings = list(itertools.product(range(len(opponents), len(players)), range(len(opponents))))
    if not agents or (ladder and not stored):
        pairings += [(a, b) for a in reversed(range(len(opponents))) for b in range(a)]
    if not pairings:
        raise SparringError("a benchmark needs an agent, or at least two opponents")
    matches = [
        Match.plan(players[a], players[b], games, seed, opening_moves, batch_size)
        for a, b in pairings
    ]
    tallies = [Tally() for _ in matches]

    def result(partial: bool) -> BenchResult:
        return BenchResult(
            game=game.name,
            matches=tuple(m.result(t) for m, t in zip(matches, tallies, strict=True) if t.games),
            ratings=rate(players, pairings, tallies, stored) if ladder and not partial else (),
            settings={
                "agents": [agent.name for agent in agents],
                "opponents": [opponent.name for opponent in opponents],
                "ladder": ladder,
                "games": None if games is None else matches[0].games,
                "seed": matches[0].seed,
                "opening_moves": matches[0].openings.plies,
            },
            partial=partial,
        )

    with keeping(lambda: result(partial=True)):
        play_matches(matches, tallies, workers)
        return result(partial=False)


def named_apart(agents: Sequence[Agent], reserved: Collection[str]) -> list[Agent]:
    """Number the agents that share a name, as two lambdas do, or that took a built-in's."""
    seen, named = Counter[str](), []
    for agent in agents:
        seen[agent.name] += 1
        if (number := seen[agent.name] + (agent.name in reserved and not _built_in(agent))) > 1:
            agent = copy.copy(agent)
            agent.name += f" #{number}"
        named.append(agent)
    return named


def rate(
    players: Sequence[Agent],
    pairings: Sequence[tuple[int, int]],
    tallies: Sequence[Tally],
    stored: dict[str, Rating],
) -> tuple[Rating, ...]:
    """One rating for each agent, however often and under whatever names it was given."""
    identities = [player.identity for player in players]
    distinct = [
        player for n, player in enumerate(players) if identities.index(player.identity) == n
    ]
    numbers = {player.identity: number for number, player in enumerate(distinct)}
    known = stored or {ANCHOR: Rating(ANCHOR, 0.0, Interval(0.0, 0.0), False)}
    anchors = {n: known[key].elo for n, p in enumerate(distinct) if (key := _built_in(p)) in known}
    outcomes = dict[frozenset[int], ratings.Outcome]()  # A match played again is no new evidence.
    for pairing, tally in zip(pairings, tallies, strict=True):
        a, b = (numbers[identities[each]] for each in pairing)
        outcome = ratings.Outcome(a, b, tally.overall().score, tally.worth())
        outcomes.setdefault(frozenset((a, b)), outcome)
    rated = list(known.values())
    for number, (elo, interval) in ratings.fit(
        len(distinct), list(outcomes.values()), anchors
    ).items():
        rated.append(Rating(distinct[number].name, elo, interval, False))
    return tuple(sorted(rated, key=lambda rating: -rating.elo))


def _built_in(agent: Agent) -> str:
    """Its full name if it is a built-in agent; else nothing."""
    return str(agent.identity.key) if agent.identity and agent.identity.built_in else ""
