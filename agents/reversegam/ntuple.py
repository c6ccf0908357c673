"""Temporal-difference learning with an n-tuple network, for Reversegam on any board.

The network values the board just after its own move, as the expected outcome: the tanh of a sum
of one weight for each pattern. It plays the move with the best value, without search. After each
game it moves every such value towards the λ-return. The opponent is part of the environment, so
it learns to beat whoever it meets.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.learning.temporal_difference import TemporalDifference
from sparring.agents.reversegam.engine.wipe_outs import allows_wipe_out
from sparring.agents.reversegam.heuristics import SquareChooser
from sparring.agents.reversegam.patterns import LONGEST_PATTERN, row_table, write_indices
from sparring.core.errors import SparringError
from sparring.core.intrinsics import lowest_bit, popcount
from sparring.core.jit import inline, kernel
from sparring.games.arrays import Floats, Ints, Positions
from sparring.games.game import Game
from sparring.games.openings import RandomOpenings
from sparring.games.play_loop import Ply
from sparring.games.reversegam.bitboards import NONE, ONE, Bitboard, bit, play
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.rules import Bitboards, Reversegam

STAGES = 4
"""Each quarter of the game has weights of its own."""
TRACE_DECAY = 0.5
CURRICULUM = ((8, 1.5), (0, 0.5), (12, 1.0))
"""Random opening moves on 8×8, and the share of the exploration that goes with them."""
_MOST_PATTERNS, _FEW_DISCS = 1024, 8
_DTYPES = ("int8", "int64", "float32")


def shapes(rules: Reversegam) -> list[list[tuple[int, int]]]:
    """The `(row, column)` squares of each pattern. Its mirror images share its weights."""

    def block(top: int, left: int, height: int, width: int) -> list[tuple[int, int]]:
        return [(top + r, left + c) for r in range(height) for c in range(width)]

    last = rules.columns - 1
    every = [
        block(0, 0, 3, 3),
        block(0, 0, 2, 4),
        [*block(0, 0, 1, 8), (1, 1), (1, last - 1)],
        *(block(row, 0, 1, 8) for row in range(1, rules.rows // 2)),
        *([(n, left + n) for n in range(8)] for left in range(last - 2)),
        block(0, 2, 2, 4),
        block(1, 1, 2, 4),
        block(2, 2, 2, 4),
    ]
    return [[(r, c) for r, c in shape if r < rules.rows and c < rules.columns] for shape in every]


class NTupleNetwork(NamedTuple):
    weights: NDArray[np.float32]  # (stages, weights in a stage)
    offsets: Ints  # Where each pattern's weights begin.
    table: NDArray[np.uint16]
    cells: int
    indices: NDArray[np.uint16]  # Scratch: the patterns' indices on the board last valued.


@inline
def _look_up(
    network: NTupleNetwork, ours: Bitboard, theirs: Bitboard
) -> tuple[NDArray[np.float32], float]:
    """The weights of the board's stage, and the sum of those that its patterns pick."""
    weights = network.weights[(popcount(ours | theirs) - 1) * len(network.weights) // network.cells]
    write_indices(network.table, ours, theirs, network.indices)
    total = np.float32(0)
    for pattern in range(len(network.offsets)):
        total += weights[np.uint64(network.offsets[pattern] + network.indices[pattern])]
    return weights, total  # type: ignore[return-value]


@kernel
def _best_moves(network: NTupleNetwork, positions: Positions, out: Bitboards) -> None:
    for i in range(len(positions)):
        moves, best, best_sum = positions[i, MOVES], NONE, -np.inf
        while moves:
            square = lowest_bit(moves)
            moves &= moves - ONE
            theirs, ours = play(positions[i, OWN], positions[i, OTHER], square)
            total = _look_up(network, ours, theirs)[1]
            if total >= best_sum:
                best, best_sum = bit(square) | (best if total == best_sum else NONE), total
        out[i] = best


@inline
def _step_towards(
    network: NTupleNetwork, step_size: float, ours: Bitboard, theirs: Bitboard, target: float
) -> float:
    """Move the board's value towards the target, and return what it was."""
    weights, total = _look_up(network, ours, theirs)
    value: float = np.tanh(total)
    change = step_size * (target - value) / len(network.offsets)
    for pattern in range(len(network.offsets)):
        weights[np.uint64(network.offsets[pattern] + network.indices[pattern])] += change
    return value


@kernel
def _learn_wipe_outs(
    network: NTupleNetwork, step_size: float, board: Bitboard, positions: Positions
) -> None:
    """Learn as lost each legal move that allows a wipe-out, even if it was not played.

    Good play keeps few discs, so such moves are often at hand. Learning only by play would
    forget each until it looked best again, and an agent saved at that moment would blunder.
    """
    for i in range(len(positions)):
        moves = positions[i, MOVES] if popcount(positions[i, OWN]) <= _FEW_DISCS else NONE
        while moves:
            theirs, ours = play(positions[i, OWN], positions[i, OTHER], lowest_bit(moves))
            moves &= moves - ONE
            if allows_wipe_out(ours, theirs, board, _FEW_DISCS // 2):
                _step_towards(network, step_size, ours, theirs, -1.0)


@kernel
def _update(
    network: NTupleNetwork, step_size: float, afterstates: Positions, rows: Ints, returns: Floats
) -> float:
    """Move each board's value towards its game's return, and take that return one move back.

    It gives the sum of the squared errors.
    """
    errors = 0.0
    for i in range(len(rows)):
        value = _step_towards(
            network, step_size, afterstates[i, OTHER], afterstates[i, OWN], returns[rows[i]]
        )
        errors += (returns[rows[i]] - value) ** 2
        returns[rows[i]] = (1 - TRACE_DECAY) * value + TRACE_DECAY * returns[rows[i]]
    return errors


class NTuple(SquareChooser, TemporalDifference):
    kind = "ntuple"
    default_games = 400_000
    default_exploration = 0.2

    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        if not isinstance(game.rules, Reversegam):
            raise SparringError(f"the n-tuple learner plays Reversegam, not {game.name}")
        super().__init__(game)
        self._arrays = dict(_blank_arrays(self.rules) if arrays is None else arrays)
        squares, offsets, weights = (
            self._arrays[name] for name in ("squares", "offsets", "weights")
        )
        patterns = [[square for square in row if square >= 0] for row in squares[:_MOST_PATTERNS]]
        # Compiled code does not check its indices, so a saved file must be sound.
        if (
            [each.dtype for each in (squares, offsets, weights)] != list(map(np.dtype, _DTYPES))
            or (squares.shape, offsets.shape)
            != ((len(patterns), LONGEST_PATTERN), (len(patterns),))
            or weights.ndim != 2
            or not weights.size
            or not np.isfinite(weights).all()
            or squares.max() >= 64
            or offsets.min() < 0
            or (offsets > weights.shape[1] - 3 ** (squares >= 0).sum(axis=1)).any()
        ):
            raise ValueError("the patterns and weights do not fit together")
        self._table = row_table(patterns)

    @classmethod
    def default_opponents(cls, game: Game, baselines: list[str]) -> list[str]:
        """Meet the default opponent more often, since the others are soon too weak to teach."""
        return super().default_opponents(game, baselines) + [game.spec.default_opponent] * 2

    @functools.cached_property
    def curriculum(self) -> list[tuple[RandomOpenings, float]]:
        """Alternate rounds that rehearse the best line with rounds from random openings."""
        return [
            (RandomOpenings(self.rules, plies * self.rules.cells // 64), share)
            for plies, share in CURRICULUM
        ]

    def candidates(self, positions: Positions) -> Bitboards:
        best = np.empty(len(positions), np.uint64)
        _best_moves(self._network(), positions, best)
        return best

    def learn(self, plies: Sequence[Ply], seats: Collection[int], games_before: int) -> float:
        # The step falls with the games played, not the budget, so that resuming changes nothing.
        step_size = max(0.6 / (1 + (games_before / 200_000) ** 3), 0.03)
        network, returns = self._network(), np.zeros((2, len(plies[0].rows)))
        errors, boards = 0.0, 0
        for ply in reversed(plies):
            if ply.step.over.any():
                ended, rewards = ply.rows[ply.step.over], ply.step.rewards[ply.step.over]
                # Half of the reward is the margin, which still teaches when all games are won.
                leads = -self.rules.margins(ply.step.positions[ply.step.over]) / self.rules.cells
                rewards = (rewards + np.where(ply.step.forfeits[ply.step.over], rewards, leads)) / 2
                returns[ply.player, ended], returns[1 - ply.player, ended] = rewards, -rewards
            if ply.player in seats:
                own = returns[ply.player]
                errors += _update(network, step_size, ply.step.positions, ply.rows, own)
                boards += len(ply.rows)
                _learn_wipe_outs(network, step_size, self.rules.board, ply.positions)
        return errors / max(boards, 1)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self._arrays

    def _network(self) -> NTupleNetwork:
        scratch = np.empty(self._table.shape[2], np.uint16)
        weights, offsets = self._arrays["weights"], self._arrays["offsets"]
        return NTupleNetwork(weights, offsets, self._table, self.rules.cells, scratch)


def _blank_arrays(rules: Reversegam) -> dict[str, NDArray[Any]]:
    squares, offsets, size = [], [], 0
    for shape in shapes(rules):
        cells = list(dict.fromkeys(row * rules.columns + column for row, column in shape))
        for image in dict.fromkeys(
            tuple(rules.squares[each[cells]]) for each in rules.symmetries()
        ):
            squares.append([*image, *[-1] * (LONGEST_PATTERN - len(image))])
            offsets.append(size)
        size += 3 ** len(cells)
    return {
        "squares": np.array(squares, np.int8),
        "offsets": np.array(offsets, np.int64),
        "weights": np.zeros((STAGES, size), np.float32),
    }
