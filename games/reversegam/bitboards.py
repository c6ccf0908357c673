"""The rules of Reversegam, for compiled code.

A bitboard has one bit for each square, `row * 8 + column`. Smaller boards sit in the upper left
of the same grid, so that one set of rules serves them all:

        a  b  c  d  e  f  g  h
    1   0  1  2  3  4  5  6  7        A shift by 1, 8, 7 or 9 is a step along a row, a column
    2   8  9 10 11 12 13 14 15        or a diagonal. The four are done at once, one to a lane.
    ...
    8  56 57 58 59 60 61 62 63
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import keep_if, lane, load4, popcount, union
from sparring.core.jit import inline
from sparring.core.random_keys import below

Bitboard: TypeAlias = Any  # A uint64. Mixed with a signed integer, Numba would make it signed.
Square: TypeAlias = int
Counts: TypeAlias = tuple[Any, Any, Any, Any, Any]
"""A number for each square, as a bitboard for each binary digit, with the lowest first."""

NONE, ONE, EVERY = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
PASS = 64
"""The square of a pass, which is also what `lowest_bit` gives for an empty bitboard."""

DIRECTIONS = ((0, 1), (1, 0), (1, -1), (1, 1))
SHIFTS = np.array([8 * down + right for down, right in DIRECTIONS], np.uint64)

# A flipped disc is never in the first or last column, unless the line is a column. Leaving
# those out stops shifts from wrapping round the edge.
_INNER = 0x7E7E7E7E7E7E7E7E
_FIRST_COLUMN = np.uint64(0x0101010101010101)
_FLIPPABLE = np.array([_INNER, EVERY, _INNER, _INNER], np.uint64)


def bitboard(squares: list[tuple[int, int]]) -> Bitboard:
    """Make a bitboard of `(row, column)` pairs, ignoring any that are off the grid."""
    return np.uint64(sum({1 << (8 * r + c) for r, c in squares if 0 <= r < 8 and 0 <= c < 8}))


def _rays(sign: int) -> NDArray[np.uint64]:
    return np.array(
        [
            bitboard([(row + sign * n * down, column + sign * n * right) for n in range(1, 8)])
            for row in range(8)
            for column in range(8)
            for down, right in DIRECTIONS
        ]
    )


_RAYS_UP, _RAYS_DOWN = _rays(+1), _rays(-1)  # Towards higher and lower bits, four to a square.
DIAGONALS = (_RAYS_UP | _RAYS_DOWN).reshape(64, 4)[:, 2:].copy()
"""The two diagonals through each square, less the square itself."""


@inline
def bit(square: Square) -> Bitboard:
    return ONE << square


@inline
def with_neighbours(squares: Bitboard) -> Bitboard:
    """Add every square that touches one of these, diagonally too."""
    row = squares | (squares << 1 & ~_FIRST_COLUMN) | (squares & ~_FIRST_COLUMN) >> 1
    return row | row << 8 | row >> 8


@inline
def legal_moves(own: Bitboard, other: Bitboard, empty: Bitboard) -> Bitboard:
    """Find the empty squares at the far end of a run of the other side's discs."""
    shift = load4(SHIFTS, 0)
    flippable = other & load4(_FLIPPABLE, 0)
    up, down = flippable & (own << shift), flippable & (own >> shift)
    up |= flippable & (up << shift)
    down |= flippable & (down >> shift)
    # Runs are up to six long: after two single steps, take two double ones.
    pairs_up = flippable & (flippable << shift)
    pairs_down, double = pairs_up >> shift, shift + shift
    for _ in range(2):
        up |= pairs_up & (up << double)
        down |= pairs_down & (down >> double)
    return union((up << shift) | (down >> shift)) & empty


@inline
def flips(own: Bitboard, other: Bitboard, square: Square) -> Bitboard:
    """Find the discs that a move turns over."""
    up, down = load4(_RAYS_UP, 4 * square), load4(_RAYS_DOWN, 4 * square)
    stops = up & ~other
    up_to_stop = (stops - ONE) ^ stops
    turned_up = keep_if(up & up_to_stop & other, up & up_to_stop & own)
    shift, beyond = load4(SHIFTS, 0), down & ~other
    for _ in range(3):  # Counting leading zeros would be shorter, but is slow without AVX-512.
        beyond |= beyond >> shift
        shift += shift
    turned_down = keep_if(down & ~beyond, down & own & ~(beyond >> load4(SHIFTS, 0)))
    return union(turned_up | turned_down)


@inline
def flip_counts(own: Bitboard, other: Bitboard) -> Counts:
    """Count the discs that a move would turn over, for all empty squares at once."""
    shift, flippable = load4(SHIFTS, 0), other & load4(_FLIPPABLE, 0)
    up, down, none = own << shift, own >> shift, shift ^ shift
    upward = downward = none, none, none, none, none
    for length in range(1, 7):  # The squares at the far end of a run of exactly this length.
        up, down = (flippable & up) << shift, (flippable & down) >> shift
        upward, downward = _marked(upward, up, length), _marked(downward, down, length)
    lines = _added(upward, downward)
    total = _of_line(lines, 0)
    for line in range(1, 4):
        total = _added(total, _of_line(lines, line))
    return total


@inline
def _marked(counts: Counts, squares: Bitboard, count: int) -> Counts:
    ones = counts[0] | squares if count & 1 else counts[0]
    twos = counts[1] | squares if count & 2 else counts[1]
    fours = counts[2] | squares if count & 4 else counts[2]
    return ones, twos, fours, counts[3], counts[4]


@inline
def _added(a: Counts, b: Counts) -> Counts:
    into_1 = a[0] & b[0]  # The carries.
    into_2 = a[1] & b[1] | into_1 & (a[1] ^ b[1])
    into_3 = a[2] & b[2] | into_2 & (a[2] ^ b[2])
    into_4 = a[3] & b[3] | into_3 & (a[3] ^ b[3])
    return (
        a[0] ^ b[0],
        a[1] ^ b[1] ^ into_1,
        a[2] ^ b[2] ^ into_2,
        a[3] ^ b[3] ^ into_3,
        a[4] ^ b[4] ^ into_4,
    )


@inline
def _of_line(counts: Counts, line: int) -> Counts:
    """Take the counts along one direction. They are at most six, so they need three digits."""
    return lane(counts[0], line), lane(counts[1], line), lane(counts[2], line), NONE, NONE


@inline
def play(own: Bitboard, other: Bitboard, square: Square) -> tuple[Bitboard, Bitboard]:
    """Return the discs after a legal move, as the side then to move sees them."""
    turned = flips(own, other, square)
    return other ^ turned, own | turned | bit(square)


@inline
def final_margin(own: Bitboard, other: Bitboard, empties: int) -> int:
    """Score a finished game as tournaments do: empty squares go to the winner."""
    lead: int = popcount(own) - popcount(other)
    return lead + empties * ((lead > 0) - (lead < 0))


@inline
def random_square(squares: Bitboard, key: np.uint64) -> Square:
    """Choose a square uniformly, by a binary search without branches. An empty set gives `PASS`."""
    skip, square = below(key, popcount(squares)), 0
    for step in range(6):
        width = 32 >> step
        lower = popcount((squares >> square) & (bit(width) - ONE))
        beyond = skip >= lower
        square += width * beyond
        skip -= lower * beyond
    return square if squares else PASS
