"""The solver's transposition table: proven bounds on positions that it has seen.

An entry holds the whole position, so a collision can cost time but never give a wrong value.
Threads share the table without locks: an entry ends in a 64-bit checksum, and one that two of them
wrote at once is passed over. A bucket is one cache line of two entries: the first keeps the
position with more empty squares, and the second takes whatever comes.

An entry from the solver's selective pass is marked as a guess. A proof takes only its move.

Several threads solve one position as in Weill's ABDADA: all run the same search over this table. A
thread defers a move that another is searching, and gives up a node as soon as the table shows that
another has settled it. Neither can change a value, only which thread finds it.
"""

import numpy as np

from sparring.agents.reversegam.engine.workspace import Search, aligned_zeros
from sparring.core.intrinsics import pointer, prefetch, read_shared, signed
from sparring.core.jit import inline, subroutine
from sparring.games.reversegam.bitboards import PASS, Bitboard, Square

BUCKET_BYTES = 64
_ENTRY = 4  # Words: own, other, the packed bounds and move, and the checksum.

_NEAR_BITS = 13
_NEAR_BYTES = 8 * _ENTRY << _NEAR_BITS
"""Positions near the end are cheaper to solve than to fetch from main memory, so each thread keeps
them in a small table of its own, which stays in its processor's cache."""

LEVELS = 64
"""A thread's slots in `busy`: one for each number of empty squares, naming the node it is in."""
_SHARED_FROM = 13  # With fewer empty squares, a node is solved sooner than it is shared.


class TranspositionTable:
    def __init__(self, memory_mb: int, threads: int = 1) -> None:
        self._memory_mb, self._threads = memory_mb, threads
        self._buckets = ((memory_mb << 20) - _NEAR_BYTES) // BUCKET_BYTES
        self._bytes = aligned_zeros(self._buckets * BUCKET_BYTES, "u1")
        self._near = [aligned_zeros(_NEAR_BYTES, "u1") for _ in range(threads)]

    def bind(self, search: Search) -> None:
        search["table"], search["buckets"] = self._bytes.ctypes.data, self._buckets
        search["near"] = [each.ctypes.data for each in self._near]

    def __reduce__(self) -> tuple[type, tuple[int, int]]:
        """A copy starts empty: at another address the entries would not line up."""
        return TranspositionTable, (self._memory_mb, self._threads)


@inline
def hash_of(own: Bitboard, other: Bitboard) -> Bitboard:
    mixed = (own ^ own >> 29) * np.uint64(0x9E3779B97F4A7C15)
    return mixed + (other ^ other >> 31) * np.uint64(0xBF58476D1CE4E5B9)


@inline
def _checksum(own: Bitboard, other: Bitboard, packed: int) -> Bitboard:
    return hash_of(own, other) + np.uint64(packed) * np.uint64(0x94D049BB133111EB)


@inline
def near_entry(search: Search, own: Bitboard, other: Bitboard) -> int:
    """The address of four words: own, other, the lower bound and the upper."""
    return signed(search.near) + 8 * _ENTRY * signed(hash_of(own, other) >> 64 - _NEAR_BITS)


@inline
def bucket_of(search: Search, own: Bitboard, other: Bitboard) -> int:
    return 2 * _ENTRY * signed((hash_of(own, other) >> 32) * search.buckets >> 32)


@inline
def prefetch_bucket(search: Search, bucket: int) -> None:
    prefetch(pointer(search.table, np.uint64), bucket)


@inline
def probe(search: Search, bucket: int, own: Bitboard, other: Bitboard) -> tuple[int, int, Square]:
    """The lower bound, the upper bound and the best move, as far as they are known."""
    table = pointer(search.table, np.uint64)
    for entry in (bucket, bucket + _ENTRY):
        if not (table[entry] ^ own) | (table[entry + 1] ^ other):
            packed = read_shared(table, entry + 2)
            if table[entry + 3] == _checksum(own, other, packed):
                if packed >> 24 & 1 > search.is_guessing:
                    return -search.cells, search.cells, packed >> 16 & 255
                return (packed & 255) - 64, (packed >> 8 & 255) - 64, packed >> 16 & 255
    return -search.cells, search.cells, PASS


@inline
def store(
    search: Search,
    bucket: int,
    own: Bitboard,
    other: Bitboard,
    empties: int,
    lower: int,
    upper: int,
    move: Square,
) -> None:
    table, entry = pointer(search.table, np.uint64), bucket
    if empties < signed(table[bucket + 2]) >> 25:
        entry += _ENTRY
    elif (table[bucket] ^ own) | (table[bucket + 1] ^ other):
        for word in range(_ENTRY):
            table[bucket + _ENTRY + word] = table[bucket + word]
    table[entry], table[entry + 1] = own, other
    packed = lower + 64 | upper + 64 << 8 | move << 16 | search.is_guessing << 24 | empties << 25
    table[entry + 2], table[entry + 3] = packed, _checksum(own, other, packed)


@inline
def is_shared(search: Search, empties: int) -> bool:
    return bool(empties >= _SHARED_FROM and search.threads > 1)


@inline
def _node_id(own: Bitboard, other: Bitboard) -> int:
    return signed(own * np.uint64(0x9E3779B97F4A7C15) + other)


@subroutine
def enter(search: Search, own: Bitboard, other: Bitboard, empties: int, bar: int) -> None:
    """Mark the node as busy, and look whether any above it has been settled meanwhile."""
    pointer(search.busy, np.int64)[LEVELS * search.thread + empties] = _node_id(own, other)
    search.path[empties, 0], search.path[empties, 1], search.bars[empties] = own, other, bar
    for level in range(search.root_empties, empties, -1):
        own, other, bar = search.path[level, 0], search.path[level, 1], search.bars[level]
        lower, upper, _ = probe(search, bucket_of(search, own, other), own, other)
        if lower > bar or upper < bar:
            search.settled, search.verdict = level, lower if lower > bar else upper
            return


@inline
def leave(search: Search, empties: int, found: int) -> int:
    """Mark the node as free. Return our bound, or that of the thread that settled the node."""
    pointer(search.busy, np.int64)[LEVELS * search.thread + empties] = 0
    if search.settled == empties:
        search.settled, found = 0, search.verdict
    return found


@inline
def is_taken(search: Search, own: Bitboard, other: Bitboard, empties: int) -> bool:
    busy, taken = pointer(search.busy, np.int64), False
    for thread in range(search.threads):
        taken |= read_shared(busy, LEVELS * thread + empties) == _node_id(own, other)
    return taken
