"""Playing matches: pairs of games with the seats swapped, a chunk of pairs at a time."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.agents.basic import Random
from sparring.benchmarks.intervals import DISTINCT_COUNTED
from sparring.benchmarks.matches.tally import Tally
from sparring.benchmarks.progress import progress_bar, uninterrupted
from sparring.benchmarks.results import MatchResult, PlayedGame
from sparring.benchmarks.workers import Crew, Portable
from sparring.core.errors import SparringError, whole_number
from sparring.core.keys import numbered_keys
from sparring.envs.playout import check_opening, play_out, random_openings
from sparring.envs.rules import Agent, Game, Ints, Positions

_MAX_GAMES, _MAX_BATCH = 10**15, 1 << 20
_USUAL_GAMES, _GAMES_PER_BATCH_SIZE = 2000, 100
_FINGERPRINT_BASE = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Match:
    game: Game
    agent: Agent
    opponent: Agent
    games: int
    seed: int
    opening_moves: int
    pairs_in_chunk: int

    @staticmethod
    def plan(
        agent: Agent,
        opponent: Agent,
        games: int | None,
        seed: int,
        opening_moves: int,
        batch_size: int | None = None,
    ) -> "Match":
        """Check the settings. With no count, agents that think for long play fewer games."""
        usual_batch = min(agent.batch_size, opponent.batch_size)
        if games is None:
            games = min(_USUAL_GAMES, _GAMES_PER_BATCH_SIZE * usual_batch)
        games = whole_number("games", games, 1, _MAX_GAMES)
        if games % 2:
            raise SparringError(
                f"games come in pairs with seats swapped, so {games} is refused: try {games + 1}"
            )
        return Match(
            agent.game,
            agent,
            opponent,
            games,
            whole_number("seed", seed, 0),
            check_opening(agent.game, opening_moves),
            usual_batch
            if batch_size is None
            else whole_number("batch_size", batch_size, 1, _MAX_BATCH),
        )

    def chunks(self) -> Iterator[range]:
        pairs = range(self.games // 2)
        return (
            pairs[first : first + self.pairs_in_chunk] for first in pairs[:: self.pairs_in_chunk]
        )

    def play(self, pairs: range, keep_games: bool = False) -> tuple[Tally, list[PlayedGame]]:
        numbers = np.arange(pairs.start, pairs.stop)
        openings = self._openings(numbers)
        tally, played = Tally(), list[PlayedGame]()
        first, second = (
            self._play_seat(seat, numbers, *openings, tally, played if keep_games else None)
            for seat in (0, 1)
        )
        tally.pairs += np.bincount(3 * first + second + 4, minlength=9).reshape(3, 3)
        return tally, sorted(played, key=lambda game: game.number)

    def first_game(self) -> PlayedGame:
        numbers, played = np.arange(1), list[PlayedGame]()
        self._play_seat(0, numbers, *self._openings(numbers), Tally(), played)
        return played[0]

    def _openings(self, numbers: Ints) -> tuple[Positions, Ints]:
        # Keys 3n, 3n + 1 and 3n + 2 are pair n's two games and its opening.
        return random_openings(
            self.game, numbered_keys(self.seed, 3 * numbers + 2), self.opening_moves
        )

    def _play_seat(
        self,
        seat: int,
        numbers: Ints,
        positions: Positions,
        opening: Ints,
        tally: Tally,
        played: list[PlayedGame] | None,
    ) -> Ints:
        """The agent's results in one seat, -1, 0 or 1. Adds all else to `tally` and `played`."""
        seating = slice(None, None, -1 if seat else 1)
        agents = [self.agent, self.opponent][seating]
        results, forfeited = np.zeros(len(numbers), np.int64), np.zeros(len(numbers), np.bool_)
        finals, fingerprints = positions.copy(), np.zeros(len(numbers), np.int64)
        for actions in opening.T:
            fingerprints = fingerprints * _FINGERPRINT_BASE + actions + 1
        moves = [] if played is None else opening.tolist()

        going = fingerprints.copy()
        for ply in play_out(
            self.game, agents, positions, numbered_keys(self.seed, 3 * numbers + seat)
        ):
            step = ply.step
            going = going * _FINGERPRINT_BASE + ply.actions + 1
            if played is not None:
                for row, action in zip(ply.rows.tolist(), ply.actions.tolist(), strict=True):
                    moves[row].append(action)
            if step.over.any():
                over = np.flatnonzero(step.over)
                ended = ply.rows[over]
                results[ended] = step.rewards[over] * (1 if ply.player == seat else -1)
                finals[ended], forfeited[ended] = (
                    step.positions.take(over, axis=0),
                    step.forfeits[over],
                )
                fingerprints[ended], going = going[over], going[~step.over]

        discs = self.game.discs(finals)
        if discs is not None:
            tally.discs += discs.sum(axis=0)[seating]
        tally.forfeits += np.bincount(results[forfeited] > 0, minlength=2)
        for some in (fingerprints[:DISTINCT_COUNTED], fingerprints[DISTINCT_COUNTED:]):
            if len(tally.fingerprints) < DISTINCT_COUNTED:
                tally.fingerprints.update(some.tolist())
        if played is not None:
            played += [
                PlayedGame(
                    number=2 * int(numbers[row]) + seat + 1,
                    players=(agents[0].name, agents[1].name),
                    actions=tuple(moves[row]),
                    winner={1: seat, 0: None, -1: 1 - seat}[results[row]],
                    forfeit=bool(forfeited[row]),
                    discs=None if discs is None else tuple(discs[row].tolist()),
                )
                for row in range(len(numbers))
            ]
        return results

    def result(self, tally: Tally) -> MatchResult:
        has_discs = self.game.discs(self.game.start()) is not None
        return MatchResult(
            **vars(tally.overall()),
            game=self.game.name,
            agent=self.agent.name,
            opponent=self.opponent.name,
            first=tally.in_seat(0),
            second=tally.in_seat(1),
            discs=tuple((tally.discs / tally.games).tolist()) if has_discs else None,
            forfeits=tuple(tally.forfeits.tolist()),
            distinct=tally.distinct,
            repetitive=tally.repetitive,
            seed=self.seed,
            opening_moves=self.opening_moves,
            games_planned=self.games,
            partial=tally.games < self.games,
        )


