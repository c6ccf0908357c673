"""PyTorch modules as agents, and as networks for `TreeSearch`."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparring
from helpers import midgame

torch = pytest.importorskip("torch")
nn = torch.nn
GAME = sparring.make_game("reversegam-4x4")


class Permuting(nn.Module):
    """It notes how it is called."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        layers = nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Dropout(0.5), nn.Flatten()
        self.body, self.head, self.calls = nn.Sequential(*layers), nn.Linear(64, 18), set()

    def forward(self, observations, masks):
        outputs = self.head(self.body(observations.permute(0, 3, 1, 2)))
        self.calls.add((observations.dtype, masks.dtype, self.training, torch.is_grad_enabled()))
        return outputs[:, :-1], outputs[:, -1:].tanh()


def moves(agent, **keywords):
    return [g.actions for g in sparring.play_games(GAME, agent, "random", games=30, **keywords)]


def by_hand(module, arrange):
    @sparring.batched
    def policy(observations, masks):
        with torch.no_grad():
            scores = module(arrange(torch.tensor(observations).float()))
        return np.where(masks, scores, -np.inf).argmax(axis=1)

    return policy


@pytest.mark.parametrize(
    ("layers", "arrange"),
    [
        (lambda: [nn.Linear(32, 17)], lambda x: x.flatten(1)),
        (lambda: [nn.Flatten(), nn.Linear(32, 17)], lambda x: x),
        (lambda: [nn.Embedding(2, 2), nn.Flatten(), nn.Linear(64, 17)], lambda x: x.long()),
        (lambda: [nn.Conv2d(2, 3, 3), nn.Flatten(), nn.Linear(12, 17)], lambda x: x.movedim(3, 1)),
    ],
)
def test_the_layout_is_found(layers, arrange):
    torch.manual_seed(0)
    module = nn.Sequential(*layers())
    assert moves(module) == moves(by_hand(module, arrange))


def test_a_layout_that_shapes_cannot_tell_is_named():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Flatten(), nn.Linear(32, 17))
    with pytest.warns(UserWarning, match="Sequential accepts several layouts"):
        found, module.observation_layout = moves(module), "channels_first"
    assert moves(module) == moves(by_hand(module, lambda x: x.movedim(3, 1))) != found
    module.observation_layout = "sideways"
    with pytest.raises(sparring.SparringError, match="observation_layout"):
        moves(module)


@pytest.mark.filterwarnings("error")
def test_no_warning_comes_where_the_layout_is_beyond_doubt():
    from sparring.agents.learning.alphazero import Network

    named = nn.Sequential(nn.Flatten(), nn.Linear(32, 17))
    named.observation_layout = "channels_last"
    for module in (named, nn.Linear(32, 17), Permuting(), Network(32, 17, 8, 1)):
        assert moves(module)
    assert sparring.match("race-to-21", nn.Linear(22, 2), "random", games=2).games == 2


def test_a_module_is_called_by_its_class_unless_it_has_a_name():
    new, old = nn.Linear(32, 17), nn.Linear(32, 17)
    report = sparring.compare("reversegam-4x4", new, old, games=2)
    assert "the new Linear is stronger than the old Linear" in " ".join(str(report).split())
    new.__name__ = "best"
    assert sparring.compare("reversegam-4x4", new, old, games=2).new == "best"


