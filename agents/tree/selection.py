"""Which edge a simulation takes from a node.

The Gumbel rules are from Danihelka, Guez, Schrittwieser and Silver (2022), and PUCT from Silver et
al. (2018). The constants, and how values are rescaled at each node, are mctx's defaults.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.agents.tree.nodes import Record, edges_of, need_priors
from sparring.core.jit import inline
from sparring.envs.arrays import Float32s, Ints

MOST_CONSIDERED = 16
_C_VISIT, _C_SCALE = np.float32(50), np.float32(0.1)
_C_INIT, _C_BASE = 1.25, 19652
_LEAST_SPAN, _ZERO, _LOWEST = np.float32(1e-8), np.float32(0), np.float32(-np.inf)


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
def completion(edges: NDArray[np.void], node: Record, action_count: int) -> tuple[Any, Any, Any]:
    """The value that stands in for unvisited actions, the highest value, and the scale that turns
    a difference of values into one of logits."""
    if node.visits == 1:
        return node.raw_value, node.raw_value, _ZERO
    need_priors(edges, node)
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
    """Of the actions visited so often, the best by noise, logit and value."""
    mixed, high, scale = completion(edges, node, len(noise))
    best, best_score = np.uint64(node.first_edge), _LOWEST
    for at in edges_of(node):
        edge = edges[at]
        if edge.visits == visits:
            q = edge.q if edge.visits else mixed
            score = noise[np.uint64(edge.action)] + edge.logit + scale * (q - high)
            if score > best_score:
                best, best_score = at, score
    return np.int64(best)  # type: ignore[return-value]


@inline
def improve(edges: NDArray[np.void], node: Record, weights: Float32s) -> Any:
    """Write each edge's weight in the improved policy, and return their sum."""
    mixed, high, scale = completion(edges, node, len(weights))
    need_priors(edges, node)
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
        per_visit = improve(edges, node, scratch) / np.float32(node.visits)
        for place, at in enumerate(edges_of(node)):
            score = scratch[place] - per_visit * np.float32(edges[at].visits)
            if score > best_score:
                best, best_score = at, score
    return np.int64(best)  # type: ignore[return-value]


@inline
def puct(edges: NDArray[np.void], node: Record) -> int:
    """The best upper bound. An unvisited action is taken to be as bad as the worst value here."""
    need_priors(edges, node)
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
