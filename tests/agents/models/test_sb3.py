"""A Stable-Baselines3 model plays what its own `predict` plays, or is refused with the reason."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import ReshapeObservation, TransformObservation

import sparring

contrib = pytest.importorskip("sb3_contrib")
vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
GAME, ID = "reversegam-4x4", "sparring/Reversegam4x4-v0"


def learned(envs, policy="MlpPolicy"):
    return contrib.MaskablePPO(policy, envs, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(
        32
    )


def games_of(agent, **keywords):
    games = []
    sparring.match(GAME, agent, "random", games=40, on_game=games.append, **keywords)
    return [each.actions for each in games]


def through_predict(model, feed):
    return games_of(
        lambda seen, mask: model.predict(feed(seen, mask), action_masks=mask, deterministic=True)[0]
    )


def wrapped(change, shape, dtype=np.int8):
    return TransformObservation(
        gymnasium.make(ID), change, gymnasium.spaces.Box(-1, 1, shape, dtype)
    )


def channels_first(seen, mask=None):
    return seen.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("make", "feed"),
    [
        (lambda: sparring.make_sb3_vec(GAME, num_envs=2, layout="channels_first"), channels_first),
        (
            lambda: sparring.make_sb3_vec(GAME, num_envs=2, layout="flat"),
            lambda seen, _: seen.ravel(),
        ),
        (lambda: wrapped(channels_first, (2, 4, 4)), channels_first),
        (
            lambda: wrapped(lambda seen: channels_first(seen).ravel(), (32,)),
            lambda seen, _: channels_first(seen).ravel(),
        ),
        (
            lambda: ReshapeObservation(gymnasium.make(ID), (2, 4, 4)),
            lambda seen, _: seen.reshape(2, 4, 4),
        ),
    ],
)
def test_each_layout_is_fed_as_in_training(make, feed, tmp_path):
    model = learned(make())
    model.save(tmp_path / "model.zip")
    assert games_of(model) == games_of(tmp_path / "model.zip") == through_predict(model, feed)


@pytest.mark.parametrize("keys", [None, ("obs", "mask")])
def test_a_normalised_model_gets_its_statistics(keys, tmp_path):
    envs = vec_env.VecNormalize(
        sparring.make_sb3_vec(GAME, num_envs=2, dtype="float32", dict_keys=keys)
    )
    model = learned(envs, "MultiInputPolicy" if keys else "MlpPolicy")
    model.save(path := tmp_path / "model.zip")
    envs.save(statistics := tmp_path / "a+b.pkl")
    expected = through_predict(
        model, lambda seen, mask: envs.normalize_obs({"obs": seen, "mask": mask} if keys else seen)
    )
    assert games_of(model) == games_of(f"{path}:normalize={statistics}") == expected
    assert games_of(copy.deepcopy(sparring.make_policy(GAME, model))) == expected
    for without in (path, type(model).load(path)):
        with pytest.raises(sparring.SparringError, match="normalize=FILE"):
            sparring.make_policy(GAME, without)
    with pytest.raises(sparring.SparringError, match="not this model's VecNormalize"):
        sparring.make_policy(GAME, f"{path}:normalize={path}")


def test_normalising_integer_observations_warns():
    with pytest.warns(UserWarning, match='dtype="float32"'):
        sparring.make_policy(
            GAME, learned(vec_env.VecNormalize(sparring.make_sb3_vec(GAME, num_envs=2)))
        )


def test_normalising_only_rewards_changes_no_move(tmp_path):
    model = learned(vec_env.VecNormalize(sparring.make_sb3_vec(GAME, num_envs=2), norm_obs=False))
    model.save(tmp_path / "model.zip")
    assert games_of(tmp_path / "model.zip") == through_predict(model, lambda seen, _: seen)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: contrib.ARS("LinearPolicy", gymnasium.make(ID)), "ARS"),
        (lambda: contrib.RecurrentPPO("MlpLstmPolicy", gymnasium.make(ID)), "recurrent"),
        (
            lambda: learned(vec_env.VecFrameStack(sparring.make_sb3_vec(GAME, num_envs=2), 3)),
            "stack of 3",
        ),
        (lambda: learned(wrapped(lambda seen: 2 * seen - 1, (4, 4, 2))), "wrapper"),
    ],
)
def test_other_kinds_are_refused_as_what_they_are(make, cause, tmp_path):
    (model := make()).save(tmp_path / "model.zip")
    for given in (model, tmp_path / "model.zip"):
        with pytest.raises(sparring.SparringError, match=cause):
            sparring.make_policy(GAME, given)


class Mirroring(gymnasium.Wrapper):
    """No ObservationWrapper, so only what it has handed on shows what it does."""

    def reset(self, **keywords):
        seen, info = super().reset(**keywords)
        return seen[::-1], info

    def step(self, action):
        seen, *rest = super().step(action)
        return seen[::-1], *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: wrapped(lambda seen: seen[::-1], (4, 4, 2)),
        lambda: wrapped(lambda seen: seen[..., ::-1], (4, 4, 2)),
        lambda: wrapped(lambda seen: seen.transpose(1, 0, 2), (4, 4, 2)),
        lambda: wrapped(lambda seen: seen.T, (2, 4, 4)),
        lambda: Mirroring(gymnasium.make(ID)),
    ],
)
def test_a_wrapper_that_gives_other_positions_of_the_game_is_refused(make):
    with pytest.raises(sparring.SparringError, match="cannot reproduce"):
        sparring.make_policy(GAME, learned(make()))


def test_a_model_that_has_seen_nothing_takes_its_layout_from_its_env_or_by_name(tmp_path):
    envs = sparring.make_sb3_vec(GAME, num_envs=2, layout="flat_channels_first")
    (model := contrib.MaskablePPO("MlpPolicy", envs, seed=0)).save(path := tmp_path / "model.zip")
    with pytest.raises(sparring.SparringError, match="several layouts"):
        games_of(path)
    expected = through_predict(model, lambda seen, _: channels_first(seen).ravel())
    assert games_of(model) == games_of(f"{path}:layout=channels_first") == expected


def test_checkpoints_of_a_run_without_a_seed_are_one_run(tmp_path):
    from stable_baselines3.common.callbacks import CheckpointCallback

    def summary_of(pattern):
        paths = enumerate(sorted(tmp_path.glob(pattern)))
        matches = [sparring.match(GAME, path, "random", games=20, seed=n) for n, path in paths]
        return sparring.summarize({"ppo": matches})

    for run in "ab":
        model = contrib.MaskablePPO("MlpPolicy", gymnasium.make(ID), n_steps=16, batch_size=16)
        model.learn(32, CheckpointCallback(16, tmp_path, run))
    assert summary_of("*_32_steps.zip").rows[0]["seeds"] == 2
    with pytest.raises(sparring.SparringError, match="one training run"):
        summary_of("a_*.zip")


def test_a_model_loaded_with_its_env_gets_the_same_checks(tmp_path):
    def reloaded(make, env=None):
        learned(make()).save(tmp_path / "model.zip")
        return contrib.MaskablePPO.load(tmp_path / "model.zip", env=env or make())

    model = reloaded(lambda: wrapped(lambda seen: channels_first(seen).ravel(), (32,)))
    assert games_of(model) == through_predict(model, lambda seen, _: channels_first(seen).ravel())
    with pytest.raises(sparring.SparringError, match="wrapper"):
        games_of(reloaded(lambda: wrapped(lambda seen: 2 * seen - 1, (4, 4, 2))))

    def plain():
        return sparring.make_sb3_vec(GAME, num_envs=2, dtype="float32")

    with pytest.raises(sparring.SparringError, match="VecNormalize"):
        games_of(reloaded(lambda: vec_env.VecNormalize(plain()), plain()))
    envs = vec_env.VecNormalize(plain())
    model = reloaded(lambda: envs)
    count = envs.obs_rms.count
    assert games_of(model) == through_predict(model, lambda seen, _: envs.normalize_obs(seen))
    assert (envs.obs_rms.count, envs.training) == (count, True)


def test_a_shape_that_is_no_layout_is_refused():
    space = gymnasium.spaces.Box(0, 1, (2, 6, 4), np.int8)
    env = TransformObservation(gymnasium.make("sparring/Reversegam4x6-v0"), np.transpose, space)
    with pytest.raises(sparring.SparringError, match="no layout"):
        sparring.make_policy("reversegam-4x6", learned(env))


@pytest.mark.parametrize("normalises", [False, True])
def test_a_snapshot_stays_as_it_was_while_the_model_learns(normalises):
    envs = sparring.make_sb3_vec(GAME, num_envs=2, dtype="float32", layout="channels_first")
    model = learned(vec_env.VecNormalize(envs) if normalises else envs)
    snapshot, before = sparring.torch_policy(model, copy=True), games_of(model)
    envs.env_method("set_opponent", ["random", snapshot])
    model.learn(256, reset_num_timesteps=False)
    assert games_of(snapshot) == games_of(snapshot, workers=2) == before != games_of(model)
    assert (
        games_of(pickle.loads(pickle.dumps(snapshot)))
        == games_of(copy.deepcopy(snapshot))
        == before
    )


def test_a_model_samples_by_the_games_keys(tmp_path):
    model = learned(sparring.make_sb3_vec(GAME, num_envs=2))
    model.save(tmp_path / "a.zip")
    sampling = sparring.torch_policy(model, temperature=1)
    assert games_of(sampling) == games_of(f"{tmp_path}/a.zip:temperature=1") != games_of(model)
    assert games_of(sampling) == games_of(copy.deepcopy(sparring.make_policy(GAME, sampling)))
    envs = gymnasium.make_vec(ID, 256, opponent=sampling, seat="second")
    assert len(np.unique(envs.reset(seed=0)[0], axis=0)) == 4
