"""Timing two libraries fairly."""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Work: TypeAlias = Callable[[], float]
"""Does some work, and returns how many units it did in a second."""

ROUNDS = 5


def rate(units: int, work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return units / (time.perf_counter() - began)


def side_by_side(*works: Work) -> list[float]:
    """The median rate of each, taking turns, after one round to warm up."""
    rounds = [[work() for work in works] for _ in range(ROUNDS + 1)][1:]
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


def random_actions(masks: Any, rng: np.random.Generator) -> Any:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=-1)


def report(work: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"{work}: {ours:,.0f} a second; {peer}: {theirs:,.0f}; ratio {ours / theirs:.3g}",
        flush=True,
    )


def pin_to_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    else:
        print("This system cannot pin a process to one core, so peers may use several.")
