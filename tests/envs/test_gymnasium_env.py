import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sparring
from helpers import always_zero, first_legal, last_legal

IDS = [name for name in gymnasium.registry if name.startswith("sparring/")]
OTHELLO, RACE = "sparring/Reversegam-v0", "sparring/RaceTo21-v0"


def play_on(env):
    """The bytes of all that is seen until the game ends."""
    history, terminated = [], False
    while not terminated:
        seen, reward, terminated, _, _ = env.step(first_legal(None, env.unwrapped.action_masks()))
        history.append((seen.tobytes(), reward))
    return history


def test_the_ids():
    names = [
        "RaceTo21",
        "Reversegam",
        "Reversegam6x6",
        "Reversegam4x6",
        "Reversegam4x4",
        "Connect4",
    ]
    assert [f"sparring/{name}-v0" for name in names] == IDS


@pytest.mark.filterwarnings("ignore:.*illegal")
@pytest.mark.parametrize("keywords", [{}, {"opponent": "self"}, {"dict_keys": ("obs", "mask")}])
@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_own_checks(name, keywords):
    check_env(gymnasium.make(name, **keywords))


def test_one_seed_fixes_everything_across_processes_with_no_import():
    script = (
        "import gymnasium; env = gymnasium.make('sparring:sparring/Reversegam-v0', "
        "opening_moves=4, "
        "opponent=['random', 'worst']); env.reset(seed=5); print(env.reset()[0].tolist())"
    )
    env = gymnasium.make(OTHELLO, opening_moves=4, opponent=["random", "worst"])
    env.reset(seed=5)
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True)
        == f"{env.reset()[0].tolist()}\n"
    )


@pytest.mark.parametrize(
    ("seat", "players"), [("first", {0}), ("second", {1}), ("random", {0, 1}), (None, {0, 1})]
)
def test_seats(seat, players):
    env = gymnasium.make(OTHELLO, seat=seat)
    resets = [env.reset(seed=seed) for seed in range(30)]
    assert {info["player"] for _, info in resets} == players
    assert all(seen.sum() == 4 + info["player"] for seen, info in resets)


def test_race_defaults_to_the_seat_that_can_beat_optimal():
    env = gymnasium.make(RACE)
    seen, _ = env.reset(seed=0)
    terminated = False
    while not terminated:
        seen, reward, terminated, _, info = env.step(2 - seen.argmax() % 3)
    assert reward == 1
    assert info["action_mask"].tolist() == env.action_masks().tolist() == [1, 1]


def test_a_loss_on_the_reply_is_minus_one():
    env = gymnasium.make(RACE)
    assert env.reset(options={"position": 18})[0].argmax() == 18
    assert env.step(0)[1:3] == (-1, True)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_the_last_observation_is_from_the_learners_side():
    env = gymnasium.make(OTHELLO)
    env.reset(options={"position": "e6f4e3f6g5d6e7f5"})
    seen, reward, *_ = env.step(34)
    assert (seen.sum(axis=(0, 1)).tolist(), reward) == ([13, 0], 1)


def test_a_named_seat_holds_at_a_position():
    seen, info = gymnasium.make(OTHELLO, seat="first").reset(options={"position": "f5"})
    assert (seen.sum(), info["player"]) == (6, 0)


def test_self_play_is_one_ply_a_step_and_rewards_the_mover():
    env = gymnasium.make(RACE, opponent="self", goal=3)
    assert env.reset()[1]["player"] == 0
    seen, reward, _, _, info = env.step(0)
    assert (seen.argmax(), reward, info["player"]) == (1, 0, 1)
    assert env.step(1)[1:3] == (1, True)


def test_an_opponent_is_drawn_for_each_episode_and_can_be_swapped():
    env = gymnasium.make(RACE, opponent=[first_legal, last_legal])
    env.reset(seed=0)
    added = set()
    for _ in range(30):
        opening = env.reset()[0].argmax()
        assert env.step(0)[0].argmax() == 2 * opening + 1
        added.add(opening)
    assert added == {1, 2}
    env.set_opponent(last_legal)
    assert {env.reset()[0].argmax() for _ in range(30)} == {2}


def test_forfeits_by_either_side():
    env = gymnasium.make(OTHELLO, seat="first", opponent=always_zero)
    env.reset()
    with pytest.warns(UserWarning, match="the learner"):
        _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["forfeit"]) == (-1, True, True)
    assert env.reset()[1]["forfeit"] is False
    _, reward, terminated, _, info = env.step(19)
    assert (reward, terminated, info["forfeit"]) == (1, True, True)


def test_errors_leave_the_game_unchanged():
    env, twin = (gymnasium.make(OTHELLO, seat="first", on_illegal="raise") for _ in range(2))
    env.reset(seed=1)
    twin.reset(seed=1)
    env.set_opponent(lambda seen, mask: 1 / 0)
    for action in (0, 19.0, -1, 19):
        with pytest.raises(sparring.SparringError):
            env.step(action)
    env.set_opponent("corner-best")
    with pytest.raises(sparring.SparringError):
        env.set_opponent("nobody")
    with pytest.raises(sparring.SparringError):
        env.reset(seed=2, options={"position": "f5f5"})
    assert play_on(env) == play_on(twin)


def test_reset_never_returns_a_finished_game():
    env = gymnasium.make(RACE, opening_moves=13, seat="random")
    assert max(env.reset(seed=seed)[0].argmax() for seed in range(200)) == 20


@pytest.mark.parametrize(
    "keywords",
    [
        {"goal": 2},
        {"opening_moves": 21},
        {"opening_moves": -1},
        {"seat": "third"},
        {"opponent": []},
        {"opponent": ["self", "random"]},
        {"dict_keys": "ab"},
        {"oponent": "random"},
        {"on_illegal": "ignore"},
    ],
)
def test_impossible_settings_are_refused(keywords):
    with pytest.raises(sparring.SparringError):
        gymnasium.make(RACE, **keywords)


def test_a_position_that_the_opponent_finishes_is_refused():
    with pytest.raises(sparring.SparringError, match="before the learner's first turn"):
        gymnasium.make(RACE, seat="second").reset(options={"position": 20})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_keep_the_game_and_its_randomness(clone):
    env = gymnasium.make(OTHELLO, opponent=["random", "search:depth=1,epsilon=0.2"])
    env.reset()
    twin = clone(env)
    for _ in range(3):
        assert play_on(env) == play_on(twin)
        assert np.array_equal(env.reset()[0], twin.reset()[0])


def test_episode_statistics():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(RACE))
    env.reset(seed=0)
    steps = len(play_on(env))
    assert (list(env.return_queue), list(env.length_queue)) == ([-1], [steps])


@pytest.mark.extras
def test_record_video(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gymnasium.make("sparring/Reversegam4x4-v0", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(
        env, str(tmp_path / "videos"), episode_trigger=lambda _: True
    )
    env.reset(seed=0)
    play_on(env)
    env.close()
    with moviepy.VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as video:
        assert video.size == [256, 288]
