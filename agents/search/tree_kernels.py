"""The compiled steps of `TreeSearch`, each over a whole batch of trees.

Each simulation adds at most one node to each tree. A node has an edge for each legal action only,
and all the trees take theirs from one pool.

The Gumbel rules are from Danihelka, Guez, Schrittwieser and Silver (2022), and PUCT from Silver et
al. (2018). The constants, and how values are rescaled at each node, are mctx's defaults.

The trees also prove results from their finished games. A simulation that ends at a known node needs
no network, so its turn goes to a proof instead. That counts as no visit and changes no mean.
Otherwise Gumbel search could keep a wrong move for good: it never returns to one that looked worse.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import bytes_to_bits, lowest_bit
from sparring.core.jit import inline, kernel
from sparring.games.arrays import (
    PLY,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Float32s,
    Floats,
    Ints,
    Positions,
    copy,
    player_in,
)

Record: TypeAlias = Any

NONE, _ONE = -1, np.uint64(1)
LOWEST_LOGIT = -1e9
MOST_VALUE = 3.0
"""Values lie within ±1. A head with no tanh strays a little, but a margin goes far beyond."""
MOST_CONSIDERED = 16
_C_VISIT, _C_SCALE = np.float32(50), np.float32(0.1)
_C_INIT, _C_BASE = 1.25, 19652
_LEAST_SPAN, _ZERO, _LOWEST = np.float32(1e-8), np.float32(0), np.float32(-np.inf)

NODE = np.dtype(
    [
        ("first_edge", np.int32),
        ("edge_count", np.int32),  # 0 in a finished game.
        ("parent", np.int32),
        ("parent_edge", np.int32),
        ("visits", np.int32),
        ("sign", np.int8),  # 1 if its parent has the same side to move, and otherwise -1.
        ("has_priors", np.int8),  # Most nodes never need them, so they are made on demand.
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


def new_forest(roots: Positions, simulations: int, action_count: int) -> Forest:
    """Allocate trees with room for the worst case. Pages that are never touched take no memory."""
    count = len(roots) * (simulations + 1)
    return Forest(
        np.empty(count, NODE),
        np.empty((count, roots.shape[1]), np.uint64),
        np.empty(count * action_count, EDGE),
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
    count, is_sound = masks.shape[1], True
    for offset in range(0, count, 64):
        legal = np.uint64(0)
        if offset + 64 <= count:
            legal = bytes_to_bits(masks, tree * count + offset)
        else:
            for action in range(offset, count):
                legal |= np.uint64(masks[tree, action]) << action - offset
        while legal:
            edge, action = forest.edges[np.uint64(used)], offset + lowest_bit(legal)
            logit, legal, used = logits[tree, np.uint64(action)], legal & legal - _ONE, used + 1
            is_sound &= logit < np.inf
            edge.action, edge.child, edge.visits, edge.q = action, NONE, 0, 0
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
        edge, sign = forest.edges[np.uint64(node.parent_edge)], np.float32(node.sign)
        edge.visits, edge.q = node.visits, sign * node.value
        index, value = node.parent, sign * value


@inline
def edges_of(node: Record) -> Any:
    return range(np.uint64(node.first_edge), np.uint64(node.first_edge + node.edge_count))


@inline
def ensure_priors(edges: NDArray[np.void], node: Record) -> None:
    """Set the node's priors to the softmax of its logits, unless it has them already."""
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
    node = forest.nodes[child]
    one, other = node.sign * node.lower, node.sign * node.upper
    return min(one, other), max(one, other)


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
def unproved_edge(forest: Forest, index: int) -> tuple[int, int]:
    """Find a node and an untried edge that matter to the proof. The edge is NONE if it is done."""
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
def _proved_action(forest: Forest, tree: int, action: int) -> int:
    """Return the action, or a replacement that is proved to do as well as the action could."""
    root, safest, is_sound = forest.nodes[tree], NONE, True
    for at in range(root.first_edge, root.first_edge + root.edge_count):
        low, high = bounds(forest, at)
        if forest.edges[at].action == action:
            is_sound = low == root.lower or high > root.lower
        if low == root.lower and (safest == NONE or forest.edges[at].q > forest.edges[safest].q):
            safest = at
    return action if is_sound else int(forest.edges[safest].action)


