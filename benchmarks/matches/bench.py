"""A benchmark: many matches, and the ratings that they imply."""

import copy
import itertools
from collections import Counter
from collections.abc import Sequence

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.matches.playing import Match, play_matches
from sparring.benchmarks.matches.tally import Tally
from sparring.benchmarks.results import BenchResult, Rating
from sparring.benchmarks.workers import Crew
from sparring.core.errors import Interrupted, SparringError
from sparring.envs.rules import Agent

ANCHOR = "random"
"""The agent whose rating is 0."""


def run(
    agents: Sequence[Agent],
    opponents: Sequence[Agent],
    crew: Crew,
    *,
    ladder: bool,
    games: int | None,
    seed: int,
    opening_moves: int,
    batch_size: int | None,
) -> BenchResult:
    """Each agent against each opponent; with no agents, the opponents against one another."""
    agents, opponents = _named_apart(agents), _named_apart(opponents)
    game, players = opponents[0].game, [*opponents, *agents]
    stored = ratings.stored(game.name) if ladder and agents else {}
    if not all(opponent.name in stored for opponent in opponents):
        stored = {}
    if ladder and not stored and all(opponent.name != ANCHOR for opponent in opponents):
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
    tallies, interrupted = play_matches(matches, crew)

    played = [pair for pair in zip(matches, tallies, strict=True) if pair[1].games]
    result = BenchResult(
        game=game.name,
        matches=tuple(match.result(tally) for match, tally in played),
        ratings=_rate(players, len(opponents), pairings, tallies, stored)
        if ladder and not interrupted
        else (),
        settings={
            "agents": [agent.name for agent in agents],
            "opponents": [opponent.name for opponent in opponents],
            "ladder": ladder,
            "games": None if games is None else matches[0].games,
            "seed": matches[0].seed,
            "opening_moves": matches[0].opening_moves,
        },
        partial=interrupted,
    )
    if interrupted:
        raise Interrupted(result)
    return result


def _named_apart(agents: Sequence[Agent]) -> list[Agent]:
    """Number the agents that share a name, as two lambdas do."""
    seen, named = Counter[str](), []
    for agent in agents:
        seen[agent.name] += 1
        if seen[agent.name] > 1:
            agent = copy.copy(agent)
            agent.name += f" #{seen[agent.name]}"
        named.append(agent)
    return named


def _rate(
    players: Sequence[Agent],
    opponents: int,
    pairings: Sequence[tuple[int, int]],
    tallies: Sequence[Tally],
    stored: dict[str, Rating],
) -> tuple[Rating, ...]:
    names = [player.name for player in players]
    if stored:
        anchors = {number: stored[names[number]].elo for number in range(opponents)}
        rated = list(stored.values())
    else:
        anchors = {names.index(ANCHOR): 0.0}
        rated = [Rating(ANCHOR, 0.0, Interval(0.0, 0.0), False)]
    outcomes = [
        ratings.Outcome(*pairing, tally.overall().score, tally.worth())
        for pairing, tally in zip(pairings, tallies, strict=True)
    ]
    for number, (elo, interval) in ratings.fit(len(players), outcomes, anchors).items():
        rated.append(Rating(names[number], elo, interval, False))
    return tuple(sorted(rated, key=lambda rating: -rating.elo))
