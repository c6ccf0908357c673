"""What the environments let a trainer set, and what they refuse."""

import copy
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.core.errors import ResetNeededError, SparringError
from sparring.core.pickling import PicklesAsSnapshot, Snapshot
from sparring.core.validation import brief, one_of
from sparring.envs.episode_batch import EnvState, Episodes
from sparring.games.state import State


class FixedKeyword:
    """A keyword as a read-only attribute. An assignment raises, since it would have no effect."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        return self if env is None else env._settings()[self.name]

    def __set__(self, env: Any, value: object) -> None:
        raise SparringError(f"{self.name} is fixed when the environment is made")


class StartKeyword(FixedKeyword):
    """`empties` or `openings`. An assignment takes effect from each game's next episode."""

    def __set__(self, env: Any, value: object) -> None:
        env._set_starts(self.name, value)


class Forwarded:
    """An attribute of the environment that a wrapper holds under the name `inner`."""

    def __init__(self, inner: str) -> None:
        self._inner = inner

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        return self if wrapper is None else getattr(getattr(wrapper, self._inner), self.name)

    def __set__(self, wrapper: Any, value: object) -> None:
        setattr(getattr(wrapper, self._inner), self.name, value)


class LearnerAttributes(PicklesAsSnapshot):
    """What the single and the vector environment share."""

    _episodes: Episodes
    _state: EnvState | None
    _is_reseeded = False
    seat, opening_moves, dict_keys, on_illegal, layout, dtype, teacher_depth, reward = (
        FixedKeyword() for _ in range(8)
    )
    teacher_threads = FixedKeyword()
    empties, openings = StartKeyword(), StartKeyword()

    @property
    def game_state(self) -> State:
        """The positions now shown, as a `State` with a row for each game."""
        return self._episodes.game_state(self._current)

    def set_opponent(
        self, opponent: object, *, weights: object = None, when: str = "next_move"
    ) -> None:
        """Change the opponent.

        Args:
            opponent: Any agent, "self", or a pool: a list, a `deque` or a dict of agents.
            weights: How often each of several is drawn. By default, equally.
            when: With "next_move" games in progress change hands at once. With "next_episode" they
                keep the opponents that they have.
        """
        waits = one_of("when", when, ("next_move", "next_episode")) == "next_episode"
        held = self._state.keys if waits and self._state else None
        self._episodes.set_opponent(opponent, weights, held)

    @property
    def opponent(self) -> object:
        """The opponent as it was given. Assigning to it calls `set_opponent`."""
        return self._episodes.opponents.given

    @opponent.setter
    def opponent(self, opponent: object) -> None:
        self.set_opponent(opponent)

    @property
    def weights(self) -> tuple[float, ...] | None:
        """How often each opponent is drawn; None for equally. It can be assigned to."""
        return self._episodes.opponents.weights

    @weights.setter
    def weights(self, weights: object) -> None:
        self.set_opponent(self.opponent, weights=weights)

    @property
    def np_random(self) -> np.random.Generator:
        """Games take their keys from it at the first reset, and at the next after it is set."""
        generator: np.random.Generator = super().np_random  # type: ignore[misc]
        return generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        if not isinstance(generator, np.random.Generator | None):
            raise SparringError(f"np_random must be a NumPy Generator, not {brief(generator)}")
        vars(self).update(_np_random=generator, _np_random_seed=-1, _is_reseeded=True)

    def __getstate__(self) -> Snapshot:
        state, pool = super().__getstate__(), self._episodes.opponents
        if (spec := state["attributes"].get("spec")) and not _is_named(spec.kwargs.get("opponent")):
            # A spec holds the opponent as it was given, and a trained model cannot be copied.
            state["attributes"]["spec"] = spec = copy.copy(spec)
            spec.kwargs = spec.kwargs | {"opponent": pool.as_given(state["opponents"])}
            spec.kwargs |= {"weights": pool.weights} if "weights" in spec.kwargs else {}
        return state

    @property
    def _current(self) -> EnvState:
        if self._state is None:
            raise ResetNeededError("no game is in progress: call reset() first")
        return self._state

    def _set_starts(self, name: str, value: object) -> None:
        self._episodes.set_starts(name, value)

    def _settings(self) -> dict[str, Any]:
        return self._episodes.settings()

    def _snapshot(self) -> Snapshot:
        return self._episodes.snapshot(self._state) | {"is_reseeded": self._is_reseeded}

    def _resume(self, snapshot: Snapshot) -> None:
        self._state = self._episodes.resume(snapshot)
        self._is_reseeded = snapshot["is_reseeded"]


def _is_named(opponent: object) -> bool:
    """Whether an opponent, or a pool of them, was given by names alone."""
    opponent = list(opponent.values()) if isinstance(opponent, Mapping) else opponent
    listed = opponent if isinstance(opponent, list | tuple | deque) else [opponent]
    return all(isinstance(each, str | None) for each in listed)