def halving_schedule(simulations: int) -> Ints:
    """`[m, s]`: with `m` actions considered, simulation `s` goes to one visited this often.

    Each phase shares an equal part of the budget among its actions, then keeps the better half.
    """
    schedule = np.tile(np.arange(simulations), (MOST_CONSIDERED + 1, 1))
    for considered in range(2, MOST_CONSIDERED + 1):
        phases, left, laps = math.ceil(math.log2(considered)), considered, list[int]()
        spent = 0
        while spent < simulations:
            count = max(1, simulations // (phases * left))
            laps += [left] * count
            spent, left = spent + count * left, max(2, left // 2)
        schedule[considered] = np.repeat(np.arange(len(laps)), laps)[:simulations]
    return schedule


@inline
def complete_q(edges: NDArray[np.void], node: Record, action_count: int) -> tuple[Any, Any, Any]:
    """Return what completes the Q-values: the mixed value that stands in for unvisited actions,
    the highest value, and the scale that turns a difference of values into one of logits."""
    if node.visits == 1:
        return node.raw_value, node.raw_value, _ZERO
    ensure_priors(edges, node)
    mass, weighted, low, high, most, tried = _ZERO, _ZERO, -_LOWEST, _LOWEST, 0, 0
    for at in edges_of(node):
        edge = edges[at]
        if edge.visits:
            mass, weighted = mass + edge.prior, weighted + edge.prior * edge.q
            low, high = min(low, edge.q), max(high, edge.q)
            most, tried = max(most, edge.visits), tried + 1
    visits = np.float32(node.visits)
    mixed = (node.raw_value + (visits - np.float32(1)) * (weighted / mass)) / visits
    span = max(high, mixed) - min(low, mixed) if tried < action_count else high - low
    high = max(high, mixed) if tried < node.edge_count else high
    return mixed, high, (_C_VISIT + np.float32(most)) * _C_SCALE / max(span, _LEAST_SPAN)


@inline
def gumbel_at_root(edges: NDArray[np.void], node: Record, noise: Float32s, visits: int) -> int:
    """Among the edges with exactly `visits` visits, choose the best by noise, logit and value."""
    high = scale = _ZERO  # Edges with no visits all have one value, which then decides nothing.
    if visits:
        _, high, scale = complete_q(edges, node, len(noise))
    best, best_score = np.uint64(node.first_edge), _LOWEST
    for at in edges_of(node):
        edge = edges[at]
        if edge.visits == visits:
            score = noise[np.uint64(edge.action)] + edge.logit + scale * (edge.q - high)
            if score > best_score:
                best, best_score = at, score
    return np.int64(best)  # type: ignore[return-value]


@inline
def improved_policy(edges: NDArray[np.void], node: Record, weights: Float32s) -> Any:
    """Write each edge's weight in the improved policy, and return their sum."""
    mixed, high, scale = complete_q(edges, node, len(weights))
    ensure_priors(edges, node)
    unvisited, total = np.exp(min(scale * (mixed - high), _ZERO)), _ZERO
    for place, at in enumerate(edges_of(node)):
        edge = edges[at]
        weight = edge.prior * (np.exp(scale * (edge.q - high)) if edge.visits else unvisited)
        weights[place], total = weight, total + weight
    return total


@inline
def gumbel_inside(edges: NDArray[np.void], node: Record, scratch: Float32s) -> int:
    """The action whose share of the visits is furthest below its improved probability."""
    best, best_score = np.uint64(node.first_edge), _LOWEST
    if node.visits == 1 or node.edge_count == 1:
        for at in edges_of(node):
            if edges[at].logit > best_score:
                best, best_score = at, edges[at].logit
    else:
        per_visit = improved_policy(edges, node, scratch) / np.float32(node.visits)
        for place, at in enumerate(edges_of(node)):
            score = scratch[place] - per_visit * np.float32(edges[at].visits)
            if score > best_score:
                best, best_score = at, score
    return np.int64(best)  # type: ignore[return-value]


@inline
def puct(edges: NDArray[np.void], node: Record) -> int:
    """Choose the edge with the best upper bound. An unvisited one gets the node's worst value."""
    ensure_priors(edges, node)
    low = high = node.value
    for at in edges_of(node):
        if edges[at].visits:
            low, high = min(low, edges[at].q), max(high, edges[at].q)
    span = max(high - low, _LEAST_SPAN)
    exploration = np.float32(
        math.sqrt(node.visits) * (_C_INIT + math.log1p((node.visits + 1) / _C_BASE))
    )
    best, best_score = np.uint64(node.first_edge), _LOWEST
    for at in edges_of(node):
        edge = edges[at]
        value = (edge.q - low) / span if edge.visits else _ZERO
        score = value + exploration * edge.prior / np.float32(edge.visits + 1)
        if score > best_score:
            best, best_score = at, score
    return np.int64(best)  # type: ignore[return-value]


@kernel
def grow(
    forest: Forest,
    simulation: int,
    reached: Positions,
    rewards: Floats,
    over: Flags,
    masks: Bytes,
    logits: Float32s,
    values: Float32s,
) -> int:
    """Add what each simulation reached. Returns the first row with an unsound answer, or -1."""
    for tree in range(len(reached)):
        parent, edge = forest.leaves[tree], forest.leaf_edges[tree]
        if simulation and edge == NONE:
            continue
        index = simulation * len(reached) + tree
        node = forest.nodes[index]
        node.parent, node.parent_edge, node.lower, node.upper = parent, edge, -1, 1
        node.first_edge, node.edge_count, node.visits, node.has_priors = 0, 0, 0, False
        node.sign = -1
        if simulation:
            forest.edges[edge].child = index
            if player_in(reached[tree]) == player_in(forest.positions[parent]):
                node.sign = 1
        node.raw_value, node.value = node.sign * rewards[tree] if over[tree] else values[tree], 0
        if over[tree]:
            node.lower = node.upper = node.raw_value
            tighten(forest, parent)
        elif expand(forest, index, tree, masks, logits) and abs(values[tree]) < MOST_VALUE:
            copy(reached[tree], forest.positions[index])
        else:
            return tree
        if forest.counted[tree]:
            back_up(forest, index, node.raw_value)
    return -1


@kernel
def descend(
    forest: Forest,
    is_gumbel: bool,
    noise: Float32s,
    due_visits: Ints,
    scratch: Float32s,
    positions: Positions,
    actions: Actions,
) -> None:
    """Go down each tree to an untried action. Where none is left, the row waits."""
    edges = forest.edges
    for tree in range(len(actions)):
        index, taken = tree, NONE
        while forest.nodes[np.uint64(index)].edge_count and forest.nodes[np.uint64(index)].visits:
            node = forest.nodes[np.uint64(index)]
            if not is_gumbel:
                taken = puct(edges, node)
            elif index == tree:
                due = due_visits[min(node.edge_count, MOST_CONSIDERED)]
                taken = gumbel_at_root(edges, node, noise[tree], due)
            else:
                taken = gumbel_inside(edges, node, scratch)
            if edges[taken].child == NONE:
                break
            index, taken = edges[taken].child, NONE
        forest.counted[tree] = taken != NONE
        if taken == NONE:
            back_up(forest, index, forest.nodes[index].raw_value)
            index, taken = unproved_edge(forest, tree)
        forest.leaves[tree], forest.leaf_edges[tree] = index, taken
        actions[tree] = WAIT if taken == NONE else edges[taken].action
        if taken != NONE:
            copy(forest.positions[index], positions[tree])
            # Where positions repeat, a line of the tree may be longer than any game.
            positions[tree, PLY] &= np.uint64(1)


@kernel
def mix_into_priors(forest: Forest, noise: Float32s, share: float) -> None:
    for tree in range(len(noise)):
        ensure_priors(forest.edges, forest.nodes[tree])
        for at in edges_of(forest.nodes[tree]):
            edge = forest.edges[at]
            edge.prior += share * (noise[tree, edge.action] - edge.prior)


@kernel
def read_roots(
    forest: Forest,
    noise: Float32s,
    scratch: Float32s,
    visits: Ints,
    q: Float32s,
    improved: Float32s,
    chosen: Actions,
) -> None:
    """Each action's visits, value and improved probability, and the choice of Gumbel search."""
    edges = forest.edges
    for tree in range(len(chosen)):
        node, most = forest.nodes[tree], 0
        if node.edge_count:
            total = improved_policy(edges, node, scratch)
            for place, at in enumerate(edges_of(node)):
                edge = edges[at]
                visits[tree, edge.action], most = edge.visits, max(most, edge.visits)
                improved[tree, edge.action] = scratch[place] / total
                q[tree, edge.action] = edge.q if edge.visits else np.nan
            chosen[tree] = edges[gumbel_at_root(edges, node, noise[tree], most)].action


@kernel
def apply_proofs(forest: Forest, chosen: Actions) -> None:
    for tree in range(len(chosen)):
        chosen[tree] = _proved_action(forest, tree, chosen[tree])
