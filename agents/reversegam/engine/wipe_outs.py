"""Proofs that a player is about to lose all its discs.

Good play keeps few discs, so an evaluation favours the very positions in which a greedy opponent
can take them all. A shallow search does not see that coming, and a pruned one cuts it off.
"""

import numpy as np

from sparring.core.intrinsics import lowest_bit, popcount
from sparring.core.jit import inline, kernel
from sparring.games.arrays import Flags, Positions
from sparring.games.reversegam.bitboards import ONE, Bitboard, flips, legal_moves, play
from sparring.games.reversegam.kernels import OTHER, OWN

FEW_DISCS, _LAST_DISCS = 10, 3  # Wipe-outs are sought within these, before and after a reply.


@inline
def _can_wipe_out(own: Bitboard, other: Bitboard, board: Bitboard) -> bool:
    moves = legal_moves(own, other, board & ~(own | other))
    while moves and flips(own, other, lowest_bit(moves)) != other:
        moves &= moves - ONE
    return bool(moves)


@inline
def allows_wipe_out(ours: Bitboard, theirs: Bitboard, board: Bitboard, most_left: int) -> bool:
    """Whether the other side, to move, can take every disc of ours in one move or two.

    Only the replies that leave us at most `most_left` discs are followed.
    """
    replies = legal_moves(theirs, ours, board & ~(ours | theirs))
    while replies:
        left, grown = play(theirs, ours, lowest_bit(replies))
        replies &= replies - ONE
        if popcount(left) <= most_left:
            escapes = legal_moves(left, grown, board & ~(left | grown))
            is_trapped = bool(escapes) or not left or _can_wipe_out(grown, left, board)
            while escapes and is_trapped:
                attackers, survivors = play(left, grown, lowest_bit(escapes))
                escapes &= escapes - ONE
                is_trapped = _can_wipe_out(attackers, survivors, board)
            if is_trapped:
                return True
    return False


@inline
def wipes_out(own: Bitboard, other: Bitboard, board: Bitboard, few_discs: int) -> bool:
    """Whether the side to move is sure to take every disc within two moves."""
    return popcount(other) <= few_discs and allows_wipe_out(other, own, board, _LAST_DISCS)


def forces_wipe_out(positions: Positions, board: Bitboard) -> Flags:
    """Apply `wipes_out` to each position."""
    found = np.empty(len(positions), np.bool_)
    _find(positions, board, FEW_DISCS, found)
    return found


@kernel
def _find(positions: Positions, board: Bitboard, few_discs: int, found: Flags) -> None:
    for i in range(len(positions)):
        found[i] = wipes_out(positions[i, OWN], positions[i, OTHER], board, few_discs)
