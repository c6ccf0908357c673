"""What the training loop and the saved files need from a learner."""

import functools
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from sparring.agents.agent import Agent
from sparring.envs.game import Game
from sparring.envs.openings import RandomOpenings
from sparring.envs.playout import Ply


class Learner(Agent):
    """An agent that is all in its arrays."""

    kind: ClassVar[str]
    default_games: int
    default_exploration: ClassVar[float] = 0

    @abstractmethod
    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        """Start from nothing, or from saved `arrays`; raise ValueError if they do not fit."""
        super().__init__(game)

    @abstractmethod
    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that it has learned."""

    def without_search(self) -> "Learner":
        """Quick enough to test again and again."""
        return self

    def copy(self) -> Self:
        return type(self)(self.game, {name: array.copy() for name, array in self.arrays().items()})


class TemporalDifference(Learner):
    """Learns from games against anyone. Its `act` is greedy; the training loop explores."""

    @functools.cached_property
    def curriculum(self) -> list[tuple[RandomOpenings, float]]:
        """How rounds open, in turn, and with what share of the exploration they are played."""
        return [(RandomOpenings(self.rules, 0), 1)]

    @abstractmethod
    def learn(self, plies: Sequence[Ply], seats: Collection[int], games_before: int) -> None:
        """Learn from a batch of whole games, in which it played these seats."""
