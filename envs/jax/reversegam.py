"""Reversegam and its quick baselines in JAX.

A bitboard is a pair of uint32, since JAX has no 64-bit integers by default. Squares are numbered as
in `bitboards.py`. Each baseline plays as its namesake does, but draws from JAX's random keys.
"""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pgx.othello

from sparring.agents.reversegam.engine import linear, network
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.agents.reversegam.heuristics import SQUARE_WEIGHTS
from sparring.envs.jax.env import (
    Array,
    Env,
    JaxState,
    Move,
    Policy,
    computed_once,
    pick,
    random_policy,
)
from sparring.games.arrays import Ints
from sparring.games.game import Game
from sparring.games.reversegam.bitboards import PASS
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.rules import Reversegam

_STEPS = (1, -1, 7, -7, 8, -8, 9, -9)


_SQUARES = np.arange(64)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Bits:
    low: Array
    high: Array

    @staticmethod
    def of(bitboard: int) -> "Bits":
        return Bits(*(jnp.uint32(int(bitboard) >> at & 0xFFFFFFFF) for at in (0, 32)))

    @staticmethod
    def at(square: Array) -> "Bits":
        """The bitboard of one square. It is empty unless the square is from 0 to 63."""
        bit = jnp.uint32(1) << (square & 31).astype(jnp.uint32)
        return Bits(bit * (square >> 5 == 0), bit * (square >> 5 == 1))

    def __and__(self, other: "Bits") -> "Bits":
        return Bits(self.low & other.low, self.high & other.high)

    def __or__(self, other: "Bits") -> "Bits":
        return Bits(self.low | other.low, self.high | other.high)

    def __xor__(self, other: "Bits") -> "Bits":
        return Bits(self.low ^ other.low, self.high ^ other.high)

    def __invert__(self) -> "Bits":
        return Bits(~self.low, ~self.high)

    def shifted(self, step: int) -> "Bits":
        if step > 0:
            return Bits(self.low << step, self.high << step | self.low >> 32 - step)
        return Bits(self.low >> -step | self.high << 32 + step, self.high >> -step)

    def any(self) -> Array:
        return self.low | self.high != 0

    def count(self) -> Array:
        return jnp.int32(jax.lax.population_count(self.low) + jax.lax.population_count(self.high))

    def where(self, condition: Array, otherwise: "Bits") -> "Bits":
        return Bits(
            jnp.where(condition, self.low, otherwise.low),
            jnp.where(condition, self.high, otherwise.high),
        )

    def has(self, squares: Ints) -> Array:
        """A flag for each of these constant squares; false for any outside 0 to 63."""
        bits = np.uint32(1) << (squares & 31).astype(np.uint32)
        return self.low & bits * (squares >> 5 == 0) | self.high & bits * (squares >> 5 == 1) != 0


def _union(bitboards: Iterable[Bits]) -> Bits:
    return functools.reduce(operator.or_, bitboards)


def _flippable(other: Bits, step: int) -> Bits:
    """Leaving out the first and last columns stops shifts from wrapping round the edge."""
    return other if abs(step) == 8 else other & Bits.of(0x7E7E7E7E7E7E7E7E)


def _runs(origins: Bits, other: Bits) -> Iterator[tuple[int, Bits]]:
    """In each direction, the other side's discs that stand in an unbroken line from an origin."""
    for step in _STEPS:
        through = _flippable(other, step)
        run = through & origins.shifted(step)
        run |= through & run.shifted(step)
        pairs = through & through.shifted(step)
        for _ in range(2):
            run |= pairs & run.shifted(2 * step)
        yield step, run


def legal_moves(own: Bits, other: Bits, board: Bits) -> Bits:
    return _union(run.shifted(step) for step, run in _runs(own, other)) & board & ~(own | other)


def flips(own: Bits, other: Bits, move: Bits) -> Bits:
    return _union(
        run.where((run.shifted(step) & own).any(), Bits.of(0)) for step, run in _runs(move, other)
    )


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

    @property
    def is_drawn_by_pgx(self) -> bool:  # type: ignore[override]
        return self.rules.cells == 64

    def start(self) -> Discs:
        return Discs(*map(Bits.of, self.rules.start()[0, [OWN, OTHER, MOVES]]))

    def is_legal(self, board: Discs, action: Array) -> Array:
        passes = (action == self.rules.pass_action) & ~board.moves.any()
        return passes | (board.moves & self._square(action)).any()

    def play(self, board: Discs, action: Array) -> Move:
        move, whole = self._square(action), Bits.of(self.rules.board)
        turned = computed_once(flips(board.own, board.other, move))
        ours, theirs = board.own | turned | move, board.other ^ turned
        replies = legal_moves(theirs, ours, whole)
        over = ~(replies | legal_moves(ours, theirs, whole)).any()
        replies, over = computed_once((replies, over))
        return Move(
            Discs(theirs, ours, replies), over, over * jnp.sign(ours.count() - theirs.count())
        )

    def legal(self, board: Discs, over: Array) -> Array:
        # Here and in `view`, one pass over the whole array is far quicker than joining its parts.
        passes = (self.rules.squares == PASS) & ~board.moves.any()
        return over | passes | board.moves.has(self.rules.squares)

    def view(self, board: Discs, on_turn: Array) -> Array:
        own, other = board.own.where(on_turn, board.other), board.other.where(on_turn, board.own)
        squares = self.rules.squares[:-1].repeat(2)
        is_own = np.arange(len(squares)) % 2 == 0
        planes = own.has(np.where(is_own, squares, -1)) | other.has(np.where(is_own, -1, squares))
        return planes.reshape(self.rules.observation_shape)

    def as_pgx_sees(self, state: JaxState) -> Any:
        if not self.is_drawn_by_pgx:
            return super().as_pgx_sees(state)
        planes = state.observation.astype(jnp.int32).reshape(*state.terminated.shape, 64, 2)
        return pgx.othello.GameState(state._step_count % 2, planes[..., 0] - planes[..., 1])

    def _square(self, action: Array) -> Bits:
        row, column = jnp.divmod(action, self.rules.columns)
        return Bits.at(jnp.where((row >= 0) & (row < self.rules.rows), 8 * row + column, -1))


def greedy(env: ReversegamEnv, per_flip: int = 1, preferred: tuple[str, ...] = ()) -> Policy:
    """Take a square of the first `preferred` kind that is legal, or else go by the flips."""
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
    """Search one ply, with the evaluation that the agent `search` uses on this board."""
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
    """Play for the most `gain`, a function of the discs, each action's square and its flips."""

    def policy(key: Array, state: JaxState) -> Array:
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
        """Each pattern's index. A lone disc's entry in a row table is its square's power of 3."""
        powers = np.float32(row_table[_SQUARES // 8, 1 << _SQUARES % 8])
        return jnp.int32(jnp.dot(self.contents, powers, precision="highest"))


def _linear(leaf: _Leaf) -> Array:
    """The linear evaluation, as `linear.add_weights` computes it."""
    stage = ((leaf.empties - 1) // linear.PLIES_IN_STAGE).clip(0, linear.STAGES - 1)
    weights = jnp.asarray(linear.shipped_weights())
    patterns = leaf.indices(linear.ROW_TABLE[..., : linear.PATTERN_COUNT]) + linear.OFFSETS
    total = weights[stage, patterns].sum(dtype=jnp.int32)
    total += weights[stage, linear.OWN_MOVES + leaf.own_moves]
    return total + weights[stage, linear.OTHER_MOVES + leaf.other_moves]


def _network(side: int, leaf: _Leaf) -> Array:
    """The network's evaluation, as `network.predict` computes it."""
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
