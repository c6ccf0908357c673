"""Fitting the evaluation network to labelled positions, in floating point.

A position touches 51 of the 260,000 embeddings, so each example updates its own in place, with
Adagrad. The hidden layers are small and dense, and take a step of Adam after each batch.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine import network as net
from sparring.agents.reversegam.engine.network import CHANNELS, HIDDEN, PATTERNS_IN_VIEW, VIEWS
from sparring.agents.reversegam.engine.workspace import aligned_copy, aligned_zeros
from sparring.agents.reversegam.patterns import write_indices
from sparring.core.errors import SparringError
from sparring.core.intrinsics import dot, keep_if, load16, load32, popcount, prefetch, relu, store
from sparring.core.jit import inline, kernel
from sparring.games.arrays import Float32s
from sparring.games.reversegam.bitboards import Bitboard, legal_moves
from sparring.games.reversegam.rules import Reversegam

BATCH, DAMPING = 2048, 1.0
HUBER_DISCS = 6.0

_PATTERNS = VIEWS * PATTERNS_IN_VIEW
_ROWS = _PATTERNS + 3  # An example's embeddings: its patterns', and its three counts'.
_BIAS, _OUTPUT = CHANNELS, CHANNELS + 1  # A hidden layer's rows, after those of its weights.
_LARGEST = np.float32(127 / 2**net.EMBEDDING_BITS)


class Weights(NamedTuple):
    """An `EvaluationNetwork` before rounding. A layer's last rows are `_BIAS` and `_OUTPUT`."""

    embeddings: Float32s  # (rows, CHANNELS)
    layers: Float32s  # (empties, CHANNELS + 2, HIDDEN)


@kernel
def _find_rows(
    examples: NDArray[np.void],
    board: Bitboard,
    table: NDArray[np.uint16],
    offsets: NDArray[np.uint32],
    indices: NDArray[np.uint16],
    rows: NDArray[np.uint32],
) -> None:
    for i in range(len(examples)):
        own, other, row = examples[i].own, examples[i].other, rows[i]
        empty = board & ~(own | other)
        write_indices(table, own, other, indices)
        for pattern in range(_PATTERNS):
            row[pattern] = offsets[pattern] + indices[pattern]
        row[-3] = net.OWN_MOVES + popcount(legal_moves(own, other, empty))
        row[-2] = net.OTHER_MOVES + popcount(legal_moves(other, own, empty))
        row[-1] = net.EMPTIES + popcount(empty)


@inline
def _embedding(embeddings: Float32s, row: Any) -> Any:
    return load32(embeddings, CHANNELS * np.int64(row))


@inline
def _adagrad(embeddings: Float32s, squares: Float32s, row: Any, gradient: Any, square: Any) -> None:
    squares[row] += square
    step = gradient * (np.float32(1) / np.sqrt(squares[row]))
    store(embeddings, CHANNELS * np.int64(row), _embedding(embeddings, row) - step)


