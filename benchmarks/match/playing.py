"""Playing matches: pairs of games with the seats swapped, a chunk of pairs at a time.

`play_matches` hands each chunk to `Match.play`, which hands its games to the one play loop.
"""

import contextlib
import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent, closing
from sparring.agents.basic import InBatches, Random
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.match.tally import Tally
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.viewer.page import MOST_GAMES
from sparring.benchmarks.workers.pool import Run, Workers
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted
from sparring.core.random_keys import Keys, numbered_keys
from sparring.core.validation import whole_number
from sparring.games.arrays import Ints
from sparring.games.game import Game
from sparring.games.openings import OpenedGames, Openings, RandomOpenings
from sparring.games.play_loop import PlayedGames, play_batch
from sparring.games.records.record import GameRecord

_MAX_GAMES, _MAX_BATCH = 10**15, 1 << 20
_MOVES_IN_CHUNK = 1 << 27


@dataclass(frozen=True)
class Match:
    """The settings of a match, which `make_match` has checked."""

    game: Game
    agent: Agent
    opponent: Agent
    games: int
    seed: int
    openings: Openings
    pairs_in_chunk: int
    checked_pairs: int
    """How many of the first pairs a resumed run plays again, to see that nothing has changed."""

    def play(self, pairs: range, keep_games: bool = False) -> tuple[Tally, list[PlayedGames]]:
        """Play these pairs. Return their tally and, if asked, the games for each of the seats."""
        rules, numbers, seats = self.game.rules, np.arange(pairs.start, pairs.stop), []
        opened, tally = self.openings.for_pairs(self.seed, numbers), self.new_tally()
        for seat, agents in enumerate([(self.agent, self.opponent), (self.opponent, self.agent)]):
            keys = self.keys(numbers, seat)
            seats.append(play_batch(rules, agents, opened, keys))
            if (checked := self.checked_pairs - pairs.start) > 0:
                tally.add_to_checksum(seats[-1].take(slice(checked)), keys[:checked])
        tally.count(rules, *seats)
        return tally, seats if keep_games else []

    def keys(self, pairs: Ints, seat: int) -> Keys:
        """Return the random key of each pair's game in which the agent has this seat."""
        return numbered_keys(self.seed, 3 * pairs + seat)

    def first_game(self) -> GameRecord:
        """Play the first game of the first pair alone."""
        numbers, agents = np.arange(1), (self.agent, self.opponent)
        opened, keys = self.openings.for_pairs(self.seed, numbers), self.keys(numbers, 0)
        return self.records(range(1), [play_batch(self.game.rules, agents, opened, keys)])[0]

    @property
    def is_paid(self) -> bool:
        """Whether a player is a language model, which is never asked twice for a move."""
        return self.agent.traits.is_language_model or self.opponent.traits.is_language_model

    def new_tally(self) -> Tally:
        return Tally(self.openings.count if self.openings.label else None)

    def records(self, pairs: range, seats: Sequence[PlayedGames]) -> list[GameRecord]:
        return _records(self.game, (self.agent.name, self.opponent.name), pairs, seats)

    def settings(self) -> dict[str, Any]:
        """Return the arguments that repeat the match."""
        settings = {"games": self.games, "seed": self.seed, "opening_moves": self.openings.plies}
        return settings | ({"openings": self.openings.label} if self.openings.label else {})

    def result(self, tally: Tally) -> MatchResult:
        has_pieces = self.game.rules.piece_counts(self.game.rules.start()) is not None
        return MatchResult(
            **vars(tally.overall()),
            game=self.game.name,
            agent=self.agent.name,
            opponent=self.opponent.name,
            first=tally.in_seat(0),
            second=tally.in_seat(1),
            discs=tuple((tally.pieces / tally.games).tolist()) if has_pieces else None,
            forfeits=tuple(tally.forfeits.tolist()),
            resignations=tuple(tally.resignations.tolist()),
            distinct=tally.distinct,
            repetitive=tally.repetitive,
            seed=self.seed,
            opening_moves=self.openings.plies,
            openings=self.openings.label,
            games_planned=self.games,
            partial=tally.games < self.games,
            replies=tally.replies[0],
            opponent_replies=tally.replies[1],
            training_run=self.agent.training_run,
        )


