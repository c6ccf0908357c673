"""Rebuild the linear evaluation's weights from nothing but its own games.

    python benchmarks/scripts/make_weights.py agents/reversegam/engine/weights.npz

Each generation plays games with the last one's weights. Each stage is then fitted to their labels
by ridge regression, drawn towards the stage after it.
"""

import argparse
import functools
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import linalg

from sparring.agents.reversegam.engine import linear
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.agents.reversegam.nnue import self_play
from sparring.core import files
from sparring.core.random_keys import numbered_keys
from sparring.games.arrays import Floats, Ints, Positions
from sparring.games.reversegam.kernels import MOVES, OTHER, OWN
from sparring.games.reversegam.rules import Reversegam

GENERATIONS = ((20_000, 2), (40_000, 2), (80_000, 3), (700_000, 3))
"""Each generation's number of games and search depth, which must be at least 2."""
RIDGE, TRACE_DECAY, BATCH = 30.0, 0.7, 2000

RULES = Reversegam()


@functools.cache
def tied_weights() -> Ints:
    """For each weight, the first of those that must equal it because a shape is its own mirror."""
    first = np.arange(linear.WEIGHTS_IN_STAGE)
    for shape, offset in zip(linear.SHAPES, linear.SHAPE_OFFSETS[:-1], strict=True):
        digits = np.arange(3 ** len(shape))[:, None] // 3 ** np.arange(len(shape)) % 3
        own = first[offset : offset + len(digits)]
        for symmetry in linear.SYMMETRIES:
            image = symmetry[list(shape)]
            if set(image) == set(shape):
                places = np.array([shape.index(square) for square in image])
                np.minimum(own, offset + digits @ 3**places, out=own)
    return first


def features(positions: Positions) -> NDArray[np.int32]:
    """The weights that `evaluate` adds up for each position, `(n, 48)`."""
    indices = np.zeros((len(positions), linear.WIDTH), np.int32)
    for digit, column in ((1, OWN), (2, OTHER)):
        for row in range(8):
            indices += digit * linear.ROW_TABLE[row, positions[:, column] >> 8 * row & 255]
    turned = RULES.at(positions[:, OTHER], positions[:, OWN])
    indices[:, : linear.PATTERN_COUNT] += linear.OFFSETS
    indices[:, -2] = linear.OWN_MOVES + np.bitwise_count(positions[:, MOVES]).astype(np.int32)
    indices[:, -1] = linear.OTHER_MOVES + np.bitwise_count(turned[:, MOVES]).astype(np.int32)
    return tied_weights().astype(np.int32)[indices]


def fit_stage(positions: Positions, labels: Floats, prior: Floats) -> Floats:
    columns = features(positions)
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    design = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), starts), shape=(len(labels), len(prior))
    )
    normal = linalg.LinearOperator(
        (len(prior), len(prior)), lambda x: design.T @ (design @ x) + RIDGE * x, dtype=float
    )
    scaling = sparse.diags_array(1 / (np.bincount(columns.ravel(), minlength=len(prior)) + RIDGE))
    change, _ = linalg.cg(normal, design.T @ (labels - design @ prior), M=scaling, maxiter=60)
    fitted: Floats = prior + change
    return fitted


def fit(positions: Positions, labels: Floats) -> NDArray[np.int16]:
    stages = (RULES.moves_left(positions) - 1) // linear.PLIES_IN_STAGE
    weights = np.empty((linear.STAGES, linear.WEIGHTS_IN_STAGE), np.int16)
    fitted = np.zeros(linear.WEIGHTS_IN_STAGE)
    for stage in range(linear.STAGES):
        fitted = fit_stage(positions[stages == stage], labels[stages == stage], fitted)
        weights[stage] = np.rint(DISC * fitted[tied_weights()])
    return weights


def build(generations: tuple[tuple[int, int], ...] = GENERATIONS) -> NDArray[np.int16]:
    weights = np.zeros((linear.STAGES, linear.WEIGHTS_IN_STAGE), np.int16)
    searcher = Searcher(RULES, 16)
    for number, (games, depth) in enumerate(generations):
        began = time.monotonic()
        search = functools.partial(searcher.look_ahead, weights=weights)
        play = functools.partial(self_play.play, searcher, search, depth, TRACE_DECAY)
        batches = np.array_split(numbered_keys(number, np.arange(games)), -(-games // BATCH))
        played = np.concatenate(list(map(play, batches)))
        weights = fit(RULES.at(played["own"], played["other"]), played["discs"].astype(float))
        print(f"{games:,} games at depth {depth}: {time.monotonic() - began:.0f} s", flush=True)
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild the evaluation's weights.")
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    files.check_writable(out)
    weights = build()
    with files.replacing(out) as file:
        np.savez_compressed(file, weights=weights)
