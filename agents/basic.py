"""Building blocks for any game: a random mover, random tie-breaks, and wrappers of an agent."""

import dataclasses
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, Recipe, Traits, Wrapper
from sparring.agents.bot import Bot
from sparring.core.random_keys import Keys, Purpose, derive, pick, uniform
from sparring.games.arrays import Actions, Flags, Floats, Ints, Positions, uniform_probabilities
from sparring.games.game import Game
from sparring.games.histories import Histories, rows_of
from sparring.games.records.record import Replies


class Random(Agent):
    moves_at_random = True

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.traits = Traits(needs_only_observations=True, releases_gil=game.rules.is_compiled)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self.rules.random_actions(positions, keys)

    def action_probabilities(self, positions: Positions) -> Floats:
        return uniform_probabilities(self.rules.legal(positions))


class Epsilon(Wrapper, tag="epsilon"):
    """Plays as `agent` does, but with chance `epsilon` any legal move."""

    def __init__(self, agent: Agent, epsilon: float) -> None:
        super().__init__(agent)
        self.epsilon = epsilon

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        actions = self.rules.random_actions(positions, keys)
        rows, own_keys = self._greedy_rows(keys)
        if len(rows):
            actions[rows] = self.agent.act(positions[rows], own_keys, rows_of(histories, rows))
        return actions

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        actions = self.rules.random_actions(positions, keys)
        rows, own_keys = self._greedy_rows(keys)
        actions[rows], said = self.agent.act_with_replies(
            positions[rows], own_keys, rows_of(histories, rows)
        )
        by_row = dict(zip(rows.tolist(), said, strict=True))
        return actions, [by_row.get(row, ()) for row in range(len(positions))]

    def recipe(self) -> Recipe:
        return "epsilon", Bot(self.agent, 0), self.epsilon

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> Agent:
        bot, epsilon = arguments
        return cls(bot.agent, epsilon)

    def _greedy_rows(self, keys: Keys) -> tuple[Ints, Keys]:
        """Choose the rows in which the inner agent moves, and derive new keys for them.

        With the same keys, an inner `Epsilon` would explore in the same rows as this one.
        """
        rows = np.flatnonzero(uniform(keys, Purpose.EXPLORATION) >= self.epsilon)
        return rows, derive(keys[rows], Purpose.REDRAW)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        greedy = self.agent.action_probabilities(positions)
        if greedy is None:
            return None
        return (1 - self.epsilon) * greedy + self.epsilon * uniform_probabilities(
            self.rules.legal(positions)
        )


class InBatches(Wrapper):
    """Shows the agent at most `size` positions at once: by default, as many as its traits ask."""

    def __init__(self, agent: Agent, size: int | None = None) -> None:
        super().__init__(agent)
        self._size = size or agent.traits.batch_size

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        parts = self.parts(len(positions))
        return np.concatenate(
            [self.agent.act(positions[it], keys[it], rows_of(histories, it)) for it in parts]
        )

    def action_probabilities(self, positions: Positions) -> Floats | None:
        chances = [
            self.agent.action_probabilities(positions[it]) for it in self.parts(len(positions))
        ]
        declared = [each for each in chances if each is not None]
        return np.concatenate(declared) if declared else None

    def parts(self, count: int) -> Iterator[slice]:
        return (slice(first, first + self._size) for first in range(0, count, self._size))


class AskedOnce(Wrapper):
    """Remembers a language model's answers by their keys, so that a replay costs no calls."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._actions, self.replies = dict[int, int](), dict[int, Replies]()

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self.act_with_replies(positions, keys, histories)[0]

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        listed = keys.tolist()
        new = np.flatnonzero([key not in self._actions for key in listed])
        actions, said = self.agent.act_with_replies(
            positions[new], keys[new], rows_of(histories, new)
        )
        self._actions.update(zip(keys[new].tolist(), actions.tolist(), strict=True))
        self.replies.update(zip(keys[new].tolist(), said, strict=True))
        actions = np.array([self._actions[key] for key in listed], np.int64)
        return actions, [self.replies[key] for key in listed]


class Forgiven(Wrapper):
    """Plays a random move wherever the agent would forfeit, so that its games go on."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.forfeited = [self.rules.start(0)]  # Batches of the positions where that happened.

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self._forgive(positions, keys, self.agent.act(positions, keys, histories))[0]

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        actions, replies = self.agent.act_with_replies(positions, keys, histories)
        actions, forfeits = self._forgive(positions, keys, actions)
        for row in np.flatnonzero(forfeits).tolist():
            *earlier, last = replies[row]
            replies[row] = (*earlier, dataclasses.replace(last, replaced=True))
        return actions, replies

    def _forgive(self, positions: Positions, keys: Keys, actions: Actions) -> tuple[Actions, Flags]:
        forfeits = self.rules.step(positions, actions, observe=False).forfeits
        self.forfeited.append(positions[forfeits])
        return np.where(forfeits, self.rules.random_actions(positions, keys), actions), forfeits


class Chooser(Agent):
    """An agent that names its equally good moves, and plays one of them at random."""

    @abstractmethod
    def candidates(self, positions: Positions) -> Flags:
        """Mark the moves to choose among: `(n, action_count)`, with at least one in each row."""

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return pick(self.candidates(positions), keys)

    def action_probabilities(self, positions: Positions) -> Floats:
        return uniform_probabilities(self.candidates(positions))
