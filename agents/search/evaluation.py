"""What a position is worth without any search: the expected margin of the side to move."""

from sparring.agents.search.linear import add_weights
from sparring.agents.search.network import predict
from sparring.agents.search.workspace import DISC, Search
from sparring.core.intrinsics import popcount
from sparring.core.jit import subroutine
from sparring.envs.reversegam.bitboards import Bitboard, final_margin, legal_moves


@subroutine
def evaluate(search: Search, own: Bitboard, other: Bitboard) -> int:
    search.nodes += 1
    empty = search.board & ~(own | other)
    own_moves, other_moves = legal_moves(own, other, empty), legal_moves(other, own, empty)
    if not own_moves | other_moves:
        return DISC * final_margin(own, other, popcount(empty))
    if search.weights:
        value = add_weights(search, own, other, own_moves, other_moves)
    else:
        value = predict(search, own, other, own_moves, other_moves)
    limit: int = DISC * search.cells - 1  # Only a finished game is worth every disc.
    return max(-limit, min(value, limit))
