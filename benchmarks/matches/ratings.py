"""Bradley-Terry ratings on the Elo scale, with profile-likelihood intervals."""

import json
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

import numpy as np

from sparring.benchmarks.intervals import Interval, Z
from sparring.benchmarks.results import Rating
from sparring.envs.arrays import Floats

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

    design = np.zeros((len(outcomes), count))
    for row, outcome in enumerate(outcomes):
        design[row, outcome.agent] += 1
        design[row, outcome.opponent] -= 1
    scores, games = np.array([(outcome.score, outcome.games) for outcome in outcomes]).T

    def cost(strengths: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient."""
        gaps, pull = design @ strengths, strengths / _PRIOR_DEVIATION**2
        misfit = games @ (np.logaddexp(0, gaps) - scores * gaps) + strengths @ pull / 2
        return misfit, design.T @ (games * (special.expit(gaps) - scores)) + pull

    def best(start: Floats, held: Mapping[int, float]) -> tuple[Floats, float]:
        strengths = start.copy()
        strengths[list(held)] = list(held.values())
        free = [player for player in range(count) if player not in held]

        def cost_of_free(values: Floats) -> tuple[float, Floats]:
            strengths[free] = values
            misfit, gradient = cost(strengths)
            return misfit, gradient[free]

        if free:
            strengths[free] = optimize.minimize(cost_of_free, strengths[free], jac=True).x
        return strengths, cost(strengths)[0]

    held = {player: elo / ELO_PER_LOGIT for player, elo in anchors.items()}
    strengths, least = best(np.zeros(count), held)

    def limit(player: int, side: int) -> float:
        def excess(strength: float) -> float:
            return best(strengths, held | {player: strength})[1] - least - Z**2 / 2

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
    ladder = json.loads((resources.files("sparring.benchmarks") / "ladder.json").read_text("utf-8"))
    return {
        rating["agent"]: Rating(rating["agent"], rating["elo"], Interval(*rating["interval"]), True)
        for result in ladder["results"]
        if result["game"] == game
        for rating in result["ratings"]
    }
