"""What a teacher or a searching opponent costs the vector environment of 8×8, on one core.

python benchmarks/scripts/teacher_speed.py [--against FOLDER] [--rounds N]
"""

import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium

import sparring  # noqa: F401 (it registers the id)

GAMES, STEPS = 256, 64
KEYWORDS: list[dict[str, Any]] = [
    {},
    {"opponent": "rated:elo=200"},
    {"opponent": "rated:elo=999"},
    {"empties": (4, 12)},
    *({"teacher_depth": depth} for depth in (1, 2, 4)),
    {"teacher_depth": 12, "empties": (4, 12)},
]


def stepping(
    keywords: dict[str, Any],
    seed: int,
    games: int = GAMES,
    clock: Callable[[], float] = time.process_time,
) -> tuple[float, int]:
    """The learner plays its first legal move."""
    envs = gymnasium.make_vec("sparring/Reversegam-v0", games, **keywords)
    infos, began = envs.reset(seed=seed)[1], clock()
    for _ in range(STEPS):
        observations, *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
    return games * STEPS / (clock() - began), zlib.crc32(observations.tobytes())


JOBS = {str(keywords): partial(stepping, keywords) for keywords in KEYWORDS}

if __name__ == "__main__":
    import checkouts  # The other checkout may lack it.

    checkouts.main(__file__, __doc__, JOBS)
