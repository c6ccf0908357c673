"""Users' PyTorch modules: finding what one takes, and calling it so that it is left as it was.

A module, unlike a model file, does not say what shapes it takes, so each layout is tried in turn.
"""

import contextlib
import copy
import inspect
import itertools
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sparring.agents.external.policies import name_of
from sparring.core.errors import PolicyError, SparringError
from sparring.core.validation import as_array, brief, one_of
from sparring.envs.encoding import LAYOUTS
from sparring.envs.game import Game

_PROBE_BATCH = 7  # Unlike any other axis, so that no mistaken shape fits by chance.

_feeds = weakref.WeakKeyDictionary[nn.Module, dict[tuple[str, object], "Feed"]]()
_lock, _users = threading.Lock(), Counter[nn.Module]()


class Feed(NamedTuple):
    """How a module takes a batch of positions."""

    layout: str | None  # None for one that takes NumPy's arrays, as a function does.
    masks: str | None  # "bool" or "float", if it takes them.
    indices: bool  # Whether it begins with an embedding, which takes whole numbers.

    def arguments(self, module: nn.Module, observations: Tensor, masks: Tensor) -> list[Any]:
        if self.layout is None:
            return [each.cpu().numpy() for each in (observations, masks)][: 1 + bool(self.masks)]
        device, dtype = _place(module)
        # It travels in its smaller type.
        observations = observations.to(device).to(torch.int64 if self.indices else dtype)
        if self.layout != "channels_last":
            is_flat = self.layout == "flat"
            observations = observations.flatten(1) if is_flat else observations.movedim(-1, 1)
        given = [observations.contiguous()]
        if self.masks:
            given.append(masks.to(device, dtype if self.masks == "float" else torch.bool))
        return given


class ModuleNetwork:
    """`network(observations, masks)` on NumPy's arrays: the module's scores, and any values."""

    def __init__(self, game: Game, module: nn.Module) -> None:
        self.game, self.module, self.feed = game, module, find_feed(game, module)
        self.__name__ = name_of(module)

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> list[Any]:
        with evaluating(self.module):
            return self.answer(observations, masks)

    def answer(self, observations: NDArray[Any], masks: NDArray[Any]) -> list[Any]:
        """For use within `evaluating`."""
        given = self.feed.arguments(self.module, torch.tensor(observations), torch.tensor(masks))
        try:
            return list(map(as_array, _outputs(self.module(*given))))
        except Exception as error:
            raise PolicyError(f"{self.__name__} raised {brief(error)}") from error


class Trainable(nn.Module):
    """A user's module as AlphaZero's network, which takes observations as the game gives them."""

    observation_layout = LAYOUTS[0]

    def __init__(self, game: Game, module: nn.Module, name: str | None = None) -> None:
        super().__init__()
        self.module, self._name = module, name
        self.feed = find_feed(game, module, is_trained=False)
        outputs, name = _probe(game, module, self.feed), type(module).__name__
        if len(outputs) < 2 or getattr(outputs[1], "shape", ()) not in _VALUE_SHAPES:
            raise SparringError(f"{name} must return logits and a value for each position")
        if not any(each.requires_grad for each in module.parameters()):
            raise SparringError(f"{name} has no weights to learn")

    @property
    def origin(self) -> str | nn.Module:
        """What makes it again: the name of the user's function if it has one, or the module."""
        return self._name or self.module

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        given = self.feed.arguments(self.module, observations, masks)
        logits, values = _outputs(self.module(*given))
        return logits, values.flatten()


_VALUE_SHAPES = (_PROBE_BATCH,), (_PROBE_BATCH, 1)


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """In evaluation mode and without gradients, until the last thread to use it is done.

    Each part gets its own mode back, since a user may keep some parts in evaluation mode.
    """
    with _lock:
        parts = [m for m in module.modules() if getattr(m, "training", False) or m in _users]
        for part in parts:
            part.training = False
        _users.update(parts)
    try:
        with torch.no_grad():
            yield
    finally:
        with _lock:
            _users.subtract(parts)
            for part in parts:
                if not _users[part]:
                    part.training = True
                    del _users[part]


def find_feed(game: Game, module: nn.Module, *, is_trained: bool = True) -> Feed:
    """How to call it. A doubtful layout gets a warning, unless it is yet to be trained."""
    named, known = getattr(module, "observation_layout", None), _feeds.setdefault(module, {})
    layout = None if named is None else one_of("observation_layout", named, LAYOUTS)
    if feed := known.get((game.name, layout)):
        return feed
    check_built(module)
    tried_on = stand_in(module)
    feed = _first_feed(game, tried_on, layout)
    if is_trained and not layout and _takes_channels_first_too(game, tried_on, feed):
        warnings.warn(
            f"{name_of(module)} accepts several layouts, and is given channels_last. Name the one "
            'that it was trained on, as in module.observation_layout = "channels_first"',
            stacklevel=1,
        )
    return known.setdefault((game.name, layout), feed)


