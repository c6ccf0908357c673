"""`teacher_depth` and `reward`, in every environment."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal

import sparring
from helpers import ROOT, sample_actions
from noughts import Noughts

pytestmark = pytest.mark.filterwarnings("ignore:.*illegal")
FOUR = f"{ROOT / 'examples/connect_four.py'}:connect-four"
SMALL = "reversegam-4x4"


def id_of(name):
    sparring.register_game("noughts", Noughts)
    return sparring.make_game(name).spec.gymnasium_id


def first_episodes(envs, choose):
    """Each game's first values, and the sums of its rewards, regrets and margins."""
    infos = envs.reset(seed=0)[1]
    first, sums, going = infos["action_values"], 0, np.ones(envs.num_envs, bool)
    while going.any():
        _, rewards, over, _, infos = envs.step(choose(infos))
        sums += going * np.array([rewards, infos["regret"], infos["margin"]])
        going &= ~over
    return first, *sums


def best(infos):
    return np.nan_to_num(infos["action_values"], nan=-99).argmax(axis=1)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("reversegam", {"opponent": ["random", "corner-best"], "empties": (2, 7)}),
        ("reversegam-6x6", {"opponent": "self", "max_episode_steps": 9}),
        ("reversegam-4x6", {"opponent": "self", "empties": 6}),
        (SMALL, {}),
        ("race-to-21", {"opponent": "random"}),
        ("noughts", {"opponent": "self"}),
    ],
)
def test_values_are_those_of_evaluate_and_regret_is_what_the_move_lost(name, keywords, mode):
    keywords |= {"teacher_depth": 3, "reward": "regret", "autoreset_mode": mode}
    keywords |= {"on_illegal": "forfeit"}
    envs, rng = gymnasium.make_vec(id_of(name), 8, **keywords), np.random.default_rng(0)
    game, ends, forfeits = sparring.make_game(name), 0, 0
    worst = -game.rules.max_margin
    infos, waiting = envs.reset(seed=0)[1], np.zeros(8, bool)
    for _ in range(25):
        found = sparring.evaluate(game, envs.game_state, depth=3)
        shown = infos["_exact"]  # After a reset of some games, only those.
        assert_equal(infos["action_values"][shown], found.action_values[shown])
        assert_equal(infos["exact"][shown], found.exact[shown])

        actions = sample_actions(envs.action_masks() | (rng.random((8, 1)) < 0.1), rng)
        values = np.nan_to_num(found.action_values, nan=worst)
        lost = np.where(waiting, 0, values.max(axis=1) - values[range(8), actions])
        _, rewards, terminated, truncated, infos = envs.step(actions)
        ended, final = terminated | truncated, infos.get("final_info", infos)
        assert_equal(np.where(ended, final["regret"], infos["regret"]), lost)
        assert_equal(rewards, lost / (2 * worst))
        ends, forfeits = ends + ended.sum(), forfeits + final["forfeit"].sum()
        if mode is AutoresetMode.NEXT_STEP:
            waiting = ended
        elif mode is AutoresetMode.DISABLED and ended.any():
            infos = envs.reset(options={"reset_mask": ended})[1]
    assert ends >= 8
    assert forfeits or name == "race-to-21"


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_equals_the_sync_vector_env(mode):
    keywords = {"teacher_depth": 2, "reward": "regret", "empties": (2, 6)}
    ours = gymnasium.make_vec(id_of("reversegam-6x6"), 3, autoreset_mode=mode, **keywords)
    theirs = gymnasium.make_vec(ours.spec.id, 3, "sync", {"autoreset_mode": mode}, **keywords)
    assert_equal(ours.reset(seed=1), theirs.reset(seed=1))
    for _ in range(12):
        actions = ours.action_masks().argmax(axis=1) * [1, 1, 0]  # The last is seldom legal.
        step, expected = ours.step(actions), theirs.step(actions)
        for each in (step, expected):
            each[4].pop("final_obs", None)
        assert_equal(step, expected)
        if mode is AutoresetMode.DISABLED and step[2].any():
            assert_equal(*(each.reset(options={"reset_mask": step[2]}) for each in (ours, theirs)))


@pytest.mark.parametrize("opponent", ["random", "self"])
@pytest.mark.parametrize(
    ("name", "empties"),
    [("reversegam", 8), (SMALL, None), ("race-to-21", None), ("noughts", None), (FOUR, 8)],
)
def test_perfect_play_earns_exactly_no_regret(name, empties, opponent):
    keywords = {"opponent": opponent, "empties": empties, "reward": "regret"}
    envs = gymnasium.make_vec(id_of(name), 16, teacher_depth=8, **keywords)
    _, rewards, regrets, _ = first_episodes(envs, best)
    assert not rewards.any()
    assert not regrets.any()


