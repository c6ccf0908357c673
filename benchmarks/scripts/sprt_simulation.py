"""How often the sequential test errs, and how many games it needs beside a test of fixed length.

python benchmarks/scripts/sprt_simulation.py
"""

from statistics import NormalDist

import numpy as np

from sparring.benchmarks.compare import SCORES, SPRT
from sparring.benchmarks.league.ratings import expected_score
from sparring.games.arrays import Floats

ELO, ALPHA, BETA, TRIALS = (0, 20), 0.05, 0.05, 10_000
DRAWS, OPENING_BIAS = 0.03, 0.2
"""The chance of a draw, and the share of a point that an opening gives to one side."""


def pair_chances(elo: float) -> Floats:
    wins = expected_score(elo) - DRAWS / 2 + np.array([OPENING_BIAS, -OPENING_BIAS])
    first, second = np.column_stack([1 - wins - DRAWS, [DRAWS] * 2, wins])
    chances: Floats = np.convolve(first, second)
    return chances


def simulate(sprt: SPRT, elo: float, trials: int, seed: int = 0) -> tuple[float, float]:
    """The share of "stronger" verdicts, and the mean number of games."""
    rng, chances, stronger, pairs = np.random.default_rng(seed), pair_chances(elo), 0, 0
    for _ in range(trials):
        counts, llr = np.zeros(5, np.int64), 0.0
        while sprt.verdict(llr) == "undecided":
            ratios = sprt.course(counts, drawn := rng.choice(5, 400, p=chances))
            counts, llr = counts + np.bincount(drawn[: len(ratios)], minlength=5), ratios[-1]
        stronger, pairs = stronger + (sprt.verdict(llr) == "stronger"), pairs + int(counts.sum())
    return stronger / trials, 2 * pairs / trials


def fixed_length(sprt: SPRT) -> float:
    """The games that a one-sided test of the pairs' mean needs for the same error rates."""
    chances = np.array([pair_chances(elo) for elo in sprt.elo])
    means = chances @ SCORES
    deviations = np.sqrt(chances @ SCORES**2 - means**2)
    quantiles = [NormalDist().inv_cdf(1 - rate) for rate in (sprt.alpha, sprt.beta)]
    return float(2 * (deviations @ quantiles / (means[1] - means[0])) ** 2)


if __name__ == "__main__":
    test = SPRT(ELO, ALPHA, BETA)
    print(f"a test of fixed length: {fixed_length(test):,.0f} games")
    for truth in (0, 10, 20, 60):
        share, games = simulate(test, truth, TRIALS if truth in ELO else TRIALS // 25)
        print(
            f"at {truth:+} Elo: stronger {share:.1%} of the time, in {games:,.0f} games on average"
        )
