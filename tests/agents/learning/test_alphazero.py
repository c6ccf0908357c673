import ast
import copy
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import sparring
from helpers import ROOT, midgame
from sparring.agents.learning import saving

torch = pytest.importorskip("torch")
FIXTURE = ROOT / "tests/storage/fixtures/agents/format-1-alphazero.npz"
WITH_OPTIMISER = FIXTURE.with_name("format-1-alphazero-optimiser.npz")
TINY = "alphazero:width=16,blocks=1,simulations=4,games_in_round=64,games_in_job=32"
SMALL = sparring.make_game("reversegam-4x4")


def weights(trained):
    return {name: array.tobytes() for name, array in trained.agent.arrays().items()}


@torch.inference_mode()
def predict(network, *arrays):
    return network(*map(torch.from_numpy, arrays))


def test_race_is_learned_perfectly_even_without_search(tmp_path):
    sparring.train("race-to-21", learner="alphazero", games=4000, checkpoint=tmp_path / "a.npz")
    for options in ("", ":simulations=0"):
        assert sparring.grade("race-to-21", f"{tmp_path}/a.npz{options}").kept == 13


def test_a_run_depends_on_the_seed_and_not_on_the_workers():
    def run(**keywords):
        return weights(sparring.train(SMALL, learner=TINY, games=128, **keywords))

    assert run() == run(workers=2) != run(seed=1)


def test_the_saved_network_is_pytorchs():
    from sparring.agents.learning.alphazero.algorithm import Network

    trained, state = sparring.train(SMALL, learner=TINY, games=64), midgame(SMALL)
    network = Network(32, 17, 16, 1)
    network.load_state_dict({n: torch.tensor(a) for n, a in trained.agent.arrays().items()})
    seen = state.observation.copy(), state.legal_action_mask.copy()
    for ours, theirs in zip(trained.agent.network(*seen), predict(network, *seen), strict=True):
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
def test_bad_settings_are_a_one_line_error(cli, options, cause):
    assert cause in cli("train", "race-to-21", *options.split(), status=2)


