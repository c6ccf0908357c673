import copy
from multiprocessing import get_all_start_methods

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import sparring
from helpers import sample_actions

pytestmark = pytest.mark.filterwarnings("ignore:.*illegal")
OTHELLO, SMALL, RACE = "sparring/Reversegam-v0", "sparring/Reversegam4x4-v0", "sparring/RaceTo21-v0"


def assert_same(ours, theirs):
    *ours, our_infos = ours
    *theirs, their_infos = theirs
    assert data_equivalence(ours, theirs, exact=True)
    assert our_infos.keys() == their_infos.keys()
    for key in our_infos.keys() - {"final_obs"}:
        assert data_equivalence(our_infos[key], their_infos[key], exact=True), key
    for row in np.flatnonzero(our_infos.get("_final_obs", [])):
        final = our_infos["final_obs"]
        final = {key: final[key][row] for key in final} if isinstance(final, dict) else final[row]
        assert data_equivalence(final, their_infos["final_obs"][row], exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        (OTHELLO, {"opponent": ["random", "corner-best"], "opening_moves": 3}),
        (OTHELLO, {"opponent": "self"}),
        (
            SMALL,
            {"opponent": {"a": "worst", "b": "random"}, "weights": [1, 3], "max_episode_steps": 6},
        ),
        (SMALL, {"opponent": "self", "max_episode_steps": 5}),
        (SMALL, {"opponent": "self", "opening_moves": 2}),
        (SMALL, {"dict_keys": ("obs", "mask"), "opening_moves": 9}),
        (RACE, {"opponent": "optimal:epsilon=0.3", "seat": "random"}),
    ],
)
def test_equals_the_sync_vector_env(name, keywords, mode):
    ours = gymnasium.make_vec(name, 6, autoreset_mode=mode, **keywords)
    theirs = gymnasium.make_vec(name, 6, "sync", {"autoreset_mode": mode}, **keywords)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    rng, games = np.random.default_rng(0), 0
    for _ in range(150):
        masks = ours.action_masks()
        assert np.array_equal(masks, theirs.call("action_masks"))
        actions = sample_actions(masks ^ (rng.random((6, 1)) < 0.01), rng)
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        games += (ended := step[2] | step[3]).sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))
    assert games >= 12
    seeds = [None, 4, None, 2**70, 0, None]
    assert_same(ours.reset(seed=seeds), theirs.reset(seed=seeds))


@pytest.mark.parametrize("context", sorted({"fork", "spawn"} & set(get_all_start_methods())))
def test_equals_the_async_vector_env(context):
    keywords = {"opponent": ["optimal", "random"]}
    ours = gymnasium.make_vec(SMALL, 2, **keywords)
    ours.reset(seed=0)  # Solver threads have run before the fork.
    theirs = gymnasium.make_vec(SMALL, 2, "async", {"context": context}, **keywords)
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    for _ in range(30):
        actions = ours.action_masks().argmax(axis=1)
        assert_same(ours.step(actions), theirs.step(actions))
    theirs.close()


def test_the_action_on_a_next_step_reset_is_ignored():
    envs = gymnasium.make_vec(OTHELLO, 2, seat="first")
    start, _ = envs.reset(seed=0)
    assert envs.step([0, 0])[4]["forfeit"].all()
    seen, rewards, terminated, _, infos = envs.step([0, -1])
    assert np.array_equal(seen, start)
    assert not np.any([rewards, terminated, infos["forfeit"]])


@pytest.mark.parametrize(
    "actions",
    [
        [19],
        [[19, 19]],
        [19.0, 19.0],
        [19, 65],
        [19, -1],
        [True, True],
        [19, [19]],
        None,
        [19, 0],
        np.array([19, 2**64 - 1], np.uint64),
    ],
)
def test_a_bad_batch_changes_no_game(actions):
    envs = gymnasium.make_vec(OTHELLO, 2, seat="first", on_illegal="raise")
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    with pytest.raises(sparring.SparringError):
        envs.step(actions)
    assert_same(envs.step([19, 26]), twin.step([19, 26]))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_what_is_returned_is_the_callers_to_keep_or_spoil(mode):
    envs, twin = (gymnasium.make_vec(SMALL, 8, autoreset_mode=mode) for _ in range(2))
    envs.reset(seed=0)
    twin.reset(seed=0)
    kept = []
    for _ in range(30):
        actions = envs.action_masks().argmax(axis=1)
        spoiled, step = envs.step(actions), twin.step(actions)
        assert_same(spoiled, step)
        kept.append((step, copy.deepcopy(step)))
        for array in [*spoiled[:4], *spoiled[4].values(), actions]:
            if isinstance(array, np.ndarray):
                array.fill(1)
    assert all(data_equivalence(*pair, exact=True) for pair in kept)


def test_stepping_needs_a_reset_first_and_when_autoreset_is_off():
    envs = gymnasium.make_vec(OTHELLO, 1, autoreset_mode="Disabled")
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0])
    envs.reset()
    envs.step([0])
    with pytest.raises(gymnasium.error.ResetNeeded, match="reset_mask"):
        envs.step([0])


def test_over_a_gibibyte_of_observations_is_refused():
    with pytest.raises(sparring.SparringError, match="8,388,608"):
        gymnasium.make_vec(OTHELLO, 2**23 + 1)


def test_episode_statistics_and_rendering():
    envs = gymnasium.make_vec(RACE, 4, goal=3, seat="first", render_mode="ansi")
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    assert envs.step([0, 1, 0, 1])[4]["episode"]["r"].tolist() == [-1] * 4
    assert envs.render() == ("0 1 2 [3]\nSum 3 of 3",) * 4


def test_the_seat_to_move_starts_from_the_openings_themselves():
    won = {"openings": ["1 1 2", "2 2", "+1", 19], "opponent": "optimal"}
    envs = gymnasium.make_vec("sparring/RaceTo21-v0", 64, seat="to_move", **won)
    bot, (observations, infos) = sparring.make_policy("race-to-21", "optimal"), envs.reset(seed=0)
    assert set(zip(observations.argmax(axis=1), infos["player"], strict=True)) == {
        (4, 1),
        (4, 0),
        (1, 1),
        (19, 0),
    }
    envs, results = copy.deepcopy(envs), []
    for _ in range(30):
        observations, rewards, terminated, *_ = envs.step(bot(observations))
        results += rewards[terminated].tolist()
    assert (envs.seat, set(results)) == ("to_move", {1})


@pytest.mark.extras
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_gymnasiums_torch_wrappers_keep_the_opponents_names(mode):
    torch = pytest.importorskip("torch")
    envs = gymnasium.make_vec("sparring/RaceTo21-v0", 4, autoreset_mode=mode)
    envs = gymnasium.wrappers.vector.NumpyToTorch(envs)
    envs.reset(seed=0)
    for _ in range(10):
        observations, *_, infos = envs.step(torch.zeros(4, dtype=torch.int64))
        assert infos["opponent"].tolist() == ["optimal"] * 4
        assert torch.is_tensor(observations)
        assert torch.is_tensor(infos["action_mask"])
    single = gymnasium.wrappers.NumpyToTorch(gymnasium.make("sparring/RaceTo21-v0"))
    assert single.reset()[1]["opponent"] == "optimal"
