"""A network that scores the actions, as an agent: from a model file, or a PyTorch module."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, Recipe, Traits
from sparring.agents.models.functions import best_legal, name_of
from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.core.random_keys import Keys, pick_weighted
from sparring.core.validation import brief, flag, is_module, one_of, real_number
from sparring.games.arrays import Actions, Floats, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.layouts import LAYOUTS

_MAX_TEMPERATURE = 1000


class NetworkAgent(Agent):
    """Plays the legal action that the network scores highest, or draws one by their softmax."""

    traits = Traits(batch_size=512, needs_only_observations=True)

    def __init__(
        self, game: Game, network: Callable[..., Sequence[Any]], temperature: float = 0
    ) -> None:
        super().__init__(game)
        self.network, self.name = network, name_of(network)
        self.temperature = real_number("temperature", temperature, 0, _MAX_TEMPERATURE)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        if (chances := self.action_probabilities(positions)) is not None:
            return pick_weighted(chances, keys)
        return best_legal(self, positions, *self._masks_and_scores(positions))

    def action_probabilities(self, positions: Positions) -> Floats | None:
        if not self.temperature:
            return None
        masks, scores = self._masks_and_scores(positions)
        best = scores[np.arange(len(scores)), best_legal(self, positions, masks, scores)][:, None]
        with np.errstate(all="ignore"):  # Infinite scores are common, and tie with each other.
            behind = np.where(scores == best, 0, scores.astype(float) - best)
            weights: Floats = np.exp(np.where(masks, behind / self.temperature, -math.inf))
        weights /= weights.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(weights)

    def _masks_and_scores(self, positions: Positions) -> tuple[Any, Any]:
        seen = self.rules.observe(positions)
        return seen.masks, self.network(seen.observations, seen.masks)[0]


@public_type
@dataclass(frozen=True)
class TorchPolicy:
    """A module, and how it is to play whichever game it is given."""

    module: Any
    layout: str | None = None
    temperature: float = 0

    def __repr__(self) -> str:
        return f"<torch_policy {name_of(self.module)}>"


@public
def torch_policy(
    module: Any, *, layout: str | None = None, temperature: float = 0, copy: bool = False
) -> TorchPolicy:
    """Make an agent of a PyTorch module, and say how it is fed and how it chooses.

    Args:
        module: A `torch.nn.Module` that takes a batch of observations, and perhaps the masks, and
            returns a score for each action.
        layout: The layout that it was trained on: "channels_last", "channels_first", "flat" or
            "flat_channels_first". By default its `observation_layout`, or the only one that fits.
        temperature: With 0 it plays its best legal action. Otherwise it draws one from the softmax
            of the scores divided by this, with the game's own random numbers.
        copy: Whether to freeze its weights as they are now. By default it plays with its latest.

    Returns:
        An agent, for any game that the module fits.

    Examples:
        >>> import torch
        >>> policy = sparring.torch_policy(torch.nn.Linear(32, 17), layout="flat", temperature=1)
        >>> sparring.match("reversegam-4x4", policy, "random", games=10).forfeits
        (0, 0)
    """
    if not is_module(module):
        raise SparringError(f"torch_policy needs a torch.nn.Module, not {brief(module)}")
    layout = None if layout is None else one_of("layout", layout, LAYOUTS)
    temperature = real_number("temperature", temperature, 0, _MAX_TEMPERATURE)
    if flag("copy", copy):
        from sparring.agents.models.torch_modules import frozen_copy

        module = frozen_copy(module)
    return TorchPolicy(module, layout, temperature)


def is_torch(given: object) -> bool:
    return is_module(given) or isinstance(given, TorchPolicy)


class ModuleAgent(NetworkAgent):
    def __init__(self, game: Game, given: Any) -> None:
        from sparring.agents.models.torch_modules import ModuleNetwork

        policy = given if isinstance(given, TorchPolicy) else TorchPolicy(given)
        network = ModuleNetwork(game, policy.module, policy.layout)
        super().__init__(game, network, policy.temperature)
        self._policy = TorchPolicy(policy.module, network.feed.layout, policy.temperature)

    def recipe(self) -> Recipe:
        return "given", self._policy