def check_built(module: nn.Module) -> None:
    if any(map(nn.parameter.is_lazy, module.parameters())):
        name = type(module).__name__
        raise SparringError(
            f"{name} has lazy layers: call it once first, to give them their shapes"
        )


def stand_in(module: nn.Module) -> nn.Module:
    """A copy that shares its tensors, so that trials leave no trace in its other state."""
    shared = {id(each): each for each in itertools.chain(module.parameters(), module.buffers())}
    with contextlib.suppress(Exception):  # It may hold anything.
        return copy.deepcopy(module, shared)
    return module


def _first_feed(game: Game, module: nn.Module, layout: str | None) -> Feed:
    """The first way of calling it that gives a score for each action. The game's own is first."""
    troubles = dict[str, str]()
    for feed in _candidates(module, layout):
        try:
            scores = _probe(game, module, feed)[0]
            shape = getattr(scores, "shape", None)
            if shape == (_PROBE_BATCH, game.action_count):
                wants_arrays = not layout and _treats_arrays_otherwise(game, module, feed, scores)
                return feed._replace(layout=None) if wants_arrays else feed
            trouble = f"returned {brief(scores) if shape is None else f'the shape {(*shape,)}'}"
        except Exception as error:
            trouble = f"raised {brief(error)}"
        if feed.layout:
            troubles.setdefault(feed.layout, trouble)
    tried = "; ".join(f"as {layout}, it {trouble}" for layout, trouble in troubles.items())
    raise PolicyError(
        f"{name_of(module)} must take a batch of observations of {game.name}, and perhaps "
        f"the masks, and return {game.action_count} scores for each. Given {_PROBE_BATCH} "
        f"observations {tried}"
    )


def _treats_arrays_otherwise(game: Game, module: nn.Module, feed: Feed, scores: Any) -> bool:
    """Then it was written for the NumPy arrays of release 0.2.0, and must play as it did."""
    with contextlib.suppress(Exception):
        from_arrays = _probe(game, module, feed._replace(layout=None))[0]
        theirs, ours = (np.asarray(as_array(each)) for each in (from_arrays, scores))
        return not np.allclose(theirs, ours, atol=1e-4)
    return False


def _takes_channels_first_too(game: Game, module: nn.Module, feed: Feed) -> bool:
    with contextlib.suppress(Exception):
        if feed.layout == "channels_last" and game.observation_shape[1:]:
            scores = _probe(game, module, feed._replace(layout="channels_first"))[0]
            return bool(scores.shape == (_PROBE_BATCH, game.action_count))
    return False


def _candidates(module: nn.Module, layout: str | None) -> Iterator[Feed]:
    """Release 0.2.0 gave a module NumPy's arrays, so one that needs those comes before a guess."""
    layouts = [layout] if layout else [LAYOUTS[0], None, *LAYOUTS[1:]]
    try:
        second = list(inspect.signature(module.forward).parameters.values())[1:2]
    except (TypeError, ValueError):  # A compiled module may have no signature.
        second = []
    # An optional second argument is seldom the masks, unless it is called so.
    wants_masks = any(each.default is each.empty or "mask" in each.name for each in second)
    masks = ["bool", "float", None] if wants_masks else [None, "bool", "float"]
    first = next((each for each in module.modules() if [*each.parameters(recurse=False)]), None)
    indices = [True, False] if isinstance(first, nn.Embedding) else [False]
    return itertools.starmap(Feed, itertools.product(layouts, masks, indices))


def _probe(game: Game, module: nn.Module, feed: Feed) -> list[Any]:
    start = game.init(_PROBE_BATCH)
    seen = map(torch.tensor, (start.observation, start.legal_action_mask))
    with evaluating(module), torch.random.fork_rng(devices=[]):
        return _outputs(module(*feed.arguments(module, *seen)))


def _outputs(answer: Any) -> list[Any]:
    """The first two, with the scores before the values."""
    if isinstance(answer, Mapping):
        answer = list(answer.values())
    outputs = list(answer[:2]) if isinstance(answer, tuple | list) else [answer]
    is_value = getattr(outputs[0], "shape", (0, 0))[1:] in ((), (1,))
    return outputs[::-1] if is_value else outputs


def _place(module: nn.Module) -> tuple[torch.device, torch.dtype]:
    """Those of its first weights."""
    for each in itertools.chain(module.parameters(), module.buffers()):
        if each.is_floating_point():
            return each.device, each.dtype
    return torch.device("cpu"), torch.get_default_dtype()
