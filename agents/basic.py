"""Building blocks for any game: a random mover, random slips, and random tie-breaks."""

from abc import abstractmethod

import numpy as np

from sparring.agents.agent import Agent, Traits, Wrapper
from sparring.core.keys import Keys, Purpose, derive, pick, uniform
from sparring.envs.arrays import Actions, Flags, Floats, Positions, evenly
from sparring.envs.game import Game
from sparring.envs.histories import Histories, rows_of


class Random(Agent):
    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.traits = Traits(releases_gil=game.rules.is_compiled)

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
        actions = self.rules.random_actions(positions, keys)
        rows = np.flatnonzero(uniform(keys, Purpose.EXPLORATION) >= self.epsilon)
        if len(rows):
            # Fresh keys, so that an agent which slips of its own accord does so independently.
            actions[rows] = self.agent.act(
                positions[rows], derive(keys[rows], Purpose.REDRAW), rows_of(histories, rows)
            )
        return actions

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
