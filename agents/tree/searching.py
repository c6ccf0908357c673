"""A `TreeSearch` as an agent."""

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.tree.search import TreeSearch, search
from sparring.core.keys import Keys
from sparring.envs.arrays import Actions, Floats, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories

_SIMULATIONS_IN_BATCH = 1 << 16


class Searching(Agent):
    """It adds no noise, so it always plays the same move in a position."""

    def __init__(self, game: Game, tree_search: TreeSearch) -> None:
        Agent.__init__(self, game)
        self.tree_search = tree_search
        network = tree_search.network
        simulations = tree_search.simulations
        self.name = (
            f"{getattr(network, '__name__', type(network).__name__)}:simulations={simulations}"
        )
        self.batch_size = max(1, min(512, _SIMULATIONS_IN_BATCH // (simulations + 1)))
        self.usual_games = 200 if simulations else 2000

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        parts = np.array_split(positions, -(-len(positions) // self.batch_size))
        return np.concatenate([search(self.tree_search, self.game, p, None).action for p in parts])

    def action_probabilities(self, positions: Positions) -> Floats:
        actions = self.act(positions, np.zeros(len(positions), np.uint64))
        return np.equal.outer(actions, np.arange(self.game.action_count)).astype(float)
