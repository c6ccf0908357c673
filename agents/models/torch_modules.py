"""Users' PyTorch modules: finding what one takes, and calling it so that it is left as it was.

A module, unlike a model file, does not say what shapes it takes, so each layout is tried.
"""

import contextlib
import copy
import inspect
import itertools
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from sparring.agents.models.functions import name_of
from sparring.agents.models.outputs import scores_and_values
from sparring.core.errors import PolicyError, SparringError
from sparring.core.validation import as_array, brief, one_of
from sparring.games import layouts
from sparring.games.game import Game
from sparring.games.layouts import LAYOUTS

_PROBE_BATCH = 7  # Unlike any other axis, so that no mistaken shape fits by chance.
_VALUE_SHAPES = (_PROBE_BATCH,), (_PROBE_BATCH, 1)
_WRAPPER_FORWARDS = [
    each.forward for each in (nn.DataParallel, nn.parallel.DistributedDataParallel, AveragedModel)
]

_feeds = weakref.WeakKeyDictionary[nn.Module, dict[tuple[str, object], list["Feed"]]]()
_lock, _users = threading.Lock(), Counter[nn.Module]()
_modes_to_restore: list[dict[nn.Module, bool]] = []


class Target(NamedTuple):
    """A module without its wrappers, and the device and type of its floating-point tensors."""

    module: nn.Module
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def of(cls, module: nn.Module) -> "Target":
        inner = _unwrapped(module)[-1]
        for each in itertools.chain(module.parameters(), module.buffers()):
            if each.is_floating_point():
                return cls(inner, each.device, each.dtype)
        return cls(inner, torch.device("cpu"), torch.get_default_dtype())


class Feed(NamedTuple):
    """How a module takes a batch of positions."""

    layout: str
    masks: str | None  # "bool" or "float", if it takes them.
    indices: bool  # Whether it begins with an embedding, which takes whole numbers.

    def call(self, target: Target, observations: Tensor, masks: Tensor) -> list[Any]:
        """Call the module, and return its scores and any values."""
        module, device, dtype = target
        # Move before converting, since int8 is quicker to copy.
        observations = observations.to(device).to(torch.int64 if self.indices else dtype)
        if self.layout.endswith("channels_first"):
            observations = observations.movedim(-1, 1)
        if self.layout.startswith("flat"):
            observations = observations.flatten(1)
        given = [observations.contiguous()]
        if self.masks:
            given.append(masks.to(device, dtype if self.masks == "float" else torch.bool))
        answer = module(*given)
        return [answer] if type(answer) is Tensor else scores_and_values(answer, masks.shape[1])


class ModuleNetwork:
    """A module as a function of NumPy observations and masks, giving scores and any values."""

    def __init__(
        self, game: Game, module: nn.Module, layout: str | None = None, is_snapshot: bool = False
    ) -> None:
        self.module, self.feed = module, only_feed(game, module, layout)
        # To inspect a small network and switch its mode takes longer than to run it.
        self.__name__, self._fixed = _name(module), Target.of(module) if is_snapshot else None

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> list[Any]:
        with torch.no_grad() if self._fixed else evaluating(self.module):
            return self.answer(observations, masks)

    def answer(self, observations: NDArray[Any], masks: NDArray[Any]) -> list[Any]:
        """Call the module. The caller must be inside `evaluating`."""
        try:
            given = torch.from_numpy(observations.copy()), torch.from_numpy(masks.copy())
            outputs = self.feed.call(self._fixed or Target.of(self.module), *given)
            return [it.numpy() if _is_plain(it) else as_array(it) for it in outputs]
        except Exception as error:
            raise PolicyError(f"{self.__name__} raised {brief(error)}") from error


