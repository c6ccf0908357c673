"""Iterative deepening over the network, pruned by Buro's Multi-ProbCut.

A shallow search predicts a deep one to within a known spread. A node whose shallow value is far
enough outside the window is cut off. A search to the end of the game is pruned in the same way,
until so few squares are left that the exact solver takes over.

A search for a move, rather than for a value, saves more time: it looks less deeply at late
moves, and stops deepening once the game is decided.

Its transposition table, the memo, holds estimates and the depth of each. Every search begins a new
epoch, in which older entries count as empty, so what it finds does not depend on earlier searches.
"""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.endgame import solve
from sparring.agents.reversegam.engine.leaves import evaluate, evaluate_moves, refuted
from sparring.agents.reversegam.engine.midgame import look_ahead
from sparring.agents.reversegam.engine.workspace import (
    DISC,
    INFINITY,
    Search,
    dequeue,
    enqueue,
    stopped,
)
from sparring.core.intrinsics import lowest_bit, pointer, popcount, prefetch, signed
from sparring.core.jit import inline, kernel, subroutine
from sparring.core.random_keys import mix
from sparring.games.arrays import Ints, Positions
from sparring.games.reversegam.bitboards import PASS, Bitboard, Square, bit, legal_moves, play
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN

MEMO_WORDS = 1 << 20
"""A bucket is four words: the key and the packed data of the deeper entry, then of the newer."""
_SOLVED_FROM = 12  # So near the end, solving costs no more than pruning would save.
_CONFIDENCE, _STATIC_CONFIDENCE = 1.4, 1.8  # In standard deviations.
_DECIDED, _DECIDED_DEPTH = 30 * DISC, 8  # Such positions are also the slowest to search.
_SLACK = DISC // 2  # A move that comes this near in a reduced search gets a full one.
_SPREADS = DISC * np.interp(np.arange(65), [22, 32, 48], [7.5, 5.5, 3.6])
"""By empty squares, about how far the network is from the exact value. A search `depth` plies deep
leaves `5 / (5 + depth)` of that variance. Both are fitted to searches of its own games."""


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
def _depth(search: Search, packed: int) -> int:
    return packed >> 7 & 63 if packed >> 29 == search.epoch else -1


@inline
def probe_memo(search: Search, key: int, depth: int) -> tuple[int, int, Square]:
    """Return the bounds, if stored from at least this depth, and the best move from any depth."""
    memo = pointer(search.memo, np.int64)
    for entry in (_bucket(key), _bucket(key) + 2):
        packed = memo[entry + 1]
        if memo[entry] == key and _depth(search, packed) >= 0:
            value, is_deep = (packed >> 15 & 16383) - 8192, _depth(search, packed) >= depth
            lower = value if is_deep and packed >> 13 & 1 else -INFINITY
            upper = value if is_deep and packed >> 14 & 1 else INFINITY
            return lower, upper, packed & 127
    return -INFINITY, INFINITY, PASS


@inline
def store_memo(
    search: Search, key: int, depth: int, value: int, alpha: int, beta: int, move: Square
) -> None:
    """Store a value that came from a search between `alpha` and `beta`."""
    memo, entry = pointer(search.memo, np.int64), _bucket(key)
    if depth < _depth(search, memo[entry + 1]):
        entry += 2
    elif memo[entry] != key:
        memo[entry + 2], memo[entry + 3] = memo[entry], memo[entry + 1]
    bounds = (value > alpha) | (value < beta) << 1
    memo[entry] = key
    memo[entry + 1] = move | depth << 7 | bounds << 13 | value + 8192 << 15 | search.epoch << 29


@inline
def _margin(empties: int, shallow: int, depth: int) -> int:
    """Return how far outside the window a shallow value must be to cut off a deep search."""
    variance = 5 / (5 + shallow) - (5 / (5 + depth) if depth < empties else 0)
    confidence = _CONFIDENCE if shallow else _STATIC_CONFIDENCE
    return int(confidence * _SPREADS[empties] * np.sqrt(variance))


