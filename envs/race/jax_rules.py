"""Race in JAX. The board is the sum."""

import jax.numpy as jnp

from sparring.envs.adapters.jax_env import Array, Env, Move
from sparring.envs.race.rules import Race


class RaceEnv(Env):
    id = "tic_tac_toe"  # Pgx's checks accept only its own games' ids.

    @property
    def rules(self) -> Race:
        assert isinstance(self.game.rules, Race)
        return self.game.rules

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
