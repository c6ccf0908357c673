"""The interface of everything that plays."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import NamedTuple

from sparring.core.keys import Keys
from sparring.envs.arrays import Actions, Floats, Positions
from sparring.envs.game import Game


class Identity(NamedTuple):
    """Who an agent is, whatever it is called. Only the registry of agents gives one."""

    built_in: bool
    key: Hashable  # For a built-in agent, its name with every option spelled out.


class Agent(ABC):
    """Chooses a move in each of a batch of unfinished positions. Agents keep no state."""

    name = ""
    identity: Identity | None = None
    batch_size = 2048
    """How many games to play at once: few enough that a batch takes a second at most."""

    def __init__(self, game: Game | None = None) -> None:
        if game is not None:  # Subclasses written for 0.1.0 set `game` themselves.
            self.game, self.rules = game, game.rules

    @abstractmethod
    def act(self, positions: Positions, keys: Keys) -> Actions:
        """One action for each position, drawing any randomness from that position's key."""

    def action_probabilities(self, positions: Positions) -> Floats | None:
        """The chance of each action, `(n, action_count)`, if the agent can tell."""
        return None
