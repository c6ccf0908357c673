"""Reversegam's one-move heuristics.

`corner-best`, `corner-side-best` and `worst` are from Al Sweigart's *Invent Your Own Computer
Games with Python*, chapter 16. `weighted` is the literature's standard heuristic, SWH.
"""

from abc import abstractmethod

import numpy as np

from sparring.agents.agent import Agent, Traits
from sparring.core.intrinsics import lowest_bit, signed
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys
from sparring.games.arrays import Actions, Floats, Positions, uniform_probabilities
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.reversegam.bitboards import (
    NONE,
    ONE,
    Bitboard,
    bit,
    flip_counts,
    flips,
)
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.rules import Bitboards, Reversegam

_QUARTER = [[100, -25, 10, 5], [-25, -25, 1, 1], [10, 1, 5, 2], [5, 1, 2, 1]]
SQUARE_WEIGHTS = np.pad(_QUARTER, (0, 4), "symmetric").ravel()
_WEIGHT_OF_ROW = SQUARE_WEIGHTS.reshape(8, 8) @ (np.arange(256) >> np.arange(8)[:, None] & 1)


class SquareChooser(Agent):
    """Like `Chooser`, with the candidates as bitboards. An empty one is a pass."""

    rules: Reversegam
    traits = Traits(releases_gil=True)

    @abstractmethod
    def candidates(self, positions: Positions) -> Bitboards: ...

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self.rules.pick(self.candidates(positions), keys)

    def action_probabilities(self, positions: Positions) -> Floats:
        return uniform_probabilities(self.rules.unpack(self.candidates(positions)))


@inline
def _weigh(discs: Bitboard) -> int:
    total = 0
    for row in range(8):
        total += _WEIGHT_OF_ROW[row, signed(discs >> 8 * row) & 255]
    return total


@inline
def _by_weights(own: Bitboard, other: Bitboard, moves: Bitboard) -> Bitboard:
    best, best_gain = NONE, -(1 << 32)
    while moves:
        square = lowest_bit(moves)
        moves &= moves - ONE
        # A flipped disc counts twice: it is ours, and no longer theirs.
        gain = 2 * _weigh(flips(own, other, square)) + SQUARE_WEIGHTS[square]
        best = (best if gain <= best_gain else NONE) | (bit(square) if gain >= best_gain else NONE)
        best_gain = max(best_gain, gain)
    return best


@inline
def _by_flips(own: Bitboard, other: Bitboard, moves: Bitboard, wants_most: bool) -> Bitboard:
    counts = flip_counts(own, other)
    for digit in range(4, -1, -1):
        better = moves & (counts[digit] if wants_most else ~counts[digit])
        moves = better if better else moves
    return moves


@kernel
def _greedy(
    first: Bitboard, second: Bitboard, per_flip: int, positions: Positions, out: Bitboards
) -> None:
    for i in range(len(positions)):
        own, other, moves = positions[i, OWN], positions[i, OTHER], positions[i, MOVES]
        if per_flip:
            best = _by_flips(own, other, moves, per_flip > 0)
        else:
            best = _by_weights(own, other, moves)
        best = moves & second if moves & second else best
        out[i] = moves & first if moves & first else best


def most_flips(positions: Positions) -> Bitboards:
    _greedy(NONE, NONE, 1, positions, out := np.empty(len(positions), np.uint64))
    return out


class Greedy(SquareChooser):
    """Takes a corner if `corners`, else an edge if `edges`, else the move that gains the most."""

    def __init__(
        self, game: Game, per_flip: int, corners: bool = False, edges: bool = False
    ) -> None:
        """`per_flip` is the gain for each disc flipped; 0 to go by the square weights."""
        super().__init__(game)
        self.per_flip = per_flip
        self.first = self.rules.corners if corners else NONE
        self.second = self.rules.edges if edges else NONE

    def candidates(self, positions: Positions) -> Bitboards:
        out = np.empty(len(positions), np.uint64)
        _greedy(self.first, self.second, self.per_flip, positions, out)
        return out


def worst(game: Game) -> Greedy:
    return Greedy(game, -1)


def corner_best(game: Game) -> Greedy:
    return Greedy(game, 1, corners=True)


def corner_side_best(game: Game) -> Greedy:
    return Greedy(game, 1, corners=True, edges=True)


def weighted(game: Game) -> Greedy:
    return Greedy(game, 0)
