"""Real trainers on the environments, and the examples as users run them."""

import copy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import ROOT

PINNED = pytest.mark.pinned


@pytest.fixture
def maskable_ppo():
    return pytest.importorskip("sb3_contrib").MaskablePPO


@pytest.mark.parametrize(
    ("needs", "command", "shows"),
    [
        ("sb3_contrib", "maskable_ppo.py --steps 8192", "vs corner-best"),
        ("torch", "ppo.py --steps 1024 --snapshots 2 --snapshot-every 1", "Elo"),
        ("tianshou", "collect_tianshou.py", "one_learner: 20 episodes"),
        ("torchrl", "train_torchrl.py", "vector: mean result +"),
        ("torch", "predict_moves.py --games 300", "vs corner-best"),
        ("torch", "distil.py --positions 300 --games 12", "exam: optimal rate"),
        ("torch", "distil.py --positions 100 --games 0 --target move", "exam: optimal rate"),
        ("pgx", "train_jax.py --updates 10", "vs corner-best"),
        pytest.param("ray", "train_rllib.py --iterations 2", "vs corner-best", marks=PINNED),
        pytest.param("agilerl", "train_agilerl.py --steps 200", "optimal rate", marks=PINNED),
    ],
)
def test_examples_run_with_no_illegal_move(needs, command, shows, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray then keeps to the loopback.
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    pytest.importorskip(needs)
    run = subprocess.run(
        [sys.executable, *command.split()], cwd=ROOT / "examples", capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert shows in run.stdout
    assert "illegal" not in run.stdout + run.stderr


@pytest.mark.parametrize("seed", range(3))
def test_maskable_ppo_learns_every_winning_move_of_race(maskable_ppo, seed):
    envs = sparring.make_sb3_vec("race-to-21", num_envs=64)
    # At a steady rate, a rare sum's move is unlearned now and then.
    settings = {"n_epochs": 4, "ent_coef": 0.05, "learning_rate": lambda left: 3e-3 * left}
    model = maskable_ppo("MlpPolicy", envs, n_steps=16, batch_size=256, seed=seed, **settings)
    grade = sparring.grade("race-to-21", model.learn(30_000))
    assert (grade.kept, grade.decisive) == (13, 13)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name", [name for name in gymnasium.registry if name.startswith("sparring/")]
)
def test_stable_baselines_own_checks(name):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gymnasium.make(name, render_mode="rgb_array"), skip_render_check=False)


def test_the_vec_env_equals_a_dummy_vec_env():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    ours = sparring.make_sb3_vec("reversegam-4x4", num_envs=3, seed=5)
    theirs = vec_env.DummyVecEnv([lambda: gymnasium.make("sparring/Reversegam4x4-v0")] * 3)
    theirs.seed(5)
    assert np.array_equal(ours.reset(), theirs.reset())
    for step in range(40):
        if step == 20:
            ours.env_method("set_opponent", "worst")
            theirs.env_method("set_opponent", "worst")
        masks = ours.env_method("action_masks")
        assert np.array_equal(masks, theirs.env_method("action_masks"))
        (*arrays, infos), (*expected, expected_infos) = (
            envs.step(np.argmax(masks, 1)) for envs in (ours, theirs)
        )
        assert all(map(np.array_equal, arrays, expected))
        for row in np.flatnonzero(arrays[2]):
            assert np.array_equal(
                infos[row]["terminal_observation"], expected_infos[row]["terminal_observation"]
            )


def test_monitor_and_callback_accept_it_and_the_model_is_an_agent_everywhere(
    maskable_ppo, tmp_path
):
    from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
    from stable_baselines3.common.vec_env import VecMonitor

    game = "reversegam-4x4"
    envs, evaluation = (
        VecMonitor(sparring.make_sb3_vec(game, num_envs=8, on_illegal="raise")) for _ in range(2)
    )
    callback = MaskableEvalCallback(
        evaluation, eval_freq=16, best_model_save_path=str(tmp_path), verbose=0
    )
    model = maskable_ppo("MlpPolicy", envs, n_steps=16, seed=0).learn(256, callback=callback)
    assert (tmp_path / "best_model.zip").exists()
    assert envs.episode_count > 10
    envs.env_method("set_opponent", model)
    model.learn(128).save(tmp_path / "model.zip")

    def predict(observation, mask):
        return model.predict(observation, action_masks=mask, deterministic=True)[0]

    results = [
        sparring.match(game, agent, "random", games=100)
        for agent in (predict, model, tmp_path / "model.zip")
    ]
    results.append(sparring.match(game, model, "random", games=100, workers=2))
    assert len({(result.wins, result.discs, result.forfeits) for result in results}) == 1
    env = copy.deepcopy(gymnasium.make("sparring/Reversegam4x4-v0", opponent=model, seat="second"))
    assert env.reset()[0].sum() == 5
    with pytest.raises(sparring.SparringError, match="not trained on reversegam"):
        sparring.make_policy("reversegam", tmp_path / "model.zip")


@pytest.mark.parametrize("algorithm", ["PPO", "DQN", "QRDQN"])
@pytest.mark.parametrize(
    ("policy", "dict_keys"), [("MlpPolicy", None), ("MultiInputPolicy", ("obs", "mask"))]
)
def test_models_that_know_no_masks_are_masked(algorithm, policy, dict_keys, tmp_path):
    library = pytest.importorskip("sb3_contrib" if algorithm == "QRDQN" else "stable_baselines3")
    envs = sparring.make_sb3_vec("reversegam-4x4", num_envs=2, dict_keys=dict_keys)
    getattr(library, algorithm)(policy, envs).save(tmp_path / "model.zip")
    assert sparring.match(
        "reversegam-4x4", tmp_path / "model.zip", "random", games=50
    ).forfeits == (0, 0)


def test_a_foreign_zip_is_a_clear_error(maskable_ppo, tmp_path):
    np.savez(tmp_path / "foreign", x=[1])
    with pytest.raises(sparring.SparringError, match="not a Stable-Baselines3 model"):
        sparring.make_policy(
            "reversegam", (tmp_path / "foreign.npz").rename(tmp_path / "foreign.zip")
        )


@PINNED
def test_supersuit_batches_the_parallel_form_for_a_learner(maskable_ppo):
    supersuit = pytest.importorskip("supersuit")
    from stable_baselines3.common.vec_env import VecEnvWrapper

    class Masked(VecEnvWrapper):
        """The side that is not to move has no legal action, and whatever it picks is ignored."""

        def reset(self):
            self.seen = self.venv.reset()
            return self.seen

        def step_wait(self):
            self.seen, *rest = self.venv.step_wait()
            return self.seen, *rest

        def has_attr(self, name):
            return name == "action_masks"

        def env_method(self, name):
            masks = self.seen["action_mask"]
            return list(masks | ~masks.any(axis=1, keepdims=True))

    env = sparring.make_parallel("reversegam-4x4", on_illegal="raise")
    envs = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(env), 4, base_class="stable_baselines3"
    )
    model = maskable_ppo("MultiInputPolicy", Masked(envs), n_steps=32).learn(512)
    assert model.num_timesteps == 512
    assert np.abs(model.rollout_buffer.rewards).sum() >= 8


def test_the_notebook_runs_and_shows_pictures(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples/race_to_21.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in each for each in shown) == 2
    pages = [each["text/html"] for each in shown if "text/html" in each]
    assert [sum(tag in page for page in pages) for tag in ("<img", "<iframe")] == [1, 1]
    assert any("13 of 13" in page for page in pages)
