"""The exact solver: alpha-beta to the end of the game, with null windows only.

Final margins are even. Each search is given an odd `bar` and says which side of it the margin
lies on: a result above the bar is a lower bound, and one below it an upper bound. `solve_all`
moves the bar until the bounds meet (Plaat's MTD(f)).
"""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine import parallel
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
from sparring.core.intrinsics import intersection, load4, lowest_bit, popcount, read_shared, signed
from sparring.core.jit import inline, kernel, subroutine
from sparring.envs.arrays import Ints, Positions
from sparring.envs.reversegam.bitboards import (
    NONE,
    ONE,
    PASS,
    SHIFTS,
    Bitboard,
    bit,
    final_margin,
    flips,
    legal_moves,
    play,
)
from sparring.envs.reversegam.kernels import OTHER, OWN

LOST = -66
_LAST = 1 << 20  # The cost of a move that is put off.

# Each technique pays for itself only with at least this many empty squares left.
_ORDERED_FROM = 6
_LOOK_UP_CHILDREN_FROM = 11
_EVALUATED_FROM = 12


@inline
def _last_one(search: Search, own: Bitboard, other: Bitboard, empty: Bitboard) -> int:
    search.nodes += 1
    square = lowest_bit(empty)
    lead: int = 2 * popcount(own) + 1 - search.cells
    ours: int = popcount(flips(own, other, square))
    if ours:
        return lead + 2 * ours + 1
    theirs: int = popcount(flips(other, own, square))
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
def _next_by_parity(moves: Bitboard, odd: Bitboard) -> int:
    """Squares in quadrants with an odd number of empties come first: they get the last word."""
    square: int = lowest_bit(moves & odd if moves & odd else moves)
    return square


@subroutine
def _last_few(
    search: Search, own: Bitboard, other: Bitboard, empty: Bitboard, odd: Bitboard, bar: int
) -> int:
    """No table, and no ordering but parity."""
    search.nodes += 1
    moves = legal_moves(own, other, empty)
    if not moves:
        if not legal_moves(other, own, empty):
            return final_margin(own, other, popcount(empty))
        return -_last_few(search, other, own, empty, odd, -bar)
    best = LOST
    while moves and best < bar:
        square = _next_by_parity(moves, odd)
        moves ^= bit(square)
        theirs, ours = play(own, other, square)
        left = empty ^ bit(square)
        if popcount(empty) == 3:
            score = _last_two(search, theirs, ours, left, -bar)
        else:
            score = _last_few(search, theirs, ours, left, odd ^ search.quadrant[square], -bar)
        best = max(best, -score)
    return best


@inline
def _stable(search: Search, discs: Bitboard, empty: Bitboard) -> Bitboard:
    """Discs that can never be flipped: on each line through them there is no empty square, or
    next to them is the line's end or another such disc."""
    shift, ends = load4(SHIFTS, 0), load4(search.line_ends, 0)
    up = down = ~ends
    reach_up, reach_down, step = up & (empty << shift), down & (empty >> shift), shift
    for _ in range(3):
        reach_up |= up & (reach_up << step)
        reach_down |= down & (reach_down >> step)
        up, down, step = up & (up << step), down & (down >> step), step + step
    safe = ends | ~(reach_up | reach_down)
    stable, before = discs & intersection(safe), NONE
    while stable != before:
        before = stable
        stable = discs & intersection(safe | stable << shift | stable >> shift)
    return stable


@inline
def _cost(search: Search, theirs: Bitboard, ours: Bitboard, empty: Bitboard, bar: int) -> int:
    """How unpromising a move is, by the replies that it leaves and by the evaluation."""
    replies, empties = legal_moves(theirs, ours, empty), popcount(empty) + 1
    mobility: int = DISC * (popcount(replies) + popcount(replies & search.corners))
    if empties < _EVALUATED_FROM or not search.views:
        corners: int = DISC * popcount(ours & search.corners)
        return 3 * mobility - 2 * corners
    depth, hopeless = (empties - _EVALUATED_FROM) // 3, DISC * (10 - bar)
    return mobility * 5 // 4 + look_ahead(search, theirs, ours, depth, -INFINITY, hopeless)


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
    """List the moves with their costs, unless the table has one above the bar: return its score."""
    empties, unseen = popcount(empty), moves
    while unseen:
        square = lowest_bit(unseen)
        unseen &= unseen - ONE
        search.turned[empties, square] = turned = flips(own, other, square)
        if empties >= _LOOK_UP_CHILDREN_FROM:
            theirs, ours = other ^ turned, own | turned | bit(square)
            prefetch_bucket(search, bucket_of(search, theirs, ours, empties - 1))
    for place in range(popcount(moves)):
        square = lowest_bit(moves)
        moves &= moves - ONE
        turned = search.turned[empties, square]
        theirs, ours = other ^ turned, own | turned | bit(square)
        cost = _cost(search, theirs, ours, empty ^ bit(square), bar)
        if empties >= _LOOK_UP_CHILDREN_FROM:
            _, ceiling, _ = probe(
                search, bucket_of(search, theirs, ours, empties - 1), theirs, ours
            )
            if -ceiling > bar:
                return -ceiling
        cost -= DISC * signed(odd >> square & ONE)
        enqueue(search.endgame_moves[empties], place, square, cost)
    return LOST


