"""AlphaZero with the convolutional network and with a user's own, and what a GPU needs."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import sparring
from helpers import ROOT, midgame, random_positions
from noughts import Noughts
from sparring.games.state import wrap

torch = pytest.importorskip("torch")
FIXTURES = ROOT / "tests/storage/fixtures/agents"
SMALL = sparring.make_game("reversegam-4x4")
QUICK = "alphazero:simulations=4,games_in_round=64,games_in_job=32"
CONV = f"{QUICK},network=conv,width=8,blocks=1"
OWN = """
from torch import nn

class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(2, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU(), nn.Flatten()
        )
        self.policy, self.value = nn.Linear(16 * width, 17), nn.Linear(16 * width, 1)

    def forward(self, planes):
        hidden = self.body(planes)
        return self.policy(hidden), self.value(hidden).tanh()

def make():
    return Net(8)

def wider(game):
    return Net(game.action_count)

class Racer(nn.Linear):
    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs[:, 1:], outputs[:, 0].tanh()

def racer(game):
    return Racer(game.observation_shape[0], game.action_count + 1)
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The names in a user's file, my.py."""
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(OWN)
    exec(OWN, names := {"__name__": "__main__"})
    return names


def weights(trained):
    return {name: array.tobytes() for name, array in trained.agent.arrays().items()}


def moves(agent, **keywords):
    return [g.actions for g in sparring.play_games(SMALL, agent, "random", games=20, **keywords)]


@pytest.mark.parametrize("network", ["conv", "my.py:make"])
def test_it_learns_and_its_file_plays_resumes_and_is_rated(own, network):
    trained = sparring.train(SMALL, learner=QUICK, network=network, games=1500, checkpoint="a.npz")
    saved = "a.npz" + f":network={network}" * (network != "conv")
    bare = f"a.npz:simulations=0,network={network}"
    assert sparring.match(SMALL, bare, "random", games=400).score > 0.75
    assert sparring.rate(SMALL, bare, precision=100).interval.low > 0
    assert moves(trained) == moves(saved) == moves(saved, workers=2)
    resumed = sparring.train(SMALL, resume="a.npz", network=network, games=64)
    assert resumed.games == 1564
    assert weights(resumed) == weights(sparring.train(SMALL, resume=trained, games=64))
    with np.load("a.npz", allow_pickle=False) as arrays:
        assert any(arrays[name].any() for name in arrays if name.endswith("running_mean"))


@pytest.mark.parametrize("learner", [CONV, f"{QUICK},network=my.py:make"])
def test_a_run_depends_on_the_seed_and_not_on_the_workers(own, learner):
    def run(**keywords):
        return weights(sparring.train(SMALL, learner=learner, games=128, **keywords))

    assert run() == run(workers=2) != run(seed=1)


@pytest.mark.parametrize("game", ["race-to-21", "reversegam-4x6", "reversegam-6x6", "noughts"])
def test_the_convolutions_fit_any_game(game):
    sparring.register_game("noughts", Noughts)
    trained = sparring.train(game, learner=CONV, games=8)
    assert sparring.match(game, trained.agent.without_search(), "random", games=10).games == 10


def test_a_module_is_trained_as_a_copy_from_its_own_weights(own):
    module = own["make"]()
    before = module.policy.weight.detach().clone()
    trained = sparring.train(SMALL, learner=QUICK, network=module, games=8)
    assert torch.equal(module.policy.weight, before)
    assert 0 < abs(trained.agent.arrays()["module.policy.weight"] - before.numpy()).max() < 0.02


def test_an_agent_in_memory_keeps_its_network(own):
    trained = sparring.train(SMALL, learner=QUICK, network=own["make"], games=8)
    copies = [copy.deepcopy(trained), cloudpickle.loads(cloudpickle.dumps(trained))]
    assert [moves(each) for each in copies] == [moves(trained)] * 2
    resumed = [weights(sparring.train(SMALL, resume=it, games=8)) for it in (trained, *copies)]
    assert resumed == resumed[:1] * 3


