"""How many positions a second `evaluate` values on one core, over whole 8×8 games.

With `--against`, it takes turns with another checkout of Sparring, and compares their values too.

python benchmarks/scripts/evaluation_speed.py [--against FOLDER] [--rounds N]
"""

import time
import zlib
from functools import partial

import numpy as np

import sparring

PLAYER = "search:depth=1,epsilon=0.25"


def evaluating(
    depth: int, count: int, at_once: int, is_shuffled: bool, seed: int
) -> tuple[float, int]:
    """On games that no earlier round has had."""
    game = sparring.make_game("reversegam")
    games = count // (3 if is_shuffled else 30)  # More than enough.
    played = sparring.play_games(game, PLAYER, PLAYER, games=games, seed=seed, opening_moves=4)
    boards = played.arrays().observations
    boards = np.random.default_rng(seed).permutation(boards) if is_shuffled else boards
    calls = list(map(game.from_observations, np.split(boards[:count], count // at_once)))
    began = time.process_time()
    found = [sparring.evaluate(game, each, depth=depth).action_values for each in calls]
    return count / (time.process_time() - began), zlib.crc32(np.concatenate(found).tobytes())


JOBS = {
    "depth 1, one at a time": partial(evaluating, 1, 600, 1, False),
    "depth 4, one at a time": partial(evaluating, 4, 600, 1, False),
    "depth 1, 60,000 at a time": partial(evaluating, 1, 60_000, 60_000, False),
    "depth 4, 3,000 at a time": partial(evaluating, 4, 3000, 3000, False),
    "depth 4, 3,000 shuffled": partial(evaluating, 4, 3000, 3000, True),
    "depth 8, 120 at a time": partial(evaluating, 8, 120, 120, False),
}

if __name__ == "__main__":
    import checkouts  # The other checkout may lack it.

    checkouts.main(__file__, __doc__, JOBS)
