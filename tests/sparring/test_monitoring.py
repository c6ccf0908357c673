"""Watching a training run: ratings, TensorBoard's events, callbacks and numbered checkpoints."""

import json
import math
import pickle
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT
from sparring import monitoring, training

SMALL, RACE = "reversegam-4x4", "race-to-21"
ALWAYS = 1e-9
TINY_ALPHAZERO = "alphazero:width=8,blocks=1,simulations=2,games_in_round=32"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def events():
    """What TensorBoard's own reader finds in a folder: each tag's values, by step."""
    pytest.importorskip("tensorboardX")
    reader = pytest.importorskip("tensorboard.backend.event_processing.plugin_event_accumulator")

    def read(folder):
        found = reader.EventAccumulator(str(folder)).Reload()
        return {
            tag: [(each.step, *each.tensor_proto.float_val) for each in found.Tensors(tag)]
            for tag in found.Tags()["tensors"]
        }

    return read


def near(pairs):
    return [(step, pytest.approx(value, rel=1e-6)) for step, value in pairs]


def weights(agent):
    return {name: array.tobytes() for name, array in agent.agent.arrays().items()}


@pytest.mark.parametrize(
    ("game", "learner", "games"),
    [
        (RACE, "tabular", 750),
        (SMALL, "ntuple", 750),
        pytest.param(RACE, TINY_ALPHAZERO, 96, marks=pytest.mark.extras),
    ],
)
def test_watching_changes_nothing_that_is_learned(game, learner, games):
    if learner == TINY_ALPHAZERO:
        pytest.importorskip("torch")
    run = {"learner": learner, "games": games, "seed": 3}
    watched = sparring.train(game, **run, rate_every=ALWAYS, checkpoint_dir="c", checkpoint_every=1)
    assert len(watched.ratings) == 3
    assert weights(watched) == weights(sparring.train(game, **run))


def test_the_curve_is_still_pairs_and_its_elo_is_what_rate_gives():
    agent = sparring.train(SMALL, learner="ntuple", games=750, seed=2, rate_every=3600)
    assert [(games, score) for games, score in agent.curve] == agent.curve
    assert np.array(agent.curve).shape == (3, 2)
    assert json.loads(json.dumps(agent.curve)) == [[p.games, p.score] for p in agent.curve]
    assert [point.elo is not None for point in agent.curve] == [True, False, True]
    rating, last = sparring.rate(SMALL, agent, seed=2 + 750), agent.ratings[-1]
    assert (agent.curve[-1].elo, (last["low"], last["high"])) == (rating.elo, rating.interval)
    assert pickle.loads(pickle.dumps(agent.curve))[-1].elo == rating.elo
    assert pickle.loads(pickle.dumps(agent)).ratings == agent.ratings


@pytest.mark.parametrize("release", ["ntuple.npz", "tabular.npz"])
def test_a_released_agent_is_rated_as_it_goes_on(release):
    game = SMALL if "ntuple" in release else RACE
    path = ROOT / "tests/storage/fixtures/0.2.0" / release
    agent = sparring.train(game, resume=path, games=250, rate_every=60)
    assert [(point.games, point.elo is None) for point in agent.curve] == [
        (250, True),
        (500, False),
    ]


def test_an_unrated_run_saves_the_same_bytes_every_time():
    for name in ("a.npz", "b.npz"):
        sparring.train(RACE, games=500, checkpoint=name)
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()


def test_rating_and_the_callback_stay_outside_the_budget_of_seconds(monkeypatch):
    now = [0.0]

    def taking(seconds, function):
        def slow(*arguments):
            now[0] += seconds
            return function(*arguments)

        return slow

    tabular = training.LEARNERS["tabular"]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(tabular, "learn", taking(1, tabular.learn))
    monkeypatch.setattr(training, "rate_and_examine", taking(100, training.rate_and_examine))
    speeds = []
    callback = taking(100, lambda _, metrics: speeds.append(metrics["time/games_per_second"]))
    agent = sparring.train(RACE, seconds=8, rate_every=3, callback=callback)
    assert (agent.games, speeds) == (2000, [250] * 8)
    agent = sparring.train(RACE, seconds=1, rate_every=3, resume=agent)
    assert [row["seconds"] for row in agent.ratings] == [1, 4, 7, 8, 9]


def test_a_callback_sees_every_round_and_can_end_the_run():
    losses = []

    def callback(agent, metrics):
        losses.append(metrics["train/value_loss"])
        return agent.games < 5000

    agent = sparring.train(
        RACE, games=10**6, callback=callback, rate_every=3600, checkpoint="a.npz"
    )
    assert (agent.games, agent.partial, len(losses)) == (5000, True, 20)
    assert losses[0] > 0.01
    assert losses[-1] == 0  # The table is then exact.
    assert (agent.curve[-1].games, agent.ratings[-1]["optimal_rate"]) == (5000, 1)
    assert sparring.train(RACE, resume="a.npz", games=1).ratings == agent.ratings


