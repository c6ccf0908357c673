"""Labelled positions for an evaluation to learn from, out of its own games.

Some moves are played at random, and the endings are solved. A position's label is its searched
value, corrected by how the values after it drift, as in TD(λ). What a random move costs is no
drift. Cutting the trace there instead would starve the opening, which would learn next to nothing.

A network that meets only itself comes to favour having very few discs, and never sees what a greedy
player makes of that. So one side of some games is greedy, and each move that would have allowed a
wipe-out is taught as lost.
"""

import itertools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.engine.wipe_outs import forces_wipe_out
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.agents.reversegam.heuristics import most_flips
from sparring.core.random_keys import Keys, Purpose, uniform
from sparring.games.arrays import OVER, Ints, Positions, move_keys
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.rules import Bitboards, Reversegam

SearchFunction: TypeAlias = Callable[[Positions, int], tuple[Ints, Bitboards]]
"""Each position's value at a depth, in `DISC` units, and its best moves."""
Examples: TypeAlias = NDArray[np.void]

EXAMPLE = np.dtype([("own", np.uint64), ("other", np.uint64), ("discs", np.float32)])
RANDOM_PLIES, SOLVED_EMPTIES = 6, 7
EXPLORATION = (0, 8, 24), (0.02, 0.05, 0.4)
"""The chance of a random move rises with the mover's lead in discs, which keeps games close."""
_GREEDY_PLIES = 30  # Later than this, a wipe-out is no danger.
_FEW_DISCS, _WIPE_OUT_COPIES = 8, 4  # Wipe-outs are rare, and their large errors are clipped.


def play(
    searcher: Searcher,
    search: SearchFunction,
    depth: int,
    decay: float,
    keys: Keys,
    greedy_share: float = 0,
) -> Examples:
    """Play a game for each key, and return an `EXAMPLE` for every position. `decay` is λ.

    In `greedy_share` of the games, one side opens by flipping as many discs as it can.
    """
    rules = searcher.rules
    positions, rows, plies = rules.start(len(keys)), np.arange(len(keys)), []
    later_values, later_drifts = np.zeros((2, len(keys)))
    drawn = uniform(keys, Purpose.OPPONENT)
    greedy_side = np.where(drawn < greedy_share, drawn < greedy_share / 2, -1)
    for ply in itertools.count():
        if not len(rows):
            break
        solved = rules.moves_left(positions) <= SOLVED_EMPTIES
        values, best = np.empty(len(rows)), np.empty(len(rows), np.uint64)
        guesses, best[~solved] = search(positions[~solved], depth)
        exact = searcher.values(positions[solved])
        values[~solved], values[solved] = guesses / DISC, exact
        best[solved] = rules.pack(searcher.best_moves(positions[solved], exact)[:, :-1])

        ply_keys = move_keys(keys[rows], positions)
        explores = uniform(ply_keys, Purpose.EXPLORATION) < np.interp(values, *EXPLORATION)
        explores |= ply < RANDOM_PLIES
        candidates = np.where(explores, positions[:, MOVES], best)
        if RANDOM_PLIES <= ply < _GREEDY_PLIES:
            explores |= (is_greedy := greedy_side[rows] == ply % 2)
            candidates[is_greedy] = most_flips(positions[is_greedy])
        actions = rules.pick(candidates, ply_keys)
        after = rules.step(positions, actions, observe=False).positions
        played = values.copy()  # The searched value of the move that is played.
        played[explores & ~solved] = search(after[explores & ~solved], depth - 1)[0] / -DISC
        plies.append((rows, positions, values, played, solved))
        over = after[:, OVER] == 1
        later_values[rows[over]] = rules.margins(after[over])
        positions, rows = after[~over], rows[~over]

    for rows, _, values, played, solved in reversed(plies):
        td_errors = -later_values[rows] - played
        later_drifts[rows] = np.where(solved, 0, decay * (td_errors - later_drifts[rows]))
        later_values[rows] = values
        values += later_drifts[rows]
    positions = np.concatenate([positions for _, positions, *_ in plies])
    return _examples(positions, np.concatenate([values for _, _, values, *_ in plies]))


def with_wipe_outs(rules: Reversegam, played: Examples) -> Examples:
    """Add the position after each move that would have lost all the mover's discs."""
    at_risk = played[np.bitwise_count(played["own"]) <= _FEW_DISCS]
    positions = rules.at(at_risk["own"], at_risk["other"])
    after = rules.successors(positions, rules.legal(positions))[2].positions
    lost = _examples(after[forces_wipe_out(after, rules.board)], rules.cells)
    return np.concatenate([played, lost.repeat(_WIPE_OUT_COPIES)])


def _examples(positions: Positions, discs: ArrayLike) -> Examples:
    examples = np.empty(len(positions), EXAMPLE)
    examples["own"], examples["other"] = positions[:, OWN], positions[:, OTHER]
    examples["discs"] = discs
    return examples
