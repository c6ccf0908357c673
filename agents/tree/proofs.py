"""Proving results from the finished games in a tree.

A simulation that ends at a known node needs no network, so its turn goes to a proof instead. That
counts as no visit and changes no mean. Without it Gumbel search can settle on a wrong move for
good, since it never returns to a move that once looked worse.
"""

from typing import Any

import numpy as np

from sparring.agents.tree.nodes import NONE, Forest, edges_of
from sparring.core.jit import inline


@inline
def bounds(forest: Forest, edge: Any) -> tuple[int, int]:
    """The worst and the best result that the edge can have, for the side that takes it."""
    child = forest.edges[edge].child
    if child == NONE:
        return -1, 1
    return -np.int64(forest.nodes[child].upper), -np.int64(forest.nodes[child].lower)  # type: ignore[return-value]


@inline
def tighten(forest: Forest, index: int) -> None:
    """Take the bounds of a node from its children's, and so on towards the root."""
    while index != NONE:
        node, lower, upper = forest.nodes[index], -1, -1
        for at in edges_of(node):
            low, high = bounds(forest, at)
            lower, upper = max(lower, low), max(upper, high)
        if lower == node.lower and upper == node.upper:
            return
        node.lower, node.upper, index = lower, upper, node.parent


@inline
def open_edge(forest: Forest, index: int) -> tuple[int, int]:
    """A node and an untried edge of it that matter to the proof; NONE once it is complete."""
    while forest.nodes[index].lower < forest.nodes[index].upper:
        node, taken = forest.nodes[index], NONE
        for at in range(node.first_edge, node.first_edge + node.edge_count):
            is_better = taken == NONE or forest.edges[at].logit > forest.edges[taken].logit
            if is_better and bounds(forest, at)[1] > node.lower:
                taken = at
        if forest.edges[taken].child == NONE:
            return index, taken
        index = forest.edges[taken].child
    return index, NONE


@inline
def corrected(forest: Forest, tree: int, action: int) -> int:
    """The action, unless another is proved to do at least as well as it possibly could."""
    root, safest, is_sound = forest.nodes[tree], NONE, True
    for at in range(root.first_edge, root.first_edge + root.edge_count):
        low, high = bounds(forest, at)
        if forest.edges[at].action == action:
            is_sound = low == root.lower or high > root.lower
        if low == root.lower and (safest == NONE or forest.edges[at].q > forest.edges[safest].q):
            safest = at
    return action if is_sound else int(forest.edges[safest].action)
