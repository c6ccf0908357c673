"""Makes AlphaZero's networks by name, and converts them to and from a saved agent's arrays."""

import copy
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import numpy as np
import torch
from torch import nn

from sparring.agents.learning.alphazero.algorithm import ConvNetwork, Network, choose_device
from sparring.agents.learning.learner import Arrays
from sparring.agents.models.functions import name_of
from sparring.agents.models.torch_modules import Trainable, fitting_feeds, frozen_copy, only_feed
from sparring.core.errors import SparringError
from sparring.core.loading import load_attribute, load_module
from sparring.core.validation import brief, one_of
from sparring.games.game import Game

MakeNetwork: TypeAlias = Callable[[], nn.Module]

_MOST_WEIGHTS = 60_000_000  # What a saved agent can hold.
_BUILT_IN = ("perceptron", "conv")
_DESCRIPTIONS = {
    "perceptron": "the perceptron",
    "conv": "the convolutional network",
    "yours": "a network of your own",
}


def chosen(game: Game, wanted: object, saved_kind: str | None) -> tuple[str, MakeNetwork | None]:
    """The kind of network that `network=` asks for and, if it is the user's own, what makes it."""
    name = None
    if isinstance(wanted, str) and ":" in wanted:
        name, wanted = _import_function(*wanted.rsplit(":", 1))
    kind = "yours" if callable(wanted) else one_of("network", wanted, _BUILT_IN)
    if saved_kind not in (None, kind):
        raise SparringError(
            f"the agent has {_DESCRIPTIONS[saved_kind or kind]}, not {_DESCRIPTIONS[kind]}"
        )
    if not callable(wanted):
        return kind, None
    return kind, lambda: _trainable(game, wanted, name, is_saved=saved_kind is not None)


def _import_function(source: str, attribute: str) -> tuple[str, Any]:
    """Import a function. Return a name for it that works from any folder, and the function."""
    found = load_attribute(source, attribute)
    if not callable(found):
        raise SparringError(f"{source}:{attribute} must be a function, not {brief(found)}")
    if source.endswith(".py"):
        source = str(Path(source).expanduser().resolve())
        cloudpickle.register_pickle_by_value(load_module(source))  # Workers cannot import it.
    return f"{source}:{attribute}", found


def _trainable(game: Game, make: Any, name: str | None, is_saved: bool) -> Trainable:
    """Wrap a user's module. With fresh random weights it may take the first layout that fits."""
    made = _make_module(game, make)
    feed, *others = fitting_feeds(game, made)
    if others and not is_saved:
        with torch.random.fork_rng(devices=[]):
            pairs = zip(made.parameters(), _make_module(game, make).parameters(), strict=False)
        matrices = [(one, other) for one, other in pairs if one.ndim > 1 and one.any()]
        if any(torch.equal(*pair) for pair in matrices):  # They were not drawn at random.
            feed = only_feed(game, made)
    return Trainable(game, made, feed, name)


def _make_module(game: Game, make: Any) -> nn.Module:
    try:
        if isinstance(make, nn.Module):
            made = make
        else:
            made = make(game) if _needs_an_argument(make) else make()
    except Exception as error:
        raise SparringError(f"{name_of(make)} raised {brief(error)}") from error
    if not isinstance(made, nn.Module):
        raise SparringError(f"{name_of(make)} must return a torch.nn.Module, not {brief(made)}")
    made = frozen_copy(made)
    _check_weights(made)
    return made.float()


def _needs_an_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    return False


def built_in(game: Game, kind: str, width: int, blocks: int) -> nn.Module:
    def make() -> nn.Module:
        if kind == "conv":
            return ConvNetwork(game.observation_shape, game.action_count, width, blocks)
        return Network(math.prod(game.observation_shape), game.action_count, width, blocks)

    with torch.device("meta"):  # Check the size before any memory is allocated.
        _check_weights(make())
    return make()


def _check_weights(network: nn.Module) -> None:
    if sum(each.numel() for each in network.parameters()) > _MOST_WEIGHTS:
        raise SparringError(f"a network may have at most {_MOST_WEIGHTS:,} weights")


def placeholder(make: MakeNetwork) -> nn.Module:
    """Make a network whose weights will be replaced, without advancing PyTorch's generator."""
    with torch.random.fork_rng(devices=[]):
        return make().cpu()


@torch.no_grad()
def template(network: nn.Module) -> nn.Module | None:
    """Copy a user's module, which an agent needs beside its arrays. Built-in networks need none."""
    return copy.deepcopy(network).cpu() if isinstance(network, Trainable) else None


def weights(network: nn.Module) -> Arrays:
    return {name: each.cpu().numpy().copy() for name, each in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Arrays) -> None:
    shapes = {name: tuple(each.shape) for name, each in network.state_dict().items()}
    for name in shapes | arrays:
        found, wanted = arrays[name].shape if name in arrays else None, shapes.get(name)
        if found != wanted:
            raise SparringError(
                f"the saved weights do not fit the network: {name.removeprefix('module.')} is "
                f"{_described(found)} in the agent, and {_described(wanted)} in the network"
            )
    network.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})


def _described(shape: tuple[int, ...] | None) -> str:
    return "missing" if shape is None else f"of shape {shape}"


def built_in_sizes(arrays: Arrays) -> tuple[int, int]:
    """The width and the blocks of a saved network."""
    first = arrays["stem.weight" if "stem.weight" in arrays else "entry.0.weight"]
    return len(first), len({name.split(".")[1] for name in arrays if name.startswith("blocks.")})


@torch.no_grad()
def for_play(game: Game, arrays: Arrays, template: nn.Module | None, device: str) -> nn.Module:
    if any(np.isnan(each).any() for each in arrays.values()):
        raise ValueError("some of its weights are not numbers")
    if template is None:
        network = placeholder(lambda: built_in(game, "conv", *built_in_sizes(arrays)))
    else:
        network = copy.deepcopy(template)
    load_weights(network, arrays)
    if isinstance(network, ConvNetwork):
        network.fold_batch_norms()
    return network.to(choose_device(device))


def checked_device(wanted: Any) -> str | None:
    if wanted is None:
        return None
    try:
        torch.zeros(1, device=torch.device(wanted)).cpu()
        return str(torch.device(wanted))
    except Exception as error:
        raise SparringError(f"cannot use the device {brief(wanted)}: {brief(error)}") from None