def make_match(
    agent: Agent,
    opponent: Agent,
    games: int | None,
    seed: int,
    openings: Openings,
    batch_size: int | None = None,
) -> Match:
    """Check the settings. With no count of games, agents that think for long play fewer."""
    if games is None:
        games = min(USUAL_MATCH_GAMES, agent.traits.match_games, opponent.traits.match_games)
    games = whole_number("games", games, 1, _MAX_GAMES)
    if games % 2:
        raise SparringError(
            f"games come in pairs with seats swapped, so {games} is refused: try {games + 1}"
        )
    # A language model's batch is how many calls it makes at once, and its opponent will keep up.
    calls = [each.traits.batch_size for each in (agent, opponent) if each.traits.is_language_model]
    batch = max(calls, default=min(agent.traits.batch_size, opponent.traits.batch_size))
    if batch_size is not None:
        batch = whole_number("batch_size", batch_size, 1, _MAX_BATCH)
    batch = min(batch, _MOVES_IN_CHUNK // agent.rules.max_plies)
    # With N games, a score's interval reaches about 1/√N each way. If that share of the games has
    # changed, replaying 4√N of them shows it 98 times in 100.
    checked_pairs = 2 * math.isqrt(games)
    seed = whole_number("seed", seed, 0)
    return Match(agent.game, agent, opponent, games, seed, openings, batch, checked_pairs)


@dataclass(frozen=True)
class MatchSettings:
    """The settings that all the matches of a run share. `make_match` checks them."""

    games: int | None
    seed: int
    openings: Openings
    batch_size: int | None = None

    def match(self, agent: Agent, opponent: Agent) -> Match:
        return make_match(agent, opponent, self.games, self.seed, self.openings, self.batch_size)


class FirstGames:
    """The first games of a match, up to the number that its page holds.

    Their records are made lazily, since that takes as long as quick agents take to play them.
    """

    def __init__(self) -> None:
        self._parts, self._room = list[Callable[[], list[GameRecord]]](), MOST_GAMES

    def extend(self, records: Iterable[GameRecord]) -> None:
        kept = list(itertools.islice(records, self._room))
        self._parts.append(kept.copy)
        self._room -= len(kept)

    def add_chunk(self, match: Match, pairs: range, seats: Sequence[PlayedGames]) -> None:
        if pairs := pairs[: self._room // 2]:
            # Copies, since a view would keep the whole chunk in memory.
            first = slice(len(pairs))
            heads = [PlayedGames._make(map(copy.copy, each.take(first))) for each in seats]
            names = match.agent.name, match.opponent.name  # The agents may hold large models.
            self._parts.append(functools.partial(_records, match.game, names, pairs, heads))
            self._room -= 2 * len(pairs)

    def __iter__(self) -> Iterator[GameRecord]:
        return (record for part in self._parts for record in part())

    def __reduce__(self) -> Any:
        """Pickle as a plain tuple, so that a result's pickle names no private class."""
        return tuple, (list(self),)


def _records(
    game: Game, names: tuple[str, str], pairs: range, seats: Sequence[PlayedGames]
) -> list[GameRecord]:
    """Make the records of these pairs' games, in the match's order."""
    seated, numbers = (names, names[::-1]), 2 * np.array(pairs) + 1
    each = (
        played.records(game.rules, seated[seat], numbers + seat)
        for seat, played in enumerate(seats)
    )
    return [record for pair in zip(*each, strict=True) for record in pair]


def play_matches(
    matches: Sequence[Match],
    tallies: Sequence[Tally],
    workers: Workers,
    on_game: Callable[[GameRecord], object] | None = None,
    after_chunk: Callable[[], object] = lambda: None,
    first_games: FirstGames | None = None,
) -> None:
    """Play the pairs that each tally lacks. However the run ends, tallies hold whole chunks."""
    jobs = list(map(SharedJob, matches))
    starts = [
        range(tally.games // 2, match.games // 2, match.pairs_in_chunk)
        for match, tally in zip(matches, tallies, strict=True)
    ]
    total = sum(map(len, starts))

    def schedule() -> Iterator[tuple[int, range]]:
        for n, each in enumerate(starts):
            yield from ((n, range(first, min(first + each.step, each.stop))) for first in each)

    def keeps_games(pairs: range) -> bool:
        return bool(on_game or (first_games and pairs.start < starts[0].start + MOST_GAMES // 2))

    with progress_bar(workers.progress) as update, workers_for(matches, workers) as run:
        played = run(
            jobs[n].chunk(Match.play, pairs, keeps_games(pairs)) for n, pairs in schedule()
        )
        for done, ((n, pairs), (tally, seats)) in enumerate(zip(schedule(), played, strict=True)):
            match = matches[n]
            with uninterrupted():
                tallies[n].add(tally)
                if first_games:
                    first_games.add_chunk(match, pairs, seats)
                if on_game:
                    for record in match.records(pairs, seats):
                        on_game(record)
            after_chunk()
            # Chunks take roughly equal time, whoever plays.
            update((done + 1) / total, f"{match.agent.name} vs {match.opponent.name}")


def play_together(agent: Agent, matches: Sequence[Match], pairs: Sequence[range]) -> list[Tally]:
    """Play these pairs of each match as one batch of games, and return a tally for each match."""
    numbers = [np.arange(each.start, each.stop) for each in pairs]
    each = list(zip(matches, numbers, strict=True))
    opened = [match.openings.for_pairs(match.seed, own) for match, own in each] * 2
    keys = [match.keys(own, seat) for seat in (0, 1) for match, own in each]
    opponents = np.repeat(np.arange(len(matches)) + 1, list(map(len, pairs)))
    as_first = np.column_stack([0 * opponents, opponents])
    played = play_batch(
        agent.rules,
        [agent, *(InBatches(match.opponent) for match in matches)],
        OpenedGames(*(np.concatenate([it[part] for it in opened]) for part in (0, 1))),
        np.concatenate(keys),
        np.concatenate([as_first, as_first[:, ::-1]]),
    )
    tallies, ends = [match.new_tally() for match in matches], np.cumsum(list(map(len, pairs)))
    for tally, end, own in zip(tallies, ends, pairs, strict=True):
        seats = (slice(last - len(own), last) for last in (end, ends[-1] + end))
        tally.count(agent.rules, *map(played.take, seats))
    return tallies


@contextlib.contextmanager
def workers_for(matches: Sequence[Match], workers: Workers) -> Iterator[Run]:
    """Start workers for these matches, and close the agents' engines afterwards."""
    agents = {id(each): each for m in matches for each in (m.agent, m.opponent)}.values()

    def warm_up() -> None:
        for agent in agents:
            random = Random(agent.game)
            tried = random if agent.traits.is_language_model else agent
            trial = make_match(tried, random, 2, 0, RandomOpenings(agent.rules, 0))
            with closing(agent):
                trial.play(range(1))

    threads = all(agent.traits.releases_gil for agent in agents)
    is_paid = any(match.is_paid for match in matches)
    with closing(*agents), workers.started(warm_up, threads=threads, is_paid=is_paid) as run:
        yield run
