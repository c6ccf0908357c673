"""The exact value of each position after 12 moves, from Markus Thill's `bitbully-databases`.

Its file has a record for each such position or else its mirror image, unless the first player can
win at once. A record is a signed 32-bit code, by which they are sorted, and a signed byte. The code
goes up each column from the left, with 10 for a first player's disc, 11 for a second player's, and
0 to end the column. The byte is 100 less the moves to the end, negated if the first player loses.
"""

import functools
from importlib import resources

import numpy as np

from sparring.games.custom.interface import Array

ROWS, COLUMNS, PLIES = 6, 7, 12
MISSING = 100
EMPTY = np.empty((0, 5), np.uint8)


@functools.cache
def load() -> Array:
    """Map the file into memory, so that only what is used is read, and workers share it."""
    file = resources.files("bitbully_databases") / "assets" / "book_12ply_distances.dat"
    return np.asarray(np.memmap(str(file), np.uint8, "r")).reshape(-1, 5)


def moves_to_end(records: Array, first: int, taken: int) -> int:
    """Look up a position by the first player's discs and all the discs.

    Return the moves until the first player wins, minus those until it loses, 0 or `MISSING`.
    """
    for is_mirrored in (False, True):
        code, at, count = _code(first, taken, is_mirrored), 0, len(records)
        while count > 1:
            half = count >> 1
            at, count = at + half * (_code_at(records, at + half) <= code), count - half
        if _code_at(records, at) == code:
            value = int(records[at, 4])
            return 0 if not value else 100 - value if value < 128 else 156 - value
    return MISSING


def _code(first: int, taken: int, is_mirrored: bool) -> int:
    """The sign bit is flipped, here and in `_code_at`, so that codes compare as they are sorted."""
    code = 0
    for column in range(COLUMNS):
        bit = 1 << (ROWS + 1) * (COLUMNS - 1 - column if is_mirrored else column)
        while taken & bit:
            code, bit = code << 2 | 3 - (first & bit != 0), bit << 1
        code <<= 1
    return code << 1 ^ 1 << 31


def _code_at(records: Array, at: int) -> int:
    code = 0
    for byte in range(4):
        code = code << 8 | int(records[at, byte])
    return code ^ 1 << 31
