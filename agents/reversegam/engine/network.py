"""The evaluation network of 8×8 and 6×6: a prediction of the final margin for the side to move.

It looks at the board from each of its four corners. A view is a sum of learned vectors: one for the
contents of each of twelve patterns, and one each for the two sides' numbers of moves and for the
number of empty squares. The views pass through a ReLU and are added up, and a small hidden layer,
one for each number of empty squares, gives the value. It is all in integers, so that every machine
finds the same.
"""

import functools
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.workspace import DISC, Search, aligned_copy
from sparring.agents.reversegam.patterns import row_table
from sparring.core.intrinsics import (
    dot_pairs,
    load16,
    load32,
    pointer,
    prefetch,
    relu,
    signed,
    store,
    total,
    widen,
    widen_unsigned,
)
from sparring.core.jit import inline
from sparring.games.reversegam.bitboards import Bitboard

VIEWS, PATTERNS_IN_VIEW, CHANNELS, HIDDEN = 4, 12, 32, 16
OWN_MOVES, OTHER_MOVES, EMPTIES, FIRST_PATTERN = 0, 64, 128, 192
"""Where each kind of vector begins among the embeddings."""
EMBEDDING_BITS, WEIGHT_BITS, OUTPUT_BITS = 6, 11, 10
"""How many binary places each layer's integers have."""
OUTPUT_DISCS = 8
"""The margin, in discs, that an output of 1 stands for."""
_FIRST_DISCS = 4
SPARE_BITS = 8  # Dropped from the hidden layer, to keep the output within 32 bits.
OUTPUT_UNIT = 2 ** (EMBEDDING_BITS + WEIGHT_BITS - SPARE_BITS + OUTPUT_BITS) // OUTPUT_DISCS

SHAPES = {
    8: (
        "a1 b1 c1 a2 b2 c2 a3 b3 c3",
        "a1 b1 c1 d1 e1 a2 b2 c2 d2 e2",
        "a1 a2 a3 a4 a5 b1 b2 b3 b4 b5",
        "a1 b1 c1 d1 e1 f1 g1 h1 b2 g2",
        "a2 b2 c2 d2 e2 f2 g2 h2",
        "a3 b3 c3 d3 e3 f3 g3 h3",
        "a4 b4 c4 d4 e4 f4 g4 h4",
        "a1 b2 c3 d4 e5 f6 g7 h8",
        "b1 c2 d3 e4 f5 g6 h7",
        "f1 e2 d3 c4 b5 a6",
        "e1 d2 c3 b4 a5 d1 c2 b3 a4",
        "b2 c2 d2 b3 c3 d3 b4 c4 d4",
    ),
    6: (
        "a1 b1 c1 a2 b2 c2 a3 b3 c3",
        "a1 b1 c1 d1 a2 b2 c2 d2",
        "a1 a2 a3 a4 b1 b2 b3 b4",
        "a1 b1 c1 d1 e1 f1 b2 e2",
        "a1 a2 a3 a4 a5 a6 b2 b5",
        "b1 c1 d1 e1 b2 c2 d2 e2",
        "a2 b2 c2 d2 e2 f2",
        "a3 b3 c3 d3 e3 f3",
        "a1 b2 c3 d4 e5 f6",
        "b1 c2 d3 e4 f5",
        "d1 c2 b3 a4 c1 b2 a3",
        "b2 c2 d2 b3 c3 d3 b4 c4 d4",
    ),
}
"""The patterns of the view from a1, by the board's side."""


class EvaluationNetwork(NamedTuple):
    embeddings: NDArray[np.int8]  # (rows, CHANNELS)
    weights: NDArray[np.int16]  # (empties, CHANNELS / 2, HIDDEN, 2): as `dot_pairs` takes them
    biases: NDArray[np.int32]  # (empties, HIDDEN)
    outputs: NDArray[np.int32]  # (empties, HIDDEN)

    def bind(self, search: Search, side: int) -> None:
        addresses = [layer.ctypes.data for layer in self]
        if search["layers"][0, 0] not in (0, addresses[0]):
            search["cache"] = 0  # It holds another network's values.
        search["layers"] = addresses
        search["views"] = view_table(side).ctypes.data
        search["offsets"] = _byte_offsets(side)

    def __reduce__(self) -> Any:
        return aligned, tuple(self)


def aligned(*layers: NDArray[Any]) -> EvaluationNetwork:
    return EvaluationNetwork(*map(aligned_copy, layers))


@functools.cache
def shipped_network(side: int, name: str = "network") -> EvaluationNetwork:
    """Load a network that `sparring.benchmarks.scripts.make_network` made."""
    with (resources.files(__package__) / f"{name}-{side}x{side}.npz").open("rb") as file:
        return aligned(*map(np.load(file).get, EvaluationNetwork._fields))


