"""Alpha-beta to a fixed depth over a learned evaluation.

Nothing is pruned on a guess and no bound is kept between positions, so the value is exactly the
minimax value of that depth, on every machine and in every batch.
"""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.leaves import best_leaf, evaluate, evaluate_moves
from sparring.agents.reversegam.engine.workspace import (
    INFINITY,
    Search,
    dequeue,
    enqueue,
    stopped,
)
from sparring.core.intrinsics import lowest_bit, popcount
from sparring.core.jit import kernel, subroutine
from sparring.games.arrays import Ints, Positions
from sparring.games.reversegam.bitboards import NONE, ONE, Bitboard, bit, legal_moves, play
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN


@subroutine
def look_ahead(
    search: Search, own: Bitboard, other: Bitboard, depth: int, alpha: int, beta: int
) -> int:
    """Principal variation search, fail-soft. A pass uses up no depth."""
    if depth == 0 or stopped(search):
        return evaluate(search, own, other)
    empty = search.board & ~(own | other)
    moves = legal_moves(own, other, empty)
    if not moves:
        if not legal_moves(other, own, empty):
            return evaluate(search, own, other)
        return -look_ahead(search, other, own, depth, -beta, -alpha)

    best = -INFINITY
    if depth == 1 and not search.weights:
        return best_leaf(search, own, other, moves, beta)
    if depth == 1:  # The linear evaluation is too quick to gain from batches.
        while moves and best < beta:
            theirs, ours = play(own, other, lowest_bit(moves))
            best = max(best, -evaluate(search, theirs, ours))
            moves &= moves - ONE
        return best

    if not search.weights:
        evaluate_moves(search, own, other, moves)  # In one batch, for the ordering to find cached.
    queue, count = search.midgame_moves[popcount(empty)], popcount(moves)
    for place in range(count):
        theirs, ours = play(own, other, lowest_bit(moves))
        guess = look_ahead(search, theirs, ours, max(0, depth // 2 - 2), -INFINITY, INFINITY)
        enqueue(queue, place, lowest_bit(moves), guess)
        moves &= moves - ONE
    for left in range(count, 0, -1):
        theirs, ours = play(own, other, dequeue(queue, left))
        ceiling = beta if left == count else alpha + 1
        score = -look_ahead(search, theirs, ours, depth - 1, -ceiling, -alpha)
        if ceiling <= score < beta:
            score = -look_ahead(search, theirs, ours, depth - 1, -beta, -score)
        best, alpha = max(best, score), max(alpha, score)
        if best >= beta:
            break
    return best


@kernel
def search_all(
    workspace: NDArray[np.void],
    positions: Positions,
    depth: int,
    values: Ints,
    best: NDArray[np.uint64],
) -> None:
    """Each position's value, and the bitboard of all the moves that reach it."""
    search = workspace[0]
    for i in range(len(positions)):
        own, other, moves = positions[i, OWN], positions[i, OTHER], positions[i, MOVES]
        value, best[i] = -INFINITY, NONE
        if not moves:
            value = look_ahead(search, own, other, depth, -INFINITY, INFINITY)
        queue, count = search.midgame_moves[search.cells - popcount(own | other)], popcount(moves)
        for place in range(count):
            theirs, ours = play(own, other, lowest_bit(moves))
            guess = look_ahead(search, theirs, ours, max(0, depth - 5), -INFINITY, INFINITY)
            enqueue(queue, place, lowest_bit(moves), guess)
            moves &= moves - ONE
        for left in range(count, 0, -1):
            square = dequeue(queue, left)
            theirs, ours = play(own, other, square)
            # The window opens just below the best so far, so that ties are seen.
            score = -look_ahead(search, theirs, ours, depth - 1, -INFINITY, 1 - value)
            if score >= value:
                value, best[i] = score, bit(square) | (best[i] if score == value else NONE)
        values[i] = value
