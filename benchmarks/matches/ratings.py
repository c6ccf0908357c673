"""Bradley-Terry ratings on the Elo scale, with profile-likelihood intervals."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.benchmarks.intervals import Interval, Z
from sparring.benchmarks.reports.leagues import Rating
from sparring.envs.arrays import Floats

LADDER = Path(__file__).parents[1] / "ladder.json"
ELO_PER_LOGIT = 400 / math.log(10)
_PRIOR_DEVIATION = 2000 / ELO_PER_LOGIT
"""So wide that it hardly moves a rating, yet it keeps one finite after a score of 100%."""


class Outcome(NamedTuple):
    agent: int
    opponent: int
    score: float
    games: float  # What the match is worth in independent games.


def fit(
    count: int, outcomes: Sequence[Outcome], anchors: Mapping[int, float]
) -> dict[int, tuple[float, Interval]]:
    """Each of `count` players' Elo and 95% interval, but for the anchors, whose Elo is given."""
    from scipy import optimize, special

    games, wins = np.zeros((2, count, count))
    for a, b, score, worth in outcomes:
        games[[a, b], [b, a]] += worth
        wins[[a, b], [b, a]] += worth * np.array([score, 1 - score])
    precision = 1 / _PRIOR_DEVIATION**2

    def best(start: Floats, held: Mapping[int, float], is_quick: bool) -> tuple[Floats, float]:
        """The likeliest strengths, and minus their log posterior."""
        strengths = start.copy()
        strengths[list(held)] = list(held.values())
        free = np.setdiff1d(range(count), list(held))

        def cost(values: Floats) -> tuple[float, Floats]:
            strengths[free] = values
            gaps = strengths[:, None] - strengths
            misfit = (wins * np.logaddexp(0, -gaps)).sum() + precision * strengths @ strengths / 2
            slopes = (games * special.expit(gaps) - wins).sum(axis=1) + precision * strengths
            return misfit, slopes[free]

        def curvature(values: Floats) -> Floats:
            strengths[free] = values
            chances = special.expit(strengths[:, None] - strengths)
            spreads = games * chances * chances.T
            whole: Floats = np.diag(spreads.sum(axis=1) + precision) - spreads
            return whole[free][:, free]

        how: dict[str, Any] = {"method": "trust-exact", "hess": curvature} if is_quick else {}
        found = (
            optimize.minimize(cost, start[free], jac=True, **how).x if len(free) else start[free]
        )
        return strengths, cost(found)[0]

    held = {player: elo / ELO_PER_LOGIT for player, elo in anchors.items()}
    # Newton's steps are many times quicker, but would change released ratings' last digits.
    strengths, least = best(np.zeros(count), held, is_quick=False)

    def limit(player: int, side: int) -> float:
        def excess(strength: float) -> float:
            return best(strengths, held | {player: strength}, is_quick=True)[1] - least - Z**2 / 2

        farthest = strengths[player] + side * 1.01 * Z * _PRIOR_DEVIATION
        return float(
            ELO_PER_LOGIT * optimize.brentq(excess, strengths[player], farthest, xtol=1e-4)
        )

    return {
        player: (
            float(ELO_PER_LOGIT * strengths[player]),
            Interval(limit(player, -1), limit(player, 1)),
        )
        for player in range(count)
        if player not in anchors
    }


def stored(game: str) -> dict[str, Rating]:
    """The shipped ladder's ratings for this game, if it has any."""
    ladder = json.loads(LADDER.read_text("utf-8"))
    return {
        rating["agent"]: Rating(rating["agent"], rating["elo"], Interval(*rating["interval"]), True)
        for result in ladder["results"]
        if result["game"] == game
        for rating in result["ratings"]
    }
