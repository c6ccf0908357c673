"""`mcts` in the games that have no search of their own."""

import os
import signal
import threading

import gymnasium
import numpy as np
import pytest

import sparring
from graphs import graph_game, pile
from helpers import ROOT, keys, random_positions
from noughts import Noughts
from sparring.agents.registry import find_agent, ladder
from sparring.agents.search import uct

FOUR = f"{ROOT}/examples/connect_four.py:connect-four"


def test_it_beats_random_at_connect_four():
    assert sparring.match(FOUR, "mcts:simulations=200", "random", games=100).score >= 0.95


@pytest.mark.parametrize(
    ("game", "position", "best"),
    [
        (FOUR, "1 7 2 7 3 6", 3),  # It wins.
        (FOUR, "1 7 2 7 3", 3),  # It blocks.
        ("race-to-21", 13, 1),
        ("race-to-21", 14, 0),
    ],
)
def test_it_finds_the_only_good_move(game, position, best):
    game = sparring.make_game(game)
    positions = game.notation.parse(position)[None].repeat(8, axis=0)
    assert (find_agent(game, "mcts").act(positions, keys(8)) == best).all()


def test_it_takes_a_draw_rather_than_a_loss_whatever_the_margin():
    game = graph_game([[1, 2, 3]] + [[-1] * 3] * 3, [0, 9, 0, 1])
    assert (find_agent(game, "mcts:simulations=3").act(game.rules.start(8), keys(8)) == 1).all()


@pytest.mark.parametrize("simulations", [1, 2, 30])
def test_a_move_depends_on_its_position_and_key_alone(simulations, monkeypatch):
    game = sparring.make_game(FOUR)
    agent = find_agent(game, f"mcts:simulations={simulations}")
    positions = np.concatenate([random_positions(game, 8, plies) for plies in (0, 7, 20)])
    own_keys = keys(len(positions))
    together = agent.act(positions, own_keys)
    assert game.rules.legal(positions)[np.arange(len(positions)), together].all()
    assert len(set(together[:8])) > 1
    assert np.array_equal(agent.act(positions[::-1].copy(), own_keys[::-1].copy())[::-1], together)
    monkeypatch.setattr(uct, "_MEMORY", 1)  # One tree at a time.
    assert np.array_equal(agent.act(positions, own_keys), together)


def test_workers_and_batches_change_no_result():
    players = FOUR, "mcts:simulations=5", "mcts:simulations=9"
    alone = sparring.match(*players, games=20)
    assert sparring.match(*players, games=20, workers=2, batch_size=3) == alone


def test_it_is_an_environments_opponent():
    sparring.register_game("noughts", Noughts)
    env = gymnasium.make("sparring/Noughts-v0", opponent="mcts:simulations=200", seat="second")
    env.reset(seed=0)
    while not (step := env.step(env.action_masks().argmax()))[2]:
        pass
    assert step[1] == -1


def test_ctrl_c_stops_a_long_search():
    def is_over(self, boards, players):
        if threading.current_thread() is not threading.main_thread():
            calls.append(len(boards))
            if len(calls) == 5:
                os.kill(os.getpid(), signal.SIGINT)
        return Noughts.is_over(self, boards, players)

    calls = []
    sparring.register_game("noughts", type("Stopped", (Noughts,), {"is_over": is_over}))
    game = sparring.make_game("noughts")
    with pytest.raises(KeyboardInterrupt):
        find_agent(game, "mcts:simulations=1000000").act(game.rules.start(), keys(1))
    assert sum(calls) < 1_000_000


@pytest.mark.parametrize(
    ("game", "agent", "cause"),
    [
        ("race-to-21:goal=10000", "mcts", "too long: the limit is 1,000 plies"),
        ("race-to-21", "mcts:simulations=1000001", "from 1 to 1,000,000"),
        ("race-to-21", "mcts:simulations=0", "from 1 to 1,000,000"),
    ],
)
def test_uct_refuses_what_is_beyond_its_limits(game, agent, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.make_policy(game, agent)


def test_a_users_game_has_a_ladder():
    sparring.register_game("noughts", Noughts)
    result = sparring.bench("noughts", "optimal:epsilon=0.5", ladder=True, games=10)
    elo = {rating.agent: rating.elo for rating in result.ratings}
    assert elo["random"] == 0 < elo["mcts:simulations=10"] < elo["mcts:simulations=1000"]
    assert elo["optimal:epsilon=0.5"] < elo["optimal"]


def test_a_ladder_leaves_out_the_rungs_that_would_take_too_long():
    assert len(ladder(sparring.make_game(FOUR))) == 5
    assert ladder(pile(500))[2:] == ["mcts:simulations=10", "mcts:simulations=50"]
    assert ladder(pile(2000)) == ["random", "optimal"]
    assert ladder(sparring.make_game("race-to-21")) == ["random", "optimal-stall", "optimal"]
