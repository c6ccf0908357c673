"""The compiled steps of a search, each over a whole forest."""

import numpy as np

from sparring.agents.tree import nodes, selection
from sparring.agents.tree.nodes import NONE, Forest, back_up, edges_of, expand, need_priors
from sparring.core.jit import kernel
from sparring.envs.arrays import PLY, WAIT, Actions, Bytes, Flags, Float32s, Floats, Ints, Positions

MOST_VALUE = 3.0
"""Values lie within ±1. A head with no tanh strays a little, but a margin goes far beyond."""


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
        node.raw_value, node.value = -rewards[tree] if over[tree] else values[tree], 0
        if simulation:
            forest.edges[edge].child = index
        if over[tree]:
            node.lower = node.upper = -rewards[tree]
            nodes.tighten(forest, parent)
        elif expand(forest, index, tree, masks, logits) and abs(values[tree]) < MOST_VALUE:
            for column in range(reached.shape[1]):
                forest.positions[index, column] = reached[tree, column]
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
        while forest.nodes[index].edge_count and forest.nodes[index].visits:
            node = forest.nodes[index]
            if not is_gumbel:
                taken = selection.puct(edges, node)
            elif index == tree:
                due = due_visits[min(node.edge_count, selection.MOST_CONSIDERED)]
                taken = selection.gumbel_at_root(edges, node, noise[tree], due)
            else:
                taken = selection.gumbel_inside(edges, node, scratch)
            if edges[taken].child == NONE:
                break
            index, taken = edges[taken].child, NONE
        forest.counted[tree] = taken != NONE
        if taken == NONE:
            back_up(forest, index, forest.nodes[index].raw_value)
            index, taken = nodes.open_edge(forest, tree)
        forest.leaves[tree], forest.leaf_edges[tree] = index, taken
        actions[tree] = WAIT if taken == NONE else edges[taken].action
        if taken != NONE:
            for column in range(positions.shape[1]):
                positions[tree, column] = forest.positions[index, column]
            # Where positions repeat, a line of the tree may be longer than any game.
            positions[tree, PLY] &= np.uint64(1)


@kernel
def mix_into_priors(forest: Forest, noise: Float32s, share: float) -> None:
    for tree in range(len(noise)):
        need_priors(forest.edges, forest.nodes[tree])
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
            total = selection.improve(edges, node, scratch)
            for place, at in enumerate(edges_of(node)):
                edge = edges[at]
                visits[tree, edge.action], most = edge.visits, max(most, edge.visits)
                improved[tree, edge.action] = scratch[place] / total
                q[tree, edge.action] = edge.q if edge.visits else np.nan
            chosen[tree] = edges[selection.gumbel_at_root(edges, node, noise[tree], most)].action


@kernel
def correct(forest: Forest, chosen: Actions) -> None:
    for tree in range(len(chosen)):
        chosen[tree] = nodes.corrected(forest, tree, chosen[tree])
