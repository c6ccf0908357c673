"""Who a learner plays against."""

from collections.abc import Callable

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.keys import Keys, Purpose, uniform
from sparring.envs.arrays import (
    Actions,
    Positions,
    move_keys,
)
from sparring.envs.histories import Histories, some
from sparring.envs.playout import Player

SELF_PLAY = "self"


class Opponents:
    """A pool from which each game's key picks its own. In self-play it is empty."""

    def __init__(self, given: object, find_agent: Callable[[object], Player]) -> None:
        listed = list(given) if isinstance(given, list | tuple) else [given]
        plays_itself = any(map(is_self_play, listed))
        if not listed:
            raise SparringError("the list of opponents is empty")
        if plays_itself and len(listed) > 1:
            raise SparringError(
                '"self" cannot be listed with other opponents, since the learner then plays both '
                "sides: list a snapshot of your policy instead"
            )
        self.given, self.agents = given, [] if plays_itself else list(map(find_agent, listed))
        self.need_history = any(agent.needs_history for agent in self.agents)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None) -> Actions:
        """`keys` are the games'."""
        ply_keys = move_keys(keys, positions)
        if len(self.agents) == 1 and len(keys):
            return self.agents[0].act(positions, ply_keys, histories)
        actions = np.empty(len(keys), np.int64)
        drawn = (uniform(keys, Purpose.OPPONENT) * len(self.agents)).astype(np.int64)
        for number in np.unique(drawn):
            rows = drawn == number
            actions[rows] = self.agents[number].act(
                positions[rows], ply_keys[rows], some(histories, rows)
            )
        return actions

    def close(self) -> None:
        for agent in self.agents:
            agent.close()


def is_self_play(opponent: object) -> bool:
    return isinstance(opponent, str) and opponent == SELF_PLAY
