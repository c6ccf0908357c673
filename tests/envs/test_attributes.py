"""The keywords and attributes that the environments share."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import sparring
from helpers import last_legal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ID, RACE = "sparring/Reversegam4x6-v0", "sparring/RaceTo21-v0"
LAYOUTS = {
    "channels_first": lambda x: np.moveaxis(x, -1, -3),
    "flat": lambda x: x.reshape(*x.shape[:-3], 48),
}
MAKERS = [gymnasium.make, lambda name, **keywords: gymnasium.make_vec(name, 8, **keywords)]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dtype_and_layout(make, layout):
    plain, env = make(ID), copy.deepcopy(make(ID, dtype="float32", layout=layout))
    expected, seen = plain.reset(seed=1)[0], env.reset(seed=1)[0]
    assert (seen.dtype, seen.flags.c_contiguous) == (np.float32, True)
    assert env.observation_space.contains(seen)
    assert np.array_equal(seen, LAYOUTS[layout](expected))
    moves = [sparring.make_policy("reversegam-4x6", "worst")(each) for each in (seen, expected)]
    assert np.array_equal(*moves)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_libraries_checks_pass_in_any_layout(layout):
    check_env(gymnasium.make(ID, dtype=np.float32, layout=layout, dict_keys=("obs", "mask")))
    api_test(env := sparring.make_aec("reversegam-4x6", dtype="float32", layout=layout))
    env.reset()
    start = sparring.make_game("reversegam-4x6").init().observation[0]
    assert np.array_equal(env.last()[0]["observation"], LAYOUTS[layout](start))


@pytest.mark.parametrize("make", MAKERS)
def test_assigning_np_random_decides_the_next_games(make):
    def after(first_seed, generator_seed):
        env = make(ID, opening_moves=8)
        env.reset(seed=first_seed)
        env.np_random = np.random.default_rng(generator_seed)
        return [env.reset()[0].tolist() for _ in range(2)]

    assert after(1, 5) == after(2, 5) != after(1, 6)


@pytest.mark.parametrize("make", MAKERS)
def test_an_assignment_takes_effect_or_is_refused(make):
    env = make(RACE)
    env.opponent, env.render_mode = last_legal, "ansi"
    assert all((env.reset()[0].argmax(axis=-1) == 2).all() for _ in range(20))
    assert "Sum 2" in str(env.render())
    with pytest.raises(sparring.SparringError, match="fixed"):
        env.seat = "first"


@pytest.mark.extras
def test_set_attr_changes_the_opponent_for_stable_baselines():
    pytest.importorskip("stable_baselines3")
    envs = sparring.make_sb3_vec("race-to-21", num_envs=32)
    envs.set_attr("opponent", last_legal)
    assert envs.get_attr("opponent", 0) == [last_legal]
    assert set(envs.reset().argmax(axis=1)) == {2}


def test_a_wrapper_may_truncate_a_two_player_game():
    env = sparring.make_aec("reversegam")
    env.reset()
    env.truncations = dict.fromkeys(env.agents, True)
    for _ in env.agent_iter():
        env.step(None)
    assert env.agents == []


def test_what_cannot_be_assigned_is_refused():
    with pytest.raises(sparring.SparringError, match="opening_moves is fixed"):
        sparring.make_aec("reversegam").opening_moves = 4
    with pytest.raises(sparring.SparringError, match="Generator"):
        gymnasium.make(ID).np_random = 5


def test_a_copy_keeps_count_of_its_steps():
    envs = gymnasium.make_vec(ID, 2, max_episode_steps=2)
    masks = envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))[4]["action_mask"]
    assert copy.deepcopy(envs).step(masks.argmax(axis=1))[3].all()