def test_a_saved_agent_opens_for_good_and_plays_without_pytorch():
    script = (
        "import sys; sys.modules['torch'] = None; import sparring; "
        f"print(sparring.match('reversegam-4x4', {f'{FIXTURE}:simulations=4'!r}, 'random').wins)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "168\n"


def test_the_learner_uses_only_public_names():
    files = (ROOT / "agents/learning/alphazero/algorithm").glob("*.py")
    source = ast.parse("\n".join(path.read_text() for path in files))
    imports = [
        n for n in ast.walk(source) if isinstance(n, ast.ImportFrom) and "sparring" in n.module
    ]
    imported = {alias.name for each in imports for alias in each.names}
    assert imported == {"Game", "SparringError", "State", "TreeSearch"}
    used = {node.attr for node in ast.walk(source) if isinstance(node, ast.Attribute)}
    assert not used & {"rules", "notation", "renderer", "spec", "_positions"}


@pytest.fixture
def alphazero():
    from sparring.agents.learning.alphazero import algorithm

    return algorithm


def tiny_trainer(alphazero, make_network=None, **changes):
    settings = alphazero.Settings(width=16, blocks=1, simulations=4, **changes)
    return alphazero.Trainer(SMALL, settings, 0, make_network=make_network)


def test_a_copy_may_use_batch_normalisation_and_dropout(alphazero):
    class Normalised(alphazero.Network):
        def __init__(self):
            super().__init__(32, 17, 16, 1)
            self.blocks[0].extend([torch.nn.BatchNorm1d(16), torch.nn.Dropout(0.1)])

    played = [job() for job in tiny_trainer(alphazero, Normalised).self_play_jobs(16)]
    one_left_over = 4 * len(played[0].values) - 1
    trainer = tiny_trainer(alphazero, Normalised, batch_size=one_left_over)
    for _ in range(20):
        trainer.learn(played)
    latest, mean = (each.blocks[0][4] for each in (trainer.network, trainer.average))
    assert latest.num_batches_tracked == mean.num_batches_tracked == trainer.updates == 40
    assert (mean.running_var - latest.running_var).norm() < 0.3 * (1 - latest.running_var).norm()
    seen = played[0].observations, played[0].masks
    for network in (trainer.network, trainer.average):
        alone = predict(network, *(each[:1] for each in seen))[0]
        assert torch.allclose(alone, predict(network, *seen)[0][:1], atol=1e-4)


def test_no_tensor_is_float64(alphazero):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            dtypes.update(each.dtype for each in args if isinstance(each, torch.Tensor))
            return function(*args, **kwargs or {})

    trainer, dtypes = tiny_trainer(alphazero), set()
    with Spy():
        trainer.learn([job() for job in trainer.self_play_jobs(2)])
    assert {each for each in dtypes if each.is_floating_point} == {torch.float32}
    kept = [part.dtype for part in trainer.buffer.rounds[0]]
    assert kept == [torch.int8, torch.bool, torch.float32, torch.float32]


def test_each_worker_chooses_a_device_that_it_has(alphazero, monkeypatch):
    trainer = tiny_trainer(alphazero)
    trainer.device = "cuda:99"  # What a coordinator may have chosen for itself.
    sent = pickle.dumps(trainer.self_play_jobs(2))
    assert b"cuda" not in sent.replace(b"cuda_graphs", b"")  # That is a setting's name.
    snapshot = trainer.snapshot()._replace(device="cuda:99")
    assert len(alphazero.self_play(SMALL, snapshot, trainer.settings, 2, 0).values)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert list(map(alphazero.choose_device, [None, "cuda:99", "cpu"])) == ["cuda", "cuda", "cpu"]


@pytest.fixture
def trainer_states(alphazero, monkeypatch):
    """All of a trainer but its buffer, before and after each round's learning."""
    states, learn = [], alphazero.Trainer.learn

    def state(trainer):
        parts = [trainer.network.state_dict(), trainer.average.state_dict()]
        parts += [trainer.adam.state_dict()["state"], list(trainer.momenta.values())]
        return copy.deepcopy([*parts, trainer.rounds, trainer.updates])

    def spy(trainer, played):
        states.append(state(trainer))
        losses = learn(trainer, played)
        states.append(state(trainer))
        return losses

    monkeypatch.setattr(alphazero.Trainer, "learn", spy)
    return states


def test_resuming_keeps_the_optimiser(trainer_states, tmp_path):
    trained = sparring.train(SMALL, learner=TINY, games=128, checkpoint=tmp_path / "a.npz")
    stopped, results = trainer_states[-1], []
    for source in (trained, trained, tmp_path / "a.npz", pickle.loads(pickle.dumps(trained))):
        results.append(weights(sparring.train(SMALL, resume=source, games=8)))
        torch.testing.assert_close(trainer_states[-2], stopped, rtol=0, atol=0)
    assert results == results[:1] * 4


def test_a_stored_file_without_an_optimiser_resumes(trainer_states):
    assert sparring.train(SMALL, resume=FIXTURE, games=8).games > 8
    latest, average = trainer_states[0][:2]
    torch.testing.assert_close(latest, average, rtol=0, atol=0)


def test_a_stored_file_with_an_optimiser_resumes(trainer_states):
    assert sparring.train(SMALL, resume=WITH_OPTIMISER, games=8).games == 136
    latest, _, adam, momenta, rounds, updates = trainer_states[0]
    assert (rounds, updates) == (2, 8)
    assert [each["step"] for each in adam.values()] == [updates] * 5
    sums = [latest["head.weight"], momenta[-1], adam[4]["exp_avg"], adam[4]["exp_avg_sq"]]
    assert [float(each.sum()) for each in sums] == pytest.approx(
        [1.509, 1.082, -2.011, 0.1112], rel=1e-3
    )


def test_an_optimiser_too_large_for_the_file_is_left_out(tmp_path, monkeypatch):
    trained = sparring.train(SMALL, learner="alphazero:width=64,simulations=1", games=2)
    monkeypatch.setattr(saving, "MAX_BYTES", 2 * sum(map(len, weights(trained).values())))
    with pytest.warns(UserWarning, match="without its optimiser"):
        trained.save(tmp_path / "a.npz")
    assert sparring.train(SMALL, resume=tmp_path / "a.npz", games=2).games == 4


@pytest.mark.parametrize(
    ("name", "spoil"),
    [("tensors", lambda a: a[1:]), ("tensors", lambda a: a * np.nan), ("counts", lambda a: -a)],
)
def test_a_damaged_optimiser_is_refused(tmp_path, name, spoil):
    with np.load(WITH_OPTIMISER) as arrays:
        spoilt = {f"optimiser.{name}": spoil(arrays[f"optimiser.{name}"])}
        np.savez(tmp_path / "a.npz", **dict(arrays) | spoilt)
    with pytest.raises(sparring.SparringError, match="damaged: its optimiser"):
        sparring.train(SMALL, resume=tmp_path / "a.npz", games=1)


def test_a_file_that_names_no_device_takes_a_gpus_defaults_there(monkeypatch):
    from sparring.agents.learning.alphazero import searching, training

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    game, saved = sparring.make_game("connect4"), {"batch_size": 1024, "reuse": 3.0}
    run = SimpleNamespace(game=game, log=SimpleNamespace(options=saved), named_options=())
    settings = training._settings(searching.METHOD, run, "perceptron", True)
    assert (settings.batch_size, settings.reuse) == (4096, 3)
