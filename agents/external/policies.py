"""Users' policies as agents: `policy(observation, action_mask)`."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.core.errors import PolicyError, SparringError
from sparring.core.keys import Keys
from sparring.core.loading import load_function
from sparring.core.validation import as_array, brief
from sparring.envs.adapters.referee import as_action
from sparring.envs.arrays import Actions, Position, Positions
from sparring.envs.game import Game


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
        if by_name:
            return load_function, (self.__module__, name)
        return Batched, (self.policy,), {"__name__": _name_of(self)}


def batched(policy: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a policy that takes `n` observations and `n` masks, and returns `n` actions.

    If it has an `rng` keyword, that gets a list of `n` generators, one for each position.
    """
    if not callable(policy):
        raise SparringError(f"batched needs a function, not {brief(policy)}")
    return Batched(policy)


class UserPolicy(Agent):
    def __init__(self, game: Game, policy: Callable[..., Any]) -> None:
        super().__init__(game)
        self.policy = policy
        self.name = _name_of(policy)
        self._is_batched = isinstance(policy, Batched)
        self._takes_rng = _takes_rng(policy)
        self.batch_size = 512 if self._is_batched else 32

    def act(self, positions: Positions, keys: Keys) -> Actions:
        seen = self.rules.observe(positions)
        if not self._is_batched:
            each = zip(positions, seen.observations, seen.masks, keys.tolist(), strict=True)
            return np.array([self._checked(at, self._call(at, *given)) for at, *given in each])
        answer = self._call(positions[0], seen.observations, seen.masks, keys.tolist())
        actions = as_array(answer)
        if actions is None or actions.shape != (len(positions),):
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
                return self.policy(observation, mask)
            generator = np.random.default_rng
            rng = list(map(generator, key)) if isinstance(key, list) else generator(key)
            return self.policy(observation, mask, rng=rng)
        except (Exception, SystemExit) as error:
            raise self._error(position, f"raised {brief(error)}") from error

    def _checked(self, position: Position, answer: object) -> int:
        try:
            return as_action(self.game, answer)
        except SparringError as error:
            raise self._error(position, f"returned nonsense ({error})") from None

    def _error(self, position: Position, what: str) -> PolicyError:
        where = "in a batch that includes position" if self._is_batched else "in position"
        return PolicyError(
            f"policy {self.name!r} {what} {where} {self.game.notation.format(position)!r}"
        )


class ImportedPolicy(UserPolicy):
    """`file.py:function` or `package.module:function`. Workers import it again for themselves."""

    def __init__(self, game: Game, source: str, function: str, name: str) -> None:
        if source.endswith(".py"):
            source = str(Path(source).expanduser().resolve())
        self.origin = source, function
        super().__init__(game, load_function(source, function))
        self.name = name

    def __reduce__(self) -> Any:
        return ImportedPolicy, (self.game, *self.origin, self.name), {"identity": self.identity}


def _name_of(policy: Any) -> str:
    while isinstance(policy, Batched | functools.partial) and not hasattr(policy, "__name__"):
        policy = policy.policy if isinstance(policy, Batched) else policy.func
    return getattr(policy, "__name__", type(policy).__name__)


def _takes_rng(policy: Any) -> bool:
    policy = policy.policy if isinstance(policy, Batched) else policy
    try:
        return "rng" in inspect.signature(getattr(policy, "forward", policy)).parameters
    except (TypeError, ValueError):  # Some built-in callables have no signature.
        return False
