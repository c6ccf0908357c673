"""What an agent may play in a position: by its own word, or else by asking it again and again."""

from typing import NamedTuple

import numpy as np

from sparring.agents.agent import Agent
from sparring.core.keys import Keys, derive
from sparring.envs.arrays import RESIGN, Flags, Floats, Positions
from sparring.envs.histories import Histories, some

_ASKED_AT_ONCE, _FEWEST_PROBES, _MOST_PROBES = 2048, 3, 64


class Choices(NamedTuple):
    probabilities: Floats  # (n, action_count). A resignation counts as an illegal action.
    resigned: Flags
    varied: bool = False  # Probing got different answers.


def find_choices(
    agent: Agent,
    positions: Positions,
    keys: Keys,
    histories: Histories | None,
    probes: int | None = None,
) -> Choices:
    counts = np.zeros((len(positions), agent.game.action_count))
    resigned = np.zeros(len(positions), np.bool_)
    declared = agent.action_probabilities(positions) if len(positions) else counts
    if declared is not None:
        return Choices(declared, resigned)
    probes = probes or int(np.clip(_ASKED_AT_ONCE // len(positions), _FEWEST_PROBES, _MOST_PROBES))
    rows, number = np.divmod(np.arange(probes * len(positions)), probes)
    keys = np.where(number == 0, keys[rows], derive(keys[rows], number))
    actions = agent.act(positions[rows], keys, some(histories, rows))
    np.add.at(counts, (rows, agent.rules.without_resignations(positions[rows], actions)), 1)
    resigned[rows[actions == RESIGN]] = True
    return Choices(counts / probes, resigned, bool((np.count_nonzero(counts, axis=1) > 1).any()))
