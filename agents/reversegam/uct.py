"""UCT for Reversegam, compiled down to the bitboards: one simulation at a time."""

import functools

import numpy as np
from numpy.typing import NDArray

from sparring.agents.agent import Agent, Traits
from sparring.agents.search.uct import MAX_SIMULATIONS, most_promising_child
from sparring.core.interrupts import run_stoppably
from sparring.core.intrinsics import popcount, read_shared
from sparring.core.jit import inline, kernel
from sparring.core.random_keys import Keys, mix
from sparring.core.validation import whole_number
from sparring.games.arrays import Actions, Ints, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.reversegam.bitboards import (
    NONE,
    PASS,
    Bitboard,
    bit,
    legal_moves,
    play,
    random_square,
)
from sparring.games.reversegam.kernels import OTHER, OWN
from sparring.games.reversegam.rules import Bitboards, Reversegam

_BRIEF_SIMULATIONS = 50_000  # A search this small needs no thread to make it stoppable.

_NODE = np.dtype(
    [
        ("own", np.uint64),
        ("other", np.uint64),
        ("untried", np.uint64),  # Moves that have no child yet.
        ("square", np.int64),  # The move that led here.
        ("parent", np.int64),
        ("first_child", np.int64),  # 0 for none: the root is nobody's child.
        ("next_sibling", np.int64),
        ("visits", np.float64),
        ("points", np.float64),  # For the player who moved here: a win is 1 and a draw a half.
    ]
)


@inline
def _add_node(
    tree: NDArray[np.void],
    index: int,
    parent: int,
    square: int,
    own: Bitboard,
    other: Bitboard,
    board: Bitboard,
) -> None:
    node = tree[index]
    node.own, node.other, node.square, node.parent = own, other, square, parent
    node.untried = legal_moves(own, other, board & ~(own | other))
    node.next_sibling, node.first_child, node.visits, node.points = 0, 0, 0, 0
    if parent >= 0:
        node.next_sibling, tree[parent].first_child = tree[parent].first_child, index


@inline
def _rollout(own: Bitboard, other: Bitboard, board: Bitboard, key: np.uint64) -> float:
    """The points of the side to move after random play to the end."""
    plies = passes = 0
    while passes < 2:
        moves = legal_moves(own, other, board & ~(own | other))
        plies += 1
        if moves:
            own, other = play(own, other, random_square(moves, mix(key, plies)))
            passes = 0
        else:
            own, other, passes = other, own, passes + 1
    lead: int = (popcount(own) - popcount(other)) * (-1 if plies & 1 else 1)
    return 0.5 * ((lead > 0) + (lead >= 0))


@kernel
def _search(
    tree: NDArray[np.void],
    stop: Ints,
    board: Bitboard,
    positions: Positions,
    keys: Keys,
    out: Bitboards,
) -> None:
    for i in range(len(positions)):
        _add_node(tree, 0, -1, PASS, positions[i, OWN], positions[i, OTHER], board)
        size = 1
        for simulation in range(1, len(tree)):
            if read_shared(stop, 0):
                return
            at, key = 0, mix(keys[i], simulation)
            while not tree[at].untried and tree[at].first_child:
                at = most_promising_child(tree, at)
            own, other = tree[at].own, tree[at].other
            if tree[at].untried or legal_moves(other, own, board & ~(own | other)):
                square = random_square(tree[at].untried, key)
                if square == PASS:
                    own, other = other, own
                else:
                    tree[at].untried ^= bit(square)
                    own, other = play(own, other, square)
                _add_node(tree, size, at, square, own, other, board)
                at, size = size, size + 1
            points = _rollout(own, other, board, key)
            while at >= 0:
                points = 1 - points
                tree[at].visits += 1
                tree[at].points += points
                at = tree[at].parent

        out[i], child, most = NONE, tree[0].first_child, (0.0, 0.0)
        while child:
            node = tree[child]
            if node.square != PASS and (node.visits, node.points) >= most:
                out[i] = bit(node.square) | (out[i] if (node.visits, node.points) == most else NONE)
                most = node.visits, node.points
            child = node.next_sibling


class UCT(Agent):
    """Plays the most visited move; of those, the one with the most points."""

    rules: Reversegam

    def __init__(self, game: Game, *, simulations: int = 1000) -> None:
        super().__init__(game)
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        speed = max(1, 4096 // self._simulations)
        self.traits = Traits(
            releases_gil=True, batch_size=min(1024, speed), match_games=100 * speed
        )

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        tree, stop = np.empty(self._simulations + 1, _NODE), np.zeros(1, np.int64)
        best = np.empty(len(positions), np.uint64)
        search = functools.partial(_search, tree, stop, self.rules.board, positions, keys, best)
        if len(positions) * self._simulations <= _BRIEF_SIMULATIONS:
            search()
        else:
            run_stoppably(search, stop)
        return self.rules.pick(best, keys)
