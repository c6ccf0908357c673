"""The exact solver: alpha-beta to the end of the game, with null windows only.

Final margins are even. Each search is given an odd `bar` and says which side of it the margin
lies on: a result above the bar is a lower bound, and one below it an upper bound. `solve_all`
moves the bar until the bounds meet (Plaat's MTD(f)).

Far from the end, a selective pass comes first, as in Edax. It is the same search, but skips the
positions whose outcome looks clear. That costs little, and gives the proof a bar to begin at and
a move to try first in each position that matters.
"""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine import transpositions
from sparring.agents.reversegam.engine.last_empties import (
    LOST,
    NEAR_END,
    prove_near_end,
    stable_ceiling,
)
from sparring.agents.reversegam.engine.leaves import evaluate, evaluate_moves
from sparring.agents.reversegam.engine.midgame import look_ahead
from sparring.agents.reversegam.engine.transpositions import (
    bucket_of,
    prefetch_bucket,
    probe,
    store,
)
from sparring.agents.reversegam.engine.workspace import (
    DISC,
    INFINITY,
    Search,
    dequeue,
    enqueue,
    stopped,
)
from sparring.core.intrinsics import lowest_bit, popcount, read_shared, signed
from sparring.core.jit import inline, kernel, subroutine
from sparring.games.arrays import Ints, Positions
from sparring.games.reversegam.bitboards import (
    NONE,
    ONE,
    PASS,
    Bitboard,
    bit,
    final_margin,
    flips,
    legal_moves,
    play,
    with_neighbours,
)
from sparring.games.reversegam.kernels import OTHER, OWN

_DEFERRED = 1 << 20  # The cost of a move that another thread is searching.

# Each technique pays for itself only with at least this many empty squares left.
_LOOK_UP_CHILDREN_FROM = NEAR_END + 2
_EVALUATED_FROM = 13
_GUESSED_FROM = 20

_GUESS_MARGINS = (7 * DISC * np.sqrt(5 / (5 + np.arange(16)))).astype(np.int64)
"""For each depth, how far past the bar a shallow search must be to cut off the selective pass."""


@inline
def _cost(search: Search, theirs: Bitboard, ours: Bitboard, empty: Bitboard, bar: int) -> int:
    """Score a move for ordering, lowest first: by the replies that it leaves, the squares where
    replies may come later, our discs in and round the corners that we hold, and the evaluation."""
    replies, empties = legal_moves(theirs, ours, empty), popcount(empty) + 1
    cost: int = 2 * DISC * (popcount(replies) + popcount(replies & search.corners))
    frontier: int = popcount(with_neighbours(ours) & empty)
    anchored: int = popcount(with_neighbours(ours & search.corners) & ours)
    cost += DISC // 2 * (frontier - anchored)
    if empties < _EVALUATED_FROM or not search.views:
        return cost
    depth, hopeless = (empties - 12) // 3, DISC * (10 - bar)
    return cost + look_ahead(search, theirs, ours, depth, -INFINITY, hopeless)


@inline
def _queue_moves(
    search: Search,
    own: Bitboard,
    other: Bitboard,
    empty: Bitboard,
    odd: Bitboard,
    moves: Bitboard,
    bar: int,
) -> int:
    """Queue the moves by cost. Return a score above the bar if the table has one, else `LOST`."""
    empties, unseen = popcount(empty), moves
    while unseen:
        square = lowest_bit(unseen)
        unseen &= unseen - ONE
        search.turned[empties, square] = turned = flips(own, other, square)
        if empties >= _LOOK_UP_CHILDREN_FROM:
            prefetch_bucket(search, bucket_of(search, other ^ turned, own | turned | bit(square)))
    if empties >= _EVALUATED_FROM and search.views:
        evaluate_moves(search, own, other, moves)  # In one batch, for `_cost` to find cached.
    for place in range(popcount(moves)):
        square = lowest_bit(moves)
        moves &= moves - ONE
        turned = search.turned[empties, square]
        theirs, ours = other ^ turned, own | turned | bit(square)
        cost = _cost(search, theirs, ours, empty ^ bit(square), bar)
        if empties >= _LOOK_UP_CHILDREN_FROM:
            _, ceiling, _ = probe(search, bucket_of(search, theirs, ours), theirs, ours)
            if -ceiling > bar:
                return -ceiling
        cost -= DISC * signed(odd >> square & ONE)
        enqueue(search.endgame_moves[empties], place, square, cost)
    return LOST


@inline
def _likely_side(search: Search, own: Bitboard, other: Bitboard, empties: int, bar: int) -> int:
    """1 if the margin is very likely above the bar, -1 if below, and else 0 (Buro's ProbCut)."""
    depth = max(0, empties - 12) // 4
    margin, lead = _GUESS_MARGINS[depth], evaluate(search, own, other) - DISC * bar
    if 2 * abs(lead) < margin:
        return 0
    side = 1 if lead > 0 else -1
    edge = DISC * bar + side * margin
    is_above = look_ahead(search, own, other, depth, edge, edge + 1) > edge
    return side if is_above == (side > 0) else 0


