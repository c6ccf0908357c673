"""Whom an agent plays, and for how long, to be placed on a ladder. No game is played here.

It first meets every quick rung a few times. After that, each game goes to the rung that will narrow
its interval most for the cost. For a steady agent those are the rungs beside it.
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
_TRIAL_PAIRS = 4  # With each quick rung below it.
_SUSPECT_PAIRS = 24  # With one that beats it oddly.
# A round stops a little short, since its games also show how steady the agent is.
_FIRST_AIM = 1.05
_PAID_ROUND = 32  # In pairs. Every round of a language model takes at least one game's time.
_CLEARLY_BEYOND = 50  # In Elo. Without it, the many looks would often push a last rung off its end.
_SIGNIFICANCE, _SUSPICION = 0.01, 0.005
_UPSET_ODDS = 5  # The odds of a loss are so many times what the rating allows: about 280 Elo.


class Placement:
    """The caller plays each of the `rounds`, and `count`s the games.

    The same games may be scored in several `ways`, each of which gets a rating of its own.
    """

    def __init__(
        self,
        agent: Traits,
        rungs: Sequence[Rating],
        traits: Sequence[Traits],
        precision: float,
        games: int,
        ways: int = 1,
    ) -> None:
        self.rungs, self.precision, self._most_pairs = rungs, precision, games // 2
        self._elo, self._is_paid = np.array([rung.elo for rung in rungs]), agent.is_language_model
        self._are_quick = np.array([each.is_quick for each in traits])
        self._costs = np.array([agent.cost + each.cost for each in traits])
        self._counts = np.zeros((ways, len(rungs), len(PAIR_POINTS)))
        self._forfeits, self._strengths = np.zeros(ways, np.bool_), dict[int, Strength]()
        self.pairs, self._points = np.zeros(len(rungs), np.int64), np.zeros((ways, len(rungs)))

    def count(self, rung: int, counts: Sequence[ArrayLike], forfeits: Sequence[int]) -> None:
        """For each way of scoring: how many more pairs had each of `PAIR_POINTS`, and forfeits."""
        self._counts[:, rung] += np.array(counts)
        self._forfeits |= np.array(forfeits) > 0
        self.pairs[rung] = round(self._counts[0, rung].sum())
        self._points = self._counts @ PAIR_POINTS
        self._strengths.clear()

    def strength(self, way: int = 0) -> Strength:
        if way not in self._strengths:
            self._strengths[way] = Strength(self._elo, self._counts[way], self._forfeits[way])
        return self._strengths[way]

    def rounds(self) -> Iterator[tuple[Ints, float]]:
        """For each round, the pairs to play with each rung, and the share of the work done."""
        quick = np.flatnonzero(self._are_quick)
        first = min(_PAID_ROUND if self._is_paid else 2 * len(quick), self._most_pairs // 2)
        evenly = quick[(2 * np.arange(first) + 1) * len(quick) // (2 * first)]
        yield np.bincount(evenly, minlength=len(self.rungs)), 0
        while left := self._most_pairs - (played := int(self.pairs.sum())):
            strengths = list(map(self.strength, range(len(self._points))))
            pairs, excess = self._trials(strengths[0].elo), max(map(self._excess, strengths))
            pairs[2 * pairs.cumsum() > left] = 0
            if excess > 1:
                pairs += self._most_telling(strengths, min(left - pairs.sum(), 3 * played))
            if not pairs.any():
                return
            # An interval narrows as the root of the games.
            yield pairs, max(max(excess, 1) ** -2, played / self._most_pairs)

    def _trials(self, elo: float) -> Ints:
        """The pairs that the quick rungs below it still need, to show whether one upsets it."""
        is_tried = self._are_quick & (self._elo < elo) & (not self._is_paid)
        is_suspect = self._is_upset(0, elo, _SUSPICION)
        wanted: Ints = is_tried * np.where(is_suspect, _SUSPECT_PAIRS, _TRIAL_PAIRS) - self.pairs
        return wanted.clip(0)

    def _excess(self, strength: Strength) -> float:
        """How many times too wide its interval is."""
        elo, (low, high) = strength.elo, strength.interval
        is_beyond = self._bound(strength.interval, _CLEARLY_BEYOND)
        return 0 if is_beyond else max(elo - low, high - elo) / self.precision

    def _most_telling(self, strengths: list[Strength], most: int) -> Ints:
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
            doubts = covariances.diagonal(axis1=1, axis2=2) + noise / (2 * step)
            gains = covariances.sum(axis=2) ** 2 / doubts / units[:, None]
            rung = (gains.sum(axis=0) / self._costs).argmax()
            shared = covariances[:, rung] / np.sqrt(doubts[:, rung, None])
            covariances = covariances - shared[:, :, None] * shared[:, None]
            pairs[rung] += step
        return pairs

    def rating(self, way: int = 0) -> tuple[float, Interval, Bound]:
        """The estimate or, for an agent beyond an end of the ladder, that end."""
        strength = self.strength(way)
        interval, bottom, top = strength.interval, float(self._elo.min()), float(self._elo.max())
        # With few games even a clean sweep leaves doubt, but its estimate is only the prior's.
        swept = {0: "upper", 2 * self.pairs.sum(): "lower"}.get(self._points[way].sum())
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

    def rungs_disagree(self, way: int = 0) -> bool:
        """Whether no one rating fits all the scores, by a likelihood-ratio test."""
        from scipy import special  # It takes a while to import.

        chances = expected_score(self.strength(way).elo, self._elo)
        # A match whose result is hardly in doubt adds less than a degree of freedom.
        count = np.minimum(8 * self.pairs * chances * (1 - chances), 1).sum() - 1
        deviance = self._deviances(way, chances).sum()
        return bool(special.chdtrc(max(count, 2), deviance) < _SIGNIFICANCE)

    def upsets(self, way: int = 0) -> Flags:
        """The rungs that scored far more than the rating allows, and more than chance would."""
        return self._is_upset(way, self.strength(way).interval.low, _SIGNIFICANCE / len(self.rungs))

    def _is_upset(self, way: int, elo: float, significance: float) -> Flags:
        from scipy import special

        chances, won = expected_score(elo, self._elo), self._points[way]
        is_far = (2 * self.pairs - won) * chances > _UPSET_ODDS * won * (1 - chances)
        by_chance = special.chdtrc(1, self._deviances(way, chances)) / 2
        is_upset: Flags = is_far & (by_chance < significance)
        return is_upset

    def _deviances(self, way: int, chances: Floats) -> Floats:
        """How far the score against each rung is from its chance."""
        from scipy import special

        games, points = 2 * self.pairs, self._points[way]
        deviances = 2 * special.rel_entr([points, games - points], games * [chances, 1 - chances])
        # A rung's own rating may be off too.
        errors = np.ptp([rung.interval for rung in self.rungs], axis=1) / (2 * Z)
        slack = 1 + games * chances * (1 - chances) * (errors / ELO_PER_LOGIT) ** 2
        scaled: Floats = deviances.sum(axis=0) / slack
        return scaled
