"""The learner that is taught every move's value."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT, random_positions
from sparring.games.state import wrap

torch = pytest.importorskip("torch")
FIXTURE = ROOT / "tests/storage/fixtures/agents/format-1-dagger.npz"
SMALL, SIX = sparring.make_game("reversegam-4x4"), sparring.make_game("reversegam-6x6")
TINY = "dagger:width=16,blocks=1,games_in_round=64,games_in_job=32"
KALAH = f"{ROOT}/examples/kalah.py:kalah"


def weights(trained):
    return {name: array.tobytes() for name, array in trained.agent.arrays().items()}


def moves(agent, **keywords):
    played = sparring.play_games(SMALL, agent, agent, games=40, **keywords)
    return [each.actions for each in played]


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    path = tmp_path_factory.mktemp("dagger") / "a.npz"
    sparring.train(SIX, learner="dagger:width=64,batch_size=256", games=1024, checkpoint=path)
    return path


def test_race_is_learned_perfectly_without_search(tmp_path):
    sparring.train("race-to-21", learner="dagger", games=1000, checkpoint=tmp_path / "a.npz")
    assert sparring.grade("race-to-21", f"{tmp_path}/a.npz:simulations=0").kept == 13


def test_it_learns_a_policy_and_a_value_that_a_search_gains_from(student):
    bare = f"{student}:simulations=0"
    assert sparring.match(SIX, bare, "corner-best", games=400, opening_moves=6).score > 0.7
    assert sparring.match(SIX, student, bare, games=100, opening_moves=6).score > 0.65


def test_its_values_are_the_teachers(student):
    state = wrap(SIX, random_positions(SIX, 300, 20))
    taught = np.tanh(np.nanmax(sparring.evaluate(SIX, state, depth=2).action_values, axis=1) / 20)
    network = sparring.make_policy(SIX, student).agent.network
    learned = network(state.observation, state.legal_action_mask)[1]
    assert np.mean((learned - taught) ** 2) < 0.5 * taught.var()


def test_a_run_depends_on_the_seed_and_not_on_the_workers():
    def run(**keywords):
        return weights(sparring.train(SMALL, learner=TINY, games=128, **keywords))

    assert run() == run(workers=2) != run(seed=1)


def test_it_resumes_with_its_settings_and_its_optimiser(cli):
    cli(
        "train", "race-to-21", "--learner", f"{TINY},temperature=2", "--games", 64, "--out", "a.npz"
    )
    trained = sparring.train("race-to-21", resume="a.npz", games=64)
    assert (trained.agent.kind, trained.games) == ("dagger", 128)
    assert trained.history.options["temperature"] == 2
    assert trained._optimiser_state["counts"][0] == 2


def test_alphazero_goes_on_from_it_and_keeps_what_it_learned(student, tmp_path):
    options = "alphazero:simulations=2,solved_moves=6"
    later = sparring.train(SIX, learner=options, resume=student, games=32)
    assert (later.agent.kind, later.games, later.history.options["width"]) == (
        "alphazero",
        1056,
        64,
    )
    assert "teacher_depth" not in later.history.options
    assert later.history.options["value_weight"] == 6
    later.save(tmp_path / "b.npz")
    bare = f"{tmp_path}/b.npz:simulations=0"
    assert sparring.match(SIX, bare, "corner-best", games=400, opening_moves=6).score > 0.7


def test_it_trains_a_network_of_ones_own():
    class Net(torch.nn.Module):
        observation_layout = "flat"

        def __init__(self):
            super().__init__()
            self.head = torch.nn.Linear(22, 3)

        def forward(self, sums):
            return (outputs := self.head(sums))[:, :2], outputs[:, 2].tanh()

    trained = sparring.train(
        "race-to-21", learner="dagger:learning_rate=0.5", network=Net, games=512
    )
    assert sparring.grade("race-to-21", trained.agent.without_search()).kept == 13


def test_a_game_that_is_too_large_to_solve_is_taught_only_its_endgames():
    with pytest.raises(sparring.SparringError, match=r"too large.*dagger:empties=12"):
        sparring.train(KALAH, learner="dagger", games=8)
    trained = sparring.train(KALAH, learner=f"{TINY},empties=8,reuse=1", games=64)
    assert trained._optimiser_state["counts"][1] > 0


def test_a_round_with_nothing_to_learn_changes_nothing():
    trained = sparring.train("connect4", learner=f"{TINY},empties=1", games=4)
    assert (trained.games, trained._optimiser_state["counts"].tolist()) == (4, [0, 0])


@pytest.mark.parametrize(
    ("game", "keywords", "cause"),
    [
        (SMALL, {"learner": "dagger:simulations=8"}, "simulations"),
        (SMALL, {"learner": "dagger:teacher_depth=0"}, "teacher_depth"),
        ("reversegam", {"learner": "dagger:teacher_depth=20"}, "a depth of at most"),
        ("reversegam", {"learner": "dagger:teacher_depth=20,empties=50"}, "a depth of at most"),
        (SMALL, {"learner": "dagger", "exploration": 0.1}, "exploration does not apply"),
        (SMALL, {"learner": "nnue", "resume": FIXTURE}, "cannot resume the dagger learner as"),
        (SMALL, {"learner": "alphazero:width=16", "resume": FIXTURE}, "cannot change its width"),
    ],
)
def test_bad_settings_name_their_cause(game, keywords, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.train(game, games=4, **keywords)


def test_a_saved_agent_opens_for_good_and_plays_without_pytorch():
    script = (
        "import sys; sys.modules['torch'] = None; import sparring; "
        f"print(sparring.match('reversegam-4x4', {f'{FIXTURE}:simulations=4'!r}, 'random').wins)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "67\n"


@pytest.mark.parametrize("name", ["dagger", "alphazero-conv"])
def test_a_saved_network_samples_by_the_games_keys(name):
    path = FIXTURE.with_name(f"format-1-{name}.npz")
    sampling = f"{path}:temperature=1"
    assert len(set(moves(f"{path}:simulations=0"))) == 1
    assert len(set(moves(sampling))) > 10
    copied = pickle.loads(pickle.dumps(sparring.make_policy(SMALL, sampling)))
    assert moves(sampling) == moves(sampling, batch_size=2) == moves(copied, workers=2)
    with pytest.raises(sparring.SparringError, match="does not apply to a search"):
        sparring.make_policy(SMALL, f"{sampling},simulations=8")


def test_another_learner_does_not_overwrite_the_student(cli):
    cli("train", "race-to-21", "--learner", TINY, "--games", 8, "--out", "a.npz")
    before = Path("a.npz").read_bytes()
    assert "Saved race-to-21.npz" in cli(
        "train", "race-to-21", "--resume", "a.npz", "--learner", "alphazero", "--games", 8
    )
    assert Path("a.npz").read_bytes() == before
