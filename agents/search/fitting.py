"""Rebuild the evaluation's weights from nothing but its own games.

    python -m sparring.agents.search.fitting agents/search/weights.npz

Each generation plays games with the last one's weights, some moves at random, and solves their
endings. A position's label blends its searched value with those that follow it, as in TD(λ).
Each stage is then fitted by ridge regression, drawn towards the stage after it.
"""

import argparse
import functools
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import linalg

from sparring.agents.search import evaluation as ev
from sparring.agents.search.searcher import Searcher
from sparring.core.keys import Keys, Purpose, numbered_keys, uniform
from sparring.envs.arrays import OVER, Floats, Ints, Positions, move_keys
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.rules import Reversegam

GENERATIONS = ((20_000, 1), (40_000, 2), (80_000, 3), (700_000, 3))
"""How many games each plays, and at what depth."""
GAMES_IN_BATCH = 2000
RANDOM_PLIES, MOST_EXPLORATION, SOLVED_EMPTIES, TRACE_DECAY, RIDGE = 6, 0.25, 12, 0.8, 30.0

RULES = Reversegam()


def labelled_games(weights: NDArray[np.int16], depth: int, keys: Keys) -> tuple[Positions, Floats]:
    """Every position of a batch of games, and its label in discs."""
    searcher = Searcher(RULES, 16, weights)
    exploration = MOST_EXPLORATION * uniform(keys, Purpose.TRAINING) ** 2
    positions, rows, plies = RULES.start(len(keys)), np.arange(len(keys)), []
    labels = np.zeros(len(keys))
    for ply in itertools.count():
        if not len(rows):
            break
        solved = RULES.empties(positions) <= SOLVED_EMPTIES
        values, best = np.empty(len(rows)), np.empty(len(rows), np.uint64)
        guesses, best[~solved] = searcher.look_ahead(positions[~solved], depth)
        exact = searcher.values(positions[solved])
        values[~solved], values[solved] = guesses / ev.DISC, exact
        best[solved] = RULES.pack(searcher.best_moves(positions[solved], exact)[:, :-1])

        ply_keys = move_keys(keys[rows], positions)
        explores = (uniform(ply_keys, Purpose.EXPLORATION) < exploration[rows]) | (
            ply < RANDOM_PLIES
        )
        actions = RULES.pick(np.where(explores, positions[:, MOVES], best), ply_keys)
        plies.append((rows, positions, values, np.where(explores | solved, 0, TRACE_DECAY)))
        positions = RULES.step(positions, actions, observe=False).positions
        over = positions[:, OVER] == 1
        labels[rows[over]] = RULES.margins(positions[over])
        positions, rows = positions[~over], rows[~over]

    for rows, _, values, decay in reversed(plies):
        labels[rows] = values[:] = (1 - decay) * values - decay * labels[rows]
    return np.concatenate([p[1] for p in plies]), np.concatenate([p[2] for p in plies])


@functools.cache
def tied_weights() -> Ints:
    """For each weight, the first of those that must equal it because a shape is its own mirror."""
    first = np.arange(ev.WEIGHTS_IN_STAGE)
    for shape, offset in zip(ev.SHAPES, ev.SHAPE_OFFSETS[:-1], strict=True):
        digits = np.arange(3 ** len(shape))[:, None] // 3 ** np.arange(len(shape)) % 3
        own = first[offset : offset + len(digits)]
        for symmetry in ev.SYMMETRIES:
            image = symmetry[list(shape)]
            if set(image) == set(shape):
                places = np.array([shape.index(square) for square in image])
                np.minimum(own, offset + digits @ 3**places, out=own)
    return first


def features(positions: Positions) -> NDArray[np.int32]:
    """The weights that `evaluate` adds up for each position, `(n, 48)`."""
    indices = np.zeros((len(positions), ev.WIDTH), np.int32)
    for digit, column in ((1, OWN), (2, OTHER)):
        for row in range(8):
            indices += digit * ev.ROW_TABLE[row, positions[:, column] >> 8 * row & 255]
    turned = RULES.at(positions[:, OTHER], positions[:, OWN])
    indices[:, : ev.PATTERN_COUNT] += ev.OFFSETS
    indices[:, -2] = ev.OWN_MOVES + np.bitwise_count(positions[:, MOVES]).astype(np.int32)
    indices[:, -1] = ev.OTHER_MOVES + np.bitwise_count(turned[:, MOVES]).astype(np.int32)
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
    stages = (RULES.empties(positions) - 1) // ev.PLIES_IN_STAGE
    weights = np.empty((ev.STAGES, ev.WEIGHTS_IN_STAGE), np.int16)
    fitted = np.zeros(ev.WEIGHTS_IN_STAGE)
    for stage in range(ev.STAGES):
        fitted = fit_stage(positions[stages == stage], labels[stages == stage], fitted)
        weights[stage] = np.rint(ev.DISC * fitted[tied_weights()])
    return weights


def build(generations: tuple[tuple[int, int], ...] = GENERATIONS) -> NDArray[np.int16]:
    weights = np.zeros((ev.STAGES, ev.WEIGHTS_IN_STAGE), np.int16)
    for number, (games, depth) in enumerate(generations):
        began = time.monotonic()
        keys = numbered_keys(number, np.arange(games))
        batches = np.array_split(keys, -(-games // GAMES_IN_BATCH))
        with ThreadPoolExecutor(2) as pool:
            played = list(pool.map(functools.partial(labelled_games, weights, depth), batches))
        weights = fit(*map(np.concatenate, zip(*played, strict=True)))
        print(f"{games:,} games at depth {depth}: {time.monotonic() - began:.0f} s", flush=True)
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild the evaluation's weights.")
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.parent.resolve(strict=True)
    np.savez_compressed(out, weights=build())