@subroutine
def _prove(
    search: Search, own: Bitboard, other: Bitboard, empty: Bitboard, odd: Bitboard, bar: int
) -> int:
    """A bound on the margin. `odd` is the quadrants with an odd number of empty squares."""
    empties, moves = popcount(empty), legal_moves(own, other, empty)
    if empties <= NEAR_END:
        return prove_near_end(search, own, other, empty, odd, bar, moves)
    search.nodes += 1
    ceiling = stable_ceiling(search, other, empty, bar)
    if ceiling < bar:
        return ceiling
    if not moves:
        if not legal_moves(other, own, empty):
            return final_margin(own, other, empties)
        return -_prove(search, other, own, empty, odd, -bar)

    bucket = bucket_of(search, own, other)
    lower, upper, best_move = probe(search, bucket, own, other)
    if lower > bar or upper < bar:
        return lower if lower > bar else upper

    if search.is_guessing and NEAR_END + 1 < empties < search.root_empties:
        side = _likely_side(search, own, other, empties, bar)
        if side:
            return bar + side

    is_shared = transpositions.is_shared(search, empties)
    if is_shared:
        transpositions.enter(search, own, other, empties, bar)
    best = LOST
    if best_move != PASS:  # It usually settles the matter, and then nothing needs ordering.
        moves ^= bit(best_move)
        theirs, ours = play(own, other, best_move)
        left, odd_left = empty ^ bit(best_move), odd ^ search.quadrant[best_move]
        best = -_prove(search, theirs, ours, left, odd_left, -bar)

    if best < bar and not stopped(search):
        floor = _queue_moves(search, own, other, empty, odd, moves, bar)
        if floor > bar:
            return transpositions.leave(search, empties, floor) if is_shared else floor
        queue, count = search.endgame_moves[empties], popcount(moves)
        while count and best < bar and not stopped(search):
            square = dequeue(queue, count)
            turned = search.turned[empties, square]
            theirs, ours = other ^ turned, own | turned | bit(square)
            # Once the first move has failed, all will probably be needed, in any order.
            may_wait = is_shared and best != LOST and moves & bit(square)
            if may_wait and transpositions.is_taken(search, theirs, ours, empties - 1):
                moves ^= bit(square)
                enqueue(queue, count - 1, square, _DEFERRED - count)
                continue
            count -= 1
            left, odd_left = empty ^ bit(square), odd ^ search.quadrant[square]
            score = -_prove(search, theirs, ours, left, odd_left, -bar)
            if score > best:
                best, best_move = score, square

    if not stopped(search):
        lower, upper = (best, upper) if best > bar else (lower, best)
        store(search, bucket, own, other, empties, lower, upper, best_move)
    return transpositions.leave(search, empties, best) if is_shared else best


@subroutine
def _narrow(
    search: Search, own: Bitboard, other: Bitboard, low: int, high: int, guess: int
) -> tuple[int, int, int]:
    """Search once near the guess. Return the range that is left, and the next guess."""
    empty = search.board & ~(own | other)
    odd, unseen, search.root_empties = NONE, empty, popcount(empty)
    while unseen:
        odd ^= search.quadrant[lowest_bit(unseen)]
        unseen &= unseen - ONE
    bar = max(low + 1, min(guess | 1, high - 1))
    bound = _prove(search, own, other, empty, odd, bar)
    return (min(bound, high), high, bound) if bound > bar else (low, max(bound, low), bound)


@subroutine
def _guess(search: Search, own: Bitboard, other: Bitboard, low: int, high: int) -> int:
    empties = search.cells - popcount(own | other)
    guess = (low + high) // 2
    if empties >= _EVALUATED_FROM and search.views and high - low > 4:
        depth = min(empties // 2 - 3, 6)
        guess = look_ahead(search, own, other, depth, -INFINITY, INFINITY) // DISC
    if empties >= _GUESSED_FROM and search.views:
        search.is_guessing = 1
        while low < high and not stopped(search):
            low, high, guess = _narrow(search, own, other, low, high, guess)
        search.is_guessing, guess = 0, low
    return guess


@inline
def solve(search: Search, own: Bitboard, other: Bitboard, low: int, high: int) -> int:
    """The value in the even range from `low` to `high` that is nearest the exact margin."""
    guess = _guess(search, own, other, low, high)
    while low < high and not stopped(search):
        low, high, guess = _narrow(search, own, other, low, high, guess)
    return low


@kernel
def solve_all(workspace: NDArray[np.void], positions: Positions, lows: Ints, highs: Ints) -> None:
    """Narrow each range as `solve` does. `lows` and `highs` have a row for each thread.

    A thread begins with its own share of the positions, and then helps with the others'.
    """
    search, count = workspace[0], len(positions)
    for turn in range(count):
        i = (turn + search.thread * count // search.threads) % count
        own, other, guess = positions[i, OWN], positions[i, OTHER], LOST
        low, high = lows[search.thread, i], highs[search.thread, i]
        while True:
            for thread in range(search.threads):
                low = max(low, read_shared(lows, thread * count + i))
                high = min(high, read_shared(highs, thread * count + i))
            if low == high:
                break
            guess = _guess(search, own, other, low, high) if guess == LOST else guess
            low, high, guess = _narrow(search, own, other, low, high, guess)
            if stopped(search):
                return
            lows[search.thread, i], highs[search.thread, i] = low, high
