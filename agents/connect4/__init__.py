"""The agents that only Connect Four has, weakest first, and their rows in the table of loaders."""

import numpy as np

from sparring.agents.agent import USUAL_MATCH_GAMES, Traits
from sparring.agents.basic import Chooser
from sparring.agents.connect4.search import move_values
from sparring.agents.rated import Level, Rated
from sparring.agents.search.move_values import evaluate
from sparring.agents.search.solver import is_solved, thread_solver
from sparring.agents.spec import Loader
from sparring.core.validation import whole_number
from sparring.games.arrays import Flags, Floats, Positions
from sparring.games.connect4.rules import PackedConnectFour, threats
from sparring.games.game import Game

_GAMES = ("connect4",)
_MAX_DEPTH = 14
EXACT = 15  # A level of this depth has the solver's values.
LEVELS = (
    Level(0, 0.3, 2, 1),
    Level(248, 0.3, 2, 0.75),
    Level(437, 0.3, 2, 0.5),
    Level(580, 0.3, 2, 0.3),
    Level(743, 0.3, 2, 0.12),
    Level(856, 0.35, 2, 0.04),
    Level(940, 0.5, 2),
    Level(1050, 1, 4),
    Level(1179, 2, 6),
    Level(1290, 2, 9),
    Level(1341, 0.85, EXACT),
    Level(1484, 1.2, EXACT),
    Level(1572, 2, EXACT),
    Level(1664, 8, EXACT),
)
"""The ratings are from `benchmarks/scripts/make_rated.py`. The top one is that of `optimal`."""


class WinBlock(Chooser):
    """Takes a win; or else blocks the opponent's; or else plays anywhere."""

    rules: PackedConnectFour
    traits = Traits(needs_only_observations=True)

    def candidates(self, positions: Positions) -> Flags:
        own, (discs, taken) = self.rules.own, self.rules.unpack(positions)[0].T[:, :, None]
        moves = own.playable(taken) & own.column << own.height * np.arange(own.columns)
        wins, blocks = (moves & threats(each, own.height) != 0 for each in (discs, discs ^ taken))
        ranks = np.where(wins, 3, (moves != 0) + blocks.astype(int))
        return np.asarray(ranks == ranks.max(axis=1, keepdims=True))


class Search(Chooser):
    """Plays a move that looks best `depth` moves ahead."""

    rules: PackedConnectFour

    def __init__(self, game: Game, *, depth: int = 4) -> None:
        super().__init__(game)
        self._depth = whole_number("depth", depth, 1, _MAX_DEPTH)
        self.traits = Traits(
            needs_only_observations=True,
            releases_gil=True,
            batch_size=max(1, 4096 >> self._depth),
            match_games=min(USUAL_MATCH_GAMES, 20 << _MAX_DEPTH - self._depth),
        )

    def candidates(self, positions: Positions) -> Flags:
        values = move_values(self.rules.own, positions, self._depth)
        return np.asarray(values == values.max(axis=1, keepdims=True))


class Optimal(Chooser):
    """Plays any best move. It spares the solver from finding how much worse the others are."""

    traits = Traits(needs_only_observations=True, releases_gil=True, batch_size=16, match_games=200)

    def candidates(self, positions: Positions) -> Flags:
        solver = thread_solver(self.game)
        return solver.run(lambda: solver.best_moves(positions, solver.values(positions)))


class Softmax(Rated):
    """Prefers the moves that a search likes, and plays a share of its moves at random."""

    rules: PackedConnectFour

    def _weights(self, positions: Positions, depth: int) -> Floats:
        if depth == EXACT:
            values = np.nan_to_num(evaluate(self.game, positions, depth).action_values, nan=-np.inf)
        else:
            values = move_values(self.rules.own, positions, depth)
        softmax = np.exp(self._sharpness * (values - values.max(axis=1, keepdims=True)))
        legal = values > -np.inf
        means = softmax.sum(axis=1, keepdims=True) / legal.sum(axis=1, keepdims=True)
        return np.asarray(softmax + self._epsilon * (means * legal - softmax))


def rated(game: Game, *, elo: float = 500) -> Softmax:
    return Softmax.at(game, LEVELS, elo)


LOADERS = (
    Loader("win-block", WinBlock, "a win; else a block; else any move", _GAMES),
    Loader("search", Search, "alpha-beta over threats and central discs", _GAMES),
    Loader("rated", rated, "at that Elo", _GAMES, fits=lambda game: game.name in _GAMES),
    Loader("optimal", Optimal, "perfectly, for the soonest win", _GAMES, fits=is_solved),
)