def test_an_error_in_the_callback_keeps_the_agent():
    with pytest.raises(ZeroDivisionError) as stopped:
        sparring.train(RACE, callback=lambda agent, metrics: 1 / 0)
    assert stopped.value.partial.games == 250


def test_ctrl_c_during_a_rating_keeps_the_agent(monkeypatch):
    def interrupted(*arguments, **options):
        raise sparring.Interrupted("half a rating")

    monkeypatch.setattr(monitoring, "rate", interrupted)
    with pytest.raises(sparring.Interrupted) as stopped:
        sparring.train(RACE, rate_every=1)
    assert (stopped.value.partial.games, stopped.value.partial.ratings) == (250, [])


def test_a_bound_is_saved_as_json_and_logged_as_a_bound():
    agent = sparring.train(RACE, games=1, rate_every=1)
    agent.history.ratings[0] |= {"bound": "lower", "high": math.inf}
    agent.save("a.npz")
    json.loads(str(np.load("a.npz")["settings"]), parse_constant=pytest.fail)
    again = sparring.train(RACE, resume="a.npz", games=1)
    assert (again.ratings, again.curve[0].bound) == (agent.ratings, "lower")
    tags = {"eval/elo", "eval/elo_low", "eval/elo_is_lower_bound", "exam/optimal_rate"}
    assert monitoring.rating_metrics(again.ratings[0]).keys() == tags


def test_numbered_checkpoints_hold_the_agent_as_it_was_and_are_never_overwritten(cli):
    keep = {"checkpoint_dir": "a/b", "checkpoint_every": 600}
    sparring.train(SMALL, learner="ntuple", games=1300, **keep)
    saved = {path: path.read_bytes() for path in sorted(Path("a/b").iterdir())}
    assert [path.name for path in saved] == ["000000750.npz", "000001250.npz", "000001300.npz"]
    then, shorter = np.load("a/b/000000750.npz"), sparring.train(SMALL, learner="ntuple", games=750)
    assert then["weights"].tobytes() == weights(shorter)["weights"]
    for resume in (None, "a/b/000000750.npz"):
        with pytest.raises(sparring.SparringError, match=r"resume from a/b/000001300\.npz"):
            sparring.train(SMALL, learner="ntuple", games=1, resume=resume, **keep)
    cli("train", SMALL, "--resume", "a/b/000001300.npz", "--checkpoint-dir", "a/b", "--games", 1)
    assert all(path.read_bytes() == contents for path, contents in saved.items())
    assert Path("a/b/000001301.npz").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate_every": 0}, "rate_every must be a number of seconds"),
        ({"callback": lambda agent: None}, r"function of \(agent, metrics\)"),
        ({"checkpoint_every": 5}, "needs a checkpoint_dir"),
        ({"checkpoint_dir": "file"}, "it is a file"),
        ({"log_dir": "runs"}, r"tensorboardX is not installed.*\[tensorboard\]"),
    ],
)
def test_bad_options_are_refused_before_any_training(options, cause, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX.event_file_writer", None)
    Path("file").touch()
    with pytest.raises(sparring.SparringError, match=cause) as refused:
        sparring.train(RACE, **options)
    assert refused.value.partial is None
    assert [path.name for path in Path().iterdir()] == ["file"]


@pytest.mark.extras
def test_tensorboard_reads_what_was_measured(events):
    game, seen = "reversegam-6x6", []
    agent = sparring.train(
        game, games=750, log_dir="runs/a", rate_every=3600, callback=lambda _, m: seen.append(m)
    )
    logged, marks = events("runs/a"), sparring.grade(game, agent, exam=True, seed=750)
    assert logged.pop("eval/score") == near(agent.curve)
    for tag, key in {"elo": "elo", "elo_low": "low", "elo_high": "high"}.items():
        assert logged.pop(f"eval/{tag}") == near((row["games"], row[key]) for row in agent.ratings)
    assert logged.pop("exam/optimal_rate")[1:] == near([(750, marks.optimal_rate)])
    assert logged.pop("exam/discs_lost")[1:] == near([(750, marks.discs_lost)])
    for tag in ("train/value_loss", "time/games_per_second"):
        assert logged.pop(tag) == near(zip((250, 500, 750), (m[tag] for m in seen), strict=True))
    assert not logged


@pytest.mark.extras
def test_alphazero_logs_both_its_losses(events):
    pytest.importorskip("torch")
    sparring.train(RACE, learner=f"{TINY_ALPHAZERO},reuse=100", games=320, log_dir="a")
    for tag in ("train/policy_loss", "train/value_loss"):
        (_, first), *_, (step, last) = events("a")[tag]
        assert 0 < last < first < 2
        assert step == 320


@pytest.mark.extras
def test_a_resumed_run_continues_the_log_from_its_save(events, cli):
    sparring.train(RACE, games=1000, log_dir="a", checkpoint_dir="c", checkpoint_every=500)
    flags = ["--games", 250, "--log-dir", "a", "--rate-every", 9, "--plot", "curve.svg"]
    printed = cli(
        "train",
        RACE,
        "--resume",
        "c/000000500.npz",
        "--out",
        "b/c.npz",
        "--checkpoint-dir",
        "b",
        *flags,
    )
    logged = events("a")
    assert [step for step, _ in logged["eval/score"]] == [250, 500, 750]
    ((step, elo),) = logged["eval/elo"]
    assert step == 750
    assert f"It is rated {elo:,.0f} Elo" in printed
    assert "Elo" in Path("curve.svg").read_text()


def small_ppo(**options):
    contrib = pytest.importorskip("sb3_contrib")
    envs = options.pop("envs", None) or sparring.make_sb3_vec(RACE, num_envs=16, seed=0)
    return contrib.MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=2, seed=1, **options)


