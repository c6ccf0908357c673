"""A round robin, with ratings and any cycles."""

import itertools
from collections import deque
from collections.abc import Sequence

from sparring.agents.agent import Agent
from sparring.benchmarks.matches.league import (
    League,
    Planner,
    anchor_among,
    named_apart,
    stored_ratings,
)
from sparring.benchmarks.results import MatchResult, TournamentResult
from sparring.benchmarks.workers.pool import Workers
from sparring.core.interrupts import keeping

_MOST_CYCLES = 10


def run(
    agents: Sequence[Agent],
    rungs: Sequence[Agent],
    plan: Planner,
    workers: Workers,
    games: int | None,
) -> TournamentResult:
    """With `rungs`, each agent also meets those, and all are rated on their ladder."""
    stored = stored_ratings(rungs) if rungs else {}
    on_ladder = bool(rungs)
    rungs = [rung for rung in rungs if all(rung.identity != agent.identity for agent in agents)]
    (players,) = named_apart([[*agents, *rungs]], stored)
    count = len(agents)
    pairings = [(b, a) for a, b in itertools.combinations(range(count), 2)]
    pairings += itertools.product(range(count), range(count, len(players)))
    if not stored:
        pairings += [(b, a) for a, b in itertools.combinations(range(count, len(players)), 2)]
    league = League(players, pairings, plan)
    names = tuple(player.name for player in players[:count])
    zero = anchor_among(players) if on_ladder else players[0]

    def result(partial: bool) -> TournamentResult:
        matches = league.results()
        return TournamentResult(
            game=players[0].game.name,
            agents=names,
            matches=matches,
            ratings=() if partial else league.rate(stored, zero),
            cycles=cycles([m for m in matches if m.agent in names and m.opponent in names]),
            settings={"agents": list(names), "ladder": on_ladder} | league.settings(games),
            partial=partial,
        )

    with keeping(lambda: result(partial=True)):
        league.play(workers)
        return result(partial=False)


def cycles(matches: Sequence[MatchResult]) -> tuple[tuple[str, ...], ...]:
    """The shortest rings of wins, where a win's whole interval is above a half."""
    beats: dict[str, list[str]] = {name: [] for m in matches for name in (m.opponent, m.agent)}
    for match in matches:
        if match.score_interval.low > 0.5:
            beats[match.agent].append(match.opponent)
        elif match.score_interval.high < 0.5:
            beats[match.opponent].append(match.agent)
    found = dict[frozenset[str], tuple[str, ...]]()
    for start in beats:
        paths, seen = deque[tuple[str, ...]]([(start,)]), {start}
        while paths and start not in beats[paths[0][-1]]:
            path = paths.popleft()
            paths += [(*path, loser) for loser in beats[path[-1]] if loser not in seen]
            seen.update(beats[path[-1]])
        if paths:
            found.setdefault(frozenset(paths[0]), paths[0])
    return tuple(sorted(found.values(), key=len)[:_MOST_CYCLES])
