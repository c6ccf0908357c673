import ast
import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT, midgame

torch = pytest.importorskip("torch")
FIXTURE = Path(__file__).parent / "fixtures/format-1-alphazero.npz"
TINY = "alphazero:width=16,blocks=1,simulations=4,games_in_round=64,games_in_job=32"
SMALL = sparring.make_game("reversegam-4x4")


def weights(trained):
    return {name: array.tobytes() for name, array in trained.agent.arrays().items()}


def test_race_is_learned_perfectly_even_without_search(tmp_path):
    sparring.train("race-to-21", learner="alphazero", games=4000, checkpoint=tmp_path / "a.npz")
    for options in ("", ":simulations=0"):
        assert sparring.grade("race-to-21", f"{tmp_path}/a.npz{options}").kept == 13


def test_a_run_depends_on_the_seed_and_not_on_the_workers():
    def run(**keywords):
        return weights(sparring.train(SMALL, learner=TINY, games=128, **keywords))

    assert run() == run(workers=2) != run(seed=1)


def test_the_saved_network_is_pytorchs():
    from sparring.agents.learning.alphazero import Network

    trained, state = sparring.train(SMALL, learner=TINY, games=64), midgame(SMALL)
    network = Network(32, 17, 16, 1)
    network.load_state_dict({n: torch.tensor(a) for n, a in trained.agent.arrays().items()})
    seen = state.observation.copy(), state.legal_action_mask.copy()
    for ours, theirs in zip(trained.agent.network(*seen), network.predict(*seen), strict=True):
        assert np.allclose(ours, theirs, atol=1e-5)
    assert np.array_equal(copy.deepcopy(trained)(seen[0]), trained(seen[0]))


def test_the_command_saves_plots_and_resumes_with_its_settings(cli):
    assert "Saved a.npz after 64" in cli(
        "train", "race-to-21", "--learner", TINY, "--games", 64, "--out", "a.npz"
    )
    assert "after 100" in cli(
        "train", "race-to-21", "--resume", "a.npz", "--games", 36, "--plot", "p.png"
    )
    assert np.load("a.npz", allow_pickle=False)["stem.bias"].shape == (16,)
    assert "cannot change" in cli(
        "train", "race-to-21", "--resume", "a.npz", "--learner", "alphazero:width=8", status=2
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--learner alphazero:widht=8", "did you mean 'width'"),
        ("--learner alphazero:width=0", "width"),
        ("--learner alphazero --device abacus", "device 'abacus'"),
        ("--learner alphazero --opponent random", "opponent does not apply"),
        ("--workers 2", "workers does not apply"),
    ],
)
def test_bad_settings_are_one_line(cli, options, cause):
    assert cause in cli("train", "race-to-21", *options.split(), status=2)


def test_a_saved_agent_opens_for_good_and_plays_without_pytorch():
    script = (
        "import sys; sys.modules['torch'] = None; import sparring; "
        f"print(sparring.match('reversegam-4x4', {f'{FIXTURE}:simulations=4'!r}, 'random').wins)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "168\n"


def test_the_learner_uses_only_public_names():
    source = ast.parse((ROOT / "agents/learning/alphazero.py").read_text())
    imports = [
        n for n in ast.walk(source) if isinstance(n, ast.ImportFrom) and "sparring" in n.module
    ]
    assert {alias.name for each in imports for alias in each.names} == {"Game", "TreeSearch"}
    used = {node.attr for node in ast.walk(source) if isinstance(node, ast.Attribute)}
    assert not used & {"rules", "notation", "renderer", "spec", "_positions"}
