"""Many matches among named players, and the ratings that they imply: benchmarks and tournaments."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from sparring.agents.agent import Agent, renamed
from sparring.agents.registry import find_agent
from sparring.agents.spec import AgentSpec
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league import ratings
from sparring.benchmarks.league.result import BenchResult, Rating, TournamentResult
from sparring.benchmarks.match.playing import Match, play_matches
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.match.resuming import Checkpoint
from sparring.benchmarks.match.tally import Tally
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.keys import numbered_keys
from sparring.games.game import Game

MatchMaker: TypeAlias = Callable[[Agent, Agent], Match]

ANCHOR = "random"
"""The agent whose rating is 0."""
_MOST_CYCLES = 10


class League:
    def __init__(
        self,
        players: Sequence[Agent],
        pairings: Sequence[tuple[int, int]],
        new_match: MatchMaker,
        is_rated: bool = True,
    ) -> None:
        self.players, self.pairings = players, pairings
        self.matches = [new_match(players[a], players[b]) for a, b in pairings]
        if is_rated:  # Ratings pool the matches as independent, so no two may share their luck.
            seeds = match_seeds(self.matches[0].seed, len(pairings))
            self.matches = [replace(m, seed=s) for m, s in zip(self.matches, seeds, strict=True)]
        self.tallies = [match.new_tally() for match in self.matches]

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
        known, names = dict(stored), dict[AgentSpec | None, str]()
        for player in self.players:
            key = built_in_name(player)
            names.setdefault(player.spec, key if key in stored else player.name)
        if zero and not stored:
            name = names[zero.spec]
            known[name] = Rating(name, 0.0, Interval(0.0, 0.0), False)

        entrants = list(names.values())
        numbers = [entrants.index(names[player.spec]) for player in self.players]
        met = dict[frozenset[int], tuple[int, int, Tally]]()
        for (a, b), tally in zip(self.pairings, self.tallies, strict=True):
            if len(pair := frozenset([numbers[a], numbers[b]])) == 2:
                # A second match between the same two may hold the same games, so one counts.
                met.setdefault(pair, (numbers[a], numbers[b], tally))
        anchors = {n: known[name] for n, name in enumerate(entrants) if name in known}
        fitted = _fit(len(entrants), met.values(), anchors)

        def with_aliases(rating: Rating) -> Rating:
            given = (p.name for p in self.players if names[p.spec] == rating.agent != p.name)
            return replace(rating, aliases=tuple(dict.fromkeys(given)))

        rated = [*known.values(), *(Rating(entrants[n], *fitted[n], False) for n in fitted)]
        return tuple(sorted(map(with_aliases, rated), key=lambda rating: -rating.elo))


def _fit(
    count: int, met: Collection[tuple[int, int, Tally]], anchors: dict[int, Rating]
) -> dict[int, tuple[float, Interval]]:
    """The Elo and interval of each player but the anchors."""
    elo = {n: rating.elo for n, rating in anchors.items()}
    errors = {n: (rating.interval.high - rating.interval.low) / 2 for n, rating in anchors.items()}
    outcomes = [ratings.Outcome(a, b, t.overall().score, t.effective_games()) for a, b, t in met]
    fitted = ratings.fit(count, outcomes, elo, errors)
    if any(tally.repetitive for *_, tally in met):
        # Such a match has little weight. If it disagrees with the others, the ratings hang on that
        # choice, so each interval also takes in the one that weighs every game alike.
        alike = [o._replace(games=t.games) for o, (*_, t) in zip(outcomes, met, strict=True)]
        for n, (_, other) in ratings.fit(count, alike, elo, errors).items():
            ends = *fitted[n][1], *other
            fitted[n] = fitted[n][0], Interval(min(ends), max(ends))
    return fitted


def match_seeds(seed: int, count: int) -> list[int]:
    """A league's own seed for its first match, and unrelated ones for the others.

    They have 48 bits, so that JavaScript and spreadsheets read them exactly.
    """
    keys = numbered_keys(seed, -np.arange(1, count))  # Its first match's games count upwards.
    return [seed, *(keys >> 16).tolist()]


def stored_ratings(opponents: Sequence[Agent]) -> dict[str, Rating]:
    """The game's stored ladder, if every one of these is on it."""
    stored = ratings.stored(opponents[0].game.name)
    return stored if all(built_in_name(opponent) in stored for opponent in opponents) else {}


def anchor_among(players: Sequence[Agent]) -> Agent | None:
    return next((player for player in players if built_in_name(player) == ANCHOR), None)