def test_the_optimal_agent_earns_no_regret():
    envs = gymnasium.make_vec(id_of(SMALL), 64, teacher_depth=1, reward="regret")
    optimal = sparring.make_policy(SMALL, "optimal")
    assert not first_episodes(envs, lambda _: optimal(envs.game_state.observation))[1].any()


def test_against_optimal_the_regrets_add_up_to_the_margin_that_was_missed():
    keywords = {"opponent": "optimal", "teacher_depth": 1, "reward": "regret"}
    envs = gymnasium.make_vec(id_of(SMALL), 200, on_illegal="forfeit", **keywords)
    rng = np.random.default_rng(0)

    def careless(infos):  # Now and then it forfeits, which gives the worst margin.
        return sample_actions(infos["action_mask"] | (rng.random((200, 1)) < 0.05), rng)

    first, rewards, regrets, margins = first_episodes(envs, careless)
    assert_equal(regrets, np.nanmax(first, axis=1) - margins)
    assert_equal(rewards, -regrets / 32)
    assert len(set(regrets)) > 5


@pytest.mark.parametrize("opponent", ["random", "self"])
def test_the_margin_reward_needs_no_teacher_and_the_default_stays(opponent):
    plain, taught, by_margin = (
        gymnasium.make_vec(id_of(SMALL), 32, opponent=opponent, **keywords)
        for keywords in ({}, {"teacher_depth": 1}, {"reward": "margin"})
    )
    rng, paid = np.random.default_rng(0), set()
    for envs in (plain, taught, by_margin):
        envs.reset(seed=0)
    for _ in range(20):
        actions = sample_actions(plain.action_masks() | (rng.random((32, 1)) < 0.05), rng)
        _, results, *_, infos = plain.step(actions)
        assert "regret" not in infos
        assert_equal(taught.step(actions)[1], results)
        assert_equal(by_margin.step(actions)[1], infos["margin"] / 16)
        paid |= set(infos["margin"] / 16)
    assert {-1, 0, 0.25} < paid


@pytest.mark.parametrize("opponent", ["random", "self"])
def test_under_regret_an_illegal_move_costs_most_and_does_not_end_the_game(opponent):
    keywords = {"opponent": opponent, "teacher_depth": 1, "reward": "regret"}
    envs, rng = (
        gymnasium.make_vec(id_of("reversegam-6x6"), 32, **keywords),
        np.random.default_rng(0),
    )
    legal = first_episodes(envs, lambda infos: sample_actions(infos["action_mask"], rng))[1]
    quitting = first_episodes(envs, lambda _: np.full(32, 14))[1]  # A square of the centre.
    assert quitting.max() < legal.min()

    envs.reset(seed=0)
    actions = np.where(illegal := np.arange(32) < 9, 14, envs.action_masks().argmax(axis=1))
    _, rewards, over, _, infos = envs.step(actions)
    assert_equal((rewards == -1, infos["regret"] == 72, infos["illegal"]), (illegal,) * 3)
    assert not over.any()
    assert sparring.make_game("reversegam-6x6").parse(envs.game_state.histories) == envs.game_state
    with pytest.raises(sparring.SparringError, match="outside 0 to 36"):
        envs.step(actions + 37)


def test_pettingzoo_replaces_an_illegal_move_as_its_seed_says():
    def played(seed):
        env = sparring.make_parallel("reversegam", teacher_depth=1, reward="regret")
        env.reset(seed=seed)
        for mover, other in [env.agents, env.agents[::-1]] * 3:
            _, rewards, *_, infos = env.step(dict.fromkeys(env.agents, 27))
            assert (rewards[mover], infos[mover]["illegal"]) == (-1, True)
            assert (rewards[other], infos[other]["illegal"]) == (0, False)
        return env.game_state.histories

    with pytest.warns(UserWarning, match="replaced by a random one"):
        assert played(1) == played(1) != played(2)


def test_the_single_environment_and_its_pickle():
    env = gymnasium.make(id_of("race-to-21"), teacher_depth=1, reward="regret")
    info = env.reset(options={"position": 16})[1]
    assert (info["action_values"].tolist(), info["exact"], info["regret"]) == ([-1, 1], True, 0)
    info["action_values"][:] = 0  # It is the user's own.
    for each in (pickle.loads(pickle.dumps(env)), env):
        _, reward, over, _, info = each.step(0)
        assert (reward, over, info["regret"]) == (-1, False, 2)
    with pytest.raises(sparring.SparringError, match="reward is fixed"):
        env.reward = "margin"


