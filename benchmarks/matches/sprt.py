"""The sequential probability ratio test on pairs of games, as in Fishtest.

A pair scores 0, ¼, ½, ¾ or 1. Each Elo bound fixes only the mean of that, so its likelihood is
that of the best-fitting distribution with that mean (Van den Bergh's generalised test).
"""

import math
import numbers
from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import as_array, brief
from sparring.envs.arrays import Floats, Ints

SCORES = np.linspace(0, 1, 5)
_MOST_ELO = 1000


class SPRT:
    def __init__(self, elo: object, alpha: object, beta: object) -> None:
        pair = as_array(elo)
        if (
            pair is None
            or pair.shape != (2,)
            or pair.dtype.kind not in "iuf"
            or not -_MOST_ELO <= pair[0] < pair[1] <= _MOST_ELO
        ):
            raise SparringError(
                f"elo must be a lower and a higher bound, from {-_MOST_ELO} to {_MOST_ELO}, "
                f"not {brief(elo)}"
            )
        self.elo = float(pair[0]), float(pair[1])
        self.alpha, self.beta = _error_rate("alpha", alpha), _error_rate("beta", beta)
        # By Wald's inequality these keep errors within the rates, as his usual ones nearly do.
        self.bounds = math.log(self.beta), -math.log(self.alpha)

    def llr(self, counts: Ints) -> Floats:
        """For each row of counts of the five scores, the evidence for the upper bound."""
        lower, upper = (_misfit(counts, 1 / (1 + 10 ** (-elo / 400))) for elo in self.elo)
        return lower - upper

    def course(self, before: Ints, pairs: Ints) -> Floats:
        """The ratio after each of these pairs, given as indices of `SCORES`, up to any verdict."""
        ratios = self.llr(before + np.eye(5, dtype=np.int64)[pairs].cumsum(axis=0))
        decided = np.flatnonzero((ratios <= self.bounds[0]) | (ratios >= self.bounds[1]))
        return ratios[: decided[0] + 1] if len(decided) else ratios

    def verdict(self, llr: float) -> str:
        if llr >= self.bounds[1]:
            return "stronger"
        return "not stronger" if llr <= self.bounds[0] else "undecided"


def _misfit(counts: Ints, mean: float) -> Floats:
    """How much log-likelihood the best distribution with this mean gives up.

    By duality that is the maximum over θ of Σ counts · log(1 + θ (score - mean)), which is concave.
    At the ends of θ's range the distribution leans on a score that was never seen. So there is no
    need for a prior, even where every pair is alike.
    """
    gaps = SCORES - mean
    low, high = (np.full(len(counts), (1 - 1e-12) / end) for end in (mean - 1, mean))
    for _ in range(32):
        middle = (low + high) / 2
        rises = (counts * gaps / (1 + middle[:, None] * gaps)).sum(axis=1) > 0
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    misfit: Floats = (counts * np.log1p(low[:, None] * gaps)).sum(axis=1)
    return misfit


def _error_rate(name: str, value: Any) -> float:
    if isinstance(value, numbers.Real) and value > 0 and value < 0.5:  # type: ignore[operator]
        return float(value)
    raise SparringError(f"{name} must be above 0 and below 0.5, not {brief(value)}")
