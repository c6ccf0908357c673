import pickle
import subprocess
import sys

import make_network
import numpy as np
import pytest

import sparring
from helpers import ROOT, random_positions
from sparring.agents.reversegam.engine.network import shipped_network
from sparring.games.state import wrap

FIXTURE = ROOT / "tests/storage/fixtures/agents/format-1-nnue.npz"
GAME, SIX = sparring.make_game("reversegam"), sparring.make_game("reversegam-6x6")


def weights(trained):
    return {name: array.tobytes() for name, array in trained.agent.arrays().items()}


def moves(game, agent, **keywords):
    played = sparring.play_games(game, agent, "random", games=10, **keywords)
    return [each.actions for each in played]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("nnue") / "a.npz"
    sparring.train(SIX, learner="nnue", games=8000, checkpoint=path)
    return path


def test_it_learns_the_margins_and_beats_the_heuristics(saved):
    state = wrap(SIX, random_positions(SIX, 200, 18))
    exact = sparring.evaluate(SIX, state, depth=14).action_values
    guessed = sparring.evaluate(SIX, state, depth=1, network=saved).action_values
    assert np.nanmean(abs(guessed - exact)) < 0.5 * np.nanmean(abs(exact))
    assert sparring.match(SIX, f"{saved}:depth=1", "corner-best", games=200).score > 0.9


def test_its_curve_rises_on_the_full_board():
    curve = sparring.train(GAME, learner="nnue", games=4000).curve
    assert curve[-1].games == 4000
    assert curve[0].score + 0.05 < curve[-1].score > 0.9


def test_it_learns_not_to_be_wiped_out(tmp_path):
    sparring.train(GAME, learner="nnue", games=20_000, checkpoint=tmp_path / "a.npz")
    agent = f"{tmp_path}/a.npz:depth=2"
    played = sparring.match(GAME, agent, "corner-best", games=1000, opening_moves=6)
    assert played.losses < 30  # Without the lesson it loses about 100.


@pytest.mark.parametrize("game", [GAME.name, SIX.name])
def test_it_reads_no_shipped_data_and_needs_no_pytorch(game, tmp_path):
    """A new process has loaded nothing, so any network, book or game would have to be opened."""
    script = f"""
import sys; sys.modules["torch"] = None
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
import sparring
def shipped_files():
    inside = [path for path in opened if "/reversegam/" in path.replace("\\\\", "/")]
    return sum(path.endswith((".npz", ".npy", ".txt", ".gz")) for path in inside)
sparring.train({game!r}, learner="nnue:deepens_after=100", games=600, checkpoint="a.npz")
sparring.train({game!r}, resume="a.npz", games=100)
print(shipped_files())
game = sparring.make_game({game!r})
sparring.evaluate(game, game.init(), depth=1)
print(shipped_files())
"""
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    in_training, in_the_usual_evaluation = map(int, shown.split())
    assert in_training == 0 < in_the_usual_evaluation


def test_a_run_depends_on_the_seed_and_not_on_the_workers():
    def run(**keywords):
        return weights(sparring.train(SIX, learner="nnue:games_in_job=100", games=500, **keywords))

    assert run() == run(workers=2) != run(seed=1)


def test_a_resumed_run_goes_on_from_the_same_network(saved):
    def values(network):
        state = wrap(SIX, random_positions(SIX, 100, 12))
        return sparring.evaluate(SIX, state, depth=1, network=network).action_values

    resumed = sparring.train(SIX, resume=saved, games=1)
    assert (resumed.games, resumed.agent.kind) == (8001, "nnue")
    assert np.nanmax(abs(values(resumed) - values(saved))) < 0.5
    again = [
        weights(sparring.train(SIX, resume=source, games=300))
        for source in (resumed, pickle.loads(pickle.dumps(resumed)))
    ]
    assert again[0] == again[1] != weights(resumed)


def test_nnue_with_the_shipped_weights_plays_as_master(tmp_path):
    sparring.train(GAME, learner="nnue", games=1, checkpoint=(path := tmp_path / "a.npz"))
    with np.load(path) as arrays:
        swapped = dict(arrays) | shipped_network(8)._asdict()
    np.savez(path, **swapped)
    for depth in (2, 5):
        assert moves(GAME, f"{path}:depth={depth}") == moves(GAME, f"master:depth={depth}")
    ours, usual = (sparring.evaluate(GAME, GAME.parse(["f5d6"]), network=n) for n in (path, None))
    assert np.array_equal(ours.action_values, usual.action_values, equal_nan=True)


def test_its_depth_survives_pickles_and_workers(saved):
    policy = pickle.loads(pickle.dumps(sparring.make_policy(SIX, f"{saved}:depth=2")))
    shallow = moves(SIX, f"{saved}:depth=1")
    assert moves(SIX, policy) == moves(SIX, f"{saved}:depth=2", workers=2) != shallow


def test_a_review_takes_its_estimates_and_keeps_the_exact_values(saved, cli):
    (games := sparring.play_games(SIX, "random", "corner-best", games=2)).save("games.txt")
    ours, usual = (
        sparring.review(SIX, games, depth=2, empties=8, network=n) for n in (saved, None)
    )
    exact = np.array(usual.games[0].exact)
    is_same = np.equal(ours.games[0].values, usual.games[0].values)
    assert is_same[exact].sum() == exact.sum() > 0
    assert is_same[~exact].mean() < 0.5
    assert "a.npz" in cli("review", SIX.name, "games.txt", "--network", saved, "--depth", 2)


def test_a_saved_agent_plays_as_it_did_and_resumes_for_good():
    assert sparring.match(SIX, f"{FIXTURE}:depth=2", "corner-best", games=100).wins == 86
    assert sparring.train(SIX, resume=FIXTURE, games=10).games == 60


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("embeddings", lambda a: a[:-1], "do not fit the board"),
        ("weights", lambda a: a.astype(float), "do not fit the board"),
        ("optimiser.squares", lambda a: -a, "damaged: its optimiser"),
        ("optimiser.squares", lambda a: a[1:], "damaged: its optimiser"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, spoil, cause):
    with np.load(FIXTURE) as arrays:
        np.savez(tmp_path / "a.npz", **dict(arrays) | {name: spoil(arrays[name])})
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.train(SIX, resume=tmp_path / "a.npz", games=1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sparring.train("race-to-21", learner="nnue"), "8×8 and 6×6, not race"),
        (lambda: sparring.train("reversegam-4x4", learner="nnue"), "8×8 and 6×6"),
        (lambda: sparring.train(SIX, learner="nnue:reuse=0"), "reuse must be above 0"),
        (lambda: sparring.train(SIX, learner="nnue:network=conv"), "network does not apply"),
        (lambda: sparring.train(SIX, opponent="random", learner="nnue"), "opponent does not apply"),
        (lambda: sparring.make_policy(SIX, f"{FIXTURE}:depth=0"), "depth"),
        (lambda: sparring.make_policy(SIX, f"{FIXTURE}:simulations=4"), "simulations"),
        (lambda: sparring.evaluate(SIX, SIX.init(), network="search"), "from the nnue learner"),
        (lambda: sparring.evaluate(GAME, GAME.init(), network=FIXTURE), "trained on"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        call()


def test_the_script_writes_the_learners_network(tmp_path):
    make_network.build(SIX.name, 300, tmp_path / "network.npz")
    with np.load(tmp_path / "network.npz") as arrays:
        written = {name: array.tobytes() for name, array in arrays.items()}
    assert written == weights(sparring.train(SIX, learner="nnue", games=300))
    assert [path.name for path in tmp_path.iterdir()] == ["network.npz"]
