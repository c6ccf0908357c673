"""Choosing which rungs an agent plays, and for how long. No game is played here.

The agent first meets every quick rung a few times. After that, each game goes to the rung that will
narrow its interval most for the cost. For a steady agent those are the rungs nearest to it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sparring.agents.agent import Traits
from sparring.benchmarks.intervals import Interval, Z
from sparring.benchmarks.league.ratings import ELO_PER_LOGIT, expected_score
from sparring.benchmarks.league.result import Rating
from sparring.benchmarks.rate.strength import PAIR_POINTS, Strength
from sparring.games.arrays import Flags, Floats, Ints

Bound: TypeAlias = Literal["lower", "upper"] | None

FEWEST_GAMES = 12
_TRIAL_PAIRS = 4  # The agent plays this many pairs with each quick rung below it.
_SUSPECT_PAIRS = 24  # It plays this many with a rung that scores suspiciously well.
_FIRST_AIM = 1.05  # A round aims a little short, since its games also show how steady the agent is.
_PAID_ROUND = 32  # The fewest pairs in a language model's round, which lasts a whole game anyway.
_CLEARLY_BEYOND = 50  # Without this margin in Elo, an end rung's equal would often get a bound.
_SIGNIFICANCE, _SUSPICION = 0.01, 0.005
_UPSET_ODDS = 5  # An upset has this many times the expected odds of a loss: about 280 Elo.


class Placement:
    """Plans an agent's games. The caller plays each of the `rounds`, and calls `count`.

    The same games may have several `scorings`, such as with and without forfeits. Each is rated.
    """

    def __init__(
        self,
        agent: Traits,
        rungs: Sequence[Rating],
        traits: Sequence[Traits],
        precision: float,
        games: int,
        scorings: int = 1,
    ) -> None:
        self.rungs, self.precision, self._most_pairs = rungs, precision, games // 2
        self._elo, self._is_paid = np.array([rung.elo for rung in rungs]), agent.is_language_model
        self._are_quick = np.array([each.is_quick for each in traits])
        self._costs = np.array([agent.cost + each.cost for each in traits])
        self._counts = np.zeros((scorings, len(rungs), len(PAIR_POINTS)))
        self._forfeits, self._strengths = np.zeros(scorings, np.bool_), dict[int, Strength]()
        self.pairs, self._points = np.zeros(len(rungs), np.int64), np.zeros((scorings, len(rungs)))

    def count(self, rung: int, counts: Sequence[ArrayLike], forfeits: Sequence[int]) -> None:
        """Add games against a rung: for each scoring, pairs by `PAIR_POINTS`, and forfeits."""
        self._counts[:, rung] += np.array(counts)
        self._forfeits |= np.array(forfeits) > 0
        self.pairs[rung] = round(self._counts[0, rung].sum())
        self._points = self._counts @ PAIR_POINTS
        self._strengths.clear()

    def strength(self, scoring: int = 0) -> Strength:
        if scoring not in self._strengths:
            self._strengths[scoring] = Strength(
                self._elo, self._counts[scoring], self._forfeits[scoring]
            )
        return self._strengths[scoring]

    def rounds(self) -> Iterator[tuple[Ints, float]]:
        """Yield each round's pairs against each rung, with the share of the work that is done."""
        quick = np.flatnonzero(self._are_quick)
        first = min(_PAID_ROUND if self._is_paid else 2 * len(quick), self._most_pairs // 2)
        evenly = quick[(2 * np.arange(first) + 1) * len(quick) // (2 * first)]
        yield np.bincount(evenly, minlength=len(self.rungs)), 0
        while left := self._most_pairs - (played := int(self.pairs.sum())):
            strengths = list(map(self.strength, range(len(self._points))))
            pairs, excess = self._trials(strengths[0].elo), max(map(self._excess, strengths))
            pairs[2 * pairs.cumsum() > left] = 0
            if excess > 1:
                pairs += self._most_informative(strengths, min(left - pairs.sum(), 3 * played))
            if not pairs.any():
                return
            # An interval narrows as the root of the games.
            yield pairs, max(max(excess, 1) ** -2, played / self._most_pairs)

    def _trials(self, elo: float) -> Ints:
        """Count the pairs still needed to see whether a quick, weaker rung upsets the agent."""
        is_tried = self._are_quick & (self._elo < elo) & (not self._is_paid)
        is_suspect = self._is_upset(0, elo, _SUSPICION)
        wanted: Ints = is_tried * np.where(is_suspect, _SUSPECT_PAIRS, _TRIAL_PAIRS) - self.pairs
        return wanted.clip(0)

    def _excess(self, strength: Strength) -> float:
        """Return how many times wider the interval is than the precision allows."""
        elo, (low, high) = strength.elo, strength.interval
        is_beyond = self._bound(strength.interval, _CLEARLY_BEYOND)
        return 0 if is_beyond else max(elo - low, high - elo) / self.precision

    def _most_informative(self, strengths: list[Strength], most: int) -> Ints:
        """Hand out pairs a few at a time, until the intervals should be narrow enough."""
        strengths = [each for each in strengths if self._excess(each) > 1]
        pairs, noise = np.zeros_like(self.pairs), np.array([each.noise for each in strengths])
        # The rating follows from the sum of the parts. In these units its variance must fall to 1.
        units = np.array([it.covariance.sum() / self._excess(it) ** 2 for it in strengths])
        covariances = np.array([each.covariance for each in strengths])
        fewest, aim = (_PAID_ROUND, 1) if self._is_paid else (self.pairs.sum() // 32, _FIRST_AIM)
        while pairs.sum() < most and (
            pairs.sum() < max(fewest, 1) or (covariances.sum(axis=(1, 2)) > aim * units).any()
        ):
            step = min(1 + pairs.sum() // 64, most - pairs.sum())
            variances = covariances.diagonal(axis1=1, axis2=2) + noise / (2 * step)
            gains = covariances.sum(axis=2) ** 2 / variances / units[:, None]
            rung = (gains.sum(axis=0) / self._costs).argmax()
            shared = covariances[:, rung] / np.sqrt(variances[:, rung, None])
            covariances = covariances - shared[:, :, None] * shared[:, None]
            pairs[rung] += step
        return pairs

    def rating(self, scoring: int = 0) -> tuple[float, Interval, Bound]:
        """Return the estimate or, for an agent beyond an end of the ladder, a bound."""
        strength = self.strength(scoring)
        interval, bottom, top = strength.interval, float(self._elo.min()), float(self._elo.max())
        # A clean sweep always gets a bound, since its estimate comes only from the prior.
        swept = {0: "upper", 2 * self.pairs.sum(): "lower"}.get(self._points[scoring].sum())
        match self._bound(interval, 0) or swept:
            case "lower":
                return (end := min(top, interval.low)), Interval(end, math.inf), "lower"
            case "upper":
                return (end := max(bottom, interval.high)), Interval(-math.inf, end), "upper"
        return strength.elo, interval, None

    def _bound(self, interval: Interval, margin: float) -> Bound:
        if interval.low > self._elo.max() + margin:
            return "lower"
        return "upper" if interval.high < self._elo.min() - margin else None

    def rungs_disagree(self, scoring: int = 0) -> bool:
        """Whether no one rating fits all the scores, by a likelihood-ratio test."""
        from scipy import special  # It takes a while to import.

        chances = expected_score(self.strength(scoring).elo, self._elo)
        # A match whose result is hardly in doubt adds less than a degree of freedom.
        count = np.minimum(8 * self.pairs * chances * (1 - chances), 1).sum() - 1
        deviance = self._deviances(scoring, chances).sum()
        return bool(special.chdtrc(max(count, 2), deviance) < _SIGNIFICANCE)

    def upsets(self, scoring: int = 0) -> Flags:
        """Flag the rungs that scored far more than the rating allows, and not by chance."""
        return self._is_upset(
            scoring, self.strength(scoring).interval.low, _SIGNIFICANCE / len(self.rungs)
        )

    def _is_upset(self, scoring: int, elo: float, significance: float) -> Flags:
        from scipy import special

        chances, won = expected_score(elo, self._elo), self._points[scoring]
        is_far = (2 * self.pairs - won) * chances > _UPSET_ODDS * won * (1 - chances)
        by_chance = special.chdtrc(1, self._deviances(scoring, chances)) / 2
        is_upset: Flags = is_far & (by_chance < significance)
        return is_upset

    def _deviances(self, scoring: int, chances: Floats) -> Floats:
        """Measure how far the score against each rung is from the expected one."""
        from scipy import special

        games, points = 2 * self.pairs, self._points[scoring]
        deviances = 2 * special.rel_entr([points, games - points], games * [chances, 1 - chances])
        # A rung's own rating may be off too.
        errors = np.ptp([rung.interval for rung in self.rungs], axis=1) / (2 * Z)
        slack = 1 + games * chances * (1 - chances) * (errors / ELO_PER_LOGIT) ** 2
        scaled: Floats = deviances.sum(axis=0) / slack
        return scaled
