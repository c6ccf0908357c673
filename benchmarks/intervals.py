"""95% intervals for shares between 0 and 1."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.public import public_type
from sparring.games.arrays import Floats

Z = NormalDist().inv_cdf(0.975)
DISTINCT_COUNTED = 1000
"""A match counts up to this many distinct games, to see whether its games are only repeats."""


@public_type
class Interval(NamedTuple):
    """A 95% confidence interval, which unpacks as a pair.

    Attributes:
        low: Its lower end, in the units of the figure that it belongs to.
        high: Its upper end.

    Examples:
        >>> result = sparring.match("race-to-21", "optimal", "random", games=100)
        >>> low, high = result.score_interval
        >>> 0.5 < low < result.score <= high
        True
    """

    low: float
    high: float


def padded_mean(values: ArrayLike, counts: ArrayLike) -> tuple[float, float]:
    """The mean of a sample, and the variance of that mean, after Agresti and Coull.

    They add about two samples at 0 and two at 1, so a sample with no spread still has some.
    """
    points, weights = np.append(values, [0, 1]), np.append(counts, [Z**2 / 2] * 2)
    mean = np.average(points, weights=weights)
    return float(mean), float(np.average((points - mean) ** 2, weights=weights) / weights.sum())


def mean_interval(values: ArrayLike, counts: ArrayLike) -> Interval:
    """Return the interval of the mean of independent samples, with `counts` of each value."""
    mean, variance = padded_mean(values, counts)
    reach = Z * math.sqrt(variance)
    return Interval(max(0.0, mean - reach), min(1.0, mean + reach))


def clustered_interval(hits: Floats, trials: Floats) -> Interval:
    """Return the interval of `hits.sum() / trials.sum()`, where a cluster's trials are related.

    The spread between clusters says how many independent trials they are worth (Korn and
    Graubard). Without any spread to go by, a cluster counts as one trial.
    """
    hits, trials = hits[trials > 0], trials[trials > 0]
    clusters, total = len(trials), trials.sum()
    share = hits.sum() / total
    spread = ((hits - share * trials) ** 2).sum() / total**2
    worth = float(clusters)
    if spread > 1e-15:
        worth = min(total, share * (1 - share) / spread * (clusters - 1) / clusters)
    return mean_interval([0, 1], [worth * (1 - share), worth * share])
