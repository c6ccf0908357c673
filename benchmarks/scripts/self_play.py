"""Labelled positions for an evaluation to learn from, out of its own games.

Some moves are played at random, and the endings are solved. A position's label is its searched
value, corrected by how the values after it drift, as in TD(λ). What a random move costs is no
drift. Cutting the trace there instead would starve the opening, which would learn next to nothing.
"""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.engine.workspace import DISC
from sparring.core.keys import Keys, Purpose, numbered_keys, uniform
from sparring.envs.arrays import OVER, Ints, Positions, move_keys
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.rules import Bitboards

SearchFunction: TypeAlias = Callable[[Searcher, Positions], tuple[Ints, Bitboards]]

EXAMPLE = np.dtype([("own", np.uint64), ("other", np.uint64), ("discs", np.float32)])
GAMES_IN_BATCH, THREADS = 2000, 2
RANDOM_PLIES, SOLVED_EMPTIES = 6, 10
EXPLORATION = (0, 8, 24), (0.02, 0.05, 0.4)
"""The chance of a random move rises with the mover's lead in discs, which keeps games close."""


def play(
    new_searcher: Callable[[], Searcher],
    search: SearchFunction,
    games: int,
    decay: float,
    seed: int,
) -> NDArray[np.void]:
    """An `EXAMPLE` for every position of the games. `decay` is λ."""
    batches = np.array_split(numbered_keys(seed, np.arange(games)), -(-games // GAMES_IN_BATCH))
    with ThreadPoolExecutor(THREADS) as pool:
        played = list(pool.map(lambda keys: _play(new_searcher(), search, decay, keys), batches))
    return np.concatenate(played, dtype=EXAMPLE)


def _play(searcher: Searcher, search: SearchFunction, decay: float, keys: Keys) -> NDArray[np.void]:
    rules = searcher.rules
    positions, rows, plies = rules.start(len(keys)), np.arange(len(keys)), []
    later_values, later_drifts = np.zeros((2, len(keys)))
    for ply in itertools.count():
        if not len(rows):
            break
        solved = rules.moves_left(positions) <= SOLVED_EMPTIES
        values, best = np.empty(len(rows)), np.empty(len(rows), np.uint64)
        guesses, best[~solved] = search(searcher, positions[~solved])
        exact = searcher.values(positions[solved])
        values[~solved], values[solved] = guesses / DISC, exact
        best[solved] = rules.pack(searcher.best_moves(positions[solved], exact)[:, :-1])

        ply_keys = move_keys(keys[rows], positions)
        explores = uniform(ply_keys, Purpose.EXPLORATION) < np.interp(values, *EXPLORATION)
        explores |= ply < RANDOM_PLIES
        actions = rules.pick(np.where(explores, positions[:, MOVES], best), ply_keys)
        plies.append((rows, positions, values, explores, solved))
        positions = rules.step(positions, actions, observe=False).positions
        over = positions[:, OVER] == 1
        later_values[rows[over]] = rules.margins(positions[over])
        positions, rows = positions[~over], rows[~over]

    for rows, _, values, explores, solved in reversed(plies):
        surprises = np.where(explores, 0, -later_values[rows] - values)
        later_drifts[rows] = np.where(solved, 0, decay * (surprises - later_drifts[rows]))
        later_values[rows] = values
        values += later_drifts[rows]
    positions = np.concatenate([positions for _, positions, *_ in plies])
    examples = np.empty(len(positions), EXAMPLE)
    examples["own"], examples["other"] = positions[:, OWN], positions[:, OTHER]
    examples["discs"] = np.concatenate([values for _, _, values, *_ in plies])
    return examples
