"""The static values of the positions at which a search stops.

A search comes to about half of its leaves a second time, so each thread keeps the network's latest
values in a small cache. An entry holds the whole position, so the cache changes no value. The
other leaves go to the network in batches, since it spends most of its time waiting for memory.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.linear import add_weights
from sparring.agents.reversegam.engine.network import predict
from sparring.agents.reversegam.engine.transpositions import hash_of
from sparring.agents.reversegam.engine.workspace import CACHE_BITS, DISC, INFINITY, Search
from sparring.core.intrinsics import lowest_bit, popcount
from sparring.core.jit import inline, kernel, subroutine
from sparring.games.arrays import Ints, Positions
from sparring.games.reversegam.bitboards import (
    NONE,
    ONE,
    PASS,
    Bitboard,
    Square,
    bit,
    final_margin,
    legal_moves,
    play,
)
from sparring.games.reversegam.kernels import OTHER, OWN

_SINGLE = cast(int, np.int64(1))  # Not a literal, which would compile `_predict_batch` twice.
# A node whose static value is this far below beta will probably need all its leaves. In any other,
# they are evaluated a few at a time.
_FAR_BELOW, _FEW = 2 * DISC, 2
_LONGEST_RUN = 16  # The embeddings of a larger batch would not stay in the nearest cache.


@inline
def _cache_entry(search: Search, own: Bitboard, other: Bitboard) -> Any:
    return search.cache[hash_of(own, other) >> 64 - CACHE_BITS]


@inline
def _clamp(search: Search, value: int) -> int:
    limit: int = DISC * search.cells - 1  # Only a finished game is worth every disc.
    return max(-limit, min(value, limit))


@subroutine
def _evaluate_linearly(search: Search, own: Bitboard, other: Bitboard) -> int:
    empty = search.board & ~(own | other)
    own_moves, other_moves = legal_moves(own, other, empty), legal_moves(other, own, empty)
    if not own_moves | other_moves:
        return DISC * final_margin(own, other, popcount(empty))
    return _clamp(search, add_weights(search, own, other, own_moves, other_moves))


@subroutine
def _predict_batch(search: Search, empties: int, count: int, row: int) -> None:
    """Evaluate the batch's first positions, into the cache and into this row of `leaves`."""
    for i in range(count):
        own, other = search.batch[i].own, search.batch[i].other
        empty = search.board & ~(own | other)
        search.batch[i].own_moves = popcount(legal_moves(own, other, empty))
        search.batch[i].other_moves = popcount(legal_moves(other, own, empty))
    predict(search, empties, count)
    for i in range(count):
        leaf = search.batch[i]
        value = _clamp(search, leaf.value)
        if not leaf.own_moves | leaf.other_moves:
            value = DISC * final_margin(leaf.own, leaf.other, empties)
        entry = _cache_entry(search, leaf.own, leaf.other)
        entry.own, entry.other = leaf.own, leaf.other
        entry.value = search.leaves[row, leaf.square] = value
        entry.own_moves = search.replies[row, leaf.square] = leaf.own_moves


@inline
def _add_to_batch(search: Search, i: int, own: Bitboard, other: Bitboard, square: Square) -> bool:
    """Put a position in the batch, and say whether the cache lacks it."""
    leaf, entry = search.batch[i], _cache_entry(search, own, other)
    leaf.own, leaf.other, leaf.square = own, other, square
    return bool((entry.own ^ own) | (entry.other ^ other))


@inline
def evaluate(search: Search, own: Bitboard, other: Bitboard) -> int:
    search.nodes += 1
    if search.weights:
        return _evaluate_linearly(search, own, other)
    if _add_to_batch(search, 0, own, other, PASS):
        empties = search.cells - popcount(own | other)
        _predict_batch(search, empties, _SINGLE, empties)
    value: int = _cache_entry(search, own, other).value
    return value


@subroutine
def evaluate_moves(search: Search, own: Bitboard, other: Bitboard, moves: Bitboard) -> None:
    """Fill `leaves` and `replies` with the network's view of the position after each move."""
    empties, count = search.cells - popcount(own | other) - 1, 0
    search.nodes += popcount(moves)
    while moves:  # The loop has no branch, since cache hits are unpredictable.
        square = lowest_bit(moves)
        moves &= moves - ONE
        theirs, ours = play(own, other, square)
        entry = _cache_entry(search, theirs, ours)
        search.leaves[empties, square] = entry.value
        search.replies[empties, square] = entry.own_moves
        count += _add_to_batch(search, count, theirs, ours, square)
    if count:
        _predict_batch(search, empties, count, empties)


@subroutine
def best_leaf(search: Search, own: Bitboard, other: Bitboard, moves: Bitboard, beta: int) -> int:
    """The network's value of the first move that reaches `beta`, or else that of the best."""
    values, best = search.leaves[search.cells - popcount(own | other) - 1], -INFINITY
    # The entry is usually this position's. If not, only time is lost.
    needs_all = _cache_entry(search, own, other).value < beta - _FAR_BELOW
    later = moves
    while moves and best < beta:
        if moves == later:
            for _ in range(_FEW):
                later &= later - ONE
            later = NONE if needs_all else later
            evaluate_moves(search, own, other, moves ^ later)
        best = max(best, -values[lowest_bit(moves)])
        moves &= moves - ONE
    return best


@inline
def refuted(search: Search, own: Bitboard, other: Bitboard, moves: Bitboard, bar: int) -> Bitboard:
    """The moves after which one likely reply leads to a leaf that is worth at most `bar` to us.

    That reply is the one on the square that did best when leaves of this ply were last evaluated.
    """
    empty = search.board & ~(own | other)
    empties, count, answered = popcount(empty), 0, NONE
    earlier, values = search.leaves[empties - 2], search.leaves[empties - 1]
    while moves:
        move = lowest_bit(moves)
        moves &= moves - ONE
        theirs, ours = play(own, other, move)
        replies = legal_moves(theirs, ours, empty ^ bit(move))
        if replies:
            ours, theirs = play(theirs, ours, _lowest_square(earlier, replies))
            values[move], answered = _cache_entry(search, ours, theirs).value, answered | bit(move)
            count += _add_to_batch(search, count, ours, theirs, move)
    search.nodes += popcount(answered)
    _predict_batch(search, empties - 2, count, empties - 1)
    while answered:
        move = lowest_bit(answered)
        answered &= answered - ONE
        moves |= np.uint64(values[move] <= bar) << move
    return moves


@inline
def _lowest_square(values: NDArray[np.int32], squares: Bitboard) -> Square:
    lowest: int = INFINITY << 6
    while squares:
        lowest = min(lowest, values[lowest_bit(squares)] << 6 | lowest_bit(squares))
        squares &= squares - ONE
    return lowest & 63


@kernel
def evaluate_all(workspace: NDArray[np.void], positions: Positions, values: Ints) -> None:
    """The network's value of each position. Each thread takes a run of them."""
    search = workspace[0]
    first = len(positions) * search.thread // search.threads
    end = len(positions) * (search.thread + 1) // search.threads
    search.nodes += end - first
    while first < end:
        count, discs = 0, popcount(positions[first, OWN] | positions[first, OTHER])
        for position in positions[first : min(first + _LONGEST_RUN, end)]:
            if popcount(position[OWN] | position[OTHER]) != discs:
                break
            _add_to_batch(search, count, position[OWN], position[OTHER], count)
            count += 1
        empties = search.cells - discs
        _predict_batch(search, empties, count, empties)
        for i in range(count):
            values[first + i] = search.leaves[empties, i]
        first += count