@pytest.mark.extras
def test_the_sb3_callback_logs_keeps_the_best_and_changes_nothing(events):
    model = small_ppo(tensorboard_log="runs", learning_rate=0.01)
    callback = sparring.make_sb3_callback(RACE, rate_every=ALWAYS, best_path="runs/best.zip")
    model.learn(1024, callback=callback, tb_log_name="ppo")
    logged, rows = events("runs/ppo_1"), callback.ratings
    assert [row["steps"] for row in rows] == [256, 512, 768, 1024]
    assert logged["eval/elo"] == near((row["steps"], row["elo"]) for row in rows)
    assert logged.keys() >= {
        "eval/score",
        "exam/optimal_rate",
        "time/games_per_second",
        "train/loss",
    }
    assert 1024 / 11 - 16 <= rows[-1]["games"] <= 1024 / 5  # A game has 5 to 11 of its moves.
    best = max(row["elo"] for row in rows)
    assert sparring.rate(RACE, "runs/best.zip", seed=1 + callback.best["steps"]).elo == best
    unwatched = small_ppo(learning_rate=0.01).learn(1024)
    assert (model.policy.parameters_to_vector() == unwatched.policy.parameters_to_vector()).all()
    assert sparring.summarize({"ppo": [callback]}, x_axis="steps").curves[-1].x == 1024


@pytest.mark.extras
def test_the_best_model_is_replaced_only_by_a_better():
    def going_on(model, **keywords):
        before = Path("best.zip").read_bytes()
        model.learn(256, sparring.make_sb3_callback(RACE, best_path="best.zip"), **keywords)
        return Path("best.zip").read_bytes() != before

    small_ppo().save("best.zip")
    assert going_on(small_ppo(learning_rate=0.01).learn(8192))
    assert not going_on(small_ppo())
    assert not going_on(small_ppo().learn(256), reset_num_timesteps=False)


@pytest.mark.extras
def test_the_best_model_keeps_its_normalisation_and_another_game_is_refused():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    model = small_ppo(
        envs=vec_env.VecNormalize(sparring.make_sb3_vec(RACE, num_envs=16, dtype="float32"))
    )
    model.learn(256, callback=(callback := sparring.make_sb3_callback(RACE, best_path="best.zip")))
    kept = sparring.rate(RACE, "best.zip:normalize=best.vecnormalize.pkl", seed=1 + 256)
    assert kept.elo == callback.best["elo"]
    with pytest.raises(sparring.SparringError, match="not trained on reversegam-4x4"):
        model.learn(256, callback=sparring.make_sb3_callback(SMALL))


@pytest.mark.extras
def test_the_example_ends_with_a_table_and_curves(events, monkeypatch, capsys):
    pytest.importorskip("torch")
    example = ROOT / "examples/experiment.py"
    monkeypatch.setattr(sys, "argv", [str(example), "--seconds", "0.001", "--seeds", "1"])
    runpy.run_path(str(example))
    summary = sparring.load_result("runs/summary.json")
    assert {point.method for point in summary.curves} == {"N-tuple TD", "AlphaZero"}
    assert Path("runs/table.tex").read_text() in capsys.readouterr().out
    assert Path("runs/elo.png").stat().st_size
    assert "eval/elo" in events("runs/alphazero-0")
    assert len(example.read_text().splitlines()) < 60
