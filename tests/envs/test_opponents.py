"""Pools of opponents, and what the infos say of them."""

import collections
import pickle

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import GAMES, first_legal, last_legal, sample_actions
from sparring.envs.opponents import Opponents

SMALL = "sparring/Reversegam4x4-v0"
pytestmark = pytest.mark.filterwarnings("ignore:.*illegal")


def test_weights_set_how_often_each_is_met():
    pool = [first_legal, "random", first_legal, "worst"]
    envs = gymnasium.make_vec(SMALL, 4000, opponent=pool, weights=[3, 0, 1, 0])
    met = collections.Counter(envs.reset(seed=0)[1]["opponent"])
    assert sorted(met) == ["first_legal", "first_legal #2"]
    assert met["first_legal"] == pytest.approx(3000, abs=100)
    envs.set_opponent({"a": "worst", "b": "random"}, weights=np.array([1e308, 1e308]))
    assert collections.Counter(envs.reset()[1]["opponent"])["b"] == pytest.approx(2000, abs=100)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_game_keeps_its_opponent_when_the_change_waits(mode):
    envs, still = (
        gymnasium.make_vec(SMALL, 50, opponent=[first_legal, last_legal], autoreset_mode=mode)
        for _ in range(2)
    )
    still.reset(seed=1)
    began, in_first_game = envs.reset(seed=1)[1]["opponent"], np.ones(50, bool)
    for turn in range(60):
        if turn < 3:
            envs.set_opponent({f"new {turn}": "random"}, when="next_episode")
            envs = pickle.loads(pickle.dumps(envs))
        seen, _, over, _, infos = envs.step(envs.action_masks().argmax(axis=1))
        expected = still.step(still.action_masks().argmax(axis=1))[0]
        ended = infos.get("final_info", infos)["opponent"]
        assert np.array_equal(ended[over & in_first_game], began[over & in_first_game])
        in_first_game &= ~over
        assert np.array_equal(seen[in_first_game], expected[in_first_game])
    assert set(infos["opponent"]) == {"new 2"}
    assert len(envs._episodes.opponents.agents) == 1


def test_by_default_a_change_is_at_the_next_move_and_a_reset_ends_any_wait():
    env = gymnasium.make(SMALL, opponent="worst")
    env.reset(seed=0)
    env.set_opponent(["random"])
    assert env.step(env.action_masks().argmax())[4]["opponent"] == "random"
    env.set_opponent("worst", when="next_episode")
    assert env.step(env.action_masks().argmax())[4]["opponent"] == "random"
    assert env.reset(seed=0)[1]["opponent"] == "worst"


@pytest.mark.parametrize("opponent", ["random", "self"])
@pytest.mark.parametrize("name", GAMES)
def test_the_margin_comes_with_the_reward(name, opponent):
    game, rng = sparring.make_game(name), np.random.default_rng(0)
    envs = gymnasium.make_vec(game.spec.gymnasium_id, 30, opponent=opponent)
    envs.reset(seed=0)
    for _ in range(70):
        seen, rewards, *_, infos = envs.step(sample_actions(envs.action_masks(), rng))
        expected = rewards
        if name == "connect4":
            expected = rewards * (22 - seen.sum(axis=(1, 2)).max(axis=1))
        elif name != "race-to-21":
            expected = rewards * (game.rules.cells - 2 * seen.sum(axis=(1, 2)).min(axis=1))
        assert np.array_equal(infos["margin"], expected)
    envs.reset(seed=0)
    if name.startswith("reversegam"):
        assert set(envs.step(np.full(30, game.action_count - 1))[4]["margin"]) == {
            -game.rules.cells
        }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": [1]}, r"shape \(2,\)"),
        ({"weights": [0, 0]}, "not all 0"),
        ({"weights": [1, np.nan]}, "0 or more"),
        ({"weights": [2, -1]}, "0 or more"),
        ({"when": "later"}, "next_episode"),
        ({"opponent": "self", "when": "next_episode"}, "cannot wait"),
    ],
)
def test_a_bad_change_changes_nothing(options, cause):
    env = gymnasium.make(SMALL, opponent="worst")
    env.reset(seed=0)
    with pytest.raises(sparring.SparringError, match=cause):
        env.set_opponent(**{"opponent": ["random", "worst"]} | options)
    assert env.opponent == "worst"


