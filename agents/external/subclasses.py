"""Users' own subclasses of `Agent`, whose answers the unchecked core must not take on trust."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.core.errors import PolicyError, SparringError
from sparring.core.keys import Keys
from sparring.core.validation import array, brief, whole_number
from sparring.envs.arrays import Actions, Floats, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories


class Checked(Agent):
    def __init__(self, game: Game, agent: Agent) -> None:
        super().__init__(game)
        self.agent, self.name = agent, str(agent.name)
        self.batch_size = whole_number("an agent's batch_size", agent.batch_size, 1)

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
        if not ((chances >= 0).all() and np.allclose(chances.sum(axis=1), 1)):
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
