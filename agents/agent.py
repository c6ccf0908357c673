"""The interface of everything that plays."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from sparring.core.errors import PolicyError
from sparring.core.keys import Keys
from sparring.envs.arrays import Actions, Floats, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories


class Identity(NamedTuple):
    """Who an agent is, whatever it is called. Only the registry of agents gives one."""

    built_in: bool
    key: Hashable  # For a built-in agent, its name with every option spelled out.


class Agent(ABC):
    """Chooses a move in each of a batch of unfinished positions. Agents keep no state."""

    name = ""
    identity: Identity | None = None
    needs_history = False
    """Whether `act` must be given each game's actions so far. Only then are they gathered."""
    is_compiled = False
    """Whether it spends its time outside the GIL, so that threads will do as its workers."""
    batch_size = 2048
    """How many games to play at once: few enough that a batch takes a second at most."""
    usual_games: int | None = None
    """How long its matches are by default. Without it, that goes by the batch size."""

    def __init__(self, game: Game | None = None) -> None:
        if game is not None:  # Subclasses written for 0.1.0 set `game` themselves.
            self.game, self.rules = game, game.rules

    @abstractmethod
    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        """One action for each position, drawing any randomness from that position's key."""

    def action_probabilities(self, positions: Positions) -> Floats | None:
        """The chance of each action, `(n, action_count)`, if the agent can tell."""
        return None

    def close(self) -> None:  # noqa: B027
        """End any program that it has started. It starts that again if it is asked to move."""

    def _known(self, positions: Positions, histories: Histories | None) -> list[tuple[int, ...]]:
        """The histories, which all must have."""
        listed = [None] * len(positions) if histories is None else histories.tolist()
        if None in listed:
            where = self.game.notation.format(positions[listed.index(None)])
            raise PolicyError(
                f"{self.name!r} needs the game's history, and the position {where!r} has none: "
                "give the moves that lead to it, not a set-up board"
            )
        return listed  # type: ignore[return-value]


def renamed(agent: Agent, name: str) -> Agent:
    if name == agent.name:
        return agent
    twin = object.__new__(type(agent))  # `copy` would load a model again, or drop its name.
    vars(twin).update(vars(agent), name=name)
    return twin


@contextlib.contextmanager
def closing(*agents: Agent) -> Iterator[None]:
    try:
        yield
    finally:
        for agent in agents:
            agent.close()
