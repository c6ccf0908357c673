"""Stable-Baselines3 models as agents: in batches, and always masked.

A model's layout is inferred from its environment, or else from its last observations. The model
may be in mid-training, so an environment that it has used is never stepped or reset.
"""

import contextlib
import functools
import math
import pickle
import sys
import warnings
import weakref
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sparring.agents.agent import Agent, Recipe
from sparring.agents.models.networks import NetworkAgent
from sparring.core import files
from sparring.core.errors import ResetNeededError, SparringError, require_extra
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief, one_of
from sparring.games import layouts
from sparring.games.arrays import Bytes
from sparring.games.game import Game
from sparring.games.layouts import LAYOUTS, Encoding

Evidence: TypeAlias = Iterator[tuple[Any, NDArray[Any]]]
"""Pairs of what the model is given for some positions, and the game's observations of them."""

_AS_A_FUNCTION = "hand it in as a function that calls its predict"
_ORDERS = ("channels_last", "channels_first")
_EVIDENCE = ("_last_obs", "_last_original_obs", "observation_layout", "seed", "start_time")
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")


def is_model(candidate: object) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(candidate, base.BaseAlgorithm)


class Model(NetworkAgent, tag="sb3"):
    """Scores the actions by their logits or Q-values under the live `policy`."""

    def __init__(
        self,
        game: Game,
        name: str,
        policy: Any,
        normalizer: Any,
        layout: str,
        temperature: float = 0,
    ) -> None:
        super().__init__(game, self._scores, temperature)
        self.name, self._policy, self._normalizer = name, policy, normalizer
        self._encoding = Encoding(game.observation_shape, layout)
        self._board_key = _board_key(game, name, policy)

    def _scores(self, observations: Bytes, masks: Bytes) -> list[NDArray[Any]]:
        import torch

        policy = self._policy
        boards, space = self._encoding.encode(observations), policy.observation_space

        def shaped(array: np.ndarray, box: Any) -> np.ndarray:
            return array.reshape(-1, *box.shape).astype(box.dtype, copy=False)

        given: Any
        if self._board_key is None:
            given = shaped(boards, space)
        else:
            given = {k: shaped(boards if k == self._board_key else masks, space[k]) for k in space}
        inputs, _ = policy.obs_to_tensor(
            self._normalizer.normalize_obs(given) if self._normalizer else given
        )
        was_training = policy.training
        policy.set_training_mode(False)
        with torch.no_grad():
            if hasattr(policy, "q_net"):
                scores = policy.q_net(inputs)
            elif hasattr(policy, "quantile_net"):
                scores = policy.quantile_net(inputs).mean(dim=1)
            else:
                scores = policy.get_distribution(inputs).distribution.logits
        policy.set_training_mode(was_training)
        return [scores.cpu().double().numpy()]

    def recipe(self) -> Recipe:
        # As bytes, since a policy that has been trained holds tensors that deepcopy refuses.
        parts = self._policy, _picklable(self._normalizer), self._encoding.layout, self.temperature
        return "sb3", self.name, cloudpickle.dumps(parts)

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> Agent:
        name, dumped = arguments
        return cls(game, name, *cloudpickle.loads(dumped))

    def __reduce__(self) -> Any:
        return Model.from_recipe, (self.game, *self.recipe()[1:]), {"spec": self.spec}


def _picklable(normalizer: Any) -> Any:
    """A `VecNormalize` drops these from its pickle, and then fails to pickle again without them."""
    for name in ("venv", "class_attributes", "returns") if normalizer is not None else ():
        vars(normalizer).setdefault(name, {})
    return normalizer


class Snapshot:
    """A copy of all that a model plays by, and of what shows how it was fed."""

    def __init__(self, model: Any) -> None:
        self.__name__, self.live = type(model).__name__, weakref.ref(model)
        kept = {name: it for name, it in vars(model).items() if name in _EVIDENCE}
        # As bytes, since `deepcopy` refuses a policy that has been trained.
        self.dumped = cloudpickle.dumps((model.policy, model.get_vec_normalize_env(), kept))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"live": None}  # Like a saved model, a pickle has no environment.


