"""How several threads solve one position, after Weill's ABDADA.

All run the same search over one transposition table. A thread puts off a move that another is
searching, and gives up a node as soon as the table shows that another has settled it. Neither can
change a value, only who finds it.
"""

import numpy as np

from sparring.agents.reversegam.engine.transpositions import bucket_of, probe
from sparring.agents.reversegam.engine.workspace import Search
from sparring.core.intrinsics import pointer, read_shared, signed
from sparring.core.jit import inline, subroutine
from sparring.envs.reversegam.bitboards import Bitboard

LEVELS = 64
"""For each number of empty squares, `busy` names the node that a thread is in."""
_SHARED_FROM = 13  # With fewer empty squares, a node is solved sooner than it is shared.


@inline
def is_shared(search: Search, empties: int) -> bool:
    return bool(empties >= _SHARED_FROM and search.threads > 1)


@inline
def _name(own: Bitboard, other: Bitboard) -> int:
    return signed(own * np.uint64(0x9E3779B97F4A7C15) + other)


@subroutine
def enter(search: Search, own: Bitboard, other: Bitboard, empties: int, bar: int) -> None:
    """Mark the node as busy, and look whether any above it has been settled meanwhile."""
    pointer(search.busy, np.int64)[LEVELS * search.thread + empties] = _name(own, other)
    search.path[empties, 0], search.path[empties, 1], search.bars[empties] = own, other, bar
    for level in range(search.root_empties, empties, -1):
        own, other, bar = search.path[level, 0], search.path[level, 1], search.bars[level]
        lower, upper, _ = probe(search, bucket_of(search, own, other), own, other)
        if lower > bar or upper < bar:
            search.settled, search.verdict = level, lower if lower > bar else upper
            return


@inline
def leave(search: Search, empties: int, found: int) -> int:
    """What the node returns: what we found, or else what another thread did."""
    pointer(search.busy, np.int64)[LEVELS * search.thread + empties] = 0
    if search.settled == empties:
        search.settled, found = 0, search.verdict
    return found


@inline
def is_taken(search: Search, own: Bitboard, other: Bitboard, empties: int) -> bool:
    busy, taken = pointer(search.busy, np.int64), False
    for thread in range(search.threads):
        taken |= read_shared(busy, LEVELS * thread + empties) == _name(own, other)
    return taken
