"""Reversegam's rules applied to batches of positions."""

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import bits_to_bytes, interleaved_bits, popcount, store
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys
from sparring.games.arrays import OVER, PLY, WAIT, Actions, Bytes, Flags, Floats, Ints, Positions
from sparring.games.reversegam.bitboards import (
    EVERY,
    NONE,
    ONE,
    PASS,
    Bitboard,
    Square,
    bit,
    final_margin,
    legal_moves,
    play,
    random_square,
)

OWN, OTHER, MOVES = 2, 3, 4
"""The columns of a position: the discs of the side to move, the other's, and its legal moves."""
WIDTH = 5
_BLOCK = 128


@inline
def board_of(squares: Ints) -> Bitboard:
    """Make the bitboard of the whole board from each action's square."""
    board = NONE
    for action in range(len(squares) - 1):
        board |= bit(squares[action])
    return board


@inline
def action_of(square: Square, columns: int, cells: int) -> int:
    return cells if square == PASS else (square >> 3) * columns + (square & 7)


@inline
def moves_or_end(own: Bitboard, other: Bitboard, board: Bitboard) -> tuple[Bitboard, bool]:
    empty = board & ~(own | other)
    moves = legal_moves(own, other, empty)
    return moves, not moves and not legal_moves(other, own, empty)


@kernel
def advance(
    squares: Ints,
    before: Positions,
    actions: Actions,
    after: Positions,
    rewards: Floats,
    over: Flags,
    forfeits: Flags,
    observations: Bytes,
    masks: Bytes,
) -> None:
    """Implement `PackedRules._advance`. `squares` has each action's square, and `PASS` last."""
    cells, board = len(squares) - 1, board_of(squares)
    # Three short loops over a block that stays in the cache, rather than one long one, let the
    # processor work on several games at once.
    for first in range(0, len(before), _BLOCK):
        block = range(np.uint64(first), np.uint64(min(first + _BLOCK, len(before))))
        for i in block:
            own, other, moves = before[i, OWN], before[i, OTHER], before[i, MOVES]
            action, ended, forfeit = actions[i], bool(before[i, OVER]), False
            if not ended and 0 <= action < cells and moves & bit(squares[action]):
                own, other = play(own, other, squares[action])
            elif action != WAIT:
                forfeit = not ended and (action != cells or bool(moves))
                own, other = other, own
            after[i, PLY] = before[i, PLY] + np.uint64(action != WAIT)
            after[i, OWN], after[i, OTHER] = own, other
            rewards[i], over[i], forfeits[i] = -int(forfeit), ended or forfeit, forfeit

        for i in block:
            own, other, moves = after[i, OWN], after[i, OTHER], NONE
            if not over[i]:
                moves, over[i] = moves_or_end(own, other, board)
                if over[i]:
                    lead = popcount(other) - popcount(own)
                    rewards[i] = (lead > 0) - (lead < 0)
            after[i, MOVES], after[i, OVER] = moves, over[i]

        if len(observations):
            for i in block:
                _observe(squares, after, i, observations, masks)


@inline
def _observe(
    squares: Ints, positions: Positions, i: int, observations: Bytes, masks: Bytes
) -> None:
    own, other, moves = positions[i, OWN], positions[i, OTHER], positions[i, MOVES]
    cells, allowed = len(squares) - 1, EVERY if positions[i, OVER] else moves
    masks[i, cells] = not moves
    if cells == 64:
        store(observations, 128 * i, interleaved_bits(own, other))
        store(masks, 65 * i, bits_to_bytes(allowed))
        return
    for cell in range(cells):
        square = squares[cell]
        row, column = square >> 3, square & 7
        observations[i, row, column, 0] = own >> square & ONE
        observations[i, row, column, 1] = other >> square & ONE
        masks[i, cell] = allowed >> square & ONE


@kernel
def place_discs(squares: Ints, planes: Bytes, positions: Positions) -> None:
    for i in range(len(positions)):
        own = other = NONE
        for cell in range(planes.shape[1]):
            own |= bit(squares[cell]) if planes[i, cell, 0] else NONE
            other |= bit(squares[cell]) if planes[i, cell, 1] else NONE
        positions[i, OWN], positions[i, OTHER] = own, other & ~own


@kernel
def complete(board: Bitboard, positions: Positions) -> None:
    """Fill in what follows from the discs: the legal moves, and whether the game is over."""
    for position in positions:
        position[MOVES], position[OVER] = moves_or_end(position[OWN], position[OTHER], board)


@kernel
def margins(cells: int, positions: Positions, out: Ints) -> None:
    for i in range(len(out)):
        own, other = positions[i, OWN], positions[i, OTHER]
        out[i] = final_margin(own, other, cells - popcount(own | other))


@kernel
def rewarded_margins(
    cells: int, positions: Positions, rewards: Floats, forfeits: Flags, out: Ints
) -> None:
    for i in range(len(out)):
        if rewards[i]:
            own, other = positions[i, OWN], positions[i, OTHER]
            margin = final_margin(own, other, cells - popcount(own | other))
            out[i] = rewards[i] * (cells if forfeits[i] else abs(margin))


@kernel
def pick_actions(
    columns: int, cells: int, candidates: NDArray[np.uint64], keys: Keys, out: Actions
) -> None:
    for i in range(len(out)):
        out[i] = action_of(random_square(candidates[i], keys[i]), columns, cells)
