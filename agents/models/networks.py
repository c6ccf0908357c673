"""A network that scores the actions, as an agent, whatever library it is from."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, Traits
from sparring.agents.models.functions import name_of
from sparring.agents.search.tree_search import TreeSearch
from sparring.core.errors import PolicyError, SparringError
from sparring.core.jit import kernel
from sparring.core.random_keys import Keys, pick_weighted
from sparring.core.validation import is_module, real_number
from sparring.games.arrays import Actions, Bytes, Floats, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories


class NetworkAgent(Agent):
    """Plays the legal action that the network scores highest, or draws one by their softmax."""

    traits = Traits(batch_size=512, needs_only_observations=True)

    def __init__(
        self, game: Game, network: Callable[..., Sequence[Any]], temperature: float = 0
    ) -> None:
        super().__init__(game)
        self.network, self.name = network, name_of(network)
        self.temperature = checked_temperature(temperature)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return pick_weighted(self._weights(positions), keys)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        if not self.temperature:
            return None
        weights = self._weights(positions)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _weights(self, positions: Positions) -> Floats:
        seen = self.rules.observe(positions)
        scores = np.array(self.network(seen.observations, seen.masks)[0], float, order="C", ndmin=2)
        if scores.shape != seen.masks.shape:  # `ndmin` allows for a network that squeezes a batch.
            raise PolicyError(
                f"{self.name} must score the actions in the shape {seen.masks.shape}, "
                f"not {scores.shape}"
            )
        weights = np.zeros(scores.shape)
        if (row := _weigh(scores, seen.masks, self.temperature, weights)) >= 0:
            where = self.game.notation.format(positions[row])
            raise PolicyError(f"model {self.name!r} gave NaN in position {where!r}")
        return weights


@kernel
def _weigh(scores: Floats, masks: Bytes, temperature: float, weights: Floats) -> int:
    """Give each legal action its weight in the softmax. Return the first row with a NaN, or -1.

    Without a temperature, the first of the best takes all.
    """
    for row in range(len(scores)):
        best = -1
        for action in range(scores.shape[1]):
            if masks[row, action]:
                if math.isnan(scores[row, action]):
                    return row
                if best < 0 or scores[row, action] > scores[row, best]:
                    best = action
        weights[row, best] = 1
        for action in range(scores.shape[1] if temperature else 0):
            if masks[row, action]:  # Infinite scores are common, and tie with each other.
                score, top = scores[row, action], scores[row, best]
                weights[row, action] = 1 if score == top else math.exp((score - top) / temperature)
    return -1


def checked_temperature(temperature: object) -> float:
    return real_number("temperature", temperature, 0, 1000)


def sampler(game: Game, search: TreeSearch, temperature: float) -> NetworkAgent | None:
    """The agent that draws its moves from a search's network, if there is a temperature."""
    if not checked_temperature(temperature):
        return None
    if search.simulations:
        raise SparringError("temperature does not apply to a search, which plays its best move")
    network: Any = search.network
    if is_module(network):
        from sparring.agents.models.torch_modules import ModuleNetwork

        network = ModuleNetwork(game, network)
    return NetworkAgent(game, network, temperature)