def test_an_error_of_the_module_is_shown_as_far_as_its_cause():
    with pytest.raises(sparring.PolicyError, match="to have 3 channels, but got 2"):
        moves(nn.Conv2d(3, 4, 3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("as_agent", [lambda it: it, lambda it: sparring.TreeSearch(it, 4)])
def test_it_gets_its_own_type_and_is_left_as_it_was(dtype, as_agent):
    module = Permuting().to(dtype)
    module.head.eval()
    before = copy.deepcopy(module.state_dict()), [part.training for part in module.modules()]
    generator = torch.get_rng_state()
    assert moves(as_agent(module)) == moves(as_agent(module))
    assert module.calls == {(dtype, torch.bool, False, False)}
    torch.testing.assert_close(module.state_dict(), before[0], rtol=0, atol=0)
    assert [part.training for part in module.modules()] == before[1]
    assert torch.equal(torch.get_rng_state(), generator)


def test_its_tensors_are_on_its_own_device():
    class Elsewhere(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(32, 17, device="meta")

        def forward(self, observations, masks):
            devices.add((observations.device.type, masks.device.type))
            return torch.zeros(self.layer(observations.flatten(1)).shape)

    devices = set()
    moves(Elsewhere())
    assert devices == {("meta", "meta")}


def test_the_search_is_that_of_the_same_network_as_a_function():
    module, state = Permuting(), midgame(GAME)
    twin = copy.deepcopy(module).eval().requires_grad_(False)

    def function(observations, masks):
        return twin(torch.tensor(observations).float(), torch.tensor(masks))

    ours, theirs = (sparring.TreeSearch(each, 16).run(GAME, state) for each in (module, function))
    assert np.array_equal(ours.action_weights, theirs.action_weights)


def test_threads_may_share_it():
    module, state = Permuting(), midgame(GAME)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: sparring.TreeSearch(module, n).run(GAME, state), range(1, 30)))
    assert {training for _, _, training, _ in module.calls} == {False}
    assert all(part.training for part in module.modules())


def test_it_plays_its_latest_weights_and_travels():
    torch.manual_seed(0)
    module = nn.Linear(32, 17)
    policy = sparring.make_policy(GAME, module)
    first = moves(policy)
    assert b"sparring.agents" not in pickle.dumps(policy)
    assert first == moves(pickle.loads(pickle.dumps(policy))) == moves(module, workers=2)
    module.weight.data.neg_()
    assert moves(policy) != first


def test_a_match_does_not_resume_with_other_weights(tmp_path):
    module, keywords = nn.Linear(32, 17), {"games": 4, "resume": tmp_path / "match.json"}
    sparring.match(GAME, module, "random", **keywords)
    module.weight.data.neg_()
    with pytest.raises(sparring.SparringError, match="changed since"):
        sparring.match(GAME, module, "random", **keywords)


def test_a_module_written_for_numpy_plays_as_it_did():
    class Choosing(nn.Module):
        def forward(self, observation, mask):
            return int(np.flatnonzero(mask.astype(bool))[-1])

    class Converting(Permuting):
        def forward(self, observations, masks):
            return super().forward(torch.from_numpy(observations).float(), torch.from_numpy(masks))

    class Either(nn.Linear):
        def forward(self, seen, masks):
            if isinstance(seen, np.ndarray):
                seen = torch.from_numpy(seen).float().flip(3)
            outputs = super().forward(seen.flatten(1))
            return outputs[:, 1:], outputs[:, 0].tanh()

    class Drawing(nn.Module):
        def __init__(self):
            super().__init__()
            self.generator = np.random.default_rng(0)

        def forward(self, observation, mask):
            return self.generator.choice(np.flatnonzero(mask))

    either = Either(32, 18).requires_grad_(False)
    assert moves(sparring.TreeSearch(either, 4)) == moves(sparring.TreeSearch(either.forward, 4))
    assert moves(Drawing()) == moves(Drawing().forward)
    assert moves(Choosing()) == moves(lambda observation, mask: np.flatnonzero(mask)[-1])
    assert moves(sparring.TreeSearch(Converting(), 4)) == moves(sparring.TreeSearch(Permuting(), 4))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.Linear(32, 16), r"17 scores .* as flat, it returned the shape \(7, 16\)"),
        (lambda: nn.LazyLinear(17), "call it once first"),
        (lambda: nn.Linear(31, 17), "as flat, it raised RuntimeError"),
        (lambda: sparring.TreeSearch(nn.Linear(32, 17)), "must return logits .* and values"),
    ],
)
def test_one_that_does_not_fit_is_explained(make, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        moves(make())
