"""What `rated:elo=N` is in every game: a mix of the two measured levels on either side of N."""

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sparring.agents.agent import Agent, Traits
from sparring.core.random_keys import Keys, Purpose, pick_weighted, uniform
from sparring.core.validation import real_number
from sparring.games.arrays import Actions, Floats, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories


class Level(NamedTuple):
    elo: float
    sharpness: float
    """A move that is worth one point more is e to this power times as likely."""
    depth: int
    epsilon: float = 0
    """The share of its moves that are random."""


class Rated(Agent):
    """Plays at `share` of the way from one level to the next."""

    def __init__(self, game: Game, lower: Level, upper: Level, share: float) -> None:
        super().__init__(game)
        self._sharpness = (1 - share) * lower.sharpness + share * upper.sharpness
        self._epsilon = (1 - share) * lower.epsilon + share * upper.epsilon
        # Depths cannot be interpolated, so that share of the moves uses the greater one.
        self._depths = lower.depth, upper.depth
        self._deep_share = share if lower.depth != upper.depth else 0
        self.traits = Traits(
            releases_gil=True,
            batch_size=max(1, 4096 >> upper.depth),
            match_games=20 << max(0, (18 - upper.depth) // 2),
        )

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        if not self._deep_share:
            return pick_weighted(self._weights(positions, self._depths[0]), keys)
        actions = np.empty(len(positions), np.int64)
        is_deep = uniform(keys, Purpose.EXPLORATION) < self._deep_share
        for rows, depth in zip([~is_deep, is_deep], self._depths, strict=True):
            actions[rows] = pick_weighted(self._weights(positions[rows], depth), keys[rows])
        return actions

    def action_probabilities(self, positions: Positions) -> Floats:
        chances = np.zeros((len(positions), self.rules.action_count))
        for share, depth in zip(
            [1 - self._deep_share, self._deep_share], self._depths, strict=True
        ):
            if share:
                weights = self._weights(positions, depth)
                chances += share * weights / weights.sum(axis=1, keepdims=True)
        return chances

    @classmethod
    def at(cls, game: Game, levels: Sequence[Level], elo: object) -> Self:
        elo = real_number(f"on {game.name}, elo", elo, levels[0].elo, levels[-1].elo)
        lower, upper = next(pair for pair in itertools.pairwise(levels) if elo <= pair[1].elo)
        return cls(game, lower, upper, (elo - lower.elo) / (upper.elo - lower.elo))

    @abstractmethod
    def _weights(self, positions: Positions, depth: int) -> Floats:
        """Return each action's unnormalised probability."""
