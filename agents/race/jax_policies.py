"""Race's baselines as JAX functions. Each plays as its namesake does, by JAX's random keys."""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from sparring.agents.race import recursion
from sparring.envs.adapters.jax_env import Env, Policy, pick, random_policy
from sparring.envs.game import Game
from sparring.envs.race.jax_rules import RaceEnv


def optimal(env: RaceEnv, stall: bool = False) -> Policy:
    sums = env.rules.at(np.arange(env.rules.goal + 1))
    table = np.ones((len(sums), env.game.action_count), np.bool_)
    going = env.rules.legal(sums).any(1)
    table[going] = recursion.Optimal(env.game, stall=stall).action_probabilities(sums[going]) > 0
    return lambda key, state: pick(key, jnp.asarray(table)[state._board])


POLICIES: dict[str, Callable[[Any], Policy]] = {
    "random": random_policy,
    "optimal": optimal,
    "optimal-stall": functools.partial(optimal, stall=True),
}


def make_env(game: Game) -> Env:
    return RaceEnv(game, POLICIES)
