"""Users' functions, and their own subclasses of `Agent`, whose answers must all be checked."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent, Traits, check_game_of
from sparring.core.errors import PolicyError, SparringError
from sparring.core.keys import Keys
from sparring.core.loading import load_attribute
from sparring.core.validation import array, as_array, brief, one_of, whole_number
from sparring.envs.adapters.referee import as_action
from sparring.envs.arrays import Actions, Bytes, Floats, Ints, Position, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories, rows_of

__all__ = ["batched"]

_MOST_PADDED = 1 << 20


class Batched:
    pad_to: int | None = None

    def __init__(self, policy: Callable[..., Any], pad_to: int | None = None) -> None:
        functools.update_wrapper(self, policy, updated=())
        self.policy, self.pad_to = policy, pad_to

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.policy(*args, **kwargs)

    def __get__(self, instance: object, owner: type) -> "Batched":
        """Lets the decorator go on a method."""
        return (
            self
            if instance is None
            else Batched(functools.partial(self.policy, instance), self.pad_to)
        )

    def __reduce__(self) -> Any:
        # As a decorator this takes the function's name, under which pickle would look for it.
        module = sys.modules.get(self.__module__)
        name = getattr(self, "__qualname__", "")
        if self.__module__ != "__main__" and getattr(module, name, None) is self:
            return load_attribute, (self.__module__, name)
        return Batched, (self.policy, self.pad_to), {"__name__": name_of(self)}


def batched(
    policy: Callable[..., Any] | None = None, *, pad_to: int | None = None
) -> Callable[..., Any]:
    """Mark a policy as one that takes a whole batch of positions in each call.

    Put `@batched` or `@batched(pad_to=256)` on a function or a method, or write `batched(policy)`.

    Args:
        policy: A function of `observations`, `(n, *observation_shape)`, and `action_masks`,
            `(n, action_count)`, that returns `n` actions or their names. Its `rng` and `history`
            keywords, if it has them, get lists of `n`. Without a policy, `batched` returns a
            decorator.
        pad_to: If given, `n` is always this, so that a jitted policy compiles only once.

    Returns:
        The marked policy, which can still be called as before.

    Examples:
        >>> @sparring.batched
        ... def first_legal(observations, action_masks):
        ...     return action_masks.argmax(axis=1)
        >>> sparring.match("reversegam-4x4", first_legal, "random", games=10).games
        10
    """
    size = None if pad_to is None else whole_number("pad_to", pad_to, 1, _MOST_PADDED)
    if policy is None:
        return functools.partial(batched, pad_to=size)
    if not callable(policy):
        raise SparringError(f"batched needs a function, not {brief(policy)}")
    return Batched(policy, size)


class UserPolicy(Agent):
    def __init__(self, game: Game, policy: Callable[..., Any]) -> None:
        super().__init__(game)
        self.policy, self.name = policy, name_of(policy)
        mark = _batched_in(policy)
        self._is_batched, self._pad_to = mark is not None, mark.pad_to if mark else None
        self._takes_rng = takes_keyword(policy, "rng")
        batch_size = (mark.pad_to or 512) if mark else 32
        self.traits = Traits(
            needs_history=takes_keyword(policy, "history"),
            needs_only_observations=True,
            batch_size=batch_size,
        )

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        count = len(positions)
        if self._pad_to and count != self._pad_to:
            parts = fixed_batches(count, self._pad_to, self._pad_to)
            answers = [self.act(positions[p], keys[p], rows_of(histories, p)) for p in parts]
            return np.concatenate(answers)[:count]
        seen, extras = self.rules.observe(positions), self._extras(positions, keys, histories)
        if self._is_batched:
            answer = self._call(positions[0], seen.observations, seen.masks, extras)
            return self._checked_batch(positions, answer)
        actions = []
        for at, board, mask, *more in zip(
            positions, seen.observations, seen.masks, *extras.values(), strict=True
        ):
            answer = self._call(at, board, mask, dict(zip(extras, more, strict=True)))
            actions.append(self._checked(at, answer))
        return np.array(actions)

    def _checked_batch(self, positions: Positions, answer: Any) -> Actions:
        # NumPy would turn the numbers among names into text.
        is_named = isinstance(answer, list | tuple) and str in set(map(type, answer))
        actions = np.fromiter(answer, object) if is_named else as_array(answer)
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

    def _extras(
        self, positions: Positions, keys: Keys, histories: Histories | None
    ) -> dict[str, Any]:
        """The keywords that it asks for, each with an entry for each position."""
        extras: dict[str, Any] = {}
        if self._takes_rng:
            extras["rng"] = list(map(np.random.default_rng, keys.tolist()))
        if self.traits.needs_history:
            extras["history"] = self.known_histories(positions, histories)
        return extras

    def _call(self, position: Position, observation: Any, mask: Any, extras: dict[str, Any]) -> Any:
        try:
            return self.policy(observation, mask, **extras)
        except (Exception, SystemExit) as error:
            raise self._error(position, f"raised {brief(error)}") from error

    def _checked(self, position: Position, answer: object) -> int:
        try:
            if not isinstance(answer, str):
                return as_action(self.game, answer)
            return self._named[one_of("move", answer.strip().lower(), self._named)]
        except SparringError as error:
            raise self._error(position, f"returned nonsense ({error})") from None

    @functools.cached_property
    def _named(self) -> dict[str, int]:
        """Only the actions' own names: another spelling, such as "43", may be meant as a number."""
        return {name.lower(): action for action, name in enumerate(self.game.action_names)}

    def _error(self, position: Position, what: str) -> PolicyError:
        where = "in a batch that includes position" if self._is_batched else "in position"
        return PolicyError(
            f"policy {self.name!r} {what} {where} {self.game.notation.format(position)!r}"
        )


