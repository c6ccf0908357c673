"""The quick baselines as JAX functions. Each plays as its namesake does, by JAX's random keys."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents import race
from sparring.envs.adapters.pgx.bitboards import STEPS, Bits, flippable, union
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
    table, going = (
        np.ones((len(sums), env.game.action_count), np.bool_),
        env.rules.legal(sums).any(1),
    )
    table[going] = race.Optimal(env.game, stall=stall).action_probabilities(sums[going]) > 0
    return lambda key, state: _pick(key, jnp.asarray(table)[state._board])


def _flip_counts(own: Bits, other: Bits) -> list[Bits]:
    """How many discs a move on each square would flip, as a bitboard for each binary digit."""
    total = [Bits.of(0)] * 5
    for step in STEPS:
        through, end, ends = flippable(other, step), own.shifted(step), []
        for _ in range(6):
            ends.append(end := (end & through).shifted(step))
        carry = Bits.of(0)
        for place, digit in enumerate(total):
            added = union([Bits.of(0), *(e for n, e in enumerate(ends, 1) if n >> place & 1)])
            total[place], carry = digit ^ added ^ carry, digit & added | carry & (digit ^ added)
    return total


def greedy(env: ReversegamEnv, most: bool = True, preferred: tuple[str, ...] = ()) -> Policy:
    """Any of the first `preferred` kind of square that it can take; else it goes by the flips."""

    def policy(key: Array, state: State) -> Array:
        own, other, moves = state._board
        best = moves
        for digit in reversed(_flip_counts(own, other)):
            narrowed = best & (digit if most else ~digit)
            best = narrowed.where(narrowed.any(), best)
        for kind in reversed(preferred):
            narrowed = moves & Bits.of(getattr(env.rules, kind))
            best = narrowed.where(narrowed.any(), best)
        return _pick(key, env.legal(state._board._replace(moves=best), state.terminated))

    return policy


RACE: dict[str, Callable[[Any], Policy]] = {
    "random": random,
    "optimal": optimal,
    "optimal-stall": functools.partial(optimal, stall=True),
}
REVERSEGAM: dict[str, Callable[[Any], Policy]] = {
    "random": random,
    "worst": functools.partial(greedy, most=False),
    "corner-best": functools.partial(greedy, preferred=("corners",)),
    "corner-side-best": functools.partial(greedy, preferred=("corners", "edges")),
}


def race_env(game: Game) -> Env:
    return RaceEnv(game, RACE)


def reversegam_env(game: Game) -> Env:
    return ReversegamEnv(game, REVERSEGAM)
