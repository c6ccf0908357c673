"""Reversegam in JAX."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import pgx.othello

from sparring.envs.adapters.pgx.bitboards import Bits, flips, legal_moves, unpack
from sparring.envs.adapters.pgx.env import Array, Env, Move, State
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.rules import Reversegam


class Discs(NamedTuple):
    own: Bits
    other: Bits
    moves: Bits


class ReversegamEnv(Env):
    id = "othello"

    @property
    def rules(self) -> Reversegam:
        assert isinstance(self.game.rules, Reversegam)
        return self.game.rules

    def start(self) -> Discs:
        return Discs(*map(Bits.of, self.rules.start()[0, [OWN, OTHER, MOVES]]))

    def is_legal(self, board: Discs, action: Array) -> Array:
        passes = (action == self.rules.pass_action) & ~board.moves.any()
        return passes | (board.moves & self._square(action)).any()

    def play(self, board: Discs, action: Array) -> Move:
        move, whole = self._square(action), Bits.of(self.rules.board)
        turned = flips(board.own, board.other, move)
        ours, theirs = board.own | turned | move, board.other ^ turned
        replies = legal_moves(theirs, ours, whole)
        over = ~(replies | legal_moves(ours, theirs, whole)).any()
        return Move(
            Discs(theirs, ours, replies), over, over * jnp.sign(ours.count() - theirs.count())
        )

    def legal(self, board: Discs, over: Array) -> Array:
        squares = Bits.of(self.rules.board).where(over, board.moves)
        return jnp.append(self._unpack(squares), over | ~board.moves.any())

    def view(self, board: Discs, on_turn: Array) -> Array:
        own, other = board.own.where(on_turn, board.other), board.other.where(on_turn, board.own)
        return self._unpack(own, other)

    def as_pgx_sees(self, state: State) -> Any:
        if self.rules.cells != 64:
            return super().as_pgx_sees(state)
        planes = state.observation.astype(jnp.int32).reshape(*state.terminated.shape, 64, 2)
        return pgx.othello.GameState(state._step_count % 2, planes[..., 0] - planes[..., 1])

    def _unpack(self, *planes: Bits) -> Array:
        return unpack(planes, self.rules.rows, self.rules.columns)

    def _square(self, action: Array) -> Bits:
        row, column = jnp.divmod(action, self.rules.columns)
        return Bits.at(jnp.where((row >= 0) & (row < self.rules.rows), 8 * row + column, -1))
