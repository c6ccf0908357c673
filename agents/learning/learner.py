"""What the training loop and the saved files need from a learner."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from sparring.agents.agent import Agent
from sparring.envs.game import Game
from sparring.envs.playout import Ply


class Learner(Agent):
    """An agent that improves from games. Its `act` is greedy; the training loop explores."""

    kind: ClassVar[str]
    default_games: int
    default_exploration: ClassVar[float]

    @abstractmethod
    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        """Start from nothing, or from saved `arrays`; raise ValueError if they do not fit."""
        super().__init__(game)

    @abstractmethod
    def learn(self, plies: Sequence[Ply], seats: Collection[int], games_before: int) -> None:
        """Learn from a batch of whole games, in which it played these seats."""

    @abstractmethod
    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that it has learned."""

    def copy(self) -> Self:
        return type(self)(self.game, {name: array.copy() for name, array in self.arrays().items()})
