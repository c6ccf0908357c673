"""Many matches among named players, and the ratings that they imply."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from sparring.agents.agent import Agent, Identity, renamed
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
        known, names = dict(stored), dict[Identity | None, str]()
        for player in self.players:
            key = built_in(player)
            names.setdefault(player.identity, key if key in stored else player.name)
        if zero and not stored:
            name = names[zero.identity]
            known[name] = Rating(name, 0.0, Interval(0.0, 0.0), False)

        entrants = list(names.values())
        numbers = [entrants.index(names[player.identity]) for player in self.players]
        outcomes = dict[frozenset[int], ratings.Outcome]()
        for (a, b), tally in zip(self.pairings, self.tallies, strict=True):
            outcome = ratings.Outcome(
                numbers[a], numbers[b], tally.overall().score, tally.effective_games()
            )
            outcomes.setdefault(frozenset(outcome[:2]), outcome)  # Played again, it adds nothing.
        anchors = {n: known[name].elo for n, name in enumerate(entrants) if name in known}
        fitted = ratings.fit(len(entrants), list(outcomes.values()), anchors)

        def with_aliases(rating: Rating) -> Rating:
            given = (p.name for p in self.players if names[p.identity] == rating.agent != p.name)
            return replace(rating, aliases=tuple(dict.fromkeys(given)))

        rated = [*known.values(), *(Rating(entrants[n], *fitted[n], False) for n in fitted)]
        return tuple(sorted(map(with_aliases, rated), key=lambda rating: -rating.elo))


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


def built_in(agent: Agent) -> str:
    """Its full name if it is a built-in agent; else nothing."""
    return str(agent.identity.key) if agent.identity and agent.identity.built_in else ""
