"""Turning a model's scores into moves."""

import numpy as np

from sparring.agents.agent import Agent
from sparring.core.errors import PolicyError
from sparring.envs.arrays import Actions, Bytes, Positions


def best_legal(agent: Agent, positions: Positions, masks: Bytes, scores: np.ndarray) -> Actions:
    """The first of the best legal actions, even where all of them score minus infinity."""
    legal = masks.astype(np.bool_)
    if len(rows := (np.isnan(scores) & legal).nonzero()[0]):
        where = agent.game.notation.format(positions[rows[0]])
        raise PolicyError(f"model {agent.name!r} gave NaN in position {where!r}")
    best = np.where(legal, scores, -np.inf).max(axis=1, keepdims=True)
    actions: Actions = (legal & (scores == best)).argmax(axis=1)
    return actions
