"""Patterns (n-tuples): lists of squares whose contents, read in base 3, index a table of weights.

A pattern's index is a sum over the discs, so it is also a sum over the board's eight rows. One
table gives each row's share of the indices of sixteen patterns at a time.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import Pointer, load16, signed, store
from sparring.core.jit import inline
from sparring.games.reversegam.bitboards import Bitboard

Pattern: TypeAlias = Sequence[int]

BLOCK = 16
LONGEST_PATTERN = 10
"""The most squares whose index fits in sixteen bits."""


def row_table(patterns: Sequence[Pattern]) -> NDArray[np.uint16]:
    """`table[row, discs in that row, pattern]`, with patterns padded to whole blocks."""
    powers = np.zeros((64, -(-len(patterns) // BLOCK) * BLOCK), np.uint16)
    for number, squares in enumerate(patterns):
        powers[list(squares), number] = 3 ** np.arange(len(squares))
    discs = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint16)
    return discs @ powers.reshape(8, 8, -1)


@inline
def write_indices(table: Pointer, own: Bitboard, other: Bitboard, out: NDArray[np.uint16]) -> None:
    """Each pattern's index, in which a square is 0 empty, 1 own or 2 the other side's."""
    width = len(out)
    for first in range(0, width, BLOCK):
        ones = twos = load16(table, 0)  # An empty row adds nothing.
        for row in range(8):
            ones += load16(table, (256 * row + (signed(own >> 8 * row) & 255)) * width + first)
            twos += load16(table, (256 * row + (signed(other >> 8 * row) & 255)) * width + first)
        store(out, first, ones + twos + twos)
