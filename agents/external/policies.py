"""Users' policies as agents, and agents as policies: `policy(observation, action_mask)`."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sparring.core.errors import PolicyError, SparringError, brief, one_of, whole_number
from sparring.core.keys import Keys, numbered_keys
from sparring.envs.adapters.referee import as_action
from sparring.envs.rules import OVER, Actions, Agent, Game, Position, Positions


class Batched:
    def __init__(self, policy: Callable[..., Any]) -> None:
        functools.update_wrapper(self, policy, updated=())
        self.policy = policy

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.policy(*args, **kwargs)

    def __get__(self, instance: object, owner: type) -> "Batched":
        """Lets the decorator go on a method."""
        return self if instance is None else Batched(functools.partial(self.policy, instance))

    def __reduce__(self) -> Any:
        # As a decorator this takes the function's name, under which pickle would look for it.
        module = sys.modules.get(self.__module__)
        name = getattr(self, "__qualname__", "")
        by_name = self.__module__ != "__main__" and getattr(module, name, None) is self
        return (load_function, (self.__module__, name)) if by_name else (Batched, (self.policy,))


def batched(policy: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a policy that takes `n` observations and `n` masks, and returns `n` actions.

    If it has an `rng` keyword, that gets a list of `n` generators, one for each position.
    """
    if not callable(policy):
        raise SparringError(f"batched needs a function, not {brief(policy)}")
    return Batched(policy)


class UserPolicy(Agent):
    def __init__(self, game: Game, policy: Callable[..., Any]) -> None:
        self.game, self._policy = game, policy
        self.name = _name_of(policy)
        self._is_batched = isinstance(policy, Batched)
        self._takes_rng = _takes_rng(policy)
        self.batch_size = 512 if self._is_batched else 32

    def act(self, positions: Positions, keys: Keys) -> Actions:
        seen = self.game.observe(positions)
        if not self._is_batched:
            each = zip(positions, seen.observations, seen.masks, keys.tolist(), strict=True)
            return np.array([self._checked(at, self._call(at, *given)) for at, *given in each])
        answer = self._call(positions[0], seen.observations, seen.masks, keys.tolist())
        try:
            actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
        except (TypeError, ValueError, RuntimeError):
            actions = np.empty(())
        if actions.shape != (len(positions),):
            raise self._error(
                positions[0], f"returned {brief(answer)}, not {len(positions)} actions"
            )
        if (
            actions.dtype.kind in "iu"
            and 0 <= actions.min() <= actions.max() < self.game.action_count
        ):
            return actions.astype(np.int64)
        return np.array(list(map(self._checked, positions, actions.tolist())))

    def _call(self, position: Position, observation: Any, mask: Any, key: int | list[int]) -> Any:
        try:
            if not self._takes_rng:
                return self._policy(observation, mask)
            generator = np.random.default_rng
            rng = list(map(generator, key)) if isinstance(key, list) else generator(key)
            return self._policy(observation, mask, rng=rng)
        except (Exception, SystemExit) as error:
            raise self._error(position, f"raised {brief(error)}") from error

    def _checked(self, position: Position, answer: object) -> int:
        try:
            return as_action(self.game, answer)
        except SparringError as error:
            raise self._error(position, f"returned nonsense ({error})") from None

    def _error(self, position: Position, what: str) -> PolicyError:
        where = "in a batch that includes position" if self._is_batched else "in position"
        return PolicyError(f"policy {self.name!r} {what} {where} {self.game.format(position)!r}")


class ImportedPolicy(UserPolicy):
    """`file.py:function` or `package.module:function`. Workers import it again for themselves."""

    def __init__(self, game: Game, source: str, function: str, name: str) -> None:
        if source.endswith(".py"):
            source = str(Path(source).expanduser().resolve())
        self._origin = source, function
        super().__init__(game, load_function(source, function))
        self.name = name

    def __reduce__(self) -> Any:
        return ImportedPolicy, (self.game, *self._origin, self.name)


class Bot:
    """An agent in the shape of a policy. It takes one observation, or a batch of them."""

    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent = agent
        self._seed, self._moves_made = whole_number("seed", seed, 0), 0

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        """The mask is not needed, since the legal moves follow from the observation."""
        game = self.agent.game
        shape = game.observation_shape
        if isinstance(observation, Mapping):
            parts = [
                part for part in observation.values() if np.shape(part)[-len(shape) :] == shape
            ]
            observation = parts[0] if parts else ()
        seen = np.asarray(observation)
        if shape not in (seen.shape, seen.shape[1:]):
            raise SparringError(
                f"an observation of {game.name} has shape {shape}, not {seen.shape}"
            )
        positions = game.from_observations(seen.reshape(-1, *shape))
        keys = numbered_keys(self._seed, self._moves_made + np.arange(len(positions)))
        # A vector environment shows finished games too, and ignores their actions.
        actions, going = np.zeros(len(positions), np.int64), positions[:, OVER] == 0
        if going.any():
            actions[going] = self.agent.act(positions[going], keys[going])
        self._moves_made += len(positions)
        return int(actions[0]) if seen.shape == shape else actions

    def __repr__(self) -> str:
        return f"<policy {self.agent.name} for {self.agent.game.name}>"


def load_function(source: str, name: str) -> Callable[..., Any]:
    try:
        module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    except (Exception, SystemExit) as error:
        raise SparringError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            one_of(f"function in {source},", part, [n for n in dir(found) if n[0] != "_"])
        found = getattr(found, part)
    if not callable(found):
        raise SparringError(f"{source}:{name} is not a function but {brief(found)}")
    return found  # type: ignore[no-any-return]


def _import(module: str) -> ModuleType:
    if "" not in sys.path:
        sys.path.append("")  # A console script, unlike `python -m`, leaves the current folder out.
    return importlib.import_module(module)


def _run_file(path: Path) -> ModuleType:
    name = f"_sparring_policy_{hash((path, path.stat().st_mtime_ns)):x}"
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # So that it can import its neighbours.
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _name_of(policy: Any) -> str:
    while isinstance(policy, Batched | functools.partial):
        policy = policy.policy if isinstance(policy, Batched) else policy.func
    return getattr(policy, "__name__", type(policy).__name__)


def _takes_rng(policy: Any) -> bool:
    policy = policy.policy if isinstance(policy, Batched) else policy
    try:
        return "rng" in inspect.signature(getattr(policy, "forward", policy)).parameters
    except (TypeError, ValueError):  # Some built-in callables have no signature.
        return False
