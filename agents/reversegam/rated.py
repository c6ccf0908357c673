"""`rated:elo=N`: an opponent of any strength.

It values its moves with a search, and plays each with a chance that falls exponentially with the
discs that it loses. So it often makes a small mistake and seldom a large one, as weaker players do.
A higher rating prefers good moves more sharply and, from some point on, also searches deeper.

The weaker levels also play some random moves. Small mistakes alone add up so surely that a level
would beat the one below it far more often than their ratings say.
"""

import numpy as np

from sparring.agents.rated import Level, Rated
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.agents.reversegam.search_agents import (
    BookAndSolver,
    is_brief,
    master_search,
    thread_searcher,
)
from sparring.games.arrays import Floats, Positions
from sparring.games.game import Game
from sparring.games.reversegam.rules import Reversegam

_PERFECT = 36  # A level of this depth on 6×6 plays as `optimal` does.
LEVELS = {
    "reversegam": (
        Level(0, 0, 1, 0.36),
        Level(190, 0.085, 1, 0.36),
        Level(404, 0.3, 1, 0.35),
        Level(556, 0.5, 1, 0.23),
        Level(740, 0.6, 1, 0.1),
        Level(960, 0.75, 1, 0.015),
        Level(1077, 1.2, 1),
        Level(1360, 1.3, 2),
        Level(1554, 1.5, 3),
        Level(1746, 1.7, 4),
        Level(1967, 2, 6),
        Level(2150, 3, 10),
        Level(2300, 6, 15),
    ),
    "reversegam-6x6": (
        Level(-79, -0.04, 1),
        Level(0, 0, 1),
        Level(163, 0.05, 1),
        Level(313, 0.1, 1),
        Level(530, 0.2, 1),
        Level(711, 0.4, 1),
        Level(813, 1.2, 1),
        Level(950, 1.5, 3),
        Level(1126, 2, 5),
        Level(1167, 3, 8),
        Level(1200, 10, _PERFECT),
    ),
}
"""The ratings are from `benchmarks/scripts/make_rated.py`. The top one of 8×8 is rounded up, within
its interval, and the top one of 6×6 is that of `optimal`."""

_FULL_WIDTH_DEPTH = 4
_PRUNING_MARGINS = {_FULL_WIDTH_DEPTH: 6, 8: 3, 11: 1.5}
"""A search goes past each of these depths only for the moves within so many discs of the best."""


class Softmax(Rated):
    rules: Reversegam

    def _weights(self, positions: Positions, depth: int) -> Floats:
        if depth == _PERFECT:
            return BookAndSolver(self.game).action_probabilities(positions)
        legal, searcher = self.rules.legal(positions), thread_searcher(self.game)
        rows, actions, step = self.rules.successors(positions, legal)

        def losses(values: Floats) -> Floats:
            best = np.full(len(positions), -np.inf)
            np.maximum.at(best, rows, values)
            lost: Floats = best[rows] - values
            return lost

        def search() -> Floats:
            values = -searcher.estimate(step.positions, min(depth, _FULL_WIDTH_DEPTH) - 1)
            for seen, discs in _PRUNING_MARGINS.items():
                if depth > seen:
                    is_close = losses(values) <= discs
                    is_contested = is_close & (np.bincount(rows, is_close)[rows] > 1)
                    further = min(each for each in (*_PRUNING_MARGINS, depth) if each > seen)
                    found = master_search(searcher, step.positions[is_contested], further - 1)[0]
                    values[is_contested], values[~is_close] = -found / DISC, -np.inf
            return losses(values)

        weights = np.zeros(legal.shape)
        lost = search() if is_brief(len(positions), depth) else searcher.run(search)
        softmax = np.exp(-self._sharpness * lost)
        if self._epsilon:
            means = np.bincount(rows, softmax) / np.bincount(rows)
            softmax += self._epsilon * (means[rows] - softmax)
        weights[rows, actions] = softmax
        return weights


def rated(game: Game, *, elo: float = 1000) -> Softmax:
    return Softmax.at(game, LEVELS[game.name], elo)
