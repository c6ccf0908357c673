"""Users' functions as agents, whose answers must all be checked.

A function is handed in itself, or is named as `file.py:name` or `package.module:name`. With
options, as in `file.py:load:path=a.pt`, it is a loader, which returns the agent.
"""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, Recipe, Traits, Wrapper, renamed
from sparring.agents.spec import CODE, AgentSpec
from sparring.core.errors import PolicyError, SparringError
from sparring.core.loading import load_attribute
from sparring.core.public import public, public_type
from sparring.core.random_keys import Keys
from sparring.core.validation import as_array, brief, one_of, whole_number
from sparring.games.arrays import Actions, Ints, Position, Positions
from sparring.games.game import Game, as_action
from sparring.games.histories import Histories, rows_of

_MOST_PADDED = 1 << 20


@public_type
class Batched:
    pad_to: int | None = None

    def __init__(self, policy: Callable[..., Any], pad_to: int | None = None) -> None:
        functools.update_wrapper(self, policy, updated=())
        self.policy, self.pad_to = policy, pad_to

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.policy(*args, **kwargs)

    def __get__(self, instance: object, owner: type) -> "Batched":
        """Lets the decorator go on a method."""
        if instance is None:
            return self
        return Batched(functools.partial(self.policy, instance), self.pad_to)

    def __reduce__(self) -> Any:
        # As a decorator this takes the function's name, under which pickle would look for it.
        module = sys.modules.get(self.__module__)
        name = getattr(self, "__qualname__", "")
        if self.__module__ != "__main__" and getattr(module, name, None) is self:
            return name
        return Batched, (self.policy, self.pad_to), {"__name__": name_of(self)}


@public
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
        mark = _batched_mark(policy)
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

    def recipe(self) -> Recipe:
        return "given", self.policy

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
        """Build the `rng` and `history` keywords that the policy takes, as lists by position."""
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
            return self._actions_by_name[
                one_of("move", answer.strip().lower(), self._actions_by_name)
            ]
        except SparringError as error:
            raise self._error(position, f"returned nonsense ({error})") from None

    @functools.cached_property
    def _actions_by_name(self) -> dict[str, int]:
        """Map names to actions. Other spellings are refused, since "43" may be a number."""
        return {name.lower(): action for action, name in enumerate(self.game.action_names)}

    def _error(self, position: Position, what: str) -> PolicyError:
        where = "in a batch that includes position" if self._is_batched else "in position"
        return PolicyError(
            f"policy {self.name!r} {what} {where} {self.game.notation.format(position)!r}"
        )


def fixed_batches(count: int, smallest: int, largest: int) -> list[Ints]:
    """Split rows into batches within these sizes, padding the last by repeating the last row."""
    return [
        np.minimum(first + np.arange(max(smallest, min(largest, count - first))), count - 1)
        for first in range(0, count, largest)
    ]


def _batched_mark(policy: Any) -> Batched | None:
    """Find the `@batched` mark, which may be under a partial or on a class's `__call__`."""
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


class Imported(Wrapper):
    """An agent named as `file.py:name`, which workers import again for themselves."""

    def __init__(
        self,
        game: Game,
        adopt: Callable[[Game, object], Agent],
        name: str,
        source: str,
        attribute: str,
        options: dict[str, Any] | None = None,
    ) -> None:
        if source.endswith(".py"):
            source = str(Path(source).expanduser().resolve())
        self.origin, self._adopt = (source, attribute, options), adopt
        found = load_attribute(source, attribute)
        if options is not None:
            if not callable(found):
                raise SparringError(f"{name} gives options to {brief(found)}, which is no function")
            found = _load(found, tuple(options.items()), tuple(map(_fingerprint, options.values())))
        elif _takes_under_two_arguments(found):
            raise PolicyError(
                f"{name} does not take an observation and a mask. If it is a loader, give its "
                f"options, as in {name}:path=FILE, or end its name with a colon if it has none"
            )
        try:
            super().__init__(renamed(adopt(game, found), name))
        except SparringError as error:
            raise SparringError(f"{name}: {error}") from None

    def recipe(self) -> Recipe:
        source, attribute, given = self.origin
        target = f"{source}:{attribute}{'' if given is None else ':'}"
        return "spec", vars(AgentSpec(CODE, target, given or {}))

    def __reduce__(self) -> Any:
        return Imported, (self.game, self._adopt, self.name, *self.origin), {"spec": self.spec}


def _takes_under_two_arguments(found: object) -> bool:
    try:
        if inspect.isfunction(found) or inspect.isclass(found):
            inspect.signature(found, follow_wrapped=False).bind_partial(None, None)
    except (TypeError, ValueError):
        return True
    return False


@functools.lru_cache(maxsize=16, typed=True)
def _load(loader: Callable[..., Any], options: tuple[tuple[str, Any], ...], _: object) -> Any:
    """Call a loader once in each process. The last argument renews the cache if a file changes."""
    try:
        return loader(**dict(options))
    except (Exception, SystemExit) as error:
        name = getattr(loader, "__name__", "the loader")
        raise SparringError(f"{name} raised {brief(error)}") from error


def _fingerprint(written: Any) -> object:
    """Fingerprint an option: by times and sizes if it names a file or folder, else by its value."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        path = Path(str(written)).expanduser().resolve()
        parts = [path, *path.rglob("*")]
        return path, *((part.stat().st_mtime_ns, part.stat().st_size) for part in parts)
    return repr(written)
