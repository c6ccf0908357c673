"""The memory that a compiled search works in."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import pointer, read_flag
from sparring.core.jit import inline
from sparring.envs.reversegam.bitboards import Square

Search: TypeAlias = Any
"""A record of `SEARCH`. Numba passes it by pointer, whereas each array would take seven words."""

SEARCH = np.dtype(
    [
        ("nodes", np.int64),
        # The board.
        ("cells", np.int64),
        ("board", np.uint64),
        ("corners", np.uint64),
        ("line_ends", np.uint64, (4,)),  # For each direction, the squares where its lines end.
        ("quadrant", np.uint64, (64,)),  # For each square, its quarter of the board.
        # Addresses: the flag that stops the search, the evaluation's two tables (8×8 and 6×6),
        # and the transposition table.
        ("stop", np.uint64),
        ("row_table", np.uint64),
        ("weights", np.uint64),
        ("table", np.uint64),
        ("buckets", np.uint64),
        ("indices", np.uint16, (48,)),  # Of the patterns of the position being evaluated.
        # Move lists, one for each number of empty squares.
        ("midgame_moves", np.int32, (65, 64)),
        ("endgame_moves", np.int32, (65, 64)),
        ("turned", np.uint64, (65, 64)),
    ],
    align=True,
)


@inline
def stopped(search: Search) -> bool:
    return bool(read_flag(pointer(search.stop, np.int64)))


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
