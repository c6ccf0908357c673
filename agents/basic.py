"""Building blocks for any game: a random mover, random slips, and random tie-breaks."""

from abc import abstractmethod

import numpy as np

from sparring.core.keys import Keys, Purpose, derive, pick, uniform
from sparring.envs.rules import Actions, Agent, Flags, Floats, Game, Positions, evenly


class Random(Agent):
    def __init__(self, game: Game) -> None:
        self.game = game

    def act(self, positions: Positions, keys: Keys) -> Actions:
        return self.game.random_actions(positions, keys)

    def odds(self, positions: Positions) -> Floats:
        return evenly(self.game.legal(positions))


class Epsilon(Agent):
    """Plays as `agent` does, but with chance `epsilon` any legal move."""

    def __init__(self, agent: Agent, epsilon: float) -> None:
        self.game, self.batch_size = agent.game, agent.batch_size
        self._agent, self._epsilon = agent, epsilon

    def act(self, positions: Positions, keys: Keys) -> Actions:
        actions = self.game.random_actions(positions, keys)
        rows = np.flatnonzero(uniform(keys, Purpose.EXPLORATION) >= self._epsilon)
        if len(rows):
            # Fresh keys, so that an agent which slips of its own accord does so independently.
            actions[rows] = self._agent.act(positions[rows], derive(keys[rows], Purpose.REDRAW))
        return actions

    def odds(self, positions: Positions) -> Floats | None:
        meant = self._agent.odds(positions)
        if meant is None:
            return None
        return (1 - self._epsilon) * meant + self._epsilon * evenly(self.game.legal(positions))


class Chooser(Agent):
    """An agent that names its equally good moves, and plays one of them at random."""

    @abstractmethod
    def candidates(self, positions: Positions) -> Flags:
        """`(n, action_count)`, with at least one true in each row."""

    def act(self, positions: Positions, keys: Keys) -> Actions:
        return pick(self.candidates(positions), keys)

    def odds(self, positions: Positions) -> Floats:
        return evenly(self.candidates(positions))