def _view_table(side: int, mirrored: bool) -> NDArray[np.uint16]:
    grid = np.arange(64).reshape(8, 8)[:side, :side]
    return row_table(
        [
            [view[int(name[1]) - 1, ord(name[0]) - ord("a")] for name in shape.split()]
            for view in (np.rot90(grid.T if mirrored else grid, turns) for turns in range(VIEWS))
            for shape in SHAPES[side]
        ]
    )


_VIEW_TABLES = dict[tuple[int, bool], NDArray[np.uint16]]()


def view_table(side: int, mirrored: bool = False) -> NDArray[np.uint16]:
    """Return the patterns' row table. It is never replaced, since searches hold its address."""
    if (side, mirrored) not in _VIEW_TABLES:
        _VIEW_TABLES.setdefault((side, mirrored), aligned_copy(_view_table(side, mirrored)))
    return _VIEW_TABLES[side, mirrored]


@functools.cache
def offsets(side: int) -> NDArray[np.int64]:
    """Return where each pattern's embeddings begin, followed by the total number of embeddings."""
    return np.cumsum([FIRST_PATTERN] + [3 ** len(shape.split()) for shape in SHAPES[side]])


@functools.cache
def _byte_offsets(side: int) -> NDArray[np.int64]:
    return CHANNELS * np.tile(offsets(side)[:-1], VIEWS)


@inline
def predict(search: Search, empties: int, count: int) -> None:
    """Set the value of the batch's first positions, which all have so many empty squares.

    It takes one layer at a time, since in short loops the processor overlaps several positions.
    """
    empties = min(empties, search.cells - _FIRST_DISCS)  # A set-up position may have more.
    for i in range(count):
        _find_rows(search, i, search.batch[i].own, search.batch[i].other)
    if count > 2:  # Then it pays to ask for all their embeddings at once.
        for i in range(count):
            for pattern in range(VIEWS * PATTERNS_IN_VIEW):
                prefetch(pointer(search.layers[0], np.int8), np.uint64(search.rows[i, pattern]))
    for i in range(count):
        _pool(search, i, empties)
    for i in range(count):
        search.batch[i].value = _output(search, i, empties)


@inline
def _find_rows(search: Search, i: int, own: Bitboard, other: Bitboard) -> None:
    """As `write_indices`, but for all 48 patterns in one pass: 32, and 16 more."""
    table, width = pointer(search.views, np.uint16), VIEWS * PATTERNS_IN_VIEW
    first, last = load32(table, 0), load16(table, 0)  # An empty row adds nothing.
    for discs in (other, own):
        first, last = first + first, last + last
        for row in range(8):
            at = (256 * row + (signed(discs >> 8 * row) & 255)) * width
            first, last = first + load32(table, at), last + load16(table, at + 32)
    at = width * i
    store(search.rows, at, load32(search.offsets, 0) + CHANNELS * widen_unsigned(first))
    store(search.rows, at + 32, load16(search.offsets, 32) + CHANNELS * widen_unsigned(last))


@inline
def _pool(search: Search, i: int, empties: int) -> None:
    embeddings, leaf = pointer(search.layers[0], np.int8), search.batch[i]
    counts = widen(load32(embeddings, CHANNELS * (EMPTIES + empties)))
    counts += widen(load32(embeddings, CHANNELS * (OWN_MOVES + leaf.own_moves)))
    counts += widen(load32(embeddings, CHANNELS * (OTHER_MOVES + leaf.other_moves)))
    pooled = counts ^ counts
    for view in range(VIEWS):
        sums = counts
        for pattern in range(PATTERNS_IN_VIEW):
            row = np.uint64(search.rows[i, PATTERNS_IN_VIEW * view + pattern])
            sums += widen(load32(embeddings, row))
        pooled += relu(sums)
    store(search.pooled, CHANNELS // 2 * i, pooled)


@inline
def _output(search: Search, i: int, empties: int) -> int:
    weights = pointer(search.layers[1], np.int16)
    hidden = load16(pointer(search.layers[2], np.int32), HIDDEN * empties)
    for pair in range(CHANNELS // 2):
        at = HIDDEN * (CHANNELS * empties + 2 * pair)
        hidden += dot_pairs(load32(weights, at), search.pooled[i, pair])
    outputs = load16(pointer(search.layers[3], np.int32), HIDDEN * empties)
    value: int = total((relu(hidden) >> SPARE_BITS) * outputs) // (OUTPUT_UNIT // DISC)
    return value
