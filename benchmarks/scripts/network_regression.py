"""Fitting the evaluation network to labelled positions, in floating point.

A position touches 51 of the 260,000 embeddings, so they are updated in place by compiled code, with
Adagrad. The hidden layers are small and dense, and use Adam.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine import network as net
from sparring.agents.reversegam.engine.network import CHANNELS, HIDDEN, PATTERNS_IN_VIEW, VIEWS
from sparring.agents.reversegam.engine.workspace import aligned_zeros
from sparring.agents.reversegam.patterns import write_indices
from sparring.core.intrinsics import load32, popcount, prefetch, store
from sparring.core.jit import kernel
from sparring.envs.arrays import Float32s, Ints
from sparring.envs.reversegam.bitboards import Bitboard, legal_moves
from sparring.envs.reversegam.rules import Reversegam

BATCH = 32
"""Examples in a step, for each number of empty squares."""
EMBEDDING_RATE, HIDDEN_RATE, DAMPING, HUBER_DISCS = 0.06, 2e-3, 1.0, 6.0

_ROWS = PATTERNS_IN_VIEW + 3
_LARGEST = 127 / 2**net.EMBEDDING_BITS


@kernel
def _find_rows(
    examples: NDArray[np.void],
    board: Bitboard,
    table: NDArray[np.uint16],
    offsets: Ints,
    indices: NDArray[np.uint16],
    rows: Ints,
) -> None:
    for i in range(len(examples)):
        own, other = examples[i].own, examples[i].other
        empty = board & ~(own | other)
        write_indices(table, own, other, indices)
        for view in range(VIEWS):
            row = rows[VIEWS * i + view]
            for pattern in range(PATTERNS_IN_VIEW):
                row[pattern] = offsets[pattern] + indices[PATTERNS_IN_VIEW * view + pattern]
            row[-3] = net.OWN_MOVES + popcount(legal_moves(own, other, empty))
            row[-2] = net.OTHER_MOVES + popcount(legal_moves(other, own, empty))
            row[-1] = net.EMPTIES + popcount(empty)


@kernel
def _add_up(rows: Ints, embeddings: Float32s, sums: Float32s) -> None:
    for i in range(len(rows)):
        for ahead in rows[min(i + 4, len(rows) - 1)]:
            prefetch(embeddings, CHANNELS * ahead)
            prefetch(embeddings, CHANNELS * ahead + CHANNELS // 2)
        lanes = load32(embeddings, CHANNELS * rows[i, 0])
        for column in range(1, _ROWS):
            lanes += load32(embeddings, CHANNELS * rows[i, column])
        store(sums, CHANNELS * i, lanes)


@kernel
def _adagrad(
    rows: Ints,
    slopes: Float32s,
    norms: Float32s,
    rate: float,
    embeddings: Float32s,
    squares: Float32s,
) -> None:
    for i in range(len(rows)):
        for ahead in rows[min(i + 4, len(rows) - 1)]:
            prefetch(embeddings, CHANNELS * ahead)
            prefetch(embeddings, CHANNELS * ahead + CHANNELS // 2)
        slope = load32(slopes, CHANNELS * i) * rate
        for row in rows[i]:
            squares[row] += norms[i]
            step = slope * (np.float32(1) / np.sqrt(squares[row]))
            store(embeddings, CHANNELS * row, load32(embeddings, CHANNELS * row) - step)


class Regression:
    def __init__(self, rules: Reversegam) -> None:
        self._rules, self._rng = rules, np.random.default_rng(0)
        stages, count = rules.cells - 3, int(net.offsets(rules.rows)[-1])
        self.embeddings = aligned_zeros(count * CHANNELS, np.float32).reshape(count, CHANNELS)
        self.embeddings[: net.FIRST_PATTERN] = self._rng.normal(0.1, 0.1, CHANNELS)
        self.layers = [
            np.tile(self._rng.normal(mean, spread, shape).astype(np.float32), (stages, 1, 1))
            for mean, spread, shape in (
                (0, 0.1, (CHANNELS, HIDDEN)),
                (0.2, 0, (1, HIDDEN)),
                (np.resize([0.3, -0.3], (HIDDEN, 1)), 0, (HIDDEN, 1)),
            )
        ]
        self._squares = np.empty(count, np.float32)
        self._moments = [(np.zeros_like(layer), np.ones_like(layer)) for layer in self.layers]

    def fit(self, examples: NDArray[np.void], epochs: float) -> float:
        """Learn, ever more slowly. Returns the mean error in discs over the last tenth."""
        empties = self._rules.cells - np.bitwise_count(examples["own"] | examples["other"])
        examples, counts = examples[np.argsort(empties, kind="stable")], np.bincount(empties)
        stages = np.flatnonzero(counts)
        firsts, counts = (np.cumsum(counts) - counts)[stages, None], counts[stages, None]
        layers, errors = slice(stages[0], stages[-1] + 1), []
        steps = int(epochs * len(examples) / (len(stages) * BATCH)) + 1
        self._squares[:] = DAMPING
        for step in range(steps):
            batch = examples.take(firsts + self._rng.integers(counts, size=(len(stages), BATCH)))
            errors.append(self._step(batch, layers, step % 2 == 1, 1 - step / steps))
            if step % 200 == 0:  # So that it learns to live within what eight bits can hold.
                self.embeddings.clip(-_LARGEST, _LARGEST, out=self.embeddings)
        return float(np.mean(errors[-steps // 10 :]))

    def _step(self, batch: NDArray[np.void], stages: slice, mirrored: bool, rate: float) -> float:
        side, rows = self._rules.rows, np.empty((VIEWS * batch.size, _ROWS), np.int64)
        table, indices = net.view_table(side, mirrored), np.empty(VIEWS * PATTERNS_IN_VIEW, "u2")
        _find_rows(batch.ravel(), self._rules.board, table, net.offsets(side), indices, rows)
        views = np.empty((*batch.shape, VIEWS, CHANNELS), np.float32)
        _add_up(rows, self.embeddings, views)
        weights, biases, outputs = (layer[stages] for layer in self.layers)
        pooled = np.ones(VIEWS, np.float32) @ np.maximum(views, 0)
        hidden = np.maximum(pooled @ weights + biases, 0)
        errors = net.OUTPUT_DISCS * hidden @ outputs - batch["discs"][..., None]

        d_value = errors.clip(-HUBER_DISCS, HUBER_DISCS) / net.OUTPUT_DISCS
        d_hidden = d_value * outputs.mT * (hidden > 0)
        d_views = ((d_hidden @ weights.mT)[:, :, None] * (views > 0)).reshape(-1, CHANNELS)
        norms = np.einsum("ij,ij->i", d_views, d_views) / CHANNELS
        _adagrad(rows, d_views, norms, rate * EMBEDDING_RATE, self.embeddings, self._squares)
        slopes = pooled.mT @ d_hidden, d_hidden.sum(axis=1, keepdims=True), hidden.mT @ d_value
        for layer, slope, (mean, square) in zip(self.layers, slopes, self._moments, strict=True):
            mean[stages] += 0.1 * (slope - mean[stages])
            square[stages] += 0.002 * (slope**2 - square[stages])
            layer[stages] -= rate * HIDDEN_RATE * mean[stages] / np.sqrt(square[stages] + 1e-6)
        return float(abs(errors).mean())

    def quantised(self) -> net.EvaluationNetwork:
        weights, biases, outputs = self.layers
        paired = weights.reshape(len(weights), -1, 2, HIDDEN).mT
        return net.aligned(
            _rounded(self.embeddings, net.EMBEDDING_BITS, np.int8),
            _rounded(paired, net.WEIGHT_BITS, np.int16),
            _rounded(biases[:, 0], net.EMBEDDING_BITS + net.WEIGHT_BITS, np.int32),
            _rounded(outputs[..., 0], net.OUTPUT_BITS, np.int32),
        )


def _rounded(values: Float32s, bits: int, kind: type[np.signedinteger]) -> NDArray[Any]:
    limits = np.iinfo(kind)
    scaled: Float32s = np.rint(values * 2.0**bits).clip(limits.min, limits.max)
    return scaled.astype(kind, order="C")
