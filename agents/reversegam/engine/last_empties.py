"""The exact solver's last ten moves, where most of its time goes.

As in `endgame`, a search is given an odd `bar`, and returns a bound on the far side of it. `odd`
is the quadrants that have an odd number of empty squares.
"""

import itertools

import numpy as np

from sparring.agents.reversegam.engine.transpositions import near_entry
from sparring.agents.reversegam.engine.workspace import DISC, Search, dequeue, enqueue
from sparring.core.intrinsics import intersection, load4, lowest_bit, pointer, popcount, signed
from sparring.core.jit import inline, subroutine
from sparring.games.reversegam.bitboards import (
    DIAGONALS,
    NONE,
    ONE,
    SHIFTS,
    Bitboard,
    Square,
    bit,
    final_margin,
    flips,
    legal_moves,
    play,
    with_neighbours,
)

LOST = -66
NEAR_END = 10
"""With at most so many empty squares, `prove_near_end` takes over."""
_ORDERED_FROM = 6

_COLUMN, _TO_ROW = np.uint64(0x0101010101010101), np.uint64(0x0102040810204080)


def _flips_in_full_row(column: int, own: int) -> int:
    nearest = (
        next((at for at in side if own >> at & 1), None)
        for side in (range(column + 1, 8), range(column - 1, -1, -1))
    )
    return sum(abs(at - column) - 1 for at in nearest if at is not None)


_ROW_FLIPS = np.fromiter(
    itertools.starmap(_flips_in_full_row, np.ndindex(8, 256)), np.int8
).reshape(8, 256)


@inline
def _last_flips(own: Bitboard, square: Square) -> int:
    """How many discs the board's last square flips. A product gathers each line into one byte."""
    row, column = square >> 3, square & 7
    count: int = (
        _ROW_FLIPS[column, signed(own >> 8 * row) & 255]
        + _ROW_FLIPS[row, (own >> column & _COLUMN) * _TO_ROW >> 56]
        + _ROW_FLIPS[column, (own & DIAGONALS[square, 0]) * _COLUMN >> 56]
        + _ROW_FLIPS[column, (own & DIAGONALS[square, 1]) * _COLUMN >> 56]
    )
    return count


@inline
def _last_one(search: Search, own: Bitboard, other: Bitboard, empty: Bitboard) -> int:
    search.nodes += 1
    square = lowest_bit(empty) & 63  # Tells the compiler that it is no negative index.
    lead: int = 2 * popcount(own) + 1 - search.cells
    ours = _last_flips(own, square)
    if ours:
        return lead + 2 * ours + 1
    theirs = _last_flips(other, square)
    return lead - 2 * theirs - 1 if theirs else lead + (1 if lead > 0 else -1)


@inline
def _last_two(search: Search, own: Bitboard, other: Bitboard, empty: Bitboard, bar: int) -> int:
    search.nodes += 1
    second = empty & (empty - ONE)
    first = empty ^ second
    for sign in (1, -1):  # The second time round, after a pass.
        best = LOST
        turned = flips(own, other, lowest_bit(first))
        if turned:
            best = -_last_one(search, other ^ turned, own | turned | first, second)
            if best > sign * bar:
                return sign * best
        turned = flips(own, other, lowest_bit(second))
        if turned:
            best = max(best, -_last_one(search, other ^ turned, own | turned | second, first))
        if best != LOST:
            return sign * best
        own, other = other, own
    return final_margin(own, other, 2)


@inline
def stable_ceiling(search: Search, other: Bitboard, empty: Bitboard, bar: int) -> int:
    """The most that we can win by, given the other side's discs that can never be flipped.

    On each line through such a disc there is no empty square, or next to it is the line's end or
    another such disc. They are worth counting only when the other side has plenty of discs.
    """
    cells: int = search.cells
    if cells - 2 * popcount(other) + 5 * popcount(empty) // 2 >= bar:
        return cells
    shift, ends = load4(SHIFTS, 0), load4(search.line_ends, 0)
    up = down = ~ends
    reach_up, reach_down, step = up & (empty << shift), down & (empty >> shift), shift
    for _ in range(3):
        reach_up |= up & (reach_up << step)
        reach_down |= down & (reach_down >> step)
        up, down, step = up & (up << step), down & (down >> step), step + step
    safe = ends | ~(reach_up | reach_down)
    stable, before = other & intersection(safe), NONE
    while stable != before:
        before = stable
        stable = other & intersection(safe | stable << shift | stable >> shift)
    count: int = popcount(stable)
    return cells - 2 * count