class Trainable(nn.Module):
    """A user's module as AlphaZero's network, which takes observations as the game gives them."""

    observation_layout = LAYOUTS[0]

    def __init__(self, game: Game, module: nn.Module, feed: Feed, name: str | None = None) -> None:
        super().__init__()
        self.module, self.feed, self._name = module, feed, name
        outputs, name = _probe(game, module, feed), type(module).__name__
        if len(outputs) < 2 or getattr(outputs[1], "shape", ()) not in _VALUE_SHAPES:
            raise SparringError(
                f"{name} must return logits and a value for each position, as a pair or under the "
                'keys "logits" and "value"'
            )
        if not any(each.requires_grad for each in module.parameters()):
            raise SparringError(f"{name} has no weights to learn")

    @property
    def origin(self) -> str | nn.Module:
        """The name of the user's function that makes the module, or else the module itself."""
        return self._name or self.module

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.feed.call(Target.of(self.module), observations, masks)
        return logits, values.flatten()


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Hold a module in evaluation mode, without gradients, until every thread is done with it.

    Each part gets its own mode back, since a user may keep some parts in evaluation mode.
    """
    with _lock:
        modes = {part: getattr(part, "training", False) for part in module.modules()}
        _users.update(modes.keys())
    try:
        with _lock, contextlib.suppress(NotImplementedError):  # An exported module has no modes.
            if any(getattr(part, "training", False) for part in modes):
                module.eval()
                _modes_to_restore.append(modes)
        with torch.no_grad():
            yield
    finally:
        with _lock:
            _users.subtract(modes.keys())
            for part in [part for part in modes if not _users[part]]:
                del _users[part]
            for earlier in _modes_to_restore[::-1]:
                if _users.keys().isdisjoint(earlier):
                    _modes_to_restore.remove(earlier)
                    _restore(earlier)


def _restore(modes: dict[nn.Module, bool]) -> None:
    for part, was_training in modes.items():  # A part comes before those inside it.
        if getattr(part, "training", False) != was_training:
            part.train(was_training)


def only_feed(game: Game, module: nn.Module, layout: str | None = None) -> Feed:
    """Find the one way to call the module. Raise if several layouts fit and none is named."""
    feeds = {feed.layout: feed for feed in fitting_feeds(game, module, layout)}
    line = 'module.observation_layout = "{}"'
    return feeds[layouts.require_one(_name(module), game.observation_shape, feeds, line)]


def fitting_feeds(game: Game, module: nn.Module, layout: str | None = None) -> list[Feed]:
    """Find a way to call the module in the named layout, or else in each layout that it takes."""
    for each in _unwrapped(module):
        if layout is None and (named := getattr(each, "observation_layout", None)) is not None:
            layout = one_of("observation_layout", named, LAYOUTS)
    known = _feeds.setdefault(module, {})
    if (game.name, layout) not in known:
        check_built(module)
        known[game.name, layout] = _try_layouts(game, _trial_copy(module), layout)
    return known[game.name, layout]


def check_built(module: nn.Module) -> None:
    if any(map(nn.parameter.is_lazy, module.parameters())):
        name = type(module).__name__
        raise SparringError(
            f"{name} has lazy layers: call it once first, to give them their shapes"
        )


def frozen_copy(module: nn.Module) -> nn.Module:
    """A copy whose weights training no longer changes."""
    check_built(module)
    try:
        with torch.no_grad():
            return copy.deepcopy(module)
    except Exception as error:
        raise SparringError(f"{_name(module)} cannot be copied: {brief(error)}") from error


def snapshot(module: nn.Module) -> nn.Module:
    """A frozen copy, which stays in evaluation mode."""
    frozen = frozen_copy(module)
    with contextlib.suppress(NotImplementedError):  # An exported module has no modes.
        frozen.eval()
    return frozen


def _is_plain(output: object) -> bool:
    return (
        type(output) is Tensor
        and output.is_cpu
        and output.dtype is torch.float32
        and not output.requires_grad
    )


def _unwrapped(module: nn.Module) -> list[nn.Module]:
    """The module, and then what is inside each wrapper that only passes its arguments on."""
    is_wrapper = any(type(module).forward is forward for forward in _WRAPPER_FORWARDS)
    return [module, *(_unwrapped(module.get_submodule("module")) if is_wrapper else [])]


def _name(module: nn.Module) -> str:
    return getattr(module, "__name__", None) or name_of(_unwrapped(module)[-1])


def _trial_copy(module: nn.Module) -> nn.Module:
    """Copy the module but share its tensors, so that trial calls leave its other state alone."""
    shared = {id(each): each for each in itertools.chain(module.parameters(), module.buffers())}
    with contextlib.suppress(Exception):  # A module may hold things that cannot be copied.
        return copy.deepcopy(_unwrapped(module)[-1], shared)
    return module


def _try_layouts(game: Game, module: nn.Module, named: str | None) -> list[Feed]:
    feeds, errors = dict[str, Feed](), dict[str, str]()
    for feed in _candidates(module, named):
        if feed.layout not in feeds:
            if error := _feed_error(game, module, feed):
                errors.setdefault(feed.layout, error)
            else:
                feeds[feed.layout] = feed
    if feeds:
        return list(feeds.values())
    if not named:
        del errors["flat_channels_first"]  # It fails as "flat" does.
    tried = "; ".join(f"as {layout}, it {error}" for layout, error in errors.items())
    raise PolicyError(
        f"{_name(module)} must take a tensor of observations of {game.name}, and perhaps "
        f"the masks, and return {game.action_count} scores for each. Given {_PROBE_BATCH} "
        f"observations {tried}. If it takes NumPy's arrays, hand in its forward method"
    )


def _feed_error(game: Game, module: nn.Module, feed: Feed) -> str | None:
    """Describe what goes wrong with this feed, or return None if it scores each action."""
    try:
        scores = _probe(game, module, feed)[0]
    except Exception as error:
        return f"raised {brief(error)}"
    if (shape := getattr(scores, "shape", None)) == (_PROBE_BATCH, game.action_count):
        return None
    return f"returned {brief(scores) if shape is None else f'the shape {(*shape,)}'}"


def _candidates(module: nn.Module, layout: str | None) -> Iterator[Feed]:
    try:
        second = list(inspect.signature(_unwrapped(module)[-1].forward).parameters.values())[1:2]
    except (TypeError, ValueError):  # A compiled module may have no signature.
        second = []
    # An optional second argument is seldom the masks, unless it is called so.
    wants_masks = any(each.default is each.empty or "mask" in each.name for each in second)
    masks = ["bool", "float", None] if wants_masks else [None, "bool", "float"]
    first = next((each for each in module.modules() if [*each.parameters(recurse=False)]), None)
    indices = [True, False] if isinstance(first, nn.Embedding) else [False]
    ways = itertools.product([layout] if layout else LAYOUTS, masks, indices)
    return itertools.starmap(Feed, ways)


def _probe(game: Game, module: nn.Module, feed: Feed) -> list[Any]:
    start = game.init(_PROBE_BATCH)
    seen = map(torch.tensor, (start.observation, start.legal_action_mask))
    with evaluating(module), torch.random.fork_rng(devices=[]):
        return feed.call(Target.of(module), *seen)
