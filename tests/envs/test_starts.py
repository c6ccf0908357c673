"""Where episodes begin: `empties`, changes between episodes, and positions given to `reset`."""

import pickle

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

import sparring
from helpers import ROOT
from noughts import Noughts

GAME, ID = sparring.make_game("reversegam-6x6"), "sparring/Reversegam6x6-v0"
RACE = "sparring/RaceTo21-v0"
MAKERS = {
    "single": lambda **keywords: gymnasium.make(ID, **keywords),
    "vector": lambda **keywords: gymnasium.make_vec(ID, 2, **keywords),
    "aec": lambda **keywords: sparring.make_aec(GAME, **keywords),
    "parallel": lambda **keywords: sparring.make_parallel(GAME, **keywords),
}
every_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def empties_in(state):
    return set((state.observation.sum(axis=3) == 0).sum(axis=(1, 2)).tolist())


def after_reset(env, **keywords):
    env.reset(**keywords)
    return env.game_state


def remembering(observation, action_mask, history):
    assert np.array_equal(GAME.parse([history]).observation[0], observation)
    return action_mask.argmax()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("opponent", ["self", remembering])
def test_every_episode_begins_in_the_range_and_a_change_waits_for_the_next(opponent, mode):
    envs = gymnasium.make_vec(ID, 16, opponent=opponent, empties=(2, 4), autoreset_mode=mode)
    before = after_reset(envs, seed=0)
    assert empties_in(before) == {2, 3, 4}
    envs.set_attr("empties", (7, 8))
    assert (envs.game_state, envs.get_attr("empties")[0]) == (before, (7, 8))
    begun, over = set(), np.zeros(16, bool)
    for _ in range(14):
        observations, _, ended, *_ = envs.step(envs.action_masks().argmax(axis=1))
        state = envs.game_state
        assert np.array_equal(state.observation, observations)
        going = state[~state.terminated]
        assert GAME.parse(going.histories) == going
        begun, over = begun | empties_in(state[ended if mode == "SameStep" else over]), ended
    assert begun == {7, 8}


def test_episodes_seldom_begin_alike():
    state = after_reset(gymnasium.make_vec(ID, 4000, empties=12), seed=0)
    assert empties_in(state) == {12}
    assert len(set(GAME.format(state))) > 3800


def test_other_games_count_their_moves_left():
    sparring.register_game("noughts", Noughts)
    race = gymnasium.make_vec(RACE, 64, empties=(2, 4))
    assert set(race.reset(seed=0)[0].argmax(axis=1)) == {17, 18, 19}
    noughts = sparring.make_game("noughts").spec.gymnasium_id
    assert set(gymnasium.make_vec(noughts, 9, empties=6).reset()[0].sum(axis=(1, 2))) == {3}
    four = sparring.make_game(f"{ROOT / 'examples/connect_four.py'}:connect-four")
    envs = gymnasium.make_vec(four.spec.gymnasium_id, 32, empties=(30, 31))
    assert empties_in(after_reset(envs, seed=0)) == {30, 31}


def test_a_named_seat_gets_positions_in_which_it_is_to_move():
    state = after_reset(gymnasium.make_vec(ID, 64, empties=(20, 21), seat="second"), seed=0)
    assert set(state.current_player) == {1}
    assert empties_in(state) <= {20, 21}
    with pytest.raises(sparring.SparringError, match="second player is hardly ever to move"):
        gymnasium.make(ID, empties=30, seat="second")


@every_kind
def test_assignments_replace_each_other_and_survive_a_pickle(make):
    env, sampled = make(opening_moves=2), sparring.sample_positions(GAME, 1, empties=20)
    env.empties = 5
    env.openings = None  # That is not the one in force.
    env = pickle.loads(pickle.dumps(env))
    assert (env.empties, empties_in(after_reset(env))) == (5, {5})
    env.empties = None
    assert empties_in(after_reset(env)) <= {29, 30}  # The opponent may have moved.

    env = make(empties=5)
    env.openings = sampled
    assert env.empties is None
    histories = after_reset(pickle.loads(pickle.dumps(env))).histories
    assert histories[0][: len(sampled.histories[0])] == sampled.histories[0]


@every_kind
def test_a_seed_fixes_later_episodes_through_a_change_and_a_pickle(make):
    def later(seed, copied):
        env = make()
        env.reset(seed=seed)
        env.empties = (4, 12)
        env.reset()
        return after_reset(pickle.loads(pickle.dumps(env)) if copied else env)

    assert later(1, False) == later(1, True) != later(2, False)


