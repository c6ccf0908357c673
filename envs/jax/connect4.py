"""Connect Four and its quick baselines in JAX. The board is the mover's observation."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp

from sparring.envs.jax.env import Array, Env, Move, Policy, pick, random_policy
from sparring.games.game import Game

_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))


class ConnectFourEnv(Env):
    id = "connect_four"

    def start(self) -> Array:
        return jnp.zeros(self.game.observation_shape, jnp.bool_)

    def is_legal(self, board: Array, action: Array) -> Array:
        return (self.legal(board, False) & (jnp.arange(self.game.action_count) == action)).any()

    def play(self, board: Array, action: Array) -> Move:
        own = board[..., 0] | playable(board) & (jnp.arange(self.game.action_count) == action)
        lines = (
            own & _shifted(own, step, 1) & _shifted(own, step, 2) & _shifted(own, step, 3)
            for step in _STEPS
        )
        wins, after = jnp.stack(list(lines)).any(), jnp.stack([board[..., 1], own], axis=-1)
        return Move(after, wins | after[0].any(axis=-1).all(), jnp.int32(wins))

    def legal(self, board: Array, over: Array) -> Array:
        return over | ~board[0].any(axis=-1)

    def view(self, board: Array, on_turn: Array) -> Array:
        return jnp.where(on_turn, board, board[..., ::-1])


def playable(board: Array) -> Array:
    taken = board.any(axis=-1)
    return ~taken & jnp.pad(taken[1:], ((0, 1), (0, 0)), constant_values=True)


def _shifted(discs: Array, step: tuple[int, int], times: int) -> Array:
    """Mark each cell that has a disc so many steps away."""
    (rows, columns), down, right = discs.shape, 3 + times * step[0], 3 + times * step[1]
    return jnp.pad(discs, 3)[down : down + rows, right : right + columns]


def _threats(discs: Array) -> Array:
    lines = ([n for n in range(first, first + 4) if n] for first in range(-3, 1))
    found = [
        _shifted(discs, step, a) & _shifted(discs, step, b) & _shifted(discs, step, c)
        for a, b, c in lines
        for step in _STEPS
    ]
    return jnp.stack(found).any(axis=0)


def win_block(env: Env) -> Policy:
    def policy(key: Array, state: Any) -> Array:
        board = state._board
        wins, blocks = ((_threats(board[..., side]) & playable(board)).any(0) for side in (0, 1))
        ranks = jnp.where(wins, 3, jnp.int32(state.legal_action_mask) + blocks)
        return pick(key, ranks == ranks.max())

    return policy


POLICIES: dict[str, Callable[[Any], Policy]] = {"random": random_policy, "win-block": win_block}


def make_env(game: Game) -> Env:
    return ConnectFourEnv(game, POLICIES)
