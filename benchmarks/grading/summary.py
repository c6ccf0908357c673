"""Summing up chunks as they arrive, so that a long grade needs little more memory than a short."""

import hashlib
import math
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any

import numpy as np

from sparring.benchmarks.grading.moves import GradedChunk, GradedPositions, costliest_mistake
from sparring.benchmarks.intervals import Interval, clustered_interval
from sparring.benchmarks.reports.grades import MOST_MISTAKES, Accuracy, Mistake
from sparring.benchmarks.reports.replies import ReplyCounts, summed
from sparring.envs.arrays import Flags, Floats, identities
from sparring.envs.game import Game

MOST_CHOICES = 200_000


class Summary:
    """Sums are exact fractions, so that they do not depend on how the work was cut up."""

    def __init__(self, game: Game) -> None:
        self.game, self.chunks, self.early_illegal, self.varies = game, 0, 0, False
        self._replies: ReplyCounts | None = None
        self._sums = defaultdict[int | None, Counter[str]](Counter)  # By moves left.
        self._mistakes = dict[str, Mistake]()
        self._choices = dict[str, tuple[dict[str, float], dict[str, int]]]()
        self._games = bytearray()  # Three doubles for each game: see `_as_doubles`.
        # The latest game's number, and its decisive positions with the chance of keeping each.
        self._last_game: tuple[int, list[tuple[bytes, float]]] = -1, []

    def add(self, chunk: GradedChunk) -> None:
        graded, moves_left = chunk.graded, self.game.rules.moves_left(chunk.graded.positions)
        if moves_left is None:
            self._sums[None].update(_sums(graded, np.ones(len(graded.kept), np.bool_)))
        for count in [] if moves_left is None else np.unique(moves_left).tolist():
            self._sums[count].update(_sums(graded, moves_left == count))
        self._add_mistakes(graded)
        self._add_games(chunk)
        if self.game.spec.tabulates_choices:
            self._add_choices(graded)
        self.chunks += 1
        self.early_illegal += chunk.early_illegal
        self.varies |= chunk.varied
        self._replies = summed([self._replies, chunk.replies])

    def fields(self, sampled: bool) -> dict[str, Any]:
        """Those of a `Grade` that come from the chunks."""
        total = Counter[str]()
        for sums in self._sums.values():
            total.update(sums)
        levels = sorted((count for count in self._sums if count is not None), reverse=True)
        return vars(self._accuracy(total)) | {
            "interval": self._interval() if sampled and total["decisive"] else None,
            "illegal": total["illegal"],
            "early_illegal": self.early_illegal,
            "by_empties": {count: self._accuracy(self._sums[count]) for count in levels},
            "choices": {name: chances for name, (chances, _) in self._choices.items()},
            "scores": {name: scores for name, (_, scores) in self._choices.items()},
            "mistakes": tuple(self._worst()),
            "varies": self.varies,
            "replies": self._replies,
            **(self._naive(total) if self._replies else {}),
        }

    def _naive(self, sums: Counter[str]) -> dict[str, Any]:
        as_if = self._accuracy(
            Counter({**sums, "kept": sums["naive_kept"], "lost": sums["naive_lost"]})
        )
        return {
            "naive_rule": self.game.wording.naive_rule,
            "naive_rate": as_if.optimal_rate if sums["decisive"] else None,
            "naive_discs_lost": as_if.discs_lost,
        }

    def _accuracy(self, sums: Counter[str]) -> Accuracy:
        def mean(name: str, among: str) -> float:
            return float(sums[name]) / sums[among] if sums[among] else math.nan

        has_margins = self.game.spec.unit is not None
        return Accuracy(
            positions=sums["positions"],
            decisive=sums["decisive"],
            kept=float(sums["kept"]),
            optimal_rate=mean("kept", "decisive"),
            random_rate=mean("random_kept", "decisive"),
            discs_lost=mean("lost", "choices") if has_margins else None,
            random_discs_lost=mean("random_lost", "choices") if has_margins else None,
        )

    def _add_mistakes(self, graded: GradedPositions) -> None:
        for row in np.flatnonzero(graded.mistaken.any(axis=1) | (graded.resigned > 0)).tolist():
            found = costliest_mistake(self.game, graded, row)
            self._mistakes[found.position] = found
        if len(self._mistakes) > 1.25 * MOST_MISTAKES:
            self._mistakes = {each.position: each for each in self._worst()}

    def _worst(self) -> list[Mistake]:
        return sorted(self._mistakes.values(), key=lambda m: (-m.cost, -m.chance))[:MOST_MISTAKES]

    def _add_choices(self, graded: GradedPositions) -> None:
        """Only the last positions are kept, in a game with a great many moves."""
        name, most = self.game.notation.action_name, MOST_CHOICES // self.game.action_count
        for row in range(len(graded.positions))[-most:]:
            chances, scores = graded.probabilities[row], graded.scores[row]
            self._choices[self.game.notation.format(graded.positions[row])] = (
                {name(a): float(chances[a]) for a in chances.nonzero()[0]},
                {name(a): int(scores[a]) for a in graded.legal[row].nonzero()[0]},
            )
        for position in list(self._choices)[:-most]:
            del self._choices[position]

    def _add_games(self, chunk: GradedChunk) -> None:
        """Games' numbers rise from chunk to chunk, but a line of a file may lie in two."""
        graded, rows = chunk.graded, np.flatnonzero(chunk.graded.decisive)
        rows = rows[np.argsort(chunk.game_numbers[rows], kind="stable")]
        game_numbers, names = chunk.game_numbers[rows].tolist(), identities(graded.positions[rows])
        for number, name, kept in zip(game_numbers, names, graded.kept[rows].tolist(), strict=True):
            if number != self._last_game[0]:
                self._games += _as_doubles(self._last_game[1])
                self._last_game = number, []
            self._last_game[1].append((name, kept))

    def _interval(self) -> Interval:
        """By distinct games: a repeat of a game is no new evidence."""
        games = np.frombuffer(self._games + _as_doubles(self._last_game[1])).reshape(-1, 3)
        _, rows, repeats = np.unique(games[:, 0], return_index=True, return_counts=True)
        return clustered_interval(repeats * games[rows, 1], repeats * games[rows, 2])


def _sums(graded: GradedPositions, chosen: Flags) -> dict[str, Any]:
    decisive, choices = chosen & graded.decisive, chosen & graded.has_choice
    return {
        "positions": int(chosen.sum()),
        "decisive": int(decisive.sum()),
        "choices": int(choices.sum()),
        "illegal": int((chosen & (graded.illegal > 0)).sum()),
        "kept": _exact_sum(graded.kept[decisive]),
        "random_kept": _exact_sum(graded.random_kept[decisive]),
        "lost": _exact_sum(graded.lost[choices]),
        "random_lost": _exact_sum(graded.random_lost[choices]),
        "naive_kept": _exact_sum(graded.naive_kept[decisive]),
        "naive_lost": _exact_sum(graded.naive_lost[choices]),
    }


def _exact_sum(values: Floats) -> Fraction:
    return sum((Fraction(value) * n for value, n in Counter(values.tolist()).items()), Fraction())


def _as_doubles(decisive: list[tuple[bytes, float]]) -> bytes:
    """A game's hash, and how many decisive positions the agent kept and met in it."""
    if not decisive:
        return b""
    digest = int.from_bytes(hashlib.blake2b(repr(decisive).encode(), digest_size=8).digest())
    return np.array([digest, sum(kept for _, kept in decisive), len(decisive)], float).tobytes()
