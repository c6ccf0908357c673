"""Estimating an agent's score against each rung, and from those scores its rating.

Its rating is that of a steady player who would score as many points as it does, against opponents
spread evenly over the ladder. A steady player's scores follow the Elo curve. A real agent may throw
away a share of all its games, and may stray from the curve against any one rung, so we weigh every
such model of it by Bayes's rule. The less steady it proves, the less one rung says of the next.
"""

import functools

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league.ratings import expected_score
from sparring.games.arrays import Floats

PAIR_POINTS = np.arange(5) / 2
# Pairs are taken to vary as coin flips do, until about twice this many have shown otherwise.
_COIN_SPREAD = 10
_MOST_WORTH = 1.5  # One game counts as at most this many independent ones.
_BEYOND, _STEP = 800, 20  # The grid of strengths reaches this far past the ladder, in Elo.
_SHARES = np.sin(np.arange(1, 24) / 20) ** 2  # From 0.2% to 83%, about equally hard to tell apart.
_KINDS = np.array(
    [(0, steadiness, weight) for steadiness, weight in ((500, 70), (100, 17), (15, 6), (3, 2))]
    + [(share, steadiness, 0.03 / share**0.5) for share in _SHARES for steadiness in (100, 10)]
)
"""A row for each kind of agent: the share of its games that it throws away; the weight of the Elo
curve, in games, in its score against one rung; and its prior probability, as a rough percentage."""


class Strength:
    """An agent's posterior rating. `counts[rung]` counts its pairs by `PAIR_POINTS`."""

    def __init__(self, rungs: Floats, counts: Floats, forfeits: bool) -> None:
        from scipy import special  # It takes a while to import.

        won, lost, unplayed = _beta_priors(tuple(rungs))
        worth = _worth(counts)
        won = won + worth * (counts @ PAIR_POINTS)
        lost = lost + worth * (counts @ (2 - PAIR_POINTS))
        evidence = special.betaln(won, lost).sum(axis=-1) - unplayed
        lapses, _, prior = _KINDS.T
        if forfeits:  # The agent does throw games away, so all shares are equally likely.
            prior = np.where(lapses > 0, 1, prior / prior.sum())
        evidence += np.log(prior)[:, None]
        weights = special.softmax(evidence)
        likely = weights > 1e-9
        weights, games = weights[likely], won[likely] + lost[likely]
        means = won[likely] / games
        spreads = means * (1 - means) / (games + 1)
        shares = rung_shares(rungs)
        means, spreads = means * shares, spreads * shares**2
        parts = weights @ means
        apart = means - parts
        self.covariance: Floats = (apart.T * weights) @ apart + np.diag(weights @ spreads)
        """The covariance of the rungs' contributions to the mean score over the ladder."""
        self.noise: Floats = weights @ (spreads * games) / worth
        """The variance of each contribution, if it were measured by one game."""

        # The mean score has nearly a beta distribution.
        mean, variance = parts.sum(), self.covariance.sum()
        size = mean * (1 - mean) / variance - 1
        quantiles = special.betaincinv(size * mean, size * (1 - mean), [0.5, 0.025, 0.975])
        self.elo, *ends = (steady_elo(rungs, each) for each in quantiles)
        self.interval = Interval(*ends)


def _worth(counts: Floats) -> Floats:
    """Return how many independent games one game is worth, against each rung.

    Draws, and openings that decide both games of a pair, make a close match vary less than coins.
    """
    pairs = np.maximum(counts.sum(axis=1), 1)
    scores = counts @ PAIR_POINTS / (2 * pairs)
    closeness = 4 * scores * (1 - scores)
    spread = (counts * (PAIR_POINTS - 2 * scores[:, None]) ** 2).sum()
    as_coins = (closeness * pairs * (pairs - 1) / (2 * pairs - 1)).sum()
    ratio = min((as_coins + _COIN_SPREAD) / (spread + _COIN_SPREAD), _MOST_WORTH)
    worth: Floats = 1 + (ratio - 1) * closeness
    return worth


@functools.lru_cache(4)
def _beta_priors(rungs: tuple[float, ...]) -> tuple[Floats, Floats, Floats]:
    """Return the prior wins and losses by kind, strength and rung, and their log normalisers."""
    from scipy import special

    strengths = np.arange(min(rungs) - _BEYOND, max(rungs) + _BEYOND, _STEP)
    lapse, steadiness, _ = _KINDS.T[..., None, None]
    curve = (1 - lapse) * expected_score(strengths[:, None], np.array(rungs))
    won, lost = steadiness * curve, steadiness * (1 - curve)
    return won, lost, special.betaln(won, lost).sum(axis=-1)


def rung_shares(rungs: Floats) -> Floats:
    """Weigh each rung by the range of ratings nearest to it, so that a cluster counts as one."""
    order = rungs.argsort()
    ends = np.pad(rungs[order], 1, mode="edge")
    widths = (ends[2:] - ends[:-2])[order.argsort()] / 2 + 1  # Equal rungs still count.
    shares: Floats = widths / widths.sum()
    return shares


def steady_elo(rungs: Floats, mean_score: float) -> float:
    """The rating of a steady player who has this mean score, weighted by `rung_shares`."""
    elo = np.arange(rungs.min() - 2 * _BEYOND, rungs.max() + 2 * _BEYOND, 5)
    steady = expected_score(elo[:, None], rungs) @ rung_shares(rungs)
    return float(np.interp(mean_score, steady, elo))
