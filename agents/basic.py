"""Building blocks for any game: a random mover, random slips, and random tie-breaks."""

from abc import abstractmethod

import numpy as np

from sparring.agents.agent import Agent, Traits, Wrapper
from sparring.core.keys import Keys, Purpose, derive, pick, uniform
from sparring.envs.arrays import Actions, Flags, Floats, Ints, Positions, evenly
from sparring.envs.game import Game
from sparring.envs.histories import Histories, rows_of
from sparring.envs.records.record import Replies


class Random(Agent):
    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.traits = Traits(needs_only_observations=True, releases_gil=game.rules.is_compiled)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self.rules.random_actions(positions, keys)

    def action_probabilities(self, positions: Positions) -> Floats:
        return evenly(self.rules.legal(positions))


class Epsilon(Wrapper):
    """Plays as `agent` does, but with chance `epsilon` any legal move."""

    def __init__(self, agent: Agent, epsilon: float) -> None:
        super().__init__(agent)
        self.epsilon = epsilon

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        actions, (rows, own_keys) = self.rules.random_actions(positions, keys), self._meant(keys)
        if len(rows):
            actions[rows] = self.agent.act(positions[rows], own_keys, rows_of(histories, rows))
        return actions

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        actions, (rows, own_keys) = self.rules.random_actions(positions, keys), self._meant(keys)
        actions[rows], said = self.agent.act_with_replies(
            positions[rows], own_keys, rows_of(histories, rows)
        )
        by_row = dict(zip(rows.tolist(), said, strict=True))
        return actions, [by_row.get(row, ()) for row in range(len(positions))]

    def _meant(self, keys: Keys) -> tuple[Ints, Keys]:
        """The rows in which the agent moves, and fresh keys, so that any slips of its own are
        independent of these."""
        rows = np.flatnonzero(uniform(keys, Purpose.EXPLORATION) >= self.epsilon)
        return rows, derive(keys[rows], Purpose.REDRAW)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        meant = self.agent.action_probabilities(positions)
        if meant is None:
            return None
        return (1 - self.epsilon) * meant + self.epsilon * evenly(self.rules.legal(positions))


class Chooser(Agent):
    """An agent that names its equally good moves, and plays one of them at random."""

    @abstractmethod
    def candidates(self, positions: Positions) -> Flags:
        """`(n, action_count)`, with at least one true in each row."""

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return pick(self.candidates(positions), keys)

    def action_probabilities(self, positions: Positions) -> Floats:
        return evenly(self.candidates(positions))
