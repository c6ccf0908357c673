"""Playing matches: pairs of games with the seats swapped, a chunk of pairs at a time."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent, closing
from sparring.agents.basic import Random
from sparring.benchmarks.matches.tally import Tally
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports.matches import MatchResult
from sparring.benchmarks.workers.pool import Run, Workers
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted
from sparring.core.keys import numbered_keys
from sparring.core.validation import whole_number
from sparring.envs.arrays import Ints
from sparring.envs.game import Game
from sparring.envs.openings import OpenedGames, Openings, RandomOpenings
from sparring.envs.playout import PlayedGames, play_batch
from sparring.envs.records.record import GameRecord

_MAX_GAMES, _MAX_BATCH = 10**15, 1 << 20
_MOVES_IN_CHUNK = 1 << 27


@dataclass(frozen=True)
class Match:
    game: Game
    agent: Agent
    opponent: Agent
    games: int
    seed: int
    openings: Openings
    pairs_in_chunk: int

    @staticmethod
    def plan(
        agent: Agent,
        opponent: Agent,
        games: int | None,
        seed: int,
        openings: Openings,
        batch_size: int | None = None,
    ) -> "Match":
        """Check the settings. With no count, agents that think for long play fewer games."""
        usual_batch = min(agent.traits.batch_size, opponent.traits.batch_size)
        if games is None:
            games = min(USUAL_MATCH_GAMES, agent.traits.match_games, opponent.traits.match_games)
        games = whole_number("games", games, 1, _MAX_GAMES)
        if games % 2:
            raise SparringError(
                f"games come in pairs with seats swapped, so {games} is refused: try {games + 1}"
            )
        batch = (
            usual_batch
            if batch_size is None
            else whole_number("batch_size", batch_size, 1, _MAX_BATCH)
        )
        return Match(
            agent.game,
            agent,
            opponent,
            games,
            whole_number("seed", seed, 0),
            openings,
            min(batch, _MOVES_IN_CHUNK // agent.rules.max_plies),
        )

    def chunks(self) -> Iterator[range]:
        pairs = range(self.games // 2)
        return (
            pairs[first : first + self.pairs_in_chunk] for first in pairs[:: self.pairs_in_chunk]
        )

    def settings(self) -> dict[str, Any]:
        """The arguments that repeat it."""
        listed = {"openings": self.openings.label} if self.openings.label else {}
        return {
            "games": self.games,
            "seed": self.seed,
            "opening_moves": self.openings.plies,
        } | listed

    def tally(self) -> Tally:
        return Tally(self.openings.count if self.openings.label else None)

    def play(self, pairs: range) -> tuple[PlayedGames, PlayedGames]:
        """The agent's games as the first player, and as the second."""
        numbers = np.arange(pairs.start, pairs.stop)
        opened = self.openings.for_pairs(self.seed, numbers)
        return self._play_seat(0, numbers, opened), self._play_seat(1, numbers, opened)

    def records(self, pairs: range, seats: tuple[PlayedGames, PlayedGames]) -> list[GameRecord]:
        each = (self._records(seat, seats[seat], np.array(pairs)) for seat in (0, 1))
        return [record for pair in zip(*each, strict=True) for record in pair]

    def first_game(self) -> GameRecord:
        numbers = np.arange(1)
        played = self._play_seat(0, numbers, self.openings.for_pairs(self.seed, numbers))
        return next(self._records(0, played, numbers))

    def _seated(self, seat: int) -> tuple[Agent, Agent]:
        return (self.opponent, self.agent) if seat else (self.agent, self.opponent)

    def _play_seat(self, seat: int, numbers: Ints, opened: OpenedGames) -> PlayedGames:
        keys = numbered_keys(self.seed, 3 * numbers + seat)
        return play_batch(self.game.rules, self._seated(seat), opened, keys)

    def _records(self, seat: int, played: PlayedGames, numbers: Ints) -> Iterator[GameRecord]:
        first, second = self._seated(seat)
        return played.records(self.game.rules, (first.name, second.name), 2 * numbers + seat + 1)

    def result(self, tally: Tally) -> MatchResult:
        has_discs = self.game.rules.piece_counts(self.game.rules.start()) is not None
        return MatchResult(
            **vars(tally.overall()),
            game=self.game.name,
            agent=self.agent.name,
            opponent=self.opponent.name,
            first=tally.in_seat(0),
            second=tally.in_seat(1),
            discs=tuple((tally.discs / tally.games).tolist()) if has_discs else None,
            forfeits=tuple(tally.forfeits.tolist()),
            resignations=tuple(tally.resignations.tolist()),
            distinct=tally.distinct,
            repetitive=tally.repetitive,
            seed=self.seed,
            opening_moves=self.openings.plies,
            openings=self.openings.label,
            games_planned=self.games,
            partial=tally.games < self.games,
        )


@contextlib.contextmanager
def playing(matches: Sequence[Match], workers: Workers) -> Iterator[Run]:
    """Workers that are ready for these matches. Afterwards any engines are ended."""
    agents = {
        id(each): each for match in matches for each in (match.agent, match.opponent)
    }.values()

    def warm_up() -> None:
        for agent in agents:
            trial = Match.plan(agent, Random(agent.game), 2, 0, RandomOpenings(agent.rules, 0))
            with closing(agent):
                trial.play(range(1))

    with (
        closing(*agents),
        workers.started(warm_up, threads=all(a.traits.releases_gil for a in agents)) as run,
    ):
        yield run


def play_matches(
    matches: Sequence[Match],
    tallies: Sequence[Tally],
    workers: Workers,
    on_game: Callable[[GameRecord], object] | None = None,
) -> None:
    """Add to each match's tally, which however the run ends holds whole chunks only."""
    chunks = (
        job.chunk(_play_chunk, number, pairs, on_game is not None)
        for number, job in enumerate(map(SharedJob, matches))
        for pairs in job.job.chunks()
    )

    # Chunks take roughly equal time, whoever plays.
    total, done = sum(-(-match.games // (2 * match.pairs_in_chunk)) for match in matches), 0
    with progress_bar(workers.progress) as update, playing(matches, workers) as run:
        for number, tally, played in run(chunks):
            with uninterrupted():
                tallies[number].add(tally)
                for game in played:
                    assert on_game
                    on_game(game)
            done, match = done + 1, matches[number]
            update(done / total, f"{match.agent.name} vs {match.opponent.name}")


def _play_chunk(
    match: Match, number: int, pairs: range, keep_games: bool
) -> tuple[int, Tally, list[GameRecord]]:
    tally, seats = match.tally(), match.play(pairs)
    tally.count(match.game.rules, *seats)
    return number, tally, match.records(pairs, seats) if keep_games else []