def test_call_and_get_attr_answer_as_the_sync_vector_env_does():
    ours, theirs = (gymnasium.make_vec(SMALL, 3, mode) for mode in (None, "sync"))
    for envs in (ours, theirs):
        envs.reset(seed=0)
        envs.set_attr("opponent", "worst")
    for name in ("opponent", "action_space", "render_mode"):
        assert ours.get_attr(name) == theirs.get_attr(name)
    assert np.array_equal(ours.call("action_masks"), theirs.call("action_masks"))
    assert ours.call("set_opponent", ["random"], when="next_episode") == (None,) * 3
    with pytest.raises(sparring.SparringError, match="share opponent"):
        ours.set_attr("opponent", ["random", "worst", "worst"])


def test_an_unknown_keyword_is_pythons_own_kind_of_error_too():
    with pytest.raises(TypeError, match="unexpected keyword argument 'oponent': did you") as error:
        gymnasium.make(SMALL, oponent="random")
    assert isinstance(error.value, sparring.SparringError)


def test_a_refused_reset_leaves_the_opponent_as_it_was():
    env = gymnasium.make(SMALL, opponent="random")
    env.reset(seed=0)
    env.set_opponent("worst", when="next_episode")
    with pytest.raises(sparring.PositionError):
        env.reset(options={"position": "zz"})
    assert env.step(env.action_masks().argmax())[4]["opponent"] == "random"
    assert len(pickle.loads(pickle.dumps(env)).opponent) == 1


def test_weights_can_be_assigned():
    envs = gymnasium.make_vec(SMALL, 50, opponent=["random", "worst"], weights=[1, 0])
    envs.weights = [0, 1]
    assert (set(envs.reset(seed=0)[1]["opponent"]), envs.weights) == ({"worst"}, (0, 1))


@pytest.mark.parametrize("second", ["worst", last_legal])
def test_a_copy_keeps_a_pools_names_and_weights(second):
    env = gymnasium.make(SMALL, opponent={"a": "random", "b": second}, weights=[0, 1])
    twin = pickle.loads(pickle.dumps(env))
    assert gymnasium.make(twin.spec).reset()[1]["opponent"] == "b"
    twin.weights = [1, 0]
    assert twin.reset()[1]["opponent"] == "a"


def test_a_deque_keeps_the_latest_opponents():
    pool = collections.deque(["worst"], maxlen=2)
    envs = gymnasium.make_vec(SMALL, 50, opponent=pool)
    pool.extend(["random", "corner-best"])
    envs.set_opponent(pool, when="next_episode")
    for each in (envs, pickle.loads(pickle.dumps(envs))):
        assert set(each.reset(seed=0)[1]["opponent"]) == {"random", "corner-best"}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_games_that_are_dealt_ahead_are_those_that_are_dealt_when_due(mode, monkeypatch):
    def play():
        envs = gymnasium.make_vec(
            SMALL, 40, opponent=["worst", "random"], opening_moves=2, autoreset_mode=mode
        )
        seen = [envs.reset(seed=0)[0]]
        for turn in range(60):
            if turn == 20:
                envs.set_opponent(["corner-best", "random"], when="next_episode")
            if turn == 40:
                envs.empties = (4, 8)
            seen.append(envs.step(envs.action_masks().argmax(axis=1))[0])
        return np.array(seen).tobytes(), envs.game_state.histories, envs._episodes._next_games

    *ahead, next_games = play()
    monkeypatch.setattr(Opponents, "can_be_asked_early", False)
    assert next_games is not None
    assert play() == (*ahead, None)


def test_a_policy_that_may_be_learning_is_not_asked_early():
    def watched(observation, mask):
        asked.append(observation)
        return mask.argmax()

    asked, ended = [], 0
    envs = gymnasium.make_vec(SMALL, 40, opponent=watched, seat="second", autoreset_mode="SameStep")
    envs.reset(seed=0)
    asked.clear()
    for _ in range(12):
        ended += envs.step(sample_actions(envs.action_masks(), np.random.default_rng(0)))[2].sum()
    assert sum(each.sum() == 4 for each in asked) == ended > 40
