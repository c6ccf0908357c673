"""What the environments let a trainer set, and what they refuse."""

from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import brief, one_of
from sparring.envs.adapters.episodes import EnvState, Episodes
from sparring.envs.spec import resolve


class FixedKeyword:
    """A keyword of the environment, to which an assignment would otherwise do nothing."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        return self if env is None else env._settings()[self.name]

    def __set__(self, env: Any, value: object) -> None:
        raise SparringError(f"{self.name} is fixed when the environment is made")


class LearnerAttributes:
    """What the single and the vector environment share."""

    _episodes: Episodes
    _state: EnvState | None
    _is_reseeded = False
    seat, opening_moves, openings, dict_keys, on_illegal, layout, dtype = (
        FixedKeyword() for _ in range(7)
    )

    def set_opponent(
        self, opponent: object, *, weights: object = None, when: str = "next_move"
    ) -> None:
        """Change the opponent.

        Args:
            opponent: Any agent, a list or a dict of them, or "self".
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

    def __reduce__(self) -> Any:
        return resolve("sparring.pickling:reduce")(self)

    def _settings(self) -> dict[str, Any]:
        return self._episodes.settings()

    def _snapshot(self) -> dict[str, Any]:
        return self._episodes.snapshot(self._state) | {"is_reseeded": self._is_reseeded}

    def _resume(self, snapshot: dict[str, Any]) -> None:
        self._state = self._episodes.resume(snapshot)
        self._is_reseeded = snapshot.get("is_reseeded", False)
