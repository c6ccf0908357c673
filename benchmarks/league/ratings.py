"""Bradley-Terry ratings on the Elo scale, with profile-likelihood intervals."""

import functools
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.benchmarks.intervals import Interval, Z
from sparring.benchmarks.league.result import Rating
from sparring.games.arrays import Floats

LADDER = Path(__file__).with_name("ladder.json")
ELO_PER_LOGIT = 400 / math.log(10)
_PRIOR_DEVIATION = 2000 / ELO_PER_LOGIT
"""The prior hardly moves a rating, yet keeps it finite after a score of 100%."""
_TOLERANCE = 1e-5
"""Newton's method stops after a step of this many logits. The error is about its square."""


def expected_score(elo: Any, opponent_elo: Any = 0) -> Any:
    """Return the mean score that the logistic Elo curve predicts, for numbers or for arrays."""
    gap = opponent_elo - elo
    # For arrays `exp` is the quicker. For numbers the power raises if a loaded rating is absurd.
    odds = np.exp(gap / ELO_PER_LOGIT) if np.ndim(gap) else 10 ** (gap / 400)
    return 1 / (1 + odds)


class Outcome(NamedTuple):
    agent: int
    opponent: int
    score: float
    games: float  # What the match is worth in independent games.


def fit(
    count: int,
    outcomes: Sequence[Outcome],
    anchors: Mapping[int, float],
    anchor_errors: Mapping[int, float] | None = None,
) -> dict[int, tuple[float, Interval]]:
    """Fit the Elo and 95% interval of `count` players, except the anchors, whose Elo is given.

    `anchor_errors` are the half-widths of the anchors' own intervals. A ladder's rungs are rated
    against one another, so their errors are all taken to have the same sign.
    """
    wins = np.zeros((count, count))
    for a, b, score, games in outcomes:
        wins[[a, b], [b, a]] += games * np.array([score, 1 - score])
    free = [player for player in range(count) if player not in anchors]
    start = np.array([anchors.get(player, 0) for player in range(count)]) / ELO_PER_LOGIT
    best = _likeliest(wins, start, free)
    elo: list[float] = (ELO_PER_LOGIT * best.strengths).tolist()
    covariance = np.zeros((count, count))
    covariance[np.ix_(free, free)] = np.linalg.inv(best.hessian[np.ix_(free, free)])
    errors = np.array([(anchor_errors or {}).get(player, 0) for player in range(count)])
    inherited = covariance @ best.hessian @ errors  # How far those errors would move each player.

    def limit(player: int, side: int) -> float:
        """Find an end of the interval, where the best fit of the other players costs Z²/2 more."""
        others = [each for each in free if each != player]
        direction = covariance[player] / covariance[player, player]  # How the others follow it.
        at, step = best, side * Z * math.sqrt(covariance[player, player])
        while abs(step) > _TOLERANCE:
            at = _likeliest(wins, at.strengths + step * direction, others)
            step = (best.cost + Z**2 / 2 - at.cost) / at.gradient[player]
        reach = ELO_PER_LOGIT * (at.strengths[player] + step) - elo[player]
        return elo[player] + side * math.hypot(reach, inherited[player])

    return {player: (elo[player], Interval(limit(player, -1), limit(player, 1))) for player in free}


class _Posterior:
    """The negative log posterior of some strengths, in logits, with its gradient and Hessian."""

    def __init__(self, wins: Floats, strengths: Floats) -> None:
        surprises = np.logaddexp(0, strengths - strengths[:, None])  # If the row beats the column.
        chances, precision = np.exp(-surprises), 1 / _PRIOR_DEVIATION**2
        upsets, spreads = wins * chances.T, (wins + wins.T) * chances * chances.T
        self.strengths = strengths
        self.cost = (wins * surprises).sum() + precision * strengths @ strengths / 2
        self.gradient = (upsets.T - upsets).sum(axis=1) + precision * strengths
        self.hessian = np.diag(spreads.sum(axis=1) + precision) - spreads


def _likeliest(wins: Floats, start: Floats, free: list[int]) -> _Posterior:
    """Fit the `free` players' strengths by Newton's method, halving any step that fails."""
    at, step = _Posterior(wins, start), np.zeros(len(start))
    while True:
        step[free] = -np.linalg.solve(at.hessian[free][:, free], at.gradient[free])
        while True:
            after = _Posterior(wins, at.strengths + step)
            if abs(step).max() < _TOLERANCE:
                return after
            if after.cost < at.cost:
                break
            step /= 2
        at = after


@functools.cache
def _shipped() -> Any:
    return json.loads(LADDER.read_text("utf-8"))


def ladder_version() -> int:
    """Return the ladder's version. It goes up when a stored rating changes, not for a new rung."""
    return int(_shipped()["ladder_version"])


def stored(game: str) -> dict[str, Rating]:
    """The shipped ladder's ratings for this game, if it has any."""
    return {
        rating["agent"]: Rating(rating["agent"], rating["elo"], Interval(*rating["interval"]), True)
        for result in _shipped()["results"]
        if result["game"] == game
        for rating in result["ratings"]
    }
