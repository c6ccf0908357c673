import copy
import functools
import pickle
import warnings

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, render_test, seed_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import sparring
from helpers import GAMES, first_legal, make_pettingzoo


def started(game="reversegam", position=None, **keywords):
    env = sparring.make_aec(game, **keywords)
    env.reset(options={"position": position})
    return env


def finish(env):
    rewards = {player: [] for player in env.possible_agents}
    for player in env.agent_iter():
        seen, reward, terminated, _, info = env.last()
        rewards[player].append(reward)
        assert info == {}
        env.step(None if terminated else first_legal(None, seen["action_mask"]))
    return rewards


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", GAMES)
def test_pettingzoos_own_checks(name):
    make = functools.partial(make_pettingzoo, "aec", name)
    api_test(make(), num_cycles=200)
    seed_test(make)
    render_test(make)
    state_test(make(), turn_based_aec_to_parallel(make()))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", GAMES)
def test_the_parallel_form_plays_the_same_game(name):
    parallel_api_test(make_pettingzoo("parallel", name), num_cycles=200)
    env, movers = make_pettingzoo("parallel", name, on_illegal="raise"), []
    seen, infos = env.reset()
    while env.agents:
        movers.append(infos["player_1"])
        seen, rewards, *_, infos = env.step({p: seen[p]["action_mask"].argmax() for p in seen})
    assert [info["active_agent"] for info in movers] == [
        f"player_{n % 2}" for n in range(len(movers))
    ]
    assert rewards == {player: got[-1] for player, got in finish(started(name)).items()}
    with pytest.raises(sparring.SparringError, match="call reset"):
        env.step({})
    env.reset()
    with pytest.raises(sparring.SparringError, match="one for player_0"):
        env.step({"player_1": 0})


def test_each_player_sees_its_own_side_and_only_the_mover_has_a_mask():
    env = started(position="f5")
    black, white = env.observe("player_0"), env.observe("player_1")
    assert black["observation"].sum(axis=(0, 1)).tolist() == [4, 1]
    assert np.array_equal(black["observation"], white["observation"][..., ::-1])
    assert (black["action_mask"].sum(), white["action_mask"].sum()) == (0, 3)
    assert env.state().tolist() == [*black["observation"].ravel(), 1]


@pytest.mark.parametrize("game", GAMES)
def test_each_player_gets_the_final_reward_once(game):
    rewards = finish(env := started(game))
    if game == "race-to-21":
        result = 1  # Both add 1, so the first player makes the odd sums.
    else:
        result = np.sign(np.subtract(*env.state()[:-1].reshape(-1, 2).sum(axis=0)))
    assert (rewards["player_0"][-1], rewards["player_1"][-1]) == (result, -result)
    assert not any(rewards["player_0"][:-1] + rewards["player_1"][:-1])


def test_masks_are_zero_at_the_end():
    env = started(position="e6f4e3f6g5d6e7f5")
    env.step(34)
    assert not any(env.observe(player)["action_mask"].any() for player in env.agents)
    assert env.observe("player_0")["observation"].sum(axis=(0, 1)).tolist() == [13, 0]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_keep_the_game(clone):
    env = started(position="f5d6c3")
    twin, state = clone(env), env.state()
    rewards = finish(twin)
    assert np.array_equal(env.state(), state)
    assert finish(env) == rewards
    assert np.array_equal(env.state(), twin.state())


def test_returned_arrays_are_fresh():
    env = started()
    for array in [*env.last()[0].values(), *env.observe("player_1").values(), env.state()]:
        array.fill(7)
    assert env.observation_space("player_0").contains(env.last()[0])


@pytest.mark.parametrize("action", [0, 27, 64])
def test_an_illegal_move_forfeits_and_warns_once(action):
    env = started()
    with pytest.warns(UserWarning, match="illegal"):
        env.step(action)
    assert env.rewards == {"player_0": -1, "player_1": 1}
    assert env.infos["player_0"] == {"forfeit": True}
    assert all(env.terminations.values())
    env.reset()
    with warnings.catch_warnings(action="error"):
        env.step(action)


@pytest.mark.parametrize(
    ("action", "error"),
    [(0, sparring.IllegalMoveError)]
    + [
        (bad, sparring.SparringError)
        for bad in (19.0, -1, 65, 2**70, None, "d3", True, np.array([19]))
    ],
)
def test_errors_leave_the_game_unchanged(action, error):
    env = started(on_illegal="raise")
    with pytest.raises(error, match=r"illegal|integer"):
        env.step(action)
    assert finish(env) == finish(started())


@pytest.mark.parametrize("action", [np.int8(19), np.uint64(19), np.array(19)])
def test_numpy_integers_are_actions(action):
    env = started()
    env.step(action)
    assert np.array_equal(env.state(), started(position="d3").state())


@pytest.mark.parametrize(
    "use", [lambda env: env.step(0), lambda env: env.last(), lambda env: env.state()]
)
def test_use_before_reset_is_refused(use):
    with pytest.raises(sparring.SparringError, match="reset"):
        use(sparring.make_aec("reversegam"))


@pytest.mark.parametrize("position", ["f5f5", "e6f4e3f6g5d6e7f5c5"])
def test_a_bad_reset_leaves_the_game_unchanged(position):
    env = started(position="f5")
    with pytest.raises(sparring.PositionError):
        env.reset(options={"position": position})
    assert np.array_equal(env.state(), started(position="f5").state())


def test_human_mode_prints_what_ansi_returns(capsys):
    started(render_mode="human")
    assert capsys.readouterr().out == started(render_mode="ansi").render() + "\n\n"