@every_kind
def test_bad_starts_are_refused_and_change_nothing(make):
    for keywords in ({"openings": ["c2"]}, {"opening_moves": 2}):
        with pytest.raises(sparring.SparringError, match="not both"):
            make(empties=4, **keywords)
    env = make(empties=4)
    with pytest.raises(sparring.SparringError, match="call reset"):
        _ = env.game_state
    for name, value in (("empties", 33), ("empties", "4"), ("openings", ["a1"])):
        with pytest.raises(sparring.SparringError, match=name):
            setattr(env, name, value)
    assert empties_in(after_reset(env)) == {4}


@every_kind
def test_a_state_is_a_position_to_reset_to(make):
    state = sparring.sample_positions(GAME, 3, empties=9)
    shown = after_reset(env := make(), options={"position": state[1]})[0]
    assert (shown, shown.histories) == (state[1], state[1].histories)
    with pytest.raises(sparring.SparringError, match=r"one position.* not 3"):
        env.reset(options={"position": state})


def test_set_attr_takes_one_value_or_the_same_for_each_game():
    envs = gymnasium.make_vec(ID, 2, seat="to_move")
    for given, empties in (((3, 9), (3, 9)), ([(3, 9)] * 2, (3, 9)), ([None] * 2, None), (7, 7)):
        envs.set_attr("empties", given)
        assert envs.empties == empties
    for given in (["c2", "b3"], [["c2", "b3"]] * 2, GAME.parse(["c2", "b3"])):
        envs.set_attr("openings", given)
        assert GAME.parse(envs.openings) == GAME.parse(["c2", "b3"])
    with pytest.raises(sparring.SparringError, match="empties must be"):
        envs.set_attr("empties", [(1, 2), (3, 4)])


@pytest.mark.parametrize("key", ["position", "positions"])
def test_a_vector_reset_takes_a_batch(key):
    envs = gymnasium.make_vec(ID, 4, opponent=remembering)
    state = sparring.sample_positions(GAME, 4, empties=(6, 30))
    for batch in (GAME.format(state), list(state), state.histories, state):
        assert after_reset(envs, options={key: batch}) == state
    assert envs.get_attr("game_state") == tuple(state)
    envs.step(envs.action_masks().argmax(axis=1))
    mask, before = np.array([False, True, False, True]), envs.game_state
    for batch in (state, state[mask]):
        after = after_reset(envs, options={key: batch, "reset_mask": mask})
        assert (after[mask], after[~mask]) == (state[mask], before[~mask])
    with pytest.raises(sparring.SparringError, match="each of the 4 games, not 3"):
        envs.reset(options={key: state[:3]})


def test_numbers_are_one_games_actions_unless_they_are_called_positions():
    envs = gymnasium.make_vec(RACE, 2)
    assert envs.reset(options={"position": [1, 1]})[0].argmax(axis=1).tolist() == [4, 4]
    assert envs.reset(options={"positions": [1, 7]})[0].argmax(axis=1).tolist() == [1, 7]
    with pytest.raises(sparring.PositionError, match="game 1: cannot reset to a finished"):
        envs.reset(options={"positions": [1, 21]})


def test_the_state_of_a_finished_game_has_its_rewards():
    env = gymnasium.make(RACE, opponent="optimal")
    for position, rewards in ((19, [1, -1]), (18, [-1, 1])):
        env.reset(options={"position": position})
        env.step(1)
        assert (env.game_state.rewards.tolist(), env.game_state.histories) == ([rewards], [None])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_check_passes():
    api_test(sparring.make_aec(GAME, empties=(4, 9), teacher_depth=2, reward="regret"))


@pytest.mark.extras
def test_stable_baselines_changes_the_start_in_each_of_its_ways():
    pytest.importorskip("stable_baselines3")
    envs = sparring.make_sb3_vec(GAME, num_envs=2, empties=3)
    changes = {
        3: lambda: None,
        4: lambda: envs.set_attr("empties", (4, 4)),
        5: lambda: envs.env_method("set_attr", "empties", 5),
        6: lambda: envs.env_method("set_wrapper_attr", "empties", 6),
        7: lambda: setattr(envs, "empties", 7),
    }
    for empties, change in changes.items():
        change()
        assert empties_in(after_reset(envs)) == {empties}
    envs.set_options([{"position": "c2"}, {"position": "b3"}])
    envs.reset()
    assert envs.get_attr("game_state") == list(GAME.parse(["c2", "b3"]))
