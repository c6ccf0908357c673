"""The replay buffer, which keeps its positions and applies their symmetries on the device."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sparring import Game


class Samples(NamedTuple):
    observations: NDArray[np.int8]
    masks: NDArray[np.bool_]
    policies: NDArray[np.float32]
    values: NDArray[np.float32]  # For the side to move.


def joined(parts: Sequence[Samples]) -> Samples:
    return Samples._make(map(np.concatenate, zip(*parts, strict=True)))


class ReplayBuffer:
    def __init__(self, game: Game, device: str) -> None:
        self._game, self._device = game, device
        self.rounds = deque[list[Tensor]]()
        """The fields of each round's `Samples`."""
        # Applying the symmetries to a board of indices gives each one as a permutation.
        indices = np.arange(math.prod(game.observation_shape)).reshape(1, *game.observation_shape)
        boards, actions = game.augment(indices, np.arange(game.action_count)[None])
        self._permutations = [
            each.reshape(len(each), -1).astype(np.int64) for each in (boards, actions)
        ]

    def add(self, fresh: Samples, most_rounds: int) -> None:
        if not self._symmetries_are_permutations(fresh):
            fresh = self._with_every_symmetry(fresh)
            self._permutations = [each[:1] for each in self._permutations]
        self.rounds.append([torch.tensor(each, device=self._device) for each in fresh])
        while len(self.rounds) > most_rounds:
            self.rounds.popleft()

    def draw(self, batches: int, size: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
        """Batches of random positions, each under a random symmetry, as the fields of `Samples`."""

        def on_device(numbers: NDArray[np.int64]) -> Tensor:
            return torch.as_tensor(numbers, device=self._device)

        share, parts = -(-batches * size // len(self.rounds)), []
        for kept in self.rounds:
            rows = on_device(rng.integers(len(kept[0]), size=share))
            parts.append([field.index_select(0, rows) for field in kept])
        drawn = list(map(torch.cat, zip(*parts, strict=True)))
        order = rng.permutation(len(drawn[0]))[: batches * size].reshape(batches, size)
        turns = rng.integers(len(self._permutations[0]), size=order.shape)
        sources = list(map(on_device, self._permutations))
        for rows, turn in zip(on_device(order), on_device(turns), strict=True):
            observations, masks, policies, values = (each.index_select(0, rows) for each in drawn)
            cells, actions = (each.index_select(0, turn) for each in sources)
            boards = observations.flatten(1).gather(1, cells).view_as(observations)
            yield [boards, masks.gather(1, actions), policies.gather(1, actions), values]

    def _symmetries_are_permutations(self, fresh: Samples) -> bool:
        """A symmetry may be more than a permutation, as one that swaps two colours is."""
        boards, policies = fresh.observations[-64:], fresh.policies[-64:]
        turned_boards, turned_policies = self._game.augment(boards, policies)
        cells, actions = self._permutations
        boards_agree = _is_permuted(boards, cells, turned_boards)
        return boards_agree and _is_permuted(policies, actions, turned_policies)

    def _with_every_symmetry(self, fresh: Samples) -> Samples:
        observations, policies = self._game.augment(fresh.observations, fresh.policies)
        masks = self._game.augment(fresh.observations, fresh.masks)[1]
        values = np.resize(fresh.values, len(masks))
        return Samples(
            observations.astype(np.int8), masks != 0, policies.astype(np.float32), values
        )


def _is_permuted(given: NDArray[Any], sources: NDArray[np.int64], turned: NDArray[Any]) -> bool:
    moved = given.reshape(len(given), -1).take(sources, axis=1, mode="clip")
    return np.array_equal(moved.swapaxes(0, 1).ravel(), turned.ravel())