def play_matches(
    matches: Sequence[Match], crew: Crew, on_game: Callable[[PlayedGame], object] | None = None
) -> tuple[list[Tally], bool]:
    """Each match's tally, and whether Ctrl-C cut the run short."""
    tallies = [Tally() for _ in matches]
    chunks = (
        functools.partial(_play_chunk, number, job, pairs, on_game is not None)
        for number, job in enumerate(map(Portable, matches))
        for pairs in job.job.chunks()
    )

    def warm_up() -> None:
        for agent in {
            id(a): a for match in matches for a in (match.agent, match.opponent)
        }.values():
            Match.plan(agent, Random(agent.game), 2, 0, 0).play(range(1))

    # Chunks take roughly equal time, whoever plays.
    total, done = sum(-(-match.games // (2 * match.pairs_in_chunk)) for match in matches), 0
    try:
        with progress_bar(crew.progress) as update, crew.run(chunks, warm_up) as results:
            for number, tally, played in results:
                with uninterrupted():
                    tallies[number].add(tally)
                    for game in played:
                        assert on_game
                        on_game(game)
                done, match = done + 1, matches[number]
                update(done / total, f"{match.agent.name} vs {match.opponent.name}")
    except KeyboardInterrupt:
        return tallies, True
    return tallies, False


def _play_chunk(
    number: int, match: Portable[Match], pairs: range, keep_games: bool
) -> tuple[int, Tally, list[PlayedGame]]:
    return number, *match.job.play(pairs, keep_games)
