"""The selective search's transposition table: estimates, and the depth of each.

Every search begins a new epoch, in which older entries count as empty. So what it finds does not
depend on what was searched before.
"""

import numpy as np

from sparring.agents.search.workspace import INFINITY, Search
from sparring.core.intrinsics import pointer, prefetch, signed
from sparring.core.jit import inline
from sparring.core.keys import mix
from sparring.envs.reversegam.bitboards import PASS, Bitboard, Square

MEMO_WORDS = 1 << 20
"""A bucket is four words: the key and the facts of the deeper entry, then those of the newer."""


@inline
def key_of(own: Bitboard, other: Bitboard) -> int:
    return signed(mix(own ^ mix(other, 1), 1))


@inline
def _bucket(key: int) -> int:
    return key & (MEMO_WORDS - 4)


@inline
def prefetch_memo(search: Search, key: int) -> None:
    prefetch(pointer(search.memo, np.int64), _bucket(key))


@inline
def _depth(search: Search, facts: int) -> int:
    return facts >> 7 & 63 if facts >> 29 == search.epoch else -1


@inline
def probe_memo(search: Search, key: int, depth: int) -> tuple[int, int, Square]:
    """The bounds, if they are from at least this depth, and the best move from any."""
    memo = pointer(search.memo, np.int64)
    for entry in (_bucket(key), _bucket(key) + 2):
        facts = memo[entry + 1]
        if memo[entry] == key and _depth(search, facts) >= 0:
            value, is_deep = (facts >> 15 & 16383) - 8192, _depth(search, facts) >= depth
            lower = value if is_deep and facts >> 13 & 1 else -INFINITY
            upper = value if is_deep and facts >> 14 & 1 else INFINITY
            return lower, upper, facts & 127
    return -INFINITY, INFINITY, PASS


@inline
def store_memo(
    search: Search, key: int, depth: int, value: int, alpha: int, beta: int, move: Square
) -> None:
    """`value` came from a search between `alpha` and `beta`."""
    memo, entry = pointer(search.memo, np.int64), _bucket(key)
    if depth < _depth(search, memo[entry + 1]):
        entry += 2
    elif memo[entry] != key:
        memo[entry + 2], memo[entry + 3] = memo[entry], memo[entry + 1]
    bounds = (value > alpha) | (value < beta) << 1
    memo[entry] = key
    memo[entry + 1] = move | depth << 7 | bounds << 13 | value + 8192 << 15 | search.epoch << 29
