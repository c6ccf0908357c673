"""What an environment's step and a policy's call cost on one core, in processor time.

With `--against`, it takes turns with another checkout of Sparring, and compares their games too.
The moves are recorded first, so choosing them is not timed. Beginning the next game is.

python benchmarks/scripts/step_speed.py [--against FOLDER] [--rounds N]
"""

import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np

import sparring

ID = "sparring/Reversegam-v0"


def single(opponent: str, seed: int) -> tuple[float, int]:
    env = gymnasium.make(ID, opponent=opponent)

    def step(action: Any) -> tuple[Any, ...]:
        stepped = env.step(action)
        return env.reset() if stepped[2] else stepped

    return _replay(env, step, 3000, seed)


def vector(games: int, opponent: str, seed: int) -> tuple[float, int]:
    envs = gymnasium.make_vec(ID, games, opponent=opponent)
    return _replay(envs, envs.step, max(64, 100_000 // (games + 50)), seed)


def policy(name: str, seed: int) -> tuple[float, int]:
    choose, envs = sparring.make_policy("reversegam", name), gymnasium.make_vec(ID, 50)
    (observations, infos), rng, seen = envs.reset(seed=seed), np.random.default_rng(seed), []
    for _ in range(25):
        seen += list(zip(observations, infos["action_mask"], strict=True))
        observations, *_, infos = envs.step(_random(infos["action_mask"], rng))
    return _timed(lambda each: choose(*each), seen)


def _replay(env: Any, step: Callable[[Any], Any], steps: int, seed: int) -> tuple[float, int]:
    stepped, rng, actions = env.reset(seed=seed), np.random.default_rng(seed), []
    for _ in range(steps):
        actions.append(_random(stepped[-1]["action_mask"], rng))
        stepped = step(actions[-1])
    env.reset(seed=seed)
    return _timed(lambda action: step(action)[0].flat[54], actions)


def _random(masks: Any, rng: np.random.Generator) -> Any:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=-1)


def _timed(call: Callable[[Any], Any], arguments: Sequence[Any]) -> tuple[float, int]:
    began = time.process_time()
    results = list(map(call, arguments))
    return len(results) / (time.process_time() - began), zlib.crc32(np.array(results).tobytes())


JOBS = {
    "a single environment, self-play": partial(single, "self"),
    "a single environment, corner-best": partial(single, "corner-best"),
    **{
        f"{games:,} games, {name}": partial(vector, games, opponent)
        for games in (64, 1024, 16_384)
        for name, opponent in (("self-play", "self"), ("corner-best", "corner-best"))
    },
    "make_policy, corner-best": partial(policy, "corner-best"),
}

if __name__ == "__main__":
    import checkouts  # The other checkout may lack it.

    checkouts.main(__file__, __doc__, JOBS)