@pytest.mark.parametrize("reward", ["regret", "margin"])
def test_pettingzoo_pays_each_player_for_its_own_moves(reward):
    env = sparring.make_aec(SMALL, teacher_depth=1, reward=reward)
    env.reset()
    paid, lost = dict.fromkeys(env.agents, 0), dict.fromkeys(env.agents, 0)
    while env.agents:
        player = env.agent_selection
        seen, earned, over, _, info = env.last()
        paid[player], lost[player] = paid[player] + earned, lost[player] + info["regret"]
        assert_equal(~np.isnan(info["action_values"]), seen["action_mask"] == 1)
        env.step(None if over else seen["action_mask"].argmax())
        env = pickle.loads(pickle.dumps(env))
    margin = -10 - lost["player_0"] + lost["player_1"]  # Perfect play loses by 10.
    board = env.state()[:-1].reshape(16, 2).sum(axis=0)
    assert (board.sum(), board[0] - board[1]) == (16, margin)
    expected = {"player_0": margin / 16, "player_1": -margin / 16}
    assert paid == (expected if reward == "margin" else {p: -lost[p] / 32 for p in lost})


def test_the_parallel_form_counts_each_regret_once():
    env = sparring.make_parallel("race-to-21", teacher_depth=1, reward="regret")
    env.reset(options={"position": 16})
    for actions, loser in (((0, 0), "player_0"), ((0, 1), "player_1")):
        _, rewards, *_, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        assert rewards == {player: -(player == loser) for player in env.agents}
        assert rewards == {player: -info["regret"] / 2 for player, info in infos.items()}


@pytest.mark.extras
def test_stable_baselines_gets_a_lesson_at_every_step():
    pytest.importorskip("stable_baselines3")
    envs = sparring.make_sb3_vec(SMALL, num_envs=16, seed=0, teacher_depth=1, reward="regret")
    envs.reset()
    infos, wins = envs.reset_infos, 0
    for _ in range(12):
        values = np.array([info["action_values"] for info in infos])
        assert_equal(values, sparring.evaluate(SMALL, envs.game_state).action_values)
        actions = envs.action_masks().argmax(axis=1)
        _, rewards, _, infos = envs.step(actions)
        lost = np.nanmax(values, axis=1) - values[range(16), actions]
        assert [info["regret"] for info in infos] == lost.tolist() == (-32 * rewards).tolist()
        assert all(info["is_success"] == (info["margin"] > 0) for info in infos if "margin" in info)
        wins += sum(info.get("is_success", 0) for info in infos)
    assert wins


@pytest.mark.parametrize(
    ("name", "count", "keywords", "reason"),
    [
        ("reversegam", 1, {"teacher_depth": 30}, "hours a step.* at most 24"),
        ("reversegam", 4096, {"teacher_depth": 16}, "4,096 games .* at most 11"),
        ("reversegam", 1, {"teacher_depth": 0}, "teacher_depth must be"),
        ("reversegam", 1, {"reward": "regret"}, "needs a teacher"),
        ("reversegam", 1, {"reward": "regrets"}, "did you mean 'regret'"),
        (FOUR, 1, {"teacher_depth": 1}, "too large to solve .* empties"),
    ],
)
def test_an_invalid_or_too_slow_teacher_is_refused_at_once(name, count, keywords, reason):
    with pytest.raises(sparring.SparringError, match=reason):
        gymnasium.make_vec(id_of(name), count, **keywords)


@pytest.mark.parametrize(
    "make", [sparring.make_aec, lambda name, **k: gymnasium.make(id_of(name), **k)]
)
def test_a_deep_teacher_is_held_to_the_endgame(make):
    env = make("reversegam", teacher_depth=60, empties=6)
    env.reset(seed=0)
    before = env.game_state
    with pytest.raises(sparring.SparringError, match="hours"):
        env.empties = 40
    with pytest.raises(sparring.SparringError, match="hours"):
        env.reset(options={"position": "f5"})
    assert (env.empties, env.game_state) == (6, before)


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_threads_change_no_value(depth):
    seen = []
    for threads in (1, 3):
        keywords = {"teacher_depth": depth, "teacher_threads": threads, "empties": (2, 9)}
        envs = gymnasium.make_vec("sparring/Reversegam6x6-v0", 16, **keywords)
        infos = envs.reset(seed=0)[1]
        envs = pickle.loads(pickle.dumps(envs))
        seen.append(envs.step(infos["action_mask"].argmax(axis=1))[-1]["action_values"])
        assert envs.teacher_threads == threads
    assert np.array_equal(*seen, equal_nan=True)
