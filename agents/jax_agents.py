"""The quick baselines as JAX functions. Each plays as its namesake does, by JAX's random keys."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents import race
from sparring.envs.adapters.pgx.bitboards import Bits, flips
from sparring.envs.adapters.pgx.env import Array, Env, Policy, State
from sparring.envs.adapters.pgx.race import RaceEnv
from sparring.envs.adapters.pgx.reversegam import ReversegamEnv
from sparring.envs.game import Game


def _pick(key: Array, candidates: Array) -> Array:
    """Uniformly, with one random number."""
    counts = jnp.cumsum(candidates)
    return jnp.int32(jnp.argmax(counts > jax.random.uniform(key) * counts[-1]))


def random(env: Env) -> Policy:
    return lambda key, state: _pick(key, state.legal_action_mask)


def optimal(env: RaceEnv, stall: bool = False) -> Policy:
    sums = env.rules.at(np.arange(env.rules.goal + 1))
    table = np.ones((len(sums), env.game.action_count), np.bool_)
    going = env.rules.legal(sums).any(1)
    table[going] = race.Optimal(env.game, stall=stall).action_probabilities(sums[going]) > 0
    return lambda key, state: _pick(key, jnp.asarray(table)[state._board])


def greedy(env: ReversegamEnv, per_flip: int = 1, preferred: tuple[str, ...] = ()) -> Policy:
    """Any of the first `preferred` kind of square that it can take; else it goes by the flips."""
    ranks = np.zeros(env.game.action_count, np.int32)
    for rank, kind in enumerate(reversed(preferred), 1):
        ranks[env.rules.unpack(np.array([getattr(env.rules, kind)]))[0]] = 100 * rank

    def policy(key: Array, state: State) -> Array:
        own, other, _ = state._board
        turned = flips(own, other, Bits.at(jnp.int32(env.rules.squares))).count()
        gains = jnp.where(state.legal_action_mask, jnp.where(ranks, ranks, per_flip * turned), -100)
        return _pick(key, gains == gains.max())

    return policy


RACE: dict[str, Callable[[Any], Policy]] = {
    "random": random,
    "optimal": optimal,
    "optimal-stall": functools.partial(optimal, stall=True),
}
REVERSEGAM: dict[str, Callable[[Any], Policy]] = {
    "random": random,
    "worst": functools.partial(greedy, per_flip=-1),
    "corner-best": functools.partial(greedy, preferred=("corners",)),
    "corner-side-best": functools.partial(greedy, preferred=("corners", "edges")),
}


def race_env(game: Game) -> Env:
    return RaceEnv(game, RACE)


def reversegam_env(game: Game) -> Env:
    return ReversegamEnv(game, REVERSEGAM)
