"""Many matches among named players, and the ratings that they imply: benchmarks and tournaments."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, renamed
from sparring.agents.registry import find_agent
from sparring.agents.spec import AgentSpec
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league import ratings
from sparring.benchmarks.league.result import BenchResult, Rating, TournamentResult
from sparring.benchmarks.match.playing import MatchSettings
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.match.resuming import Checkpoint, Report
from sparring.benchmarks.match.tally import Tally
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.random_keys import numbered_keys
from sparring.games.game import Game

ANCHOR = "random"
"""The agent whose rating is 0."""
_MOST_CYCLES = 10


@dataclass
class League:
    """Matches between pairs of players, who are given by their indices."""

    players: Sequence[Agent]
    pairings: Sequence[tuple[int, int]]
    settings: MatchSettings
    stored: dict[str, Rating]
    """The ratings that are taken as given."""
    zero: Agent | None
    """The player who is rated 0, if no ratings are stored."""
    is_rated: bool = True

    def run(
        self,
        command: str,
        make_result: Callable[..., Report],
        arguments: dict[str, Any],
        workers: Workers,
        checkpoint: Checkpoint,
    ) -> Report:
        """Play the matches, and call `make_result` with the fields of a `BenchResult`.

        `arguments` are those that repeat the run, apart from the settings of its matches.
        """
        matches = [self.settings.match(self.players[a], self.players[b]) for a, b in self.pairings]
        if self.is_rated:  # Ratings pool the matches as independent, so no two may share a seed.
            seeds = match_seeds(matches[0].seed, len(matches))
            matches = [replace(m, seed=s) for m, s in zip(matches, seeds, strict=True)]
        tallies = [match.new_tally() for match in matches]
        settings = arguments | matches[0].settings()
        if self.settings.games is None:  # Each match then has a length of its own.
            settings["games"] = None

        def result(partial: bool) -> Report:
            played = zip(matches, tallies, strict=True)
            return make_result(
                game=matches[0].game.name,
                matches=tuple(match.result(tally) for match, tally in played if tally.games),
                ratings=self._rate(tallies) if self.is_rated and not partial else (),
                settings=settings,
                partial=partial,
                ladder_version=ratings.ladder_version() if self.stored else None,
            )

        return checkpoint.play(command, arguments, matches, tallies, result, workers)

    def _rate(self, tallies: Sequence[Tally]) -> tuple[Rating, ...]:
        """Give each agent one rating, however often and under whatever names it was entered."""
        known, names = dict(self.stored), dict[AgentSpec | None, str]()
        for player in self.players:
            key = built_in_name(player)
            names.setdefault(player.spec, key if key in self.stored else player.name)
        if self.zero and not self.stored:
            name = names[self.zero.spec]
            known[name] = Rating(name, 0.0, Interval(0.0, 0.0), False)

        entrants = list(names.values())
        numbers = [entrants.index(names[player.spec]) for player in self.players]
        met = dict[frozenset[int], tuple[int, int, Tally]]()
        for (a, b), tally in zip(self.pairings, tallies, strict=True):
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
    """Fit the Elo and the interval of each player that is not an anchor."""
    elo = {n: rating.elo for n, rating in anchors.items()}
    errors = {n: (rating.interval.high - rating.interval.low) / 2 for n, rating in anchors.items()}
    outcomes = [ratings.Outcome(a, b, t.overall().score, t.effective_games()) for a, b, t in met]
    fitted = ratings.fit(count, outcomes, elo, errors)
    if any(tally.repetitive for *_, tally in met):
        # A repetitive match has little weight. If it disagrees with the others, the ratings depend
        # on that weighting, so each interval is widened to cover a fit that weighs all games alike.
        alike = [o._replace(games=t.games) for o, (*_, t) in zip(outcomes, met, strict=True)]
        for n, (_, other) in ratings.fit(count, alike, elo, errors).items():
            ends = *fitted[n][1], *other
            fitted[n] = fitted[n][0], Interval(min(ends), max(ends))
    return fitted


def match_seeds(seed: int, count: int) -> list[int]:
    """Return `seed` for the first match, and unrelated seeds for the others.

    The others have 48 bits, so that JavaScript and spreadsheets read them exactly.
    """
    keys = numbered_keys(seed, -np.arange(1, count))  # The first match uses the keys from 0 up.
    return [seed, *(keys >> 16).tolist()]


def stored_ratings(opponents: Sequence[Agent]) -> dict[str, Rating]:
    """Return the game's stored ratings if every opponent is on its ladder, and otherwise none."""
    stored = _stored(opponents[0].game)
    return stored if all(built_in_name(opponent) in stored for opponent in opponents) else {}


