"""What the trainer does for a GPU, as far as a processor can show it."""

import contextlib
import gc
import pickle
import weakref
from types import SimpleNamespace

import pytest

import sparring

torch = pytest.importorskip("torch")
from sparring.agents.learning.alphazero import algorithm, searching, training  # noqa: E402
from sparring.agents.learning.alphazero.algorithm import devices  # noqa: E402

SMALL = sparring.make_game("reversegam-4x4")
START = SMALL.init(3)


def tiny_trainer(make_network=None):
    settings = algorithm.Settings(width=8, blocks=1, simulations=2, threads=2)
    return algorithm.Trainer(SMALL, settings, 0, make_network=make_network)


def servers(trainer, size=4):
    snapshot = pickle.loads(pickle.dumps(trainer.snapshot()))  # As a worker gets it.
    return snapshot.servers(SMALL, trainer.settings, 2, size)


def test_servers_are_kept_from_round_to_round_and_take_the_new_weights():
    trainer = tiny_trainer(lambda: algorithm.ConvNetwork((4, 4, 2), 17, 8, 1))
    first, answers = servers(trainer), []
    for _ in range(2):
        trainer.learn([job() for job in trainer.self_play_jobs(8)])
        assert servers(trainer, 3) == first
        seen = START.observation, START.legal_action_mask
        answers.append(torch.tensor(first[1](*seen)[0]))
        wanted = trainer.average(*map(torch.tensor, seen))[0]
        torch.testing.assert_close(answers[-1], wanted)
    assert not torch.allclose(*answers)
    assert servers(trainer, 5)[0] is not first[0]


def test_servers_belong_to_one_trainer_and_end_with_it():
    one, other = tiny_trainer(), tiny_trainer()
    assert servers(one)[0] is not servers(other)[0]
    kept = weakref.ref(servers(other)[0])
    del other
    gc.collect()
    assert kept() is None


class Masking(torch.nn.Module):
    observation_layout = "flat"

    def __init__(self, lowest):
        super().__init__()
        self.head, self.lowest = torch.nn.Linear(32, 18), lowest

    def forward(self, observations, masks):
        outputs = self.head(observations)
        return outputs[:, 1:].masked_fill(~masks, self.lowest), outputs[:, 0].tanh()


@pytest.mark.parametrize(("lowest", "is_half"), [(torch.finfo().min, False), (-torch.inf, True)])
def test_half_precision_is_the_default_only_for_a_network_that_bears_it(
    lowest, is_half, monkeypatch
):
    as_on_a_gpu = searching.METHOD._replace(defaults=lambda *_: [(True, {"half_precision": True})])
    monkeypatch.setattr(searching, "METHOD", as_on_a_gpu)
    trained = sparring.train(SMALL, learner="alphazero", network=Masking(lowest), games=2)
    assert trained.history.options["half_precision"] is is_half


def test_a_run_resumed_on_a_gpu_does_without_half_precision_if_it_must(monkeypatch):
    network, settings = Masking(torch.finfo().min), training._settings
    begun = sparring.train(SMALL, learner="alphazero", network=network, games=2)
    by_device = searching.METHOD._replace(defaults=lambda *it: [(it[2], {"half_precision": True})])
    monkeypatch.setattr(searching, "METHOD", by_device)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(training, "_settings", lambda *it: settings(*it[:3], True))
    resumed = sparring.train(SMALL, learner="alphazero", resume=begun, games=2)
    assert resumed.history.options["half_precision"] is False


def test_asking_for_half_precision_names_why_it_fails():
    learner, network = "alphazero:half_precision=true", Masking(torch.finfo().min)
    with pytest.raises(sparring.SparringError, match=r"fails in bfloat16 .* mask with -inf"):
        sparring.train(SMALL, learner=learner, network=network, games=2)


def test_frozen_batch_normalisation_keeps_its_statistics():
    def make():
        network = algorithm.Network(32, 17, 8, 2)
        network.blocks[0].append(torch.nn.BatchNorm1d(8, affine=False)).requires_grad_(False)
        network.blocks[1].extend([torch.nn.BatchNorm1d(8), torch.nn.BatchNorm1d(8)])
        network.blocks[1][-2].requires_grad_(False)
        return network

    trainer = tiny_trainer(make)
    trainer.learn([job() for job in trainer.self_play_jobs(4)])
    for network in trainer.network, trainer.average:
        norms = [each for each in network.modules() if isinstance(each, torch.nn.BatchNorm1d)]
        assert [bool(each.running_mean.any()) for each in norms] == [False, False, True]


def test_a_frozen_recurrent_layer_stays_in_training_mode_as_cudnn_needs():
    def make():
        network = algorithm.Network(32, 17, 8, 1)
        network.frozen = torch.nn.Sequential(torch.nn.GRU(8, 8)).requires_grad_(False)
        return network

    trainer, modes = tiny_trainer(make), set()
    played = [job() for job in trainer.self_play_jobs(4)]
    trainer.network.register_forward_pre_hook(
        lambda network, _: modes.add((network.frozen.training, network.frozen[0].training))
    )
    trainer.learn(played)
    assert modes == {(False, True)}


@pytest.fixture
def cuda(monkeypatch):
    """Stands in for `torch.cuda`, and keeps the mode of synchronising and the count of captures."""
    fake = SimpleNamespace(mode=0, captures=0, is_capturing=False)

    @contextlib.contextmanager
    def graph(*_):
        fake.captures, fake.is_capturing = fake.captures + 1, True
        yield

    for name, stand_in in {
        "device": contextlib.nullcontext,
        "stream": contextlib.nullcontext,
        "synchronize": lambda: None,
        "CUDAGraph": lambda: "a graph",
        "graph": graph,
        "get_sync_debug_mode": lambda: fake.mode,
        "set_sync_debug_mode": lambda mode: setattr(fake, "mode", mode),
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    return fake


def captured(fails):
    def network(_, masks):
        if fails():
            raise RuntimeError("not permitted")
        return masks.float(), masks[:, 0].float()

    return devices.Server(SMALL, network, 2, torch.device("cpu"), algorithm.Settings())._captured()


def test_a_network_that_waits_for_the_gpu_is_never_captured(cuda):
    assert captured(lambda: cuda.mode == "error") is None
    assert (cuda.captures, cuda.mode) == (0, 0)
    assert captured(lambda: False) == "a graph"


def test_a_failed_capture_ends_the_run(cuda):
    with pytest.raises(sparring.SparringError, match=r"not permitted.*cuda_graphs=false"):
        captured(lambda: cuda.is_capturing)