@subroutine
def _prove(
    search: Search, own: Bitboard, other: Bitboard, empty: Bitboard, odd: Bitboard, bar: int
) -> int:
    """A bound on the margin. `odd` is the quadrants with an odd number of empty squares."""
    empties = popcount(empty)
    if empties < _ORDERED_FROM:
        return _last_few(search, own, other, empty, odd, bar)
    search.nodes += 1
    # Stable discs cap our margin, but are worth counting only when the other side has plenty.
    if search.cells - 2 * popcount(other) + 2 * empties < bar:
        ceiling: int = search.cells - 2 * popcount(_stable(search, other, empty))
        if ceiling < bar:
            return ceiling
    moves = legal_moves(own, other, empty)
    if not moves:
        if not legal_moves(other, own, empty):
            return final_margin(own, other, empties)
        return -_prove(search, other, own, empty, odd, -bar)

    bucket = bucket_of(search, own, other, empties)
    lower, upper, best_move = probe(search, bucket, own, other)
    if lower > bar or upper < bar:
        return lower if lower > bar else upper

    is_shared = parallel.is_shared(search, empties)
    if is_shared:
        parallel.enter(search, own, other, empties, bar)
    best = LOST
    if best_move != PASS:  # It usually settles the matter, and then nothing needs ordering.
        moves ^= bit(best_move)
        theirs, ours = play(own, other, best_move)
        left, odd_left = empty ^ bit(best_move), odd ^ search.quadrant[best_move]
        best = -_prove(search, theirs, ours, left, odd_left, -bar)

    if best < bar and not stopped(search):
        floor = _queue_moves(search, own, other, empty, odd, moves, bar)
        if floor > bar:
            return parallel.leave(search, empties, floor) if is_shared else floor
        queue, count = search.endgame_moves[empties], popcount(moves)
        while count and best < bar and not stopped(search):
            square = dequeue(queue, count)
            turned = search.turned[empties, square]
            theirs, ours = other ^ turned, own | turned | bit(square)
            # Once the first move has failed, all will probably be needed, in any order.
            may_wait = is_shared and best != LOST and moves & bit(square)
            if may_wait and parallel.is_taken(search, theirs, ours, empties - 1):
                moves ^= bit(square)
                enqueue(queue, count - 1, square, _LAST - count)
                continue
            count -= 1
            left, odd_left = empty ^ bit(square), odd ^ search.quadrant[square]
            score = -_prove(search, theirs, ours, left, odd_left, -bar)
            if score > best:
                best, best_move = score, square

    if not stopped(search):
        lower, upper = (best, upper) if best > bar else (lower, best)
        store(search, bucket, own, other, empties, lower, upper, best_move)
    return parallel.leave(search, empties, best) if is_shared else best


@subroutine
def _narrow(
    search: Search, own: Bitboard, other: Bitboard, low: int, high: int, guess: int
) -> tuple[int, int, int]:
    """One search near the guess: the range that is then left, and the next guess."""
    empty = search.board & ~(own | other)
    odd, unseen, search.root_empties = NONE, empty, popcount(empty)
    while unseen:
        odd ^= search.quadrant[lowest_bit(unseen)]
        unseen &= unseen - ONE
    bar = max(low + 1, min(guess | 1, high - 1))
    bound = _prove(search, own, other, empty, odd, bar)
    return (min(bound, high), high, bound) if bound > bar else (low, max(bound, low), bound)


@inline
def _guess(search: Search, own: Bitboard, other: Bitboard, low: int, high: int) -> int:
    empties = search.cells - popcount(own | other)
    if empties < _EVALUATED_FROM or not search.views or high - low <= 4:
        return (low + high) // 2
    return look_ahead(search, own, other, min(empties // 2 - 3, 10), -INFINITY, INFINITY) // DISC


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