def from_model(game: Game, model: Any, layout: str | None = None, temperature: float = 0) -> Model:
    """Make an agent of a live model, or of its `Snapshot`."""
    if isinstance(model, Snapshot):
        name, (policy, normalizer, kept) = model.__name__, cloudpickle.loads(model.dumped)
        attrs = vars(live) if (live := model.live and model.live()) else kept
    else:
        name, policy, normalizer = type(model).__name__, model.policy, model.get_vec_normalize_env()
        attrs = vars(model)
    _check_kind(name, type(policy))
    attrs = attrs | ({"observation_layout": layout} if layout else {})
    # Loading with an env forgets the last observations, but not that they were normalised.
    is_unknown = attrs.get("_last_obs") is None and attrs.get("_last_original_obs") is not None
    if is_unknown and normalizer is None:
        raise SparringError(
            f"{name} was trained under VecNormalize, and its env now has none: wrap that with "
            "VecNormalize.load, or name the files, as in model.zip:normalize=FILE"
        )
    hint = 'model.observation_layout = "{}"'
    return _adopt(game, name, policy, normalizer, temperature, attrs, hint)


def load(
    game: Game,
    path: Path,
    *,
    normalize: object = None,
    layout: str | None = None,
    temperature: float = 0,
) -> Model:
    """Load any algorithm's `.zip`, and a saved `VecNormalize`. This runs code stored in them."""
    statistics = None if normalize is None else files.existing(str(normalize))
    if not zipfile.is_zipfile(path):
        raise SparringError(f"{path} is not a Stable-Baselines3 model: it is not a whole zip file")
    with require_extra("sb3", "Stable-Baselines3"):
        import torch
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        data: Any
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        _check_kind(str(path), data["policy_class"])
        with torch.random.fork_rng(devices=[]):  # Building a network draws random weights.
            policy = data["policy_class"](
                data["observation_space"],
                data["action_space"],
                lambda _: 0.0,
                **data["policy_kwargs"],
            )
        policy.load_state_dict(parameters["policy"])
    except SparringError:
        raise
    except Exception as error:
        raise SparringError(f"{path} is not a Stable-Baselines3 model: {brief(error)}") from error
    normalizer = statistics and _load_normalizer(statistics, policy.observation_space)
    attrs = data | ({"observation_layout": layout} if layout else {})
    return _adopt(game, str(path), policy, normalizer, temperature, attrs, ":layout={} to its name")


def _load_normalizer(path: Path, space: Any) -> Any:
    from stable_baselines3.common.utils import check_shape_equal
    from stable_baselines3.common.vec_env import VecNormalize

    try:
        normalizer = pickle.loads(path.read_bytes())
        if not isinstance(normalizer, VecNormalize):
            raise TypeError(f"it holds a {type(normalizer).__name__}")
        check_shape_equal(normalizer.observation_space, space)
    except Exception as error:
        raise SparringError(f"{path} is not this model's VecNormalize: {brief(error)}") from error
    return normalizer


def _check_kind(name: str, kind: type) -> None:
    if any("Recurrent" in base.__name__ for base in kind.__mro__):
        raise SparringError(
            f"{name} is recurrent, and what its memory saw in training cannot be known: "
            "hand it in as a function with a history keyword"
        )
    if not any(
        hasattr(kind, part) for part in ("get_distribution", "make_q_net", "make_quantile_net")
    ):
        raise SparringError(
            f"{name} is of a kind ({kind.__name__}) that gives no scores to mask: {_AS_A_FUNCTION}"
        )


