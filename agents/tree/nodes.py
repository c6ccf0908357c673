"""A batch of search trees, and how a simulation's result is added to them.

Each simulation adds at most one node to each tree. A node has an edge for each legal action only,
and all the trees take theirs from one pool.

The trees also prove results from their finished games. A simulation that ends at a known node needs
no network, so its turn goes to a proof instead. That counts as no visit and changes no mean.
Otherwise Gumbel search could keep a wrong move for good: it never returns to one that looked worse.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.jit import inline
from sparring.envs.arrays import Bytes, Flags, Float32s, Ints, Positions

Record: TypeAlias = Any

NONE = -1
LOWEST_LOGIT = -1e9

NODE = np.dtype(
    [
        ("first_edge", np.int32),
        ("edge_count", np.int32),  # 0 in a finished game.
        ("parent", np.int32),
        ("parent_edge", np.int32),
        ("visits", np.int32),
        ("has_priors", np.int16),  # Most nodes never need them, so they are made on demand.
        ("lower", np.int8),  # What the finished games below it prove of its result.
        ("upper", np.int8),
        ("raw_value", np.float32),  # The network's, or the result. For the side to move,
        ("value", np.float32),  # as is this mean over the node's visits.
    ]
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("child", np.int32),
        ("visits", np.int32),
        ("q", np.float32),  # For the side that takes the action.
        ("logit", np.float32),
        ("prior", np.float32),
    ]
)


class Forest(NamedTuple):
    """Node `s * n + i` is what simulation `s` added to tree `i`; the roots are simulation 0's."""

    nodes: NDArray[np.void]
    positions: Positions  # Each node's.
    edges: NDArray[np.void]
    edges_used: Ints  # (1,)
    leaves: Ints  # (n,): the node at which each tree's current simulation stands,
    leaf_edges: Ints  # and the edge that it takes from there; NONE if it takes none.
    counted: Flags  # (n,): false where the simulation's turn at the network is spent on a proof.


def plant(roots: Positions, simulations: int, action_count: int) -> Forest:
    """The pool has room for the worst case. What is never touched takes no memory."""
    count = len(roots) * (simulations + 1)
    return Forest(
        np.empty(count, NODE),
        np.empty((count, roots.shape[1]), np.uint64),
        np.empty(count * action_count + 1, EDGE),
        np.zeros(1, np.int64),
        np.full(len(roots), NONE),
        np.full(len(roots), NONE),
        np.ones(len(roots), np.bool_),
    )


def most_bytes(count: int, width: int, simulations: int, action_count: int) -> int:
    return count * (simulations + 1) * (NODE.itemsize + 8 * width + EDGE.itemsize * action_count)


@inline
def expand(forest: Forest, index: int, tree: int, masks: Bytes, logits: Float32s) -> bool:
    """Give the node an edge for each legal action. False if one's logit is NaN or infinite."""
    first = used = forest.edges_used[0]
    for action in range(masks.shape[1]):  # Without a branch: an illegal action is overwritten.
        forest.edges[np.uint64(used)].action = action
        used += masks[tree, action]
    is_sound = True
    for at in range(np.uint64(first), np.uint64(used)):
        edge = forest.edges[at]
        logit = logits[tree, np.uint64(edge.action)]
        is_sound &= logit < np.inf
        edge.child, edge.visits, edge.q = NONE, 0, 0
        edge.logit = max(logit, np.float32(LOWEST_LOGIT))
    node = forest.nodes[index]
    node.first_edge, node.edge_count, forest.edges_used[0] = first, used - first, used
    return is_sound


@inline
def back_up(forest: Forest, index: int, value: Any) -> None:
    """Count a visit with this value, for the side to move at the node, all the way to the root."""
    while True:
        node = forest.nodes[np.uint64(index)]
        node.visits += 1
        node.value += (value - node.value) / np.float32(node.visits)
        if node.parent == NONE:
            return
        edge = forest.edges[np.uint64(node.parent_edge)]
        edge.visits, edge.q = node.visits, -node.value
        index, value = node.parent, -value


@inline
def edges_of(node: Record) -> Any:
    return range(np.uint64(node.first_edge), np.uint64(node.first_edge + node.edge_count))


@inline
def need_priors(edges: NDArray[np.void], node: Record) -> None:
    """The softmax of the node's logits."""
    if node.has_priors:
        return
    highest, total = np.float32(-np.inf), np.float32(0)
    for at in edges_of(node):
        highest = max(highest, edges[at].logit)
    for at in edges_of(node):
        edges[at].prior = np.exp(max(edges[at].logit - highest, np.float32(-80)))
        total += edges[at].prior
    for at in edges_of(node):
        edges[at].prior /= total
    node.has_priors = True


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
