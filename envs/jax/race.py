"""Race and its baselines in JAX. The board is the sum.

Each baseline plays as its namesake does, but draws from JAX's random keys.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from sparring.agents import race
from sparring.envs.jax.env import Array, Env, Move, Policy, pick, random_policy
from sparring.games.arrays import OVER
from sparring.games.game import Game
from sparring.games.race.rules import PackedRace, Race


class RaceEnv(Env):
    id = "tic_tac_toe"  # Pgx's checks accept only its own games' ids.

    @property
    def rules(self) -> Race:
        assert isinstance(self.game.rules, PackedRace)
        return self.game.rules.own

    def start(self) -> Array:
        return jnp.int32(0)

    def is_legal(self, board: Array, action: Array) -> Array:
        return (self.legal(board, False) & (jnp.arange(self.game.action_count) == action)).any()

    def play(self, board: Array, action: Array) -> Move:
        total = board + jnp.int32(self.rules.moves)[action]
        over = total + self.rules.moves[0] > self.rules.goal
        return Move(total, over, jnp.int32(over))

    def legal(self, board: Array, over: Array) -> Array:
        return over | (board + jnp.int32(self.rules.moves) <= self.rules.goal)

    def view(self, board: Array, on_turn: Array) -> Array:
        return jnp.arange(self.rules.goal + 1) == board


def optimal(env: RaceEnv, stall: bool = False) -> Policy:
    agent = race.Optimal(env.game, stall=stall)
    sums = agent.rules.with_sums(np.arange(env.rules.goal + 1))
    table = np.ones((len(sums), env.game.action_count), np.bool_)
    going = sums[:, OVER] == 0
    table[going] = agent.action_probabilities(sums[going]) > 0
    return lambda key, state: pick(key, jnp.asarray(table)[state._board])


POLICIES: dict[str, Callable[[Any], Policy]] = {
    "random": random_policy,
    "optimal": optimal,
    "optimal-stall": functools.partial(optimal, stall=True),
}


def make_env(game: Game) -> Env:
    return RaceEnv(game, POLICIES)
