"""Reversegam's one-move heuristics.

`corner-best`, `corner-side-best` and `worst` are from Al Sweigart's *Invent Your Own Computer
Games with Python*, chapter 16. `weighted` is the literature's standard heuristic, SWH.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from sparring.core.intrinsics import lowest_bit, popcount, signed
from sparring.core.jit import inline, kernel
from sparring.core.keys import Keys
from sparring.envs.reversegam.bitboards import NONE, ONE, Bitboard, bit, flips
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.rules import Bitboards, Reversegam
from sparring.envs.rules import Actions, Agent, Floats, Positions, evenly

_QUARTER = [[100, -25, 10, 5], [-25, -25, 1, 1], [10, 1, 5, 2], [5, 1, 2, 1]]
SQUARE_WEIGHTS = np.pad(_QUARTER, (0, 4), "symmetric").ravel()
_WEIGHT_OF_ROW = SQUARE_WEIGHTS.reshape(8, 8) @ (np.arange(256) >> np.arange(8)[:, None] & 1)


class SquareChooser(Agent):
    """Like `Chooser`, with the candidates as bitboards. An empty one is a pass."""

    game: Reversegam

    @abstractmethod
    def candidates(self, positions: Positions) -> Bitboards: ...

    def act(self, positions: Positions, keys: Keys) -> Actions:
        return self.game.pick(self.candidates(positions), keys)

    def odds(self, positions: Positions) -> Floats:
        return evenly(self.game.unpack(self.candidates(positions)))


@inline
def _weigh(discs: Bitboard) -> int:
    total = 0
    for row in range(8):
        total += _WEIGHT_OF_ROW[row, signed(discs >> 8 * row) & 255]
    return total


@kernel
def _greedy(
    first: Bitboard, second: Bitboard, per_flip: int, positions: Positions, out: Bitboards
) -> None:
    for i in range(len(positions)):
        own, other, moves = positions[i, OWN], positions[i, OTHER], positions[i, MOVES]
        best, best_gain = moves & first if moves & first else moves & second, -(1 << 32)
        if best:
            moves = NONE
        while moves:
            square = lowest_bit(moves)
            moves &= moves - ONE
            turned = flips(own, other, square)
            if per_flip:
                gain = per_flip * popcount(turned)
            else:  # A flipped disc counts twice: it is ours, and no longer theirs.
                gain = 2 * _weigh(turned) + SQUARE_WEIGHTS[square]
            best = (best if gain <= best_gain else NONE) | (
                bit(square) if gain >= best_gain else NONE
            )
            best_gain = max(best_gain, gain)
        out[i] = best


@dataclass(eq=False)
class Greedy(SquareChooser):
    """Any move in `first`, else any in `second`, else the move that gains the most."""

    game: Reversegam
    per_flip: int
    """The gain for each disc flipped; 0 to go by the square weights, own minus other's."""
    first: Bitboard = NONE
    second: Bitboard = NONE

    def candidates(self, positions: Positions) -> Bitboards:
        out = np.empty(len(positions), np.uint64)
        _greedy(self.first, self.second, self.per_flip, positions, out)
        return out


def worst(game: Reversegam) -> Greedy:
    return Greedy(game, -1)


def corner_best(game: Reversegam) -> Greedy:
    return Greedy(game, 1, game.corners)


def corner_side_best(game: Reversegam) -> Greedy:
    return Greedy(game, 1, game.corners, game.edges)


def weighted(game: Reversegam) -> Greedy:
    return Greedy(game, 0)