@kernel
def _descend(
    rows: NDArray[np.uint32],
    examples: NDArray[np.void],
    rate: Any,
    embeddings: Float32s,
    squares: Float32s,
    layers: Float32s,
    transposed: Float32s,
    gradients: Float32s,
    scratch: Float32s,
) -> float:
    """Update the embeddings, add to the layers' `gradients`, and return the squared error's sum."""
    views, pooled, d_hidden, loss = scratch[:VIEWS], scratch[VIEWS], scratch[VIEWS + 1], 0.0
    for i in range(len(rows)):
        row, ahead = rows[i], rows[min(i + 1, len(rows) - 1)]
        counts = _embedding(embeddings, row[_PATTERNS])
        counts += _embedding(embeddings, row[_PATTERNS + 1])
        counts += _embedding(embeddings, row[_PATTERNS + 2])
        total = counts * 0
        for view in range(VIEWS):
            sums = counts
            for pattern in range(PATTERNS_IN_VIEW * view, PATTERNS_IN_VIEW * (view + 1)):
                sums += _embedding(embeddings, row[pattern])
                prefetch(embeddings, CHANNELS * np.int64(ahead[pattern]))
                prefetch(squares, np.int64(ahead[pattern]))
            store(views, CHANNELS * view, relu(sums))
            total += relu(sums)
        store(pooled, 0, total)
        empties = row[_PATTERNS + 2] - net.EMPTIES
        layer, gradient = layers[empties], gradients[empties]
        hidden, outputs = load16(layer, HIDDEN * _BIAS), load16(layer, HIDDEN * _OUTPUT)
        for channel in range(CHANNELS):
            hidden += load16(layer, HIDDEN * channel) * pooled[channel]
        hidden = relu(hidden)
        error = net.OUTPUT_DISCS * dot(hidden, outputs) - examples[i].discs
        loss += error * error

        d_value = max(-HUBER_DISCS, min(error, HUBER_DISCS)) / net.OUTPUT_DISCS
        d_units = keep_if(outputs * d_value, hidden)
        store(d_hidden, 0, d_units)
        store(gradient, HIDDEN * _OUTPUT, load16(gradient, HIDDEN * _OUTPUT) + hidden * d_value)
        store(gradient, HIDDEN * _BIAS, load16(gradient, HIDDEN * _BIAS) + d_units)
        for channel in range(CHANNELS):
            at = HIDDEN * channel
            store(gradient, at, load16(gradient, at) + d_units * pooled[channel])
        d_pooled = d_counts = counts * 0
        for unit in range(HIDDEN):
            d_pooled += load32(transposed[empties], CHANNELS * unit) * d_hidden[unit]
        for view in range(VIEWS):
            d_view = keep_if(d_pooled, load32(views, CHANNELS * view))
            square, d_counts = dot(d_view, d_view) / np.float32(CHANNELS), d_counts + d_view
            for pattern in range(PATTERNS_IN_VIEW * view, PATTERNS_IN_VIEW * (view + 1)):
                _adagrad(embeddings, squares, row[pattern], d_view * rate, square)
                prefetch(embeddings, CHANNELS * np.int64(ahead[pattern]) + CHANNELS // 2)
        square = dot(d_counts, d_counts) / np.float32(CHANNELS)
        for count in range(_PATTERNS, _ROWS):
            _adagrad(embeddings, squares, row[count], d_counts * rate, square)
    return loss


@kernel
def _average(latest: Float32s, share: Any, mean: Float32s, rounded: NDArray[np.int8]) -> None:
    """Clip the latest embeddings to what eight bits can hold, then average and round them."""
    for i in range(len(latest)):
        latest[i] = max(-_LARGEST, min(latest[i], _LARGEST))
        mean[i] += share * (latest[i] - mean[i])
        rounded[i] = np.rint(mean[i] * np.float32(2**net.EMBEDDING_BITS))


class Regression:
    """Fits a network from random weights, keeping both the latest weights and their average."""

    def __init__(self, rules: Reversegam, rng: np.random.Generator) -> None:
        self._rules = rules
        count = int(net.offsets(rules.rows)[-1])
        embeddings = aligned_zeros(count * CHANNELS, np.float32).reshape(count, CHANNELS)
        embeddings[: net.FIRST_PATTERN] = rng.normal(0.1, 0.1, CHANNELS)
        layer = rng.normal(0, 0.1, (CHANNELS + 2, HIDDEN)).astype(np.float32)
        layer[_BIAS], layer[_OUTPUT] = 0.2, np.resize([0.3, -0.3], HIDDEN)
        self.latest = Weights(embeddings, aligned_copy(np.tile(layer, (rules.cells - 3, 1, 1))))
        self.mean = Weights(*map(aligned_copy, self.latest))
        self.squares = np.full(count, DAMPING, np.float32)
        self._moments = np.zeros_like(self.latest.layers), np.ones_like(self.latest.layers)
        self._steps = 0

    def resume(self, network: net.EvaluationNetwork, squares: Float32s | None) -> None:
        """Go on from a network and from Adagrad's sums, which say how settled each pattern is."""
        paired = network.weights.mT.reshape(-1, CHANNELS, HIDDEN)
        for embeddings, layers in (self.latest, self.mean):
            embeddings[:] = network.embeddings / np.float32(2**net.EMBEDDING_BITS)
            layers[:, :CHANNELS] = paired / 2**net.WEIGHT_BITS
            layers[:, _BIAS] = network.biases / 2 ** (net.EMBEDDING_BITS + net.WEIGHT_BITS)
            layers[:, _OUTPUT] = network.outputs / 2**net.OUTPUT_BITS
        if squares is None:
            return
        fits = (squares.shape, squares.dtype) == (self.squares.shape, self.squares.dtype)
        if not (fits and np.isfinite(squares).all() and squares.min() > 0):
            raise SparringError(
                "the resumed agent is damaged: its optimiser does not fit its network"
            )
        self.squares[:] = squares

    def fit(self, examples: NDArray[np.void], rate: float, hidden_rate: float) -> float:
        """Learn from each example once, in order, and return the mean squared error in discs."""
        side, (embeddings, layers), (mean, square) = self._rules.rows, self.latest, self._moments
        offsets = np.tile(net.offsets(side)[:-1], VIEWS).astype(np.uint32)
        rows, indices = np.empty((BATCH, _ROWS), np.uint32), np.empty(_PATTERNS, np.uint16)
        scratch, loss = np.empty((VIEWS + 2, CHANNELS), np.float32), 0.0
        gradients = aligned_copy(layers)
        for first in range(0, len(examples), BATCH):
            batch, self._steps = examples[first : first + BATCH], self._steps + 1
            table = net.view_table(side, self._steps % 2 == 1)
            _find_rows(batch, self._rules.board, table, offsets, indices, rows)
            gradients[:], transposed = 0, layers[:, :CHANNELS].mT.copy()
            loss += _descend(
                rows[: len(batch)],
                batch,
                np.float32(rate),
                embeddings,
                self.squares,
                layers,
                transposed,
                gradients,
                scratch,
            )
            mean += 0.1 * (gradients - mean)
            square += 0.002 * (gradients**2 - square)
            layers -= hidden_rate * mean / np.sqrt(square + 1e-6)
        return loss / len(examples)

    def averaged(self, share: float) -> net.EvaluationNetwork:
        """Move the average by this share of the way to the latest weights, and round it."""
        rounded = aligned_zeros(self.mean.embeddings.size, np.int8)
        _average(
            self.latest.embeddings.ravel(), np.float32(share), self.mean.embeddings.ravel(), rounded
        )
        layers = self.mean.layers
        layers += share * (self.latest.layers - layers)
        paired = layers[:, :CHANNELS].reshape(len(layers), -1, 2, HIDDEN).mT
        return net.aligned(
            rounded.reshape(-1, CHANNELS),
            _rounded(paired, net.WEIGHT_BITS, np.int16),
            _rounded(layers[:, _BIAS], net.EMBEDDING_BITS + net.WEIGHT_BITS, np.int32),
            _rounded(layers[:, _OUTPUT], net.OUTPUT_BITS, np.int32),
        )


def check_layers(rules: Reversegam, layers: list[NDArray[Any]]) -> None:
    """Compiled code does not check its indices, so a saved network must have the right shapes."""
    rows, stages = int(net.offsets(rules.rows)[-1]), rules.cells - 3
    shapes = (rows, CHANNELS), (stages, CHANNELS // 2, HIDDEN, 2), *[(stages, HIDDEN)] * 2
    wanted = zip(shapes, map(np.dtype, ("int8", "int16", "int32", "int32")), strict=True)
    if [(layer.shape, layer.dtype) for layer in layers] != list(wanted):
        raise ValueError("its layers do not fit the board")


def _rounded(values: Float32s, bits: int, kind: type[np.signedinteger]) -> NDArray[Any]:
    limits = np.iinfo(kind)
    scaled: Float32s = np.rint(values * 2.0**bits).clip(limits.min, limits.max)
    return scaled.astype(kind, order="C")