def _board_key(game: Game, name: str, policy: Any) -> str | None:
    """Find the key of the board in a dict of observations. Any other part must be the mask."""
    space, board = policy.observation_space, math.prod(game.observation_shape)
    parts = dict(space) if isinstance(space, spaces.Dict) else {None: space}
    sizes = {key: math.prod(part.shape or ()) for key, part in parts.items()}
    if getattr(policy.action_space, "n", None) == game.action_count:
        boards = [key for key in sizes if sizes[key] == board]
        if len(boards) > 1:  # The mask is as large as the board, so only a name tells them apart.
            boards = [key for key in boards if "mask" not in str(key).lower()]
        others_are_masks = all(sizes[key] == game.action_count for key in sizes.keys() - boards)
        if len(boards) == 1 and others_are_masks:
            return boards[0]
        frames, rest = divmod(max(sizes.values()), board)
        if frames > 1 and not rest:
            raise SparringError(
                f"{name} sees a stack of {frames} frames, or another game: "
                "hand it in as a function with a history keyword"
            )
    raise SparringError(
        f"{name} was not trained on {game.name}: "
        f"it sees {brief(space)} and plays {policy.action_space}"
    )


def _adopt(
    game: Game,
    name: str,
    policy: Any,
    normalizer: Any,
    temperature: float,
    attrs: dict[str, Any],
    hint: str,
) -> Model:
    """Check the normaliser and infer the layout. `hint` tells the user how to name a layout."""
    key, space = _board_key(game, name, policy), policy.observation_space
    box = space if key is None else space[key]
    normalizer = normalizer if normalizer is not None and normalizer.norm_obs else None
    last, original = attrs.get("_last_obs"), attrs.get("_last_original_obs")
    parts = last.values() if isinstance(last, dict) else [] if last is None else [last]
    is_binary = all(np.isin(part, (0, 1)).all() for part in parts)
    if normalizer is None and original is not None and not is_binary:
        raise SparringError(
            f"{name} was trained under VecNormalize, and needs its statistics: name their file, "
            "as in model.zip:normalize=FILE, or load the model with its env"
        )
    if normalizer is not None and parts and is_binary:
        raise SparringError(f"{name} was not trained on normalised observations")
    if normalizer is not None and box.dtype.kind != "f":
        warnings.warn(
            f"{name} was trained under VecNormalize over {box.dtype} observations, which "
            'Stable-Baselines3\'s buffers truncate: make the environment with dtype="float32"',
            stacklevel=2,
        )
    fed = original if normalizer is not None and last is not None else last

    def board(given: Any) -> Any:
        return given if key is None else given[key]

    fitting = _orders_by_shape(game, name, box.shape)
    if named := attrs.get("observation_layout"):
        fitting = [one_of("layout", named, LAYOUTS)]
    elif shown := _orders_by_env(game, name, attrs.get("env"), fed, board):
        fitting = [each for each in shown if each in fitting] or shown
    elif fed is not None:
        fitting = _orders_by_last_input(game, name, fitting, board(fed))
    layout = layouts.require_one(name, game.observation_shape, fitting, hint)
    agent = Model(game, name, policy, normalizer, layout, temperature)
    agent.training_run = _training_run(attrs)
    return agent


def _training_run(attrs: dict[str, Any]) -> str | None:
    """Label a run by its seed or, since most models have none, by when its `learn` began."""
    if attrs.get("seed") is not None:
        return f"seed {attrs['seed']}"
    return f"start_time {attrs['start_time']}" if attrs.get("start_time") else None


def _orders_by_shape(game: Game, name: str, shape: tuple[int, ...]) -> list[str]:
    """List the channel orders that a board of this shape can have."""
    found = [it for it in _ORDERS if _merges(Encoding(game.observation_shape, it).shape, shape)]
    if not found:
        raise SparringError(
            f"{name} sees the shape {shape}, which is no layout of {game.name}: {_AS_A_FUNCTION}"
        )
    return found


def _orders_by_last_input(
    game: Game, name: str, fitting: list[str], last: NDArray[Any]
) -> list[str]:
    """List the channel orders in which the model's last observations are positions of the game."""
    # A wrapper may have reshaped what it should have transposed.
    found = layouts.matching(game.rules, last, list(dict.fromkeys([*fitting, _ORDERS[0]])))
    if not found:
        raise SparringError(
            f"{name} was trained on observations that a wrapper had changed: {_AS_A_FUNCTION}"
        )
    return [each for each in found if each in fitting] or found


