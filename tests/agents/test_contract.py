"""What every agent must do."""

import pickle

import numpy as np
import pytest

import sparring
from helpers import GAMES, any_legal, first_legal_batched, keys, random_positions
from sparring import make_game
from sparring.agents.registry import find_agent, ladder

CASES = [
    *((game, name) for game in GAMES for name in ladder(make_game(game))),
    ("race-to-21:goal=40,moves=2+3+7", "optimal"),
    ("race-to-21:goal=40,moves=2+3+7", "mcts:simulations=20"),
    ("reversegam", "weighted:epsilon=0.5"),
    *(("reversegam", f"rated:elo={elo}") for elo in (500, 1200, 1900)),
    ("reversegam-6x6", "rated:elo=-50"),
    *(("connect4", f"rated:elo={elo}") for elo in (150, 1100)),
    ("reversegam", any_legal),
    ("reversegam", first_legal_batched),
    ("reversegam", "helpers:any_legal"),
    ("reversegam-4x6", "trained"),
    ("race-to-21", "trained"),
]


def varied_positions(game):
    plies = np.linspace(0, getattr(game.rules, "cells", 17) - 5, 6).astype(int)
    some = [random_positions(game, 3, count) for count in plies]
    late = random_positions(game, 300, plies[-1] + 3)
    return np.concatenate(
        [*some, late[game.rules.legal(late)[:, -1]][:3]]
    )  # On a board, forced passes.


@pytest.mark.parametrize(("name", "wanted"), CASES)
def test_agents_play_legally_and_by_their_keys_alone(name, wanted):
    game = make_game(name)
    agent = find_agent(game, sparring.train(name, games=500) if wanted == "trained" else wanted)
    positions = varied_positions(game)
    before, rows, move_keys = positions.copy(), np.arange(len(positions)), keys(len(positions))

    actions = agent.act(positions, move_keys)
    assert actions.dtype == np.int64
    assert game.rules.legal(positions)[rows, actions].all()
    assert np.array_equal(positions, before)

    twin = pickle.loads(pickle.dumps(agent))
    assert [twin.act(positions[[row]], move_keys[[row]])[0] for row in rows] == actions.tolist()

    if (probabilities := agent.action_probabilities(positions)) is not None:
        assert np.allclose(probabilities.sum(axis=1), 1)
        assert probabilities[rows, actions].all()
        assert not probabilities[~game.rules.legal(positions)].any()