def test_the_trained_agent_plays_the_users_module_with_its_buffers_intact(own):
    class Unusual(own["Net"]):
        def __init__(self):
            super().__init__(4)
            self.register_buffer("mask", torch.tensor([0, -torch.inf]))
            self.register_buffer("number", torch.tensor(123_456_789_012))

        def forward(self, planes):
            skipped = self.body[0](planes)
            hidden = (skipped + self.body[1](skipped)).flatten(1)
            return {"value": self.value(hidden).tanh(), "policy": self.policy(hidden)}

    first = sparring.train(SMALL, learner=QUICK, network=Unusual, games=64)
    trained, module = sparring.train(SMALL, resume=first, games=8), Unusual()
    arrays = trained.agent.arrays()
    module.load_state_dict({n.removeprefix("module."): torch.tensor(a) for n, a in arrays.items()})
    assert (module.mask.tolist(), module.number) == ([0, -np.inf], 123_456_789_012)
    ours, theirs = (
        each.run(SMALL, midgame(SMALL)).action_weights
        for each in (trained.agent.tree_search, sparring.TreeSearch(module))
    )
    assert np.array_equal(ours, theirs)


def test_a_run_from_a_gpu_resumes_with_settings_for_the_processor():
    trained = sparring.train("reversegam-6x6", learner="alphazero:width=8", games=2, device="cpu")
    usual = dict(trained.history.options)
    on_a_gpu = {"on_gpu": True, "threads": 4, "half_precision": True, "games_in_round": 8192}
    trained.history.options |= on_a_gpu | {"batch_size": 100}
    resumed = sparring.train("reversegam-6x6", resume=trained, games=2, device="cpu")
    assert resumed.history.options == usual | {"batch_size": 100}
    # A setting that is asked for stays, though it was also the GPU's default.
    asked = sparring.train("reversegam-6x6", learner="alphazero:threads=4", resume=trained, games=2)
    assert asked.history.options["threads"] == 4


def test_a_pickle_of_a_named_network_opens_in_another_process(own):
    trained = sparring.train(SMALL, learner=QUICK, network="my.py:wider", games=8)
    script = (
        "import pickle, sparring, sys; agent = pickle.load(sys.stdin.buffer); "
        f"print(sparring.match({SMALL.name!r}, agent, 'random', games=20).wins)"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(trained))
    assert int(shown) == sparring.match(SMALL, trained, "random", games=20).wins


def test_the_command_trains_and_benchmarks_a_users_network(own, cli):
    command = "train", "race-to-21", "--games", 8, "--out", "a.npz"
    assert "a.npz:network=my.py:racer" in cli(*command, "--learner", f"{QUICK},network=my.py:racer")
    assert "after 16" in cli(*command, "--resume", "a.npz", "--network", "my.py:racer")
    assert "network=my.py:make" in cli("bench", "race-to-21", "--agent", "a.npz", status=2)


