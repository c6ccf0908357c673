"""The learned evaluation of 8×8 positions: a prediction of the final margin for the side to move.

It is a sum of weights, one for the contents of each of 46 patterns and one for each side's
number of moves, with a table for every five plies. The patterns follow Buro's Logistello.
"""

import functools
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from sparring.agents.patterns import row_table, write_indices
from sparring.agents.search.workspace import Search
from sparring.core.intrinsics import pointer, popcount
from sparring.core.jit import subroutine
from sparring.envs.reversegam.bitboards import Bitboard, final_margin, legal_moves
from sparring.envs.reversegam.rules import Reversegam

DISC = 64
"""The evaluation's units in one disc."""
STAGES, PLIES_IN_STAGE = 12, 5

SHAPES = (
    (0, 1, 2, 8, 9, 10, 16, 17, 18),  # A corner, 3×3.
    (0, 1, 2, 3, 4, 8, 9, 10, 11, 12),  # A corner, 2×5.
    (0, 1, 2, 3, 4, 5, 6, 7, 9, 14),  # An edge, with b2 and g2.
    *(tuple(range(8 * row, 8 * row + 8)) for row in (1, 2, 3)),
    *(tuple(range(column, 64 - 8 * column, 9)) for column in range(5)),  # Diagonals.
)
SYMMETRIES = Reversegam().symmetries()


def _placements(shape: tuple[int, ...]) -> list[list[int]]:
    """The shape wherever a symmetry puts it, once for each set of squares."""
    images = (symmetry[list(shape)].tolist() for symmetry in SYMMETRIES)
    return list({frozenset(image): image for image in images}.values())


SHAPE_OFFSETS = np.cumsum([0] + [3 ** len(shape) for shape in SHAPES])
PATTERNS = [pattern for shape in SHAPES for pattern in _placements(shape)]
PATTERN_COUNT = len(PATTERNS)
OFFSETS = np.repeat(SHAPE_OFFSETS[:-1], [len(_placements(shape)) for shape in SHAPES])
OWN_MOVES = int(SHAPE_OFFSETS[-1])
OTHER_MOVES = OWN_MOVES + 64
WEIGHTS_IN_STAGE = OTHER_MOVES + 64

ROW_TABLE = row_table(PATTERNS)
WIDTH = ROW_TABLE.shape[2]


@functools.cache
def shipped_weights() -> NDArray[np.int16]:
    """`(STAGES, WEIGHTS_IN_STAGE)`, as made by `sparring.agents.search.fitting`."""
    with (resources.files(__package__) / "weights.npz").open("rb") as file:
        weights: NDArray[np.int16] = np.load(file)["weights"]
    return weights


class Evaluator:
    def __init__(self, weights: NDArray[np.int16] | None = None) -> None:
        self._weights = weights

    def bind(self, search: Search) -> None:
        if self._weights is None:  # Kept here: threads that load them at once get a copy each.
            self._weights = shipped_weights()
        search["weights"], search["row_table"] = self._weights.ctypes.data, ROW_TABLE.ctypes.data


@subroutine
def evaluate(search: Search, own: Bitboard, other: Bitboard) -> int:
    search.nodes += 1
    empty = ~(own | other)
    own_moves, other_moves = legal_moves(own, other, empty), legal_moves(other, own, empty)
    if not own_moves | other_moves:
        return DISC * final_margin(own, other, popcount(empty))
    stage = min((popcount(empty) - 1) // PLIES_IN_STAGE, STAGES - 1) * WEIGHTS_IN_STAGE
    weights = pointer(search.weights, np.int16)
    total: int = weights[stage + OWN_MOVES + popcount(own_moves)]
    total += weights[stage + OTHER_MOVES + popcount(other_moves)]
    write_indices(pointer(search.row_table, np.uint16), own, other, search.indices)
    for pattern in range(PATTERN_COUNT):
        total += weights[stage + OFFSETS[pattern] + search.indices[pattern]]
    return max(1 - 64 * DISC, min(total, 64 * DISC - 1))  # Only a finished game is worth 64.