def anchor_among(players: Sequence[Agent]) -> Agent | None:
    return next((player for player in players if built_in_name(player) == ANCHOR), None)


def with_unique_names(
    groups: Sequence[Sequence[Agent]], taken: Collection[str]
) -> list[list[Agent]]:
    """Add " #2" and so on to a name that is repeated in a group, or belongs to another agent."""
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
    """Return a built-in agent's name on the ladder, or else its full name. Other agents get ""."""
    full = agent.spec.built_in_name if agent.spec else ""
    return _stored_names(agent.game.spec, agent.game).get(full, full)


@functools.cache
def _stored_names(_: object, game: Game) -> dict[str, str]:
    """Map the rungs' full names to their stored ones, as `master:depth=19` to `master`."""
    specs = {name: find_agent(game, name).spec for name in _stored(game)}
    return {spec.built_in_name: name for name, spec in specs.items() if spec}


def _stored(game: Game) -> dict[str, Rating]:
    """A user's game has no stored ratings, even if it has taken a built-in game's name."""
    return {} if game.spec.rules else ratings.stored(game.name)


def run_bench(
    agents: Sequence[Agent],
    opponents: Sequence[Agent],
    settings: MatchSettings,
    workers: Workers,
    checkpoint: Checkpoint,
    ladder: bool,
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
    arguments = {
        "agents": [agent.name for agent in agents],
        "opponents": [opponent.name for opponent in opponents],
        "ladder": ladder,
    }
    league = League(players, pairings, settings, stored, zero, is_rated=ladder)
    return league.run("bench", BenchResult, arguments, workers, checkpoint)


def _why_unrated(opponents: Sequence[Agent], agents: Sequence[Agent]) -> str:
    game = opponents[0].game.name
    stored = _stored(opponents[0].game)
    if not stored:
        return f"{game} has no stored ratings"
    if not agents:
        return "no agent is given to place on the stored ladder"
    unrated = [opponent.name for opponent in opponents if built_in_name(opponent) not in stored]
    return f"there are no stored ratings for {', '.join(unrated)}"


def run_tournament(
    agents: Sequence[Agent],
    rungs: Sequence[Agent],
    settings: MatchSettings,
    workers: Workers,
    checkpoint: Checkpoint,
) -> TournamentResult:
    """Play a round robin. Each agent also meets any `rungs`, and is rated on their ladder."""
    stored = stored_ratings(rungs) if rungs else {}
    on_ladder = bool(rungs)
    rungs = [rung for rung in rungs if all(rung.spec != agent.spec for agent in agents)]
    (players,) = with_unique_names([[*agents, *rungs]], stored)
    count = len(agents)
    pairings = [(b, a) for a, b in itertools.combinations(range(count), 2)]
    pairings += itertools.product(range(count), range(count, len(players)))
    if not stored:
        pairings += [(b, a) for a, b in itertools.combinations(range(count, len(players)), 2)]
    names = tuple(player.name for player in players[:count])

    def result(matches: tuple[MatchResult, ...], **fields: Any) -> TournamentResult:
        own = [match for match in matches if match.agent in names and match.opponent in names]
        return TournamentResult(agents=names, matches=matches, cycles=cycles(own), **fields)

    zero = anchor_among(players) if on_ladder else players[0]
    arguments = {"agents": list(names), "ladder": on_ladder}
    league = League(players, pairings, settings, stored, zero)
    return league.run("tournament", result, arguments, workers, checkpoint)


def cycles(matches: Sequence[MatchResult]) -> tuple[tuple[str, ...], ...]:
    """Find the shortest cycles of wins. A win's whole score interval must be above a half."""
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
