"""The interface of everything that plays, and of what wraps another agent."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from sparring.agents.spec import AgentSpec
from sparring.core.errors import PolicyError, SparringError
from sparring.core.random_keys import Keys
from sparring.games.arrays import Actions, Floats, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.records.record import Replies

SELF_PLAY = "self"
USUAL_MATCH_GAMES = 2000

Recipe: TypeAlias = tuple[Any, ...]
"""How a pickle stores an agent: ("given", what a user would pass as the agent), ("spec", the fields
of an `AgentSpec`), or a class's tag followed by the arguments of its `from_recipe`."""
TAGGED: dict[str, type["Agent"]] = {}


@dataclass(frozen=True)
class Traits:
    """All that the harness must know of an agent."""

    needs_history: bool = False
    """Whether `act` must be given each game's actions so far. Only then are they gathered."""
    needs_only_observations: bool = False
    """Whether it reads nothing of a position but its observation and its legal actions."""
    is_frozen: bool = False
    """Whether it is a snapshot, whose weights no training can change."""
    releases_gil: bool = False
    """Whether it spends its time outside the GIL, so that it can run on threads."""
    batch_size: int = 2048
    """How many games to play at once: few enough that a batch takes a second at most."""
    match_games: int = USUAL_MATCH_GAMES
    """How long its matches are by default. A slow agent asks for fewer than the usual."""
    is_language_model: bool = False
    """Whether each move is a call that may be paid for, with a reply to keep. The harness asks such
    an agent through `act_with_replies`, only for moves that count, and never twice for one."""
    tries: int = 1
    """The most calls that a language model makes for one move."""

    @property
    def is_quick(self) -> bool:
        """Whether the agent is fast enough to play hundreds of games by default."""
        return 2 * self.match_games >= USUAL_MATCH_GAMES

    @property
    def cost(self) -> float:
        """The rough cost of one game, relative to that of a quick agent."""
        return math.pow(max(1, USUAL_MATCH_GAMES / 2 / self.match_games), 1.5)


class Agent(ABC):
    """Chooses a move in each of a batch of unfinished positions. Agents keep no state."""

    name = ""
    traits = Traits()
    moves_at_random = False
    """Whether it is the agent `random`, whose games compiled rules can play out by themselves."""
    spec: AgentSpec | None = None
    """The agent's identity, set by the registry with defaults filled in and paths resolved."""
    training_run: str | None = None
    """A label for the run that trained the agent, such as "seed 3", if that is known."""

    def __init__(self, game: Game) -> None:
        self.game, self.rules = game, game.rules

    def __init_subclass__(cls, tag: str | None = None) -> None:
        """Register the class under `tag`, so that a recipe can name it."""
        if tag:
            TAGGED[tag] = cls

    @abstractmethod
    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        """One action for each position, drawing any randomness from that position's key."""

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        """As `act`, with what a language model said for each move. A `Wrapper` that changes `act`
        must change this too."""
        return self.act(positions, keys, histories), [()] * len(positions)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        """The chance of each action, `(n, action_count)`, if the agent can tell."""
        return None

    @property
    def is_fixed(self) -> bool:
        """Whether it is a snapshot, built in or from a file, so that its moves never change."""
        spec = self.spec
        return self.traits.is_frozen or bool(spec and (spec.is_built_in or spec.kind[0] == "."))

    def close(self) -> None:  # noqa: B027
        """End any program that the agent has started. The next move restarts it."""

    def recipe(self) -> Recipe:
        """Say how a pickle rebuilds the agent. By default it is loaded again from its spec."""
        assert self.spec
        return "spec", vars(self.spec)

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> "Agent":
        """The inverse of `recipe`, which gives the `arguments` after the class's tag."""
        return cls(game, *arguments)

    def known_histories(
        self, positions: Positions, histories: Histories | None
    ) -> list[tuple[int, ...]]:
        """Return each position's history, or raise if any position has none."""
        listed = [None] * len(positions) if histories is None else histories.tolist()
        if None in listed:
            where = self.game.notation.format(positions[listed.index(None)])
            raise PolicyError(
                f"{self.name!r} needs the game's history, and the position {where!r} has none: "
                "give the moves that lead to it, not a set-up board"
            )
        return listed  # type: ignore[return-value]


class Wrapper(Agent):
    """Plays as `agent` does, and has its traits, except where a subclass says otherwise."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.game)
        self.agent, self.name, self.traits = agent, agent.name, agent.traits
        self.training_run = agent.training_run

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self.agent.act(positions, keys, histories)

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        return self.agent.act_with_replies(positions, keys, histories)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        return self.agent.action_probabilities(positions)

    def close(self) -> None:
        self.agent.close()


def renamed(agent: Agent, name: str) -> Agent:
    if name == agent.name:
        return agent
    twin = object.__new__(type(agent))  # `copy.copy` would reload a model, or drop the name.
    vars(twin).update(vars(agent), name=name)
    return twin


@contextlib.contextmanager
def closing(*agents: Agent) -> Iterator[None]:
    try:
        yield
    finally:
        for agent in agents:
            agent.close()


def check_game_of(agent: Agent, game: Game) -> None:
    if (played := agent.game.name) != game.name:
        raise SparringError(f"{agent.name or 'this agent'} plays {played}, not {game.name}")


def is_self_play(opponent: object) -> bool:
    return isinstance(opponent, str) and opponent == SELF_PLAY
