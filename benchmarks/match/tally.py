"""Counting a match's games in constant memory, and turning the counts into a result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import DISTINCT_COUNTED, mean_interval, padded_mean
from sparring.benchmarks.match.result import Record
from sparring.benchmarks.report.replies import COUNTED, ReplyCounts, count_replies, summed
from sparring.core.random_keys import Keys, derive, numbered_keys
from sparring.core.validation import array, whole_number
from sparring.games.arrays import RESIGN, WAIT, Floats, Ints, Moves
from sparring.games.play_loop import PlayedGames
from sparring.games.rules import PackedRules

_FEW_DISTINCT = 100
_COUNTS = ("pairs", "pieces", "forfeits", "resignations")
_POINTS, _WON = np.array([0, 0.5, 1]), np.array([0.0, 0, 1])  # For a loss, a draw and a win.


@dataclass
class Tally:
    listed: int | None = None
    """How many openings there are, if they come from a list, which deterministic players replay."""
    pairs: Ints = field(default_factory=lambda: np.zeros((3, 3), np.int64))
    """How many pairs had each result for the agent: `[as first player, as second]`."""
    pieces: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    forfeits: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    resignations: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    fingerprints: set[int] = field(default_factory=set)
    replies: tuple[ReplyCounts | None, ...] = (None, None)
    """The counts of the agent's and the opponent's replies, for each that is a language model."""
    checksum: int | None = 0
    """A hash of the first games, which a resumed run replays. A state of format 1 has none."""

    def count(self, rules: PackedRules, first: PlayedGames, second: PlayedGames) -> None:
        """Add pairs of games: the agent's as the first player, and as the second."""
        self.pairs += np.bincount(3 * first.results - second.results + 4, minlength=9).reshape(3, 3)
        for played, sign in ((first, 1), (second, -1)):
            if (pieces := rules.piece_counts(played.finals)) is not None:
                self.pieces += pieces.sum(axis=0)[::sign]
            by_opponent = sign * played.results[played.forfeits] > 0
            resigned = (played.moves[played.forfeits] == RESIGN).any(axis=1)
            if played.replies is not None:
                seats = (0, 1)[::sign]
                said = [reply for game in played.replies for reply in game]
                self._add_replies(count_replies(r for r in said if r.seat == s) for s in seats)
                # A language model never resigns: that action stands for its unread reply.
                resigned &= np.array([it is None for it in self.replies])[by_opponent.astype(int)]
            self.forfeits += np.bincount(by_opponent, minlength=2)
            self.resignations += np.bincount(by_opponent[resigned], minlength=2)
            for rows in (slice(DISTINCT_COUNTED), slice(DISTINCT_COUNTED, None)):
                if len(self.fingerprints) < self._most_fingerprints:
                    self.fingerprints.update(_fingerprints(played, rows))

    def add_to_checksum(self, played: PlayedGames, keys: Keys) -> None:
        """Add a hash of each game's key, moves and result. A sum does not depend on batching."""
        hashes = derive(_hashes(played.moves) ^ keys, played.results + 1)
        self.add(Tally(checksum=sum(hashes.tolist())))

    def add(self, other: "Tally") -> None:
        if self.checksum is not None:
            self.checksum = (self.checksum + (other.checksum or 0)) % 2**64
        self.pieces += other.pieces
        self.forfeits += other.forfeits
        self.resignations += other.resignations
        if len(self.fingerprints) < self._most_fingerprints:
            self.fingerprints |= other.fingerprints
        self._add_replies(other.replies)
        self.pairs += other.pairs

    def by_points(self) -> Ints:
        """How many pairs gave the agent 0, 0.5, 1, 1.5 and 2 points."""
        half_points = np.add.outer(range(3), range(3))
        return np.bincount(half_points.ravel(), self.pairs.ravel()).astype(np.int64)

    def agrees_with(self, replayed: "Tally") -> bool:
        """Whether a replay of the first games, or of all of them, gave the same games."""
        same_counts = (np.array_equal(getattr(self, n), getattr(replayed, n)) for n in _COUNTS)
        is_whole = replayed.games == self.games
        return self.checksum in (None, replayed.checksum) and (not is_whole or all(same_counts))

    def _add_replies(self, more: Iterable[ReplyCounts | None]) -> None:
        self.replies = tuple(map(summed, zip(self.replies, more, strict=True)))

    def to_dict(self, is_final: bool) -> dict[str, Any]:
        """Convert to plain data. Fingerprints are kept only while more games can be distinct."""
        is_open = not is_final and len(self.fingerprints) < self._most_fingerprints
        needed = self.fingerprints if is_open else ()
        return {name: getattr(self, name).ravel().tolist() for name in _COUNTS} | {
            "distinct": min(len(self.fingerprints), self._most_fingerprints),
            "fingerprints": " ".join(f"{each:x}" for each in sorted(needed)),
            "replies": [counts and vars(counts) for counts in self.replies],
            "checksum": None if self.checksum is None else f"{self.checksum:x}",
        }

    def restore(self, saved: dict[str, Any], most_games: int) -> None:
        """Check and load the counts that `to_dict` saved."""
        for name in _COUNTS:
            counts = getattr(self, name).ravel()
            counts[:] = array(name, saved[name], counts.shape, "iu")
            whole_number(f"a count of {name}", counts.min(), 0)
        whole_number("its count of games", self.games, 0, most_games)
        distinct = whole_number(
            "its count of distinct games", saved["distinct"], 0, self._most_fingerprints
        )
        known = {int(each, 16) for each in str.split(saved["fingerprints"])}
        self.fingerprints = known or set(range(distinct))
        if self.games:
            self.checksum = int(saved["checksum"], 16) if saved["checksum"] else None
        self._add_replies(each and _restored(each) for each in saved["replies"])

    @property
    def games(self) -> int:
        return 2 * int(self.pairs.sum())

    @property
    def distinct(self) -> int:
        count = len(self.fingerprints)
        return count if self.repetitive else min(count, DISTINCT_COUNTED)

    @property
    def repetitive(self) -> bool:
        """Whether a handful of games came up again and again, as between deterministic players."""
        few = max(_FEW_DISTINCT, 2 * (self.listed or 0) + 1)
        return len(self.fingerprints) < few and 2 * len(self.fingerprints) <= self.games

    @property
    def _most_fingerprints(self) -> int:
        return max(DISTINCT_COUNTED, 2 * (self.listed or 0) + 1)

    def overall(self) -> Record:
        by_result = self.pairs.sum(axis=0) + self.pairs.sum(axis=1)
        return self._record(by_result, _pair_means(_WON), _pair_means(_POINTS), self.pairs)

    def in_seat(self, seat: int) -> Record:
        by_result = self.pairs.sum(axis=1 - seat)
        return self._record(by_result, _WON, _POINTS, by_result)

    def effective_games(self) -> float:
        """How many independent won-or-lost games would say as much about the score."""
        mean, variance = padded_mean(_pair_means(_POINTS), self._samples(self.pairs))
        return min(mean * (1 - mean) / variance, 2 * self._samples(self.pairs).sum())

    def _samples(self, counts: Ints) -> Floats:
        """Scale the counts down if games repeat, since a repeat is no new evidence."""
        samples: Floats = counts.astype(float)
        return samples * self.distinct / self.games if self.repetitive else samples

    def _record(self, by_result: Ints, won: Floats, points: Floats, counts: Ints) -> Record:
        losses, draws, wins = by_result.tolist()
        games, samples = wins + draws + losses, self._samples(counts)
        return Record(
            games,
            wins,
            draws,
            losses,
            wins / games,
            mean_interval(won, samples),
            (wins + draws / 2) / games,
            mean_interval(points, samples),
        )


def _restored(saved: dict[str, Any]) -> ReplyCounts:
    counts = {name: whole_number("a count of replies", saved[name], 0) for name in COUNTED}
    return ReplyCounts(**counts, prompt_version=str(saved["prompt_version"]))


def _pair_means(values: Floats) -> Floats:
    return (values[:, None] + values) / 2


def _hashes(moves: Moves) -> Keys:
    """Hash each game's moves. The padding does not affect the hash."""
    weights = numbered_keys(0, np.arange(moves.shape[1])).view(np.int64)
    hashes: Keys = np.einsum("gp,p->g", moves - WAIT, weights).view(np.uint64)
    return hashes


def _fingerprints(played: PlayedGames, rows: slice) -> list[int]:
    """Hash each game's moves and its final position."""
    hashes = _hashes(played.moves[rows])
    for column in played.finals[rows].T:  # Set-up positions may be followed by the same moves.
        hashes = derive(hashes ^ column, 1)
    return list(hashes.tolist())
