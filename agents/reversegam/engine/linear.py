"""The linear evaluation of 8×8 positions, which `search` and `expert` play by.

It is a sum of weights, one for the contents of each of 46 patterns and one for each side's
number of moves, with a table for every five plies. The patterns follow Buro's Logistello.
"""

import functools
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.workspace import Search, aligned_copy
from sparring.agents.reversegam.patterns import row_table, write_indices
from sparring.core.intrinsics import pointer, popcount
from sparring.core.jit import inline
from sparring.games.reversegam.bitboards import Bitboard
from sparring.games.reversegam.rules import Reversegam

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

ROW_TABLE = aligned_copy(row_table(PATTERNS))
WIDTH = ROW_TABLE.shape[2]


@functools.cache
def shipped_weights() -> NDArray[np.int16]:
    """`(STAGES, WEIGHTS_IN_STAGE)`, as made by `sparring.benchmarks.scripts.make_weights`."""
    with (resources.files(__package__) / "weights.npz").open("rb") as file:
        weights: NDArray[np.int16] = np.load(file)["weights"]
    return weights


def bind(search: Search, weights: NDArray[np.int16]) -> None:
    search["weights"], search["row_table"] = weights.ctypes.data, ROW_TABLE.ctypes.data


@inline
def add_weights(
    search: Search, own: Bitboard, other: Bitboard, own_moves: Bitboard, other_moves: Bitboard
) -> int:
    stage = min((63 - popcount(own | other)) // PLIES_IN_STAGE, STAGES - 1) * WEIGHTS_IN_STAGE
    weights = pointer(search.weights, np.int16)
    own_row, other_row = OWN_MOVES + popcount(own_moves), OTHER_MOVES + popcount(other_moves)
    total: int = weights[stage + own_row] + weights[stage + other_row]
    write_indices(pointer(search.row_table, np.uint16), own, other, search.indices)
    for pattern in range(PATTERN_COUNT):
        weight: int = weights[stage + OFFSETS[pattern] + search.indices[pattern]]
        total += weight
    return total
