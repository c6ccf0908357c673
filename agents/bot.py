"""Agents as policies, for users' own loops."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.core.errors import SparringError
from sparring.core.keys import numbered_keys
from sparring.core.validation import as_array, whole_number
from sparring.envs.arrays import OVER
from sparring.envs.state import unwrap


class Bot:
    """An agent in the shape of a policy. It takes one observation, or a batch of them."""

    _INSIDES = ("agent", "seed", "moves_made", "history")  # Pickled as plain data.

    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent = agent
        self.seed, self.moves_made = whole_number("seed", seed, 0), 0

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        """The mask is not needed, since the legal moves follow from the observation."""
        game = self.agent.game
        seen = self._board(observation)
        state = game.from_observations(seen.reshape(-1, *game.observation_shape) != 0)
        positions = unwrap(game, state)
        keys = numbered_keys(self.seed, self.moves_made + np.arange(len(positions)))
        # A vector environment shows finished games too, and ignores their actions.
        actions, going = np.zeros(len(positions), np.int64), positions[:, OVER] == 0
        if going.any():
            actions[going] = self.agent.act(positions[going], keys[going])
        self.moves_made += len(positions)
        return int(actions[0]) if seen.shape == game.observation_shape else actions

    def __repr__(self) -> str:
        return f"<policy {self.agent.name} for {self.agent.game.name}>"

    def _board(self, observation: Any) -> np.ndarray:
        game, shape = self.agent.game, self.agent.game.observation_shape
        parts = observation.values() if isinstance(observation, Mapping) else [observation]
        got = type(observation).__name__
        for seen in map(as_array, parts):
            if seen is not None and seen.dtype.kind in "biuf":
                if shape in (seen.shape, seen.shape[1:]):
                    return seen
                got = str(seen.shape)
        raise SparringError(f"an observation of {game.name} has shape {shape}, not {got}")
