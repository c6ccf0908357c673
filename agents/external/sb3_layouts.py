"""How a Stable-Baselines3 model is fed: as its environment shows, or else its last observations.

The model may be in mid-training, so an environment that it has used is never stepped or reset.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sparring.agents import layouts
from sparring.core.errors import ResetNeededError, SparringError
from sparring.envs.adapters.single import LearnerEnv
from sparring.envs.encoding import Encoding
from sparring.envs.game import Game

Evidence: TypeAlias = Iterator[tuple[Any, NDArray[Any]]]
"""What the model is given for some positions, beside the game's own observations of them."""

AS_A_FUNCTION = "hand it in as a function that calls its predict"
_ORDERS = ("channels_last", "channels_first")
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")


def by_shape(game: Game, name: str, shape: tuple[int, ...]) -> list[str]:
    """The orders in which a board of this shape may list its numbers."""
    found = [it for it in _ORDERS if _merges(Encoding(game.observation_shape, it).shape, shape)]
    if not found:
        raise SparringError(
            f"{name} sees the shape {shape}, which is no layout of {game.name}: {AS_A_FUNCTION}"
        )
    return found


def by_memory(game: Game, name: str, fitting: list[str], last: NDArray[Any]) -> list[str]:
    """Those in which its last observations are positions of the game."""
    # A wrapper may have reshaped what it should have turned.
    found = layouts.possible(game.rules, last, list(dict.fromkeys([*fitting, _ORDERS[0]])))
    if not found:
        raise SparringError(
            f"{name} was trained on observations that a wrapper had changed: {AS_A_FUNCTION}"
        )
    return [each for each in found if each in fitting] or found


def by_env(game: Game, name: str, envs: Any, last: Any, board: Callable[[Any], Any]) -> list[str]:
    """The orders in which its environment passes the game's observations on; none if unknown.

    `last` is what it was given last, if anything, and `board` finds the board in such a thing.
    """
    found = None
    for given, true in _evidence(game, envs, last):
        boards, native = np.asarray(board(given)), game.observation_shape
        same = {it for it in _ORDERS if np.array_equal(Encoding(native, it).decode(boards), true)}
        if not (found := same if found is None else found & same):
            raise SparringError(
                f"{name} is under a wrapper that changes its observations in a way that Sparring "
                f"cannot reproduce: {AS_A_FUNCTION}. If none does, add "
                f'model.observation_layout = "{envs.get_attr("layout", 0)[0]}"'
            )
    return sorted(found or (), key=_ORDERS.index)


def _evidence(game: Game, envs: Any, last: Any) -> Evidence:
    from stable_baselines3.common import vec_env

    from sparring.envs.adapters.sb3 import LearnerVecEnv

    while isinstance(envs, vec_env.VecMonitor | vec_env.VecNormalize | vec_env.VecCheckNan):
        envs = envs.venv
    if isinstance(envs, LearnerVecEnv):
        yield from _of_random_positions(game, envs._envs, [])
    elif isinstance(envs, vec_env.DummyVecEnv):
        if isinstance(base := envs.envs[0].unwrapped, LearnerEnv):
            wrappers = _wrappers(envs.envs[0])
            if any(map(_may_change_observations, wrappers)):
                with contextlib.suppress(ResetNeededError):
                    yield envs._obs_from_buf(), _shown(envs)
            yield from _of_random_positions(game, base, wrappers)
    elif _is_ours(envs) and (
        envs is not envs.unwrapped or any(envs.env_is_wrapped(gymnasium.ObservationWrapper))
    ):
        yield _first_observations(envs) if last is None else last, _shown(envs)


def _of_random_positions(game: Game, base: Any, wrappers: list[Any]) -> Evidence:
    changes = [it.observation for it in wrappers if isinstance(it, gymnasium.ObservationWrapper)]
    line = layouts.random_positions(game)
    for true, mask in zip(line.observation, line.legal_action_mask, strict=True):
        given = base._episodes.package(true.copy(), mask.astype(np.int8))
        yield functools.reduce(lambda seen, change: change(seen), changes, given), true[None]


def _wrappers(env: Any) -> list[Any]:
    """From the innermost outwards."""
    return [*_wrappers(env.env), env] if isinstance(env, gymnasium.Wrapper) else []


def _may_change_observations(wrapper: Any) -> bool:
    """Other than by an `observation` method, that takes a `reset` and a `step` of its own."""
    homes = (getattr(wrapper, name).__module__.partition(".")[0] for name in ("reset", "step"))
    return all(home not in _LIBRARIES for home in homes)


def _is_ours(envs: Any) -> bool:
    with contextlib.suppress(Exception):  # Other libraries' vector environments may not answer.
        return bool(envs.has_attr("set_opponent"))
    return False


def _first_observations(envs: Any) -> Any:
    """The model resets it before it learns, and must then find the same seeds waiting."""
    inner = envs.unwrapped
    waiting = inner._seeds, inner._options
    observations = envs.reset()
    inner._seeds, inner._options = waiting
    return observations


def _shown(envs: Any) -> NDArray[Any]:
    return np.concatenate([state.observation for state in envs.get_attr("game_state")])


def _merges(shape: tuple[int, ...], merged: tuple[int, ...]) -> bool:
    """Whether joining neighbouring axes, or adding some of length 1, turns one into the other."""
    return set(np.cumprod(merged)) - {1} <= set(np.cumprod(shape)) or len(shape) == 1