@inline
def _last_three(
    search: Search, own: Bitboard, other: Bitboard, empty: Bitboard, odd: Bitboard, bar: int
) -> int:
    """With so few squares, it is quicker to try each than to find the legal ones first."""
    search.nodes += 1
    for sign in (1, -1):
        best, moves = LOST, empty & with_neighbours(other)
        while moves and best < sign * bar:
            square = lowest_bit(moves & odd if moves & odd else moves)
            moves ^= bit(square)
            turned = flips(own, other, square)
            if turned:
                theirs, ours = other ^ turned, own | turned | bit(square)
                best = max(best, -_last_two(search, theirs, ours, empty ^ bit(square), -sign * bar))
        if best != LOST:
            return sign * best
        own, other = other, own
    return final_margin(own, other, 3)


@subroutine
def _last_few(
    search: Search, own: Bitboard, other: Bitboard, empty: Bitboard, odd: Bitboard, bar: int
) -> int:
    """Search with no table, trying moves in odd quadrants first to get the last move there."""
    search.nodes += 1
    ceiling = stable_ceiling(search, other, empty, bar)
    if ceiling < bar:
        return ceiling
    moves = legal_moves(own, other, empty)
    if not moves:
        if not legal_moves(other, own, empty):
            return final_margin(own, other, popcount(empty))
        return -_last_few(search, other, own, empty, odd, -bar)
    best = LOST
    while moves and best < bar:
        square = lowest_bit(moves & odd if moves & odd else moves)
        moves ^= bit(square)
        theirs, ours = play(own, other, square)
        left, odd_left = empty ^ bit(square), odd ^ search.quadrant[square]
        if popcount(empty) == 4:
            score = _last_three(search, theirs, ours, left, odd_left, -bar)
        else:
            score = _last_few(search, theirs, ours, left, odd_left, -bar)
        best = max(best, -score)
    return best


@subroutine
def prove_near_end(
    search: Search,
    own: Bitboard,
    other: Bitboard,
    empty: Bitboard,
    odd: Bitboard,
    bar: int,
    moves: Bitboard,
) -> int:
    """Search the move with the fewest replies first. The caller supplies the legal `moves`."""
    empties = popcount(empty)
    if empties < _ORDERED_FROM:
        return _last_few(search, own, other, empty, odd, bar)
    search.nodes += 1
    upper = stable_ceiling(search, other, empty, bar)
    if upper < bar:
        return upper
    if not moves:
        moves = legal_moves(other, own, empty)
        if not moves:
            return final_margin(own, other, empties)
        return -prove_near_end(search, other, own, empty, odd, -bar, moves)
    entry, lower = pointer(near_entry(search, own, other), np.uint64), LOST
    if not (entry[0] ^ own) | (entry[1] ^ other):
        lower, upper = signed(entry[2]), signed(entry[3])
        if lower > bar or upper < bar:
            return lower if lower > bar else upper

    queue, count, best = search.endgame_moves[empties], popcount(moves), LOST
    turned, answers = search.turned[empties], search.answers[empties]
    for place in range(count):
        square, move = lowest_bit(moves), moves & ~(moves - ONE)
        moves ^= move
        turned[square] = flipped = flips(own, other, square)
        answers[square] = replies = legal_moves(other ^ flipped, own | flipped | move, empty ^ move)
        cost = DISC * popcount(replies) + 48 * popcount(replies & search.corners)
        cost -= 44 * popcount(move & search.corners) + 22 * popcount(move & odd)
        enqueue(queue, place, square, cost)
    while count and best < bar:
        square, count = dequeue(queue, count), count - 1
        theirs, ours = other ^ turned[square], own | turned[square] | bit(square)
        left, odd_left = empty ^ bit(square), odd ^ search.quadrant[square]
        score = prove_near_end(search, theirs, ours, left, odd_left, -bar, answers[square])
        best = max(best, -score)
    entry[0], entry[1] = own, other
    entry[2], entry[3] = (best, upper) if best > bar else (lower, best)
    return best
