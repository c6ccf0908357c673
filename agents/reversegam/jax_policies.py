"""The quick baselines as JAX functions. Each plays as its namesake does, by JAX's keys."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.reversegam.engine import linear, network
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.agents.reversegam.heuristics import SQUARE_WEIGHTS
from sparring.envs.adapters.jax_env import (
    Array,
    Env,
    Policy,
    State,
    computed_once,
    pick,
    random_policy,
)
from sparring.envs.game import Game
from sparring.envs.reversegam.jax_rules import Bits, ReversegamEnv, flips, legal_moves

_SQUARES = np.arange(64)


def greedy(env: ReversegamEnv, per_flip: int = 1, preferred: tuple[str, ...] = ()) -> Policy:
    """Any of the first `preferred` kind of square that it can take; else it goes by the flips."""
    ranks = np.zeros(env.game.action_count, np.int32)
    for rank, kind in enumerate(reversed(preferred), 1):
        ranks[env.rules.unpack(np.array([getattr(env.rules, kind)]))[0]] = 100 * rank
    return _by_gain(env, lambda *_, turned: jnp.where(ranks, ranks, per_flip * turned.count()))


def weighted(env: ReversegamEnv) -> Policy:
    def gain(own: Bits, other: Bits, move: Bits, turned: Bits) -> Array:
        flipped = sum(
            weight * (turned & Bits.of(int(env.rules.pack(weight == SQUARE_WEIGHTS)))).count()
            for weight in np.unique(SQUARE_WEIGHTS).tolist()
        )
        return 2 * flipped + np.append(SQUARE_WEIGHTS, 0)

    return _by_gain(env, gain)


def search(env: ReversegamEnv) -> Policy:
    """One ply over the evaluation that `search` has on this board."""
    cells, whole = env.rules.cells, Bits.of(env.rules.board)
    evaluate = _linear if cells == 64 else functools.partial(_network, env.rules.rows)

    def value(own: Bits, other: Bits) -> Array:
        moves = legal_moves(own, other, whole).count(), legal_moves(other, own, whole).count()
        own, other, moves = computed_once((own, other, moves))
        empties, lead = cells - (own | other).count(), own.count() - other.count()
        leaf = _Leaf(jnp.float32(own.has(_SQUARES) + 2 * other.has(_SQUARES)), empties, *moves)
        estimate = evaluate(leaf).clip(1 - DISC * cells, DISC * cells - 1)
        return jnp.where(sum(moves), estimate, DISC * (lead + empties * jnp.sign(lead)))

    def gain(own: Bits, other: Bits, move: Bits, turned: Bits) -> Array:
        return -jax.vmap(value)(other ^ turned, own | turned | move)

    return _by_gain(env, gain)


def _by_gain(env: ReversegamEnv, gain: Callable[..., Array]) -> Policy:
    """`gain` is given the discs, and for each action its square and the discs that it flips."""

    def policy(key: Array, state: State) -> Array:
        (own, other, _), move = state._board, Bits.at(jnp.int32(env.rules.squares))
        gains = gain(own, other, move, turned=flips(own, other, move))
        gains = jnp.where(state.legal_action_mask, gains, -(2**20))
        return pick(key, gains == gains.max())

    return policy


class _Leaf(NamedTuple):
    contents: Array  # Of each square: 0 if it is empty, 1 for its own disc, 2 for the other's.
    empties: Array
    own_moves: Array
    other_moves: Array

    def indices(self, row_table: Array) -> Array:
        """Of the patterns. A lone disc's entry in a row table is its square's power of 3."""
        powers = np.float32(row_table[_SQUARES // 8, 1 << _SQUARES % 8])
        return jnp.int32(jnp.dot(self.contents, powers, precision="highest"))


def _linear(leaf: _Leaf) -> Array:
    """As `linear.add_weights`."""
    stage = ((leaf.empties - 1) // linear.PLIES_IN_STAGE).clip(0, linear.STAGES - 1)
    weights = jnp.asarray(linear.shipped_weights())
    patterns = leaf.indices(linear.ROW_TABLE[..., : linear.PATTERN_COUNT]) + linear.OFFSETS
    total = weights[stage, patterns].sum(dtype=jnp.int32)
    total += weights[stage, linear.OWN_MOVES + leaf.own_moves]
    return total + weights[stage, linear.OTHER_MOVES + leaf.other_moves]


def _network(side: int, leaf: _Leaf) -> Array:
    """As `network.predict`."""
    embeddings, weights, biases, outputs = map(jnp.int32, network.shipped_network(side))
    rows = leaf.indices(network.view_table(side)).reshape(network.VIEWS, -1)
    views = embeddings[rows + network.offsets(side)[:-1]].sum(axis=1)
    views += embeddings[network.EMPTIES + leaf.empties]
    views += embeddings[network.OWN_MOVES + leaf.own_moves]
    views += embeddings[network.OTHER_MOVES + leaf.other_moves]
    pooled = views.clip(0).sum(axis=0).reshape(-1, 1, 2)
    hidden = biases[leaf.empties] + (pooled * weights[leaf.empties]).sum(axis=(0, 2))
    output = (hidden.clip(0) >> network.SPARE_BITS) * outputs[leaf.empties]
    return output.sum() // (network.OUTPUT_UNIT // DISC)


def make_env(game: Game) -> Env:
    policies: dict[str, Callable[[Any], Policy]] = {
        "random": random_policy,
        "worst": functools.partial(greedy, per_flip=-1),
        "corner-best": functools.partial(greedy, preferred=("corners",)),
        "corner-side-best": functools.partial(greedy, preferred=("corners", "edges")),
    }
    rows, columns, _ = game.observation_shape
    if rows == columns == 8:
        policies["weighted"] = weighted
    if rows == columns and rows in network.SHAPES:
        policies["search:depth=1"] = search
    return ReversegamEnv(game, policies)
