"""Explicit randomness: every random choice is a pure function of a 64-bit key.

A game's key comes from the seed and the game's number, and a move's key from that and the ply.
Nothing holds a generator, so results cannot depend on batch size or on the number of workers.
"""

import functools
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.intrinsics import signed
from sparring.core.jit import inline, kernel
from sparring.core.validation import whole_number

Keys: TypeAlias = NDArray[np.uint64]


class Purpose(IntEnum):
    """Independent streams from one key. They are negative, since plies and counters are not."""

    OPENING = -1
    SEAT = -2
    OPPONENT = -3
    EXPLORATION = -4
    NEXT_GAME = -5
    REDRAW = -6
    TRAINING = -7


@inline
def mix(key: np.uint64, number: int) -> np.uint64:
    """Output `number` of the SplitMix64 generator (Steele, Lea and Flood) seeded with `key`."""
    bits = key + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


@inline
def below(key: np.uint64, limit: int) -> int:
    """A uniform integer in `range(limit)`."""
    return signed((key >> 32) * np.uint64(limit) >> 32)


@inline
def chance(key: np.uint64, purpose: int) -> float:
    """A uniform number in [0, 1)."""
    return float(mix(key, purpose) >> np.uint64(11)) * 2.0**-53


@kernel
def _mix_pairwise(keys: Keys, numbers: NDArray[np.int64], out: Keys) -> None:
    for i in range(len(out)):
        out[i] = mix(keys[i], numbers[i])


@kernel
def _mix_one_number(keys: Keys, number: int, out: Keys) -> None:
    for i in range(len(out)):
        out[i] = mix(keys[i], number)


def derive(keys: Keys, numbers: int | NDArray[np.integer]) -> Keys:
    """A new key from each key and its number."""
    out = np.empty(len(keys), np.uint64)
    if isinstance(numbers, int):
        _mix_one_number(keys, int(numbers), out)
    else:
        _mix_pairwise(keys, np.array(numbers, np.int64), out)
    return out


def seed_keys(seeds: list[int]) -> Keys:
    """One key for each seed. Seeds are taken modulo 2**64."""
    raw = [whole_number("seed", seed, 0) % 2**64 for seed in seeds]
    return derive(np.array(raw, np.uint64), 1)


def training_keys(seed: int, first: int, count: int) -> Keys:
    """The keys of `count` training games, from number `first` on. No match uses the same keys."""
    return derive(numbered_keys(seed, first + np.arange(count)), Purpose.TRAINING)


def numbered_keys(seed: int, numbers: NDArray[np.integer]) -> Keys:
    """The keys of the games, or calls, with these numbers under one seed."""
    out = np.empty(len(numbers), np.uint64)
    _mix_one_key(_seed_key(whole_number("seed", seed, 0)), np.array(numbers, np.int64), out)
    return out


@kernel
def _mix_one_key(key: Keys, numbers: NDArray[np.int64], out: Keys) -> None:
    for i in range(len(out)):
        out[i] = mix(key[0], numbers[i])


@functools.lru_cache
def _seed_key(seed: int) -> Keys:
    return seed_keys([seed])


@kernel
def _uniform(keys: Keys, purpose: int, out: NDArray[np.float64]) -> None:
    for i in range(len(out)):
        out[i] = chance(keys[i], purpose)


def uniform(keys: Keys, purpose: Purpose) -> NDArray[np.float64]:
    """A number in [0, 1) from each key."""
    out = np.empty(len(keys))
    _uniform(keys, int(purpose), out)
    return out


@kernel
def _pick(masks: NDArray[np.bool_], keys: Keys, out: NDArray[np.int64]) -> None:
    for i in range(len(out)):
        count = 0
        for allowed in masks[i]:
            count += allowed
        skip = below(keys[i], count)
        out[i] = 0
        for column in range(masks.shape[1]):
            skip -= masks[i, column]
            if skip < 0:
                out[i] = column
                break


def pick(masks: NDArray[np.bool_], keys: Keys) -> NDArray[np.int64]:
    """The column of one true entry in each row, chosen uniformly."""
    assert len(masks) == len(keys)  # The kernel checks no bounds.
    out = np.empty(len(keys), np.int64)
    _pick(np.ascontiguousarray(masks), keys, out)
    return out


def pick_weighted(weights: NDArray[np.float64], keys: Keys) -> NDArray[np.int64]:
    """A column of each row, with a chance in proportion to its weight."""
    out = np.empty(len(keys), np.int64)
    _pick_weighted(weights, keys, out)
    return out


@kernel
def _pick_weighted(weights: NDArray[np.float64], keys: Keys, out: NDArray[np.int64]) -> None:
    for i in range(len(out)):
        left = weights[i].sum() * (keys[i] >> np.uint64(11)) * 2.0**-53
        for column in range(weights.shape[1]):
            if weights[i, column] > 0 and left >= 0:
                out[i], left = column, left - weights[i, column]
