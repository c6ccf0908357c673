"""The book's heuristics as JAX functions. Each plays as its namesake does, by JAX's keys."""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from sparring.envs.adapters.jax_env import Array, Env, Policy, State, pick, random_policy
from sparring.envs.game import Game
from sparring.envs.reversegam.jax_rules import Bits, ReversegamEnv, flips


def greedy(env: ReversegamEnv, per_flip: int = 1, preferred: tuple[str, ...] = ()) -> Policy:
    """Any of the first `preferred` kind of square that it can take; else it goes by the flips."""
    ranks = np.zeros(env.game.action_count, np.int32)
    for rank, kind in enumerate(reversed(preferred), 1):
        ranks[env.rules.unpack(np.array([getattr(env.rules, kind)]))[0]] = 100 * rank

    def policy(key: Array, state: State) -> Array:
        own, other, _ = state._board
        turned = flips(own, other, Bits.at(jnp.int32(env.rules.squares))).count()
        gains = jnp.where(state.legal_action_mask, jnp.where(ranks, ranks, per_flip * turned), -100)
        return pick(key, gains == gains.max())

    return policy


POLICIES: dict[str, Callable[[Any], Policy]] = {
    "random": random_policy,
    "worst": functools.partial(greedy, per_flip=-1),
    "corner-best": functools.partial(greedy, preferred=("corners",)),
    "corner-side-best": functools.partial(greedy, preferred=("corners", "edges")),
}


def make_env(game: Game) -> Env:
    return ReversegamEnv(game, POLICIES)