@inline
def _probe_depth(empties: int, depth: int) -> int:
    """Return ProbCut's shallow depth: in the midgame about half of `depth`, with its parity."""
    return max(0, (depth - 9) // 3) if depth >= empties else depth // 4 * 2 + depth % 2


@inline
def _ordering_depth(empties: int, depth: int) -> int:
    return max(0, (min(depth, 24) - (11 if depth >= empties else 3)) // 4)


@inline
def _reduction(search: Search, empties: int, depth: int, tried: int) -> int:
    """Return the late move reduction, in plies, for a move that follows `tried` others."""
    if not search.seeks_move or tried == 0 or depth < 5 or depth >= empties:
        return 0
    return 4 if tried >= 4 and depth >= 9 else 2


@inline
def _solve_window(search: Search, own: Bitboard, other: Bitboard, alpha: int, beta: int) -> int:
    """Solve within the window. It fails hard, since any overshoot depends on the solver's table."""
    low, high = 2 * (alpha // (2 * DISC)), -2 * (-beta // (2 * DISC))
    return DISC * solve(search, own, other, max(low, -search.cells), min(high, search.cells))


@subroutine
def _pvs(search: Search, own: Bitboard, other: Bitboard, depth: int, alpha: int, beta: int) -> int:
    """Principal variation search. A pass uses up no depth."""
    empty = search.board & ~(own | other)
    empties, moves = popcount(empty), legal_moves(own, other, empty)
    if depth >= empties and empties <= search.solved_empties:
        return _solve_window(search, own, other, alpha, beta)
    if depth == 0 or (depth == 1 and empties < search.top_empties) or stopped(search):
        return look_ahead(search, own, other, depth, alpha, beta)
    if not moves:
        if not legal_moves(other, own, empty):
            return evaluate(search, own, other)
        return -_pvs(search, other, own, depth, -beta, -alpha)

    key = key_of(own, other)
    lower, upper, best_move = probe_memo(search, key, depth)
    if beta == alpha + 1:
        if lower >= beta or upper <= alpha:
            return lower if lower >= beta else upper
        static, wide = evaluate(search, own, other), _margin(empties, 0, depth)
        if static >= beta + wide or static <= alpha - wide:
            return beta if static >= beta else alpha
        shallow, seems_high = _probe_depth(empties, depth), static >= beta
        bar = beta + (1 if seems_high else -1) * _margin(empties, shallow, depth)
        if shallow and abs(bar) < DISC * search.cells:
            is_high = _pvs(search, own, other, shallow, bar - 1, bar) >= bar
            best_move, value = probe_memo(search, key, depth)[2], beta if is_high else alpha
            if is_high == seems_high:
                store_memo(search, key, depth, value, alpha, beta, best_move)
                return value

    # The remembered move usually settles the matter, and then nothing needs ordering.
    queue, count, best, floor = search.selective_moves[empties], 0, -INFINITY, alpha
    square, tried, left = best_move, 0, moves
    while best < beta and left:
        if square == PASS and moves:
            evaluate_moves(search, own, other, moves)
        while square == PASS and moves:
            move, hopeless = lowest_bit(moves), min(INFINITY, 8 * DISC - alpha)
            if depth != 2:  # The children of a node at depth 2 never probe the memo.
                prefetch_memo(search, key_of(*play(own, other, move)))
            if _ordering_depth(empties, depth):
                theirs, ours = play(own, other, move)
                search.leaves[empties - 1, move] = _pvs(
                    search, theirs, ours, _ordering_depth(empties, depth), -INFINITY, hopeless
                )
            cost, replies = search.leaves[empties - 1, move], search.replies[empties - 1, move]
            enqueue(queue, count, move, cost + replies * (DISC if depth >= empties else DISC // 4))
            moves, count = moves ^ bit(move), count + 1
        while square == PASS or not left & bit(square):
            square, count = dequeue(queue, count), count - 1
        moves, left = moves & ~bit(square), left ^ bit(square)
        theirs, ours = play(own, other, square)
        ceiling = beta if best == -INFINITY else floor + 1
        reduction = _reduction(search, empties, depth, tried)
        score = INFINITY
        if reduction > 0:
            near = max(floor - _SLACK, 1 - INFINITY)
            reduced = -_pvs(search, theirs, ours, depth - 1 - reduction, -near - 1, -near)
            score = reduced + _SLACK
        if depth == 1:  # Only the root gets here, and its leaves are already evaluated.
            score = -search.leaves[empties - 1, square]
        elif score > floor:
            score = -_pvs(search, theirs, ours, depth - 1, -ceiling, -floor)
        if ceiling <= score < beta and depth > 1:
            score = -_pvs(search, theirs, ours, depth - 1, -beta, -floor)
        if score > floor or best_move == PASS:
            best_move = square
        # A later move that falls short of this one would leave no trace, so any proof will do.
        if depth == 2 and floor < score < beta and empties > 2 and left:
            left ^= refuted(search, own, other, left, score)
            moves &= left
        best, floor, square = max(best, score), max(floor, score), PASS
        tried += 1
    store_memo(search, key, depth, best, alpha, beta, best_move)
    return best


@inline
def _aspiration(search: Search, own: Bitboard, other: Bitboard, depth: int, guess: int) -> int:
    """Search a narrow window round the guess, and widen it until the value falls inside."""
    below = above = 2 * DISC - 1 if depth > 1 else 2 * INFINITY  # One ply has nothing to prune.
    while True:
        alpha, beta = max(-INFINITY, guess - below), min(INFINITY, guess + above)
        value = _pvs(search, own, other, depth, alpha, beta)
        if alpha < value < beta or stopped(search):
            return value
        guess = value
        below, above = (2 * below, DISC) if value <= alpha else (DISC, 2 * above)


@inline
def _deepen(
    search: Search, own: Bitboard, other: Bitboard, depth: int, ends_from: int, solves_from: int
) -> tuple[int, Square]:
    empties = search.cells - popcount(own | other)
    search.epoch, search.top_empties = search.epoch + 1, empties
    # The root is never handed to the solver, which would not tell the move.
    search.solved_empties = min(_SOLVED_FROM, empties - 1)
    reaches_end = empties <= max(depth, ends_from, solves_from)
    if reaches_end:
        depth = max(2, min(empties - _SOLVED_FROM, 14))
    value = 0 if depth % 2 else evaluate(search, own, other)  # A first ply needs no guess.
    for step in range(2 - depth % 2, depth + 1, 2):
        value = _aspiration(search, own, other, min(step, max(2, empties - 1)), value)
        if search.seeks_move and step >= _DECIDED_DEPTH and abs(value) >= _DECIDED:
            reaches_end = False
            break
    if reaches_end:
        value = _aspiration(search, own, other, max(2, empties), value)
    if empties <= solves_from:
        search.solved_empties = empties - 1
        value = _aspiration(search, own, other, max(2, empties), value)
    return value, probe_memo(search, key_of(own, other), 0)[2]


@kernel
def deepen_all(
    workspace: NDArray[np.void],
    positions: Positions,
    depth: int,
    ends_from: int,
    solves_from: int,
    values: Ints,
    best: NDArray[np.uint64],
) -> None:
    """Each position's value and, at any depth but 0, the bitboard of its best move.

    From `ends_from` empty squares down it searches selectively to the end of the game, and from
    `solves_from` exactly. Each thread takes its share of the positions.
    """
    search = workspace[0]
    for i in range(search.thread, len(positions), search.threads):
        own, other = positions[i, OWN], positions[i, OTHER]
        ahead = min(i + search.threads, len(positions) - 1)
        prefetch_memo(search, key_of(positions[ahead, OWN], positions[ahead, OTHER]))
        values[i], square = _deepen(search, own, other, depth, ends_from, solves_from)
        best[i] = positions[i, MOVES] & bit(square % PASS)
