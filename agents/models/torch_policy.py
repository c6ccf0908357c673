"""`torch_policy`, and PyTorch's modules as agents."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from sparring.agents.agent import Agent, Recipe
from sparring.agents.models import sb3
from sparring.agents.models.functions import name_of
from sparring.agents.models.networks import NetworkAgent, checked_temperature
from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.core.validation import brief, flag, is_module, one_of
from sparring.games.game import Game
from sparring.games.layouts import LAYOUTS


@public_type
@dataclass(frozen=True)
class TorchPolicy:
    """A module, and how it is to play whichever game it is given."""

    module: Any
    layout: str | None = None
    temperature: float = 0
    is_frozen: bool = False

    def __repr__(self) -> str:
        return f"<torch_policy {name_of(self.module)}>"


@public
def torch_policy(
    module: Any, *, layout: str | None = None, temperature: float = 0, copy: bool = False
) -> TorchPolicy:
    """Make an agent of a PyTorch module, and say how it is fed and how it chooses.

    Args:
        module: A `torch.nn.Module` that takes a batch of observations, and perhaps the masks, and
            returns a score for each action; or a Stable-Baselines3 model.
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
    if not (is_module(module) or sb3.is_model(module)):
        raise SparringError(
            f"torch_policy needs a torch.nn.Module or a model of SB3, not {brief(module)}"
        )
    layout = None if layout is None else one_of("layout", layout, LAYOUTS)
    temperature = checked_temperature(temperature)
    if not flag("copy", copy):
        return TorchPolicy(module, layout, temperature)
    if sb3.is_model(module):
        return TorchPolicy(sb3.Snapshot(module), layout, temperature, True)
    from sparring.agents.models.torch_modules import snapshot

    return TorchPolicy(snapshot(module), layout, temperature, True)


def is_torch(given: object) -> bool:
    return is_module(given) or isinstance(given, TorchPolicy)


def adopt(game: Game, given: Any) -> Agent:
    policy = given if isinstance(given, TorchPolicy) else TorchPolicy(given)
    if is_module(policy.module):
        agent: Agent = ModuleAgent(game, policy)
    else:
        agent = sb3.from_model(game, policy.module, policy.layout, policy.temperature)
    agent.traits = dataclasses.replace(agent.traits, is_frozen=policy.is_frozen)
    return agent


class ModuleAgent(NetworkAgent):
    def __init__(self, game: Game, policy: TorchPolicy) -> None:
        from sparring.agents.models.torch_modules import ModuleNetwork

        network = ModuleNetwork(game, policy.module, policy.layout, policy.is_frozen)
        super().__init__(game, network, policy.temperature)
        self._policy = dataclasses.replace(policy, layout=network.feed.layout)

    def recipe(self) -> Recipe:
        return "given", self._policy
