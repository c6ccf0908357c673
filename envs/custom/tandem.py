"""Playing two batches of games side by side, to see whether they are the same games."""

import itertools

import numpy as np

from sparring.core.keys import derive, numbered_keys
from sparring.envs.arrays import OVER, PLY, Flags, Positions
from sparring.envs.rules import PackedRules


def random_positions(rules: PackedRules, games: int, most: int) -> Positions:
    """At most so many unfinished positions, from all through so many random games."""
    met, keys = [rules.start(games)], numbered_keys(0, np.arange(games))
    while len(going := met[-1]) and len(met) < rules.max_plies:
        actions = rules.random_actions(going, derive(keys[: len(going)], len(met)))
        after = rules.play(going, actions)
        met.append(after[after[:, OVER] == 0])
    positions = np.concatenate(met)[games - 1 :]
    return positions[:: -(-len(positions) // most)]


def play_alike(
    rules: PackedRules, positions: Positions, twins: Positions, symmetry: int = 0
) -> Flags:
    """For each position and its twin, whether a random game looks the same and ends the same.

    The twin's observations and actions are the position's under the `symmetry` of that number.
    """
    alike, rows = np.ones(len(positions), np.bool_), np.arange(len(positions))
    keys = numbered_keys(1, rows)
    one, other = rules.observe(positions), rules.observe(twins)
    for ply in itertools.count():
        going, actions = ~one.over, np.zeros(len(rows), np.int64)
        actions[going] = rules.random_actions(one.positions[going], derive(keys[rows[going]], ply))
        marked = one.masks.astype(float)  # With 2 for the action that is played.
        marked[going, actions[going]] = 2
        copies = rules.symmetric_copies(one.observations, marked)
        observations, marked = next(itertools.islice(copies, symmetry, None))
        same = same_rows(observations, other.observations) & same_rows(marked > 0, other.masks)
        same &= one.over == other.over
        same &= rules.final_margins(one.positions) == rules.final_margins(other.positions)
        alike[rows[~same]] = False
        going &= same & (one.positions[:, PLY] < rules.max_plies)  # Positions may repeat.
        if not len(rows := rows[going]):
            break
        one = rules.step(one.positions[going], actions[going])
        other = rules.step(other.positions[going], marked[going].argmax(axis=1))
    return alike


def same_rows(one: np.ndarray, other: np.ndarray) -> Flags:
    same: Flags = (one == other).reshape(len(one), -1).all(axis=1)
    return same
