"""Bitboards in JAX, as pairs of uint32, since it has no 64-bit integers unless they are asked for.

Squares are numbered as in `envs.reversegam.bitboards`.
"""

import dataclasses
import functools
import operator
from collections.abc import Iterable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from sparring.envs.adapters.pgx.env import Array

_STEPS = (1, -1, 7, -7, 8, -8, 9, -9)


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
        """Empty unless the square is from 0 to 63."""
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

    def rows(self) -> Array:
        """A byte for each."""
        return jax.lax.bitcast_convert_type(jnp.stack([self.low, self.high]), jnp.uint8).ravel()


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


def unpack(planes: Sequence[Bits], rows: int, columns: int) -> Array:
    """`(rows, columns, planes)` flags, for one plane or two.

    They come from a table, since XLA would compute a bitboard anew for each bit shifted out of it.
    """
    index = sum(bits.rows()[:rows].astype(jnp.int32) << 8 * n for n, bits in enumerate(planes))
    table = jnp.asarray(_table(len(planes), columns))
    return table.at[index].get(mode="promise_in_bounds").reshape(rows, columns, len(planes))


@functools.cache
def _table(planes: int, columns: int) -> Array:
    places = np.arange(columns)[:, None] + 8 * np.arange(planes)
    return np.arange(256**planes)[:, None] >> places.ravel() & 1 == 1