def test_a_file_cannot_name_code_to_run(own):
    Path("trap.py").write_text("open('ran', 'w')")
    with np.load(FIXTURES / "format-1-alphazero-own.npz") as arrays:
        settings = json.loads(str(arrays["settings"]))
        settings["options"]["network"] = "trap.py:make"
        np.savez("a.npz", **dict(arrays) | {"settings": json.dumps(settings)})
    with pytest.raises(sparring.SparringError, match="holds only the weights"):
        sparring.train(SMALL, resume="a.npz", games=1)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "network", "wins"), [("conv", "conv", 923), ("own", "my.py:make", 1559)]
)
def test_a_saved_agent_plays_and_resumes_for_good(own, name, network, wins):
    path = FIXTURES / f"format-1-alphazero-{name}.npz"
    assert sparring.match(SMALL, f"{path}:simulations=0,network={network}", "random").wins == wins
    assert sparring.train(SMALL, resume=path, network=network, games=8).games == 264


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"network": "convv"}, "did you mean 'conv'"),
        ({"network": "my.py:mak"}, "did you mean 'make'"),
        ({"network": lambda: torch.nn.LazyLinear(17)}, "call it once first"),
        ({"network": lambda: 3}, "must return a torch.nn.Module, not 3"),
        ({"network": lambda: 1 / 0}, "raised ZeroDivisionError"),
        ({"network": lambda: torch.nn.Linear(32, 17)}, "logits and a value"),
        ({"network": "conv", "learner": "alphazero:network=conv"}, "give the network once"),
        ({"network": "my.py:make", "learner": "alphazero:width=8"}, "width does not apply"),
        ({"learner": "alphazero:network=conv,width=2048,blocks=32"}, "at most 60,000,000 weights"),
        ({"resume": FIXTURES / "format-1-alphazero.npz", "network": "conv"}, "has the perceptron"),
        (
            {"resume": FIXTURES / "format-1-alphazero-own.npz", "network": "my.py:wider"},
            r"body.0.weight is of shape \(8, 2, 3, 3\) in the agent",
        ),
    ],
)
def test_bad_input_names_its_cause(own, keywords, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.train(SMALL, **{"learner": "alphazero", "games": 1} | keywords)


def test_folding_batch_normalisation_changes_no_answer():
    from sparring.agents.learning.alphazero import algorithm
    from sparring.agents.learning.alphazero import weights as alphazero_networks

    trained, state = sparring.train(SMALL, learner=CONV, games=128), midgame(SMALL)
    unfolded = algorithm.ConvNetwork(SMALL.observation_shape, 17, 8, 1).eval()
    alphazero_networks.load_weights(unfolded, trained.agent.arrays())
    seen = torch.tensor(state.observation), torch.tensor(state.legal_action_mask)
    assert not any(isinstance(m, torch.nn.BatchNorm2d) for m in trained.agent.network.modules())
    torch.testing.assert_close(trained.agent.network(*seen), unfolded(*seen), atol=1e-4, rtol=0)


def test_the_settings_for_a_gpu_learn_on_the_processor():
    learner = f"{CONV},threads=4,half_precision=true"
    first, second = (sparring.train(SMALL, learner=learner, games=128) for _ in range(2))
    assert weights(first) == weights(second)
    assert weights(first) != weights(sparring.train(SMALL, learner=f"{CONV},threads=4", games=128))
    trained = sparring.train(SMALL, resume=first, games=900)
    assert sparring.match(SMALL, trained.agent.without_search(), "random", games=400).score > 0.7


@pytest.mark.parametrize("name", ["reversegam-4x4", "reversegam-4x6", "race-to-21"])
def test_the_buffer_draws_each_symmetry_that_the_game_has_and_no_other(name):
    from sparring.agents.learning.alphazero.algorithm.replay import ReplayBuffer, Samples

    game, rng = sparring.make_game(name), np.random.default_rng(0)
    state = wrap(game, random_positions(game, 3, 4))
    policies = (rng.random((3, game.action_count)) * state.legal_action_mask).astype(np.float32)
    buffer = ReplayBuffer(game, "cpu")
    buffer.add(Samples(state.observation, state.legal_action_mask, policies, np.ones(3, "f")), 1)
    boards, masks, drawn, _ = (each.numpy() for each in next(buffer.draw(1, 2000, rng)))

    def pairs(boards, policies):
        return {(a.tobytes(), b.tobytes()) for a, b in zip(boards, policies, strict=True)}

    assert pairs(boards, drawn) == pairs(*game.augment(state.observation, policies))
    assert np.array_equal(masks, drawn > 0)


def test_late_positions_are_taught_their_exact_values():
    from sparring.agents.learning.alphazero import searching

    game = sparring.make_game("reversegam-6x6")
    state = wrap(game, np.concatenate([random_positions(game, 20, plies) for plies in (10, 25)]))
    late, policies, values = searching._solved(game, 12, state)
    assert late.tolist() == [False] * 20 + [True] * 20
    exact = sparring.evaluate(game, state[late], depth=12).action_values
    assert np.allclose(values, np.tanh(np.nanmax(exact, axis=1) / 20))
    assert np.array_equal(policies.argmax(axis=1), np.nanargmax(exact, axis=1))
    assert np.array_equal(policies > 0, state[late].legal_action_mask)
