"""Making the estimates of many games agree, by minimax over all the positions that they reach.

Searches of a position and of the next one give values that differ. Afterwards a position has one
value, however it is reached or turned: that of its best move, which is that of where it leads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.envs.arrays import Floats, Ints, Positions
from sparring.envs.rules import PackedRules


class Tree(NamedTuple):
    """Some positions, and then all their legal moves, position after position."""

    names: NDArray[Any]  # Of the positions.
    heights: Ints  # A position stands higher than any that can follow it.
    move_counts: Ints
    children: NDArray[Any]  # The name of the position that each move leads to.
    values: NDArray[np.float32]  # For the mover. It may be NaN if the child is among the positions.
    trust: NDArray[np.int8]  # Of two values for one child, the more trusted is taken.


def tree_of(rules: PackedRules, positions: Positions, values: Floats, trust: Ints) -> Tree:
    """`values` and `trust` have a row for each position, and a column for each action."""
    legal, moves_left = rules.legal(positions), rules.moves_left(positions)
    assert moves_left is not None
    must_pass = 0 if rules.pass_action is None else legal[:, rules.pass_action]
    return Tree(
        _names(rules, positions),
        2 * moves_left + must_pass,
        legal.sum(axis=1),
        _names(rules, rules.successors(positions, legal)[2].positions),
        values[legal].astype(np.float32),
        trust[legal].astype(np.int8),
    )


def agreed_values(trees: Sequence[Tree]) -> list[NDArray[np.float32]]:
    """What is to replace each tree's `values`."""
    whole = Tree(*map(np.concatenate, zip(*trees, strict=True)))
    names, numbers = np.unique(np.concatenate([whole.names, whole.children]), return_inverse=True)
    parents, children = np.split(numbers, [len(whole.names)])
    worth = np.full(len(names), np.nan, np.float32)  # To the player who moves into each position.
    for level in np.unique(whole.trust):
        known = (whole.trust == level) & ~np.isnan(whole.values)
        worth[children[known]] = whole.values[known]
    each_ones = np.split(children, whole.move_counts.cumsum())
    for row in np.argsort(whole.heights):
        worth[parents[row]] = 0 - worth[each_ones[row]].max()
    return np.split(worth[children], np.cumsum([len(each.children) for each in trees])[:-1])


def _names(rules: PackedRules, positions: Positions) -> NDArray[Any]:
    """Bytes that are the same for a position and all its images. Observations are 0 or 1."""
    seen, size = rules.observe(positions), int(np.prod(rules.observation_shape))
    images = rules.symmetric_copies(seen.observations, seen.masks)
    packed = np.packbits([boards.reshape(-1, size) for boards, _ in images], axis=2)
    least: NDArray[Any] = np.sort(packed.view(f"S{packed.shape[2]}")[..., 0], axis=0)[0]
    return least
