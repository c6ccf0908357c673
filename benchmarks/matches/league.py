"""Many matches among named players, and the ratings that they imply."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from sparring.agents.agent import Agent, Identity
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.matches.playing import Match, play_matches
from sparring.benchmarks.results import MatchResult, Rating
from sparring.benchmarks.workers.pool import Workers

Planner: TypeAlias = Callable[[Agent, Agent], Match]

ANCHOR = "random"
"""The agent whose rating is 0."""


class League:
    def __init__(
        self, players: Sequence[Agent], pairings: Sequence[tuple[int, int]], plan: Planner
    ) -> None:
        self.players, self.pairings = players, pairings
        self.matches = [plan(players[a], players[b]) for a, b in pairings]
        self.tallies = [match.tally() for match in self.matches]

    def play(self, workers: Workers) -> None:
        play_matches(self.matches, self.tallies, workers)

    def results(self) -> tuple[MatchResult, ...]:
        played = zip(self.matches, self.tallies, strict=True)
        return tuple(match.result(tally) for match, tally in played if tally.games)

    def settings(self, games: int | None) -> dict[str, Any]:
        """Without a count of `games`, each match has its own."""
        return self.matches[0].settings() | ({"games": None} if games is None else {})

    def rate(self, stored: dict[str, Rating], zero: Agent | None) -> tuple[Rating, ...]:
        """One rating for each agent, however often and under whatever names it was given.

        Those that are `stored` keep theirs. Without any, `zero` is rated 0.
        """
        first = {player.identity: player for player in reversed(self.players)}
        distinct = [player for player in self.players if first.pop(player.identity, None)]
        numbers = {player.identity: number for number, player in enumerate(distinct)}
        known = dict(stored)
        anchors = {
            n: known[key].elo for n, p in enumerate(distinct) if (key := built_in(p)) in known
        }
        if zero and not stored:
            anchors[numbers[zero.identity]] = 0.0
            name = distinct[numbers[zero.identity]].name
            known[name] = Rating(name, 0.0, Interval(0.0, 0.0), False)

        outcomes = dict[
            frozenset[int], ratings.Outcome
        ]()  # A match played again is no new evidence.
        for pairing, tally in zip(self.pairings, self.tallies, strict=True):
            a, b = (numbers[self.players[each].identity] for each in pairing)
            outcome = ratings.Outcome(a, b, tally.overall().score, tally.worth())
            outcomes.setdefault(frozenset((a, b)), outcome)
        fitted = ratings.fit(len(distinct), list(outcomes.values()), anchors)
        rated = [*known.values(), *(Rating(distinct[n].name, *fitted[n], False) for n in fitted)]
        names = defaultdict[str, dict[str, None]](dict)
        for player in self.players:
            key = built_in(player)
            own = key if key in stored else distinct[numbers[player.identity]].name
            names[own][player.name] = None
        rated = [
            replace(r, aliases=tuple(n for n in names[r.agent] if n != r.agent)) for r in rated
        ]
        return tuple(sorted(rated, key=lambda rating: -rating.elo))


def stored_ratings(opponents: Sequence[Agent]) -> dict[str, Rating]:
    """The game's stored ladder, if every one of these is on it."""
    stored = ratings.stored(opponents[0].game.name)
    return stored if all(built_in(opponent) in stored for opponent in opponents) else {}


def anchor_among(players: Sequence[Agent]) -> Agent | None:
    return next((player for player in players if built_in(player) == ANCHOR), None)


def named_apart(groups: Sequence[Sequence[Agent]], taken: Collection[str]) -> list[list[Agent]]:
    """Number the agents of a group that share a name, as two lambdas do, or that took another's."""
    owners = {name: Identity(True, name) for name in taken}
    owners |= {
        a.name: a.identity
        for group in groups
        for a in group
        if a.name == built_in(a) and a.identity
    }
    named = list[list[Agent]]()
    for group in groups:
        named.append([])
        for agent in group:
            assert agent.identity
            name, number = agent.name, 1
            used = {each.name for each in named[-1]}
            while name in used or owners.setdefault(name, agent.identity) != agent.identity:
                name = f"{agent.name} #{(number := number + 1)}"
            named[-1].append(renamed(agent, name))
    return named


def renamed(agent: Agent, name: str) -> Agent:
    if name == agent.name:
        return agent
    twin = object.__new__(type(agent))  # `copy` would load a model again, or drop its name.
    vars(twin).update(vars(agent), name=name)
    return twin


def built_in(agent: Agent) -> str:
    """Its full name if it is a built-in agent; else nothing."""
    return str(agent.identity.key) if agent.identity and agent.identity.built_in else ""