def fixed_batches(count: int, smallest: int, largest: int) -> list[Ints]:
    """The rows of batches of these sizes. The last is padded at its end, with the last row."""
    return [
        np.minimum(first + np.arange(max(smallest, min(largest, count - first))), count - 1)
        for first in range(0, count, largest)
    ]


def _batched_in(policy: Any) -> Batched | None:
    """The mark may be under a partial, or on a class's `__call__`."""
    while isinstance(policy, functools.partial):
        policy = policy.func
    marks = policy, inspect.getattr_static(type(policy), "__call__", None)
    return next((each for each in marks if isinstance(each, Batched)), None)


def name_of(policy: Any) -> str:
    while isinstance(policy, Batched | functools.partial) and not hasattr(policy, "__name__"):
        policy = policy.policy if isinstance(policy, Batched) else policy.func
    return getattr(policy, "__name__", type(policy).__name__)


def takes_keyword(policy: Any, keyword: str) -> bool:
    policy = policy.policy if isinstance(policy, Batched) else policy
    if keyword == "history" and keyword in getattr(policy, "keywords", ()):
        return False  # A partial has bound it to something of its own.
    try:
        found = inspect.signature(policy).parameters.get(keyword)
        # `history=[]` is an old trick for keeping notes, not a request.
        return found is not None and not isinstance(found.default, list | dict | set)
    except (TypeError, ValueError):  # Some built-in callables have no signature.
        return False


def best_legal(agent: Agent, positions: Positions, masks: Bytes, scores: np.ndarray) -> Actions:
    """The first of the best legal actions, even where all of them score minus infinity."""
    legal = masks.astype(np.bool_)
    if len(rows := (np.isnan(scores) & legal).nonzero()[0]):
        where = agent.game.notation.format(positions[rows[0]])
        raise PolicyError(f"model {agent.name!r} gave NaN in position {where!r}")
    best = np.where(legal, scores, -np.inf).max(axis=1, keepdims=True)
    actions: Actions = (legal & (scores == best)).argmax(axis=1)
    return actions


class UserAgent(Agent):
    def __init__(self, game: Game, agent: Agent) -> None:
        check_game_of(agent, game)
        super().__init__(game)
        self.agent, self.name = agent, str(agent.name)
        # Such a class is written for 0.1.0, where a small batch also meant short matches.
        size = whole_number("an agent's batch_size", getattr(agent, "batch_size", 2048), 1)
        self.traits = Traits(batch_size=size, match_games=min(100 * size, USUAL_MATCH_GAMES))

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        answer = self._call(self.agent.act, positions, keys)
        actions = self._array("its actions", answer, (len(positions),), "iu")
        if len(wrong := actions[(actions < 0) | (actions >= self.rules.action_count)]):
            raise PolicyError(
                f"agent {self.name!r} returned {wrong[0]}, "
                f"which is not an action from 0 to {self.rules.action_count - 1}"
            )
        return actions.astype(np.int64)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        # `odds` is the method's name in release 0.1.0.
        answer = self._call(getattr(self.agent, "odds", self.agent.action_probabilities), positions)
        if answer is None:
            return None
        shape = len(positions), self.rules.action_count
        chances = self._array("its probabilities", answer, shape, "biuf").astype(float)
        totals = chances.sum(axis=1, keepdims=True)
        if "float16" in str(getattr(answer, "dtype", "")) and np.allclose(totals, 1, atol=2**-7):
            chances, totals = chances / totals, np.ones(1)  # 16 bits hold only two or three digits.
        if not ((chances >= 0).all() and np.allclose(totals, 1)):
            raise PolicyError(f"agent {self.name!r}: its probabilities must add up to 1")
        return chances

    def _call(self, method: Callable[..., Any], *arrays: np.ndarray) -> Any:
        try:
            return method(*(each.copy() for each in arrays))
        except Exception as error:
            raise PolicyError(f"agent {self.name!r} raised {brief(error)}") from error

    def _array(self, name: str, answer: Any, shape: tuple[int, ...], kinds: str) -> np.ndarray:
        try:
            return array(name, answer, shape, kinds)
        except SparringError as error:
            raise PolicyError(f"agent {self.name!r}: {error}") from None
