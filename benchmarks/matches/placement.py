"""Whom an agent plays, and for how long, to be placed on a ladder. No game is played here.

The rule is fixed, because an agent's rating depends on the rungs that it meets. After a few games
to find its place, it plays the three nearest rungs and every quick one within 500 Elo, all
equally often. Those are the matches that decide its rating on the whole ladder too.
"""

import bisect
import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

import numpy as np

from sparring.benchmarks.intervals import Interval, Z
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.reports.leagues import Rating

Bound: TypeAlias = Literal["lower", "upper"] | None

NEAREST, REACH = 3, 500
FEWEST_GAMES = 12
_STEP_PAIRS, _MOST_VISITS = 4, 2  # Of each rung, while the agent's place is sought.
_FIRST_PAIRS = 8
_CLEARLY_BEYOND = 50  # In Elo. Without it, the many looks would often push a last rung off its end.
_SIGNIFICANCE = 0.01


class Placement:
    """The caller plays each of the `rounds`, and keeps `pairs` and `points` up to date."""

    def __init__(
        self, rungs: Sequence[Rating], are_quick: Sequence[bool], precision: float, games: int
    ) -> None:
        self.rungs, self.precision, self._most_pairs = rungs, precision, games // 2
        self._elo, self._are_quick = np.array([rung.elo for rung in rungs]), np.array(are_quick)
        self.pairs, self.points = np.zeros(len(rungs), np.int64), np.zeros(len(rungs))

    def rounds(self) -> Iterator[dict[int, int]]:
        """For each round, the rungs to play, with how many pairs each is to have had by its end."""
        yield from self._seeking()
        each, (elo, _) = _FIRST_PAIRS, self.estimate(cautious=True)
        while True:
            while wanted := self._affordable(self._near(elo), each):
                yield wanted  # If this moves the agent's place, other rungs must catch up.
                elo, _ = self.estimate()
            elo, interval = self.estimate()
            excess = max(elo - interval.low, interval.high - elo) / self.precision
            is_spent = self.pairs[self._near(elo)].min() < each
            if excess <= 1 or is_spent or self._bound(interval, _CLEARLY_BEYOND):
                return
            each = math.ceil(each * min(excess**2, 3))  # An interval narrows as the root of games.

    def _seeking(self) -> Iterator[dict[int, int]]:
        """Play the rung nearest to the estimate, until that settles. It takes a third at most."""
        step = min(_STEP_PAIRS, max(self._most_pairs // 15, 1))
        rung = self._near(np.median(self._elo[self._are_quick]))[0]
        while self.pairs[rung] < _MOST_VISITS * step and (
            3 * (self.pairs.sum() + step) <= self._most_pairs
        ):
            yield {rung: int(self.pairs[rung]) + step}
            rung = self._near(self.estimate(cautious=True)[0])[0]

    def _near(self, elo: float) -> list[int]:
        """The rungs that an agent of this rating plays, nearest first."""
        gaps = abs(self._elo - elo)
        order: list[int] = gaps.argsort(kind="stable").tolist()
        return order[:NEAREST] + [
            rung for rung in order[NEAREST:] if self._are_quick[rung] and gaps[rung] <= REACH
        ]

    def _affordable(self, chosen: list[int], each: int) -> dict[int, int]:
        """Bring the rungs up to `each` pairs, or as near to that as the games that are left."""
        left = self._most_pairs - int(self.pairs.sum())
        played = self.pairs[chosen := chosen[: max(left, NEAREST)]]
        each = bisect.bisect(range(1, each + 1), left, key=lambda n: (n - played).clip(0).sum())
        return {rung: each for rung in chosen if self.pairs[rung] < each}

    def estimate(self, cautious: bool = False) -> tuple[float, Interval]:
        """The rating and its interval. A cautious one adds a drawn pair to each match, so that a
        lucky sweep does not send the agent to the slow rungs."""
        met, agent = np.flatnonzero(self.pairs).tolist(), len(self.rungs)
        games, points = 2 * (self.pairs + cautious), self.points + cautious
        outcomes = [ratings.Outcome(agent, n, points[n] / games[n], games[n]) for n in met]
        return ratings.fit(agent + 1, outcomes, dict(enumerate(self._elo)))[agent]

    def rating(self) -> tuple[float, Interval, Bound]:
        """The estimate or, for an agent beyond an end of the ladder, that end."""
        elo, interval = self.estimate()
        bottom, top = float(self._elo.min()), float(self._elo.max())
        # With few games even a clean sweep leaves doubt, but its estimate is only the prior's.
        swept = {0: "upper", 2 * self.pairs.sum(): "lower"}.get(self.points.sum())
        match self._bound(interval, 0) or swept:
            case "lower":
                return (end := min(top, interval.low)), Interval(end, math.inf), "lower"
            case "upper":
                return (end := max(bottom, interval.high)), Interval(-math.inf, end), "upper"
        return elo, interval, None

    def _bound(self, interval: Interval, margin: float) -> Bound:
        if interval.low > self._elo.max() + margin:
            return "lower"
        return "upper" if interval.high < self._elo.min() - margin else None

    def rungs_disagree(self) -> bool:
        """Whether no one rating fits all the scores, by a likelihood-ratio test."""
        from scipy import special  # It takes a while to import.

        met = np.flatnonzero(self.pairs >= _FIRST_PAIRS)
        if len(met) < 2:
            return False
        games, points = 2 * self.pairs[met], self.points[met]
        chances = special.expit((self.estimate()[0] - self._elo[met]) / ratings.ELO_PER_LOGIT)
        deviances = 2 * special.rel_entr(
            [points, games - points], games * [chances, 1 - chances]
        ).sum(axis=0)
        # A rung's own rating may be off too.
        errors = np.ptp([self.rungs[n].interval for n in met.tolist()], axis=1) / (2 * Z)
        slack = 1 + games * chances * (1 - chances) * (errors / ratings.ELO_PER_LOGIT) ** 2
        return bool(special.chdtrc(len(met) - 1, (deviances / slack).sum()) < _SIGNIFICANCE)
