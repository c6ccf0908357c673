"""The memory that a compiled search works in."""

from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sparring.core.intrinsics import pointer, read_shared
from sparring.core.jit import inline
from sparring.games.reversegam.bitboards import Square

Search: TypeAlias = Any
"""A record of `SEARCH`. Numba passes it by pointer, whereas each array would take seven words."""

DISC = 64
"""An evaluation's units in one disc."""

INFINITY = cast(int, np.int64(65 * DISC))  # Not a literal, which would specialise the recursion.

CACHE_BITS = 11

_LEAF = np.dtype(
    [
        ("own", np.uint64),
        ("other", np.uint64),
        ("value", np.int32),
        ("own_moves", np.int32),  # A count, not a bitboard.
        ("other_moves", np.int32),
        ("square", np.int32),  # The move that leads to the leaf.
    ],
    align=True,
)

SEARCH = np.dtype(
    [
        # What the evaluations work in. It comes first, so that its vectors begin on cache lines.
        ("offsets", np.uint32, (48,)),  # Where each pattern's embeddings begin.
        ("rows", np.uint32, (64, 48)),  # For each position of the batch, its patterns' embeddings,
        ("pooled", np.int32, (64, 16)),  # and their sum.
        ("batch", _LEAF, (64,)),
        ("cache", _LEAF, (1 << CACHE_BITS,)),
        ("indices", np.uint16, (48,)),  # The linear evaluation's pattern indices.
        # By its empty squares and by the move to it, a leaf's value and its number of moves.
        ("leaves", np.int32, (65, 65)),
        ("replies", np.int32, (65, 65)),
        ("nodes", np.int64),
        ("stop", np.uint64),  # The address of the flag that stops the search.
        # The board.
        ("cells", np.int64),
        ("board", np.uint64),
        ("corners", np.uint64),
        ("line_ends", np.uint64, (4,)),  # For each direction, the squares where its lines end.
        ("quadrant", np.uint64, (64,)),  # For each square, its quarter of the board.
        # The linear evaluation's addresses. Without weights, the network evaluates.
        ("weights", np.uint64),
        ("row_table", np.uint64),
        # The network's addresses, on the boards that have one.
        ("layers", np.uint64, (4,)),
        ("views", np.uint64),
        # The solver's transposition table.
        ("table", np.uint64),
        ("buckets", np.uint64),
        ("near", np.uint64),  # The address of this thread's own table, for the last moves.
        ("is_guessing", np.int64),  # Whether the solver is in its selective pass.
        # The selective search.
        ("memo", np.uint64),
        ("epoch", np.int64),
        ("seeks_move", np.int64),
        ("top_empties", np.int64),
        ("solved_empties", np.int64),
        # What threads need to share a search.
        ("thread", np.int64),
        ("threads", np.int64),
        ("busy", np.uint64),
        ("root_empties", np.int64),
        ("settled", np.int64),  # The empty squares of a node above us that another has settled,
        ("verdict", np.int64),  # and its bound.
        ("path", np.uint64, (65, 2)),
        ("bars", np.int64, (65,)),
        # Move lists, one for each number of empty squares.
        ("midgame_moves", np.int32, (65, 64)),
        ("selective_moves", np.int32, (65, 64)),
        ("endgame_moves", np.int32, (65, 64)),
        ("turned", np.uint64, (65, 64)),  # By a move's square, the discs that it flips,
        ("answers", np.uint64, (11, 64)),  # and the replies to it.
    ],
    align=True,
)


def aligned_zeros(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array that begins on a cache line, so that its rows straddle as few as they can."""
    size = count * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype)


def aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    copy = aligned_zeros(array.size, array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


@inline
def stopped(search: Search) -> bool:
    return bool(read_shared(pointer(search.stop, np.int64), 0) | search.settled)


@inline
def enqueue(queue: NDArray[np.int32], place: int, square: Square, cost: int) -> None:
    queue[place] = cost << 6 | square


@inline
def dequeue(queue: NDArray[np.int32], count: int) -> Square:
    """Take the cheapest of `count` moves. Most nodes need only one, so the list is not sorted."""
    place = 0
    cheapest: int = queue[0]
    for i in range(1, count):
        place = i if queue[i] < cheapest else place
        cheapest = min(cheapest, queue[i])
    queue[place] = queue[count - 1]
    return cheapest & 63