def _orders_by_env(
    game: Game, name: str, envs: Any, last: Any, board: Callable[[Any], Any]
) -> list[str]:
    """List the channel orders in which the environment passes on observations, if that is known.

    `last` is the model's last input, if any, and `board` extracts the board from an input.
    """
    found = None
    for given, true in _evidence(game, envs, last):
        boards, native = np.asarray(board(given)), game.observation_shape
        same = {it for it in _ORDERS if np.array_equal(Encoding(native, it).decode(boards), true)}
        if not (found := same if found is None else found & same):
            raise SparringError(
                f"{name} is under a wrapper that changes its observations in a way that Sparring "
                f"cannot reproduce: {_AS_A_FUNCTION}. If none does, add "
                f'model.observation_layout = "{envs.get_attr("layout", 0)[0]}"'
            )
    return sorted(found or (), key=_ORDERS.index)


def _evidence(game: Game, envs: Any, last: Any) -> Evidence:
    from stable_baselines3.common import vec_env

    ours = Upward.ENV_CLASSES.load()
    while isinstance(envs, vec_env.VecMonitor | vec_env.VecNormalize | vec_env.VecCheckNan):
        envs = envs.venv
    if isinstance(envs, ours.LearnerVecEnv):
        yield from _random_evidence(game, envs._envs, [])
    elif isinstance(envs, vec_env.DummyVecEnv):
        if isinstance(base := envs.envs[0].unwrapped, ours.LearnerEnv):
            wrappers = _wrappers(envs.envs[0])
            if any(map(_may_change_observations, wrappers)):
                with contextlib.suppress(ResetNeededError):
                    yield envs._obs_from_buf(), _true_observations(envs)
            yield from _random_evidence(game, base, wrappers)
    elif _is_ours(envs) and (
        envs is not envs.unwrapped or any(envs.env_is_wrapped(gymnasium.ObservationWrapper))
    ):
        yield _first_observations(envs) if last is None else last, _true_observations(envs)


def _random_evidence(game: Game, base: Any, wrappers: list[Any]) -> Evidence:
    changes = [it.observation for it in wrappers if isinstance(it, gymnasium.ObservationWrapper)]
    line = layouts.random_positions(game)
    for true, mask in zip(line.observation, line.legal_action_mask, strict=True):
        given = base._episodes.package(true.copy(), mask.astype(np.int8))
        yield functools.reduce(lambda seen, change: change(seen), changes, given), true[None]


def _wrappers(env: Any) -> list[Any]:
    """List an environment's wrappers, from the innermost outwards."""
    return [*_wrappers(env.env), env] if isinstance(env, gymnasium.Wrapper) else []


def _may_change_observations(wrapper: Any) -> bool:
    """Whether the wrapper has a `reset` and a `step` that come from no library that we know."""
    homes = (getattr(wrapper, name).__module__.partition(".")[0] for name in ("reset", "step"))
    return all(home not in _LIBRARIES for home in homes)


def _is_ours(envs: Any) -> bool:
    with contextlib.suppress(Exception):  # Other libraries' vector environments may not answer.
        return bool(envs.has_attr("set_opponent"))
    return False


def _first_observations(envs: Any) -> Any:
    """Reset an unused environment, and restore its seeds for the model's own first reset."""
    inner = envs.unwrapped
    waiting = inner._seeds, inner._options
    observations = envs.reset()
    inner._seeds, inner._options = waiting
    return observations


def _true_observations(envs: Any) -> NDArray[Any]:
    return np.concatenate([state.observation for state in envs.get_attr("game_state")])


def _merges(shape: tuple[int, ...], merged: tuple[int, ...]) -> bool:
    """Whether joining neighbouring axes, or adding some of length 1, turns one into the other."""
    return set(np.cumprod(merged)) - {1} <= set(np.cumprod(shape)) or len(shape) == 1
