"""Looks of one ply or two, for whole batches: a shallow teacher, and players that sample positions.

They are over so soon that listing each position's children in NumPy would take much of the time.
"""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.leaves import evaluate, evaluate_moves
from sparring.agents.reversegam.engine.midgame import look_ahead
from sparring.agents.reversegam.engine.wipe_outs import wipes_out
from sparring.agents.reversegam.engine.workspace import DISC, INFINITY, Search
from sparring.core.intrinsics import lowest_bit, popcount
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys, Purpose, chance, mix
from sparring.games.arrays import OVER, PLY, Floats, Ints, Positions
from sparring.games.reversegam.bitboards import (
    NONE,
    ONE,
    PASS,
    Bitboard,
    play,
    random_square,
)
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN, action_of, moves_or_end


@kernel
def value_moves(
    workspace: NDArray[np.void],
    positions: Positions,
    columns: int,
    depth: int,
    few_discs: int,
    values: Floats,
) -> None:
    """Value each move of unfinished positions, with nothing pruned. Each thread takes its share."""
    search = workspace[0]
    first = len(positions) * search.thread // search.threads
    for i in range(first, len(positions) * (search.thread + 1) // search.threads):
        own, other, moves = positions[i, OWN], positions[i, OTHER], positions[i, MOVES]
        values[i] = np.nan
        if depth == 1:
            evaluate_moves(search, own, other, moves)  # In one batch, to be found cached below.
        for _ in range(max(1, popcount(moves))):
            square = lowest_bit(moves)
            moves &= moves - ONE
            theirs, ours = (other, own) if square == PASS else play(own, other, square)
            if wipes_out(theirs, ours, search.board, few_discs):
                value = DISC * search.cells
            elif depth == 1:
                value = evaluate(search, theirs, ours)
            else:
                value = look_ahead(search, theirs, ours, depth - 1, -INFINITY, INFINITY)
            values[i, action_of(square, columns, search.cells)] = -value / DISC


@inline
def _best_of(search: Search, own: Bitboard, other: Bitboard, moves: Bitboard) -> Bitboard:
    if popcount(moves) < 2:
        return moves
    evaluate_moves(search, own, other, moves)
    values, least, best = search.leaves[search.cells - popcount(own | other) - 1], INFINITY, NONE
    while moves:
        square = lowest_bit(moves)
        moves &= moves - ONE
        best = NONE if values[square] < least else best
        least = min(least, values[square])
        best |= np.uint64(values[square] == least) << square
    return best


@kernel
def play_on(
    workspace: NDArray[np.void],
    positions: Positions,
    columns: int,
    targets: Ints,
    keys: Keys,
    considered: Floats,
    played: Ints,
) -> None:
    """Implement `Solver.play_on`, and write each game's actions into its row of `played`."""
    search = workspace[0]
    for i, position in enumerate(positions):
        own, other, moves, ply = position[OWN], position[OTHER], position[MOVES], 0
        while not position[OVER] and (
            not moves or search.cells - popcount(own | other) > targets[i]
        ):
            key, seen, left = mix(keys[i], position[PLY]), NONE, moves
            while left:
                square = lowest_bit(left)
                left &= left - ONE
                drawn = mix(key, action_of(square, columns, search.cells))
                sees = chance(drawn, Purpose.EXPLORATION.value) < considered[i]
                seen |= np.uint64(sees) << square
            square = random_square(_best_of(search, own, other, seen) if seen else moves, key)
            own, other = (other, own) if square == PASS else play(own, other, square)
            moves, position[OVER] = moves_or_end(own, other, search.board)
            played[i, ply], ply = action_of(square, columns, search.cells), ply + 1
            position[PLY] += ONE
        position[OWN], position[OTHER], position[MOVES] = own, other, moves