def with_unique_names(
    groups: Sequence[Sequence[Agent]], taken: Collection[str]
) -> list[list[Agent]]:
    """Number the agents of a group that share a name, as two lambdas do, or that took another's."""
    owners: dict[str, object] = {name: name for name in taken}
    owners |= {a.name: a.name for group in groups for a in group if a.name == built_in_name(a)}
    named = list[list[Agent]]()
    for group in groups:
        named.append([])
        for agent in group:
            name, number, who = agent.name, 1, built_in_name(agent) or agent.spec
            used = {each.name for each in named[-1]}
            while name in used or owners.setdefault(name, who) != who:
                name = f"{agent.name} #{(number := number + 1)}"
            named[-1].append(renamed(agent, name))
    return named


def built_in_name(agent: Agent) -> str:
    """A built-in agent's name on the stored ladder, or else its full name; for others nothing."""
    full = agent.spec.built_in_name if agent.spec else ""
    return _stored_names(agent.game).get(full, full)


@functools.cache
def _stored_names(game: Game) -> dict[str, str]:
    """By their full names: the ladder's `master` is `master:depth=19`."""
    specs = {name: find_agent(game, name).spec for name in ratings.stored(game.name)}
    return {spec.built_in_name: name for name, spec in specs.items() if spec}


def run_bench(
    agents: Sequence[Agent],
    opponents: Sequence[Agent],
    new_match: MatchMaker,
    workers: Workers,
    *,
    ladder: bool,
    games: int | None,
    checkpoint: Checkpoint,
) -> BenchResult:
    stored = stored_ratings(opponents) if ladder and agents else {}
    opponents, agents = with_unique_names([opponents, agents], stored)
    players, zero = [*opponents, *agents], anchor_among(opponents)
    if ladder and not stored and not zero:
        raise SparringError(
            f"{_why_unrated(opponents, agents)}, so the opponents are rated afresh: "
            f"add {ANCHOR} to them, which is rated 0"
        )
    pairings = list(itertools.product(range(len(opponents), len(players)), range(len(opponents))))
    if not agents or (ladder and not stored):
        pairings += [(a, b) for a in reversed(range(len(opponents))) for b in range(a)]
    if not pairings:
        raise SparringError("a benchmark needs an agent, or at least two opponents")
    league = League(players, pairings, new_match, is_rated=ladder)
    settings = {
        "agents": [agent.name for agent in agents],
        "opponents": [opponent.name for opponent in opponents],
        "ladder": ladder,
    }

    def result(partial: bool) -> BenchResult:
        rated = league.rate(stored, zero) if ladder and not partial else ()
        return BenchResult(
            players[0].game.name,
            league.results(),
            rated,
            settings | league.settings(games),
            partial,
            ratings.ladder_version() if stored else None,
        )

    return checkpoint.play("bench", settings, league.matches, league.tallies, result, workers)


def _why_unrated(opponents: Sequence[Agent], agents: Sequence[Agent]) -> str:
    game = opponents[0].game.name
    stored = ratings.stored(game)
    if not stored:
        return f"{game} has no stored ratings"
    if not agents:
        return "no agent is given to place on the stored ladder"
    unrated = [opponent.name for opponent in opponents if built_in_name(opponent) not in stored]
    return f"there are no stored ratings for {', '.join(unrated)}"


def run_tournament(
    agents: Sequence[Agent],
    rungs: Sequence[Agent],
    new_match: MatchMaker,
    workers: Workers,
    games: int | None,
    checkpoint: Checkpoint,
) -> TournamentResult:
    """With `rungs`, each agent also meets those, and all are rated on their ladder."""
    stored = stored_ratings(rungs) if rungs else {}
    on_ladder = bool(rungs)
    rungs = [rung for rung in rungs if all(rung.spec != agent.spec for agent in agents)]
    (players,) = with_unique_names([[*agents, *rungs]], stored)
    count = len(agents)
    pairings = [(b, a) for a, b in itertools.combinations(range(count), 2)]
    pairings += itertools.product(range(count), range(count, len(players)))
    if not stored:
        pairings += [(b, a) for a, b in itertools.combinations(range(count, len(players)), 2)]
    league = League(players, pairings, new_match)
    names = tuple(player.name for player in players[:count])
    zero = anchor_among(players) if on_ladder else players[0]
    settings = {"agents": list(names), "ladder": on_ladder}

    def result(partial: bool) -> TournamentResult:
        matches = league.results()
        return TournamentResult(
            game=players[0].game.name,
            agents=names,
            matches=matches,
            ratings=() if partial else league.rate(stored, zero),
            cycles=cycles([m for m in matches if m.agent in names and m.opponent in names]),
            settings=settings | league.settings(games),
            partial=partial,
            ladder_version=ratings.ladder_version() if stored else None,
        )

    return checkpoint.play("tournament", settings, league.matches, league.tallies, result, workers)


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
