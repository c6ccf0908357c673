"""What `sparring.train` and the saved files need from a learner.

To add a learner, write a subclass of `Learner`, and list it in `sparring.agents.learning.registry`.
"""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeAlias

from numpy.typing import NDArray

from sparring.agents.agent import SELF_PLAY, Agent, Recipe
from sparring.core import options
from sparring.core.errors import SparringError
from sparring.core.public import public_type
from sparring.core.validation import brief, probability, whole_number
from sparring.games.game import Game

Arrays: TypeAlias = dict[str, NDArray[Any]]
PlayRound: TypeAlias = Callable[[int], dict[str, float]]
"""Learns from a round of at most so many games, counts them in the log, and gives its losses."""
RunJobs: TypeAlias = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]


@public_type
@dataclass
class TrainingLog:
    """How an agent was trained.

    Attributes:
        seed: The seed of its latest run.
        opponents: The names of its opponents, where "self" is self-play.
        exploration: Its chance of a random move in training.
        games: How many games it has learned from, in all its runs.
        curve: Pairs of the games played so far and the score then.
        partial: Whether its latest run ended before the budget was spent.
        options: The learner's own settings, such as AlphaZero's `width`.
        ratings: See `TrainedAgent.ratings`.
        seconds: How long it has trained, in the runs that had `rate_every`.
    """

    seed: int
    opponents: list[str]
    exploration: float
    games: int = 0
    curve: list[tuple[int, float]] = field(default_factory=list)
    partial: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    ratings: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0


@dataclass(frozen=True)
class TrainingRun:
    """What `sparring.train` gives a learner to work with."""

    game: Game
    log: TrainingLog
    optimiser_state: Arrays
    """The arrays needed to resume but not to play. The learner updates these and the log."""
    opponents: list[Agent | None]
    """`None` is the learner itself."""
    device: object
    start_workers: Callable[[Callable[[], object]], RunJobs]
    """Takes a function that compiles what the workers will need. They end with the run."""
    network: object = None
    named_options: Collection[str] = ()
    """Those of the log's options that were given for this run, and not just resumed."""


class Learner(Agent):
    """An agent whose whole state is its arrays, and that can train them."""

    kind: ClassVar[str]
    """Its name in `learner=` and in saved files."""
    train_arguments: ClassVar[tuple[str, ...]]
    """Which of `opponent`, `exploration`, `device`, `network` and `workers` apply to it."""
    play_options: ClassVar[tuple[str, ...]] = ()
    """The keywords of `with_options`, which follow its file's name, as in `a.npz:depth=10`."""
    default_games: int
    default_exploration: ClassVar[float] = 0

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(tag=vars(cls).get("kind"))

    @abstractmethod
    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        """Start from nothing, or from saved `arrays`; raise ValueError if they do not fit."""
        super().__init__(game)

    @classmethod
    def default_opponents(cls, game: Game, baselines: list[str]) -> list[str]:
        return [SELF_PLAY]

    @classmethod
    @abstractmethod
    def start_training(cls, run: TrainingRun, resumed: Self | None) -> tuple[Self, PlayRound]:
        """The agent, and the function that trains it in place."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that it has learned."""

    def with_options(self, **given: Any) -> "Learner":
        """The same weights, played in another way."""
        return self

    def without_search(self) -> "Learner":
        """The same weights with little or no search, for frequent tests during training."""
        return self

    def recipe(self) -> Recipe:
        return self.kind, self.arrays()

    def copy(self) -> Self:
        return type(self)(self.game, {name: array.copy() for name, array in self.arrays().items()})


def checked_settings(
    kind: str,
    defaults: Any,
    given: Mapping[str, Any],
    limits: Mapping[str, tuple[int, int]],
    fractions: Collection[str],
) -> dict[str, Any]:
    """The fields of a dataclass of settings, with the user's in place of the `defaults`.

    Each must be of its default's type: a whole number within its `limits`, or else a number that
    is above 0, or from 0 to 1 if it is one of the `fractions`.
    """
    settings = dataclasses.asdict(defaults)
    options.check(kind, given, settings)
    for name, value in given.items():
        if isinstance(settings[name], bool):
            if not isinstance(value, bool):
                raise SparringError(f"{name} must be true or false, not {brief(value)}")
        elif isinstance(settings[name], int):
            value = whole_number(name, value, *limits.get(name, (1, 1 << 20)))
        elif name in fractions:
            value = probability(name, value)
        elif not (isinstance(value, int | float) and 0 < value <= 1000):
            raise SparringError(f"{name} must be above 0 and at most 1,000, not {brief(value)}")
        settings[name] = value
    return settings
