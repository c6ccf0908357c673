"""PyTorch modules as agents, and as networks for `TreeSearch`."""

import copy
import pickle
from collections import namedtuple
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


def linear(outputs=17):
    module = nn.Linear(32, outputs)
    module.observation_layout = "flat"
    return module


def test_the_only_layout_that_fits_is_found():
    from sparring.agents.learning.alphazero.algorithm import Network

    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(2, 3, 3), nn.Flatten(), nn.Linear(12, 17))
    assert moves(module) == moves(by_hand(module, lambda x: x.movedim(3, 1)))
    assert moves(Permuting())
    assert moves(Network(32, 17, 8, 1))
    assert sparring.match("race-to-21", nn.Linear(22, 2), "random", games=2).games == 2


@pytest.mark.parametrize(
    ("layers", "last", "first", "cast"),
    [
        (lambda: [nn.Linear(32, 17)], "flat", "flat_channels_first", lambda x: x.flatten(1)),
        (lambda: [nn.Flatten(), nn.Linear(32, 17)], "channels_last", "channels_first", lambda x: x),
        (
            lambda: [nn.Embedding(2, 2), nn.Flatten(), nn.Linear(64, 17)],
            "channels_last",
            "channels_first",
            lambda x: x.long(),
        ),
    ],
)
def test_a_layout_that_shapes_cannot_tell_must_be_named(layers, last, first, cast):
    torch.manual_seed(0)
    module = nn.Sequential(*layers())
    lines = f'observation_layout = "{last}".*observation_layout = "{first}"'
    for agent in (module, sparring.torch_policy(module), sparring.TreeSearch(module)):
        with pytest.raises(sparring.SparringError, match=f"several layouts.*{lines}"):
            moves(agent)
    expected = {
        last: moves(by_hand(module, cast)),
        first: moves(by_hand(module, lambda x: cast(x.movedim(3, 1)))),
    }
    assert expected[last] != expected[first]
    for layout, games in expected.items():
        assert moves(sparring.torch_policy(module, layout=layout)) == games
        module.observation_layout = layout
        assert moves(module) == games
    module.observation_layout = "sideways"
    with pytest.raises(sparring.SparringError, match="observation_layout"):
        moves(module)


@pytest.mark.parametrize("wrap", [nn.DataParallel, torch.optim.swa_utils.AveragedModel])
def test_a_wrapper_hides_neither_the_layout_nor_the_masks(wrap):
    module = nn.Sequential(nn.Flatten(), nn.Linear(32, 17))
    module.observation_layout = "channels_first"
    for each in (module, Permuting()):
        assert moves(wrap(each)) == moves(each)


@pytest.mark.parametrize(
    "package",
    [
        lambda logits, values: {"value": values, "logits": logits},
        lambda logits, values: {"ownership": -logits, "policy": logits, "v": values},
        lambda logits, values: {"value": values, "anything": logits},
        lambda logits, values: namedtuple("Outputs", "aux value pi")(-logits, values, logits),
        lambda logits, values: (values, logits),
    ],
)
def test_outputs_are_read_by_name(package):
    class Packaging(Permuting):
        def forward(self, observations, masks):
            return package(*super().forward(observations, masks))

    for as_agent in (lambda it: it, lambda it: sparring.TreeSearch(it, 4)):
        assert moves(as_agent(Packaging())) == moves(as_agent(Permuting()))


def test_scores_under_two_unknown_keys_are_refused():
    class Twins(Permuting):
        def forward(self, observations, masks):
            return dict.fromkeys("ab", super().forward(observations, masks)[0])

    with pytest.raises(sparring.PolicyError, match='under "logits"'):
        moves(Twins())


def test_a_modules_own_train_method_is_called():
    class Noisy(Permuting):
        noise = 100

        def train(self, mode=True):
            self.noise = 100 * mode
            return super().train(mode)

        def forward(self, observations, masks):
            return super().forward(observations, masks)[0] + self.noise * torch.arange(17)

    module = Noisy()
    assert moves(module) == moves(Permuting())
    assert (module.noise, module.training) == (100, True)


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_torch_policy_draws_from_the_softmax_of_the_legal_scores(temperature):
    module, start = linear(), GAME.init()
    with torch.no_grad():
        module.weight.zero_(), module.bias.copy_(torch.arange(17) / 4)
    legal = start.legal_action_mask[0].nonzero()[0]
    chances = module.bias.detach()[legal].div(temperature).softmax(0).numpy()
    policy = sparring.torch_policy(module, temperature=temperature)
    played = sparring.play_games(GAME, policy, "random", games=4000)
    firsts = np.array([game.actions[0] for game in played if game.players[0] != "random"])
    assert (firsts[:, None] == legal).mean(axis=0) == pytest.approx(chances, abs=0.035)
    assert moves(policy) == moves(policy, batch_size=1) == moves(policy, workers=2)


def test_torch_policy_may_freeze_the_weights():
    module = linear()
    live, frozen = sparring.torch_policy(module), sparring.torch_policy(module, copy=True)
    before = moves(module)
    module.weight.data.neg_()
    assert moves(frozen) == before != moves(live)


@pytest.mark.parametrize(
    ("module", "keywords", "cause"),
    [
        (len, {}, "needs a torch.nn.Module"),
        (linear(), {"layout": "nchw"}, "layout"),
        (linear(), {"temperature": -1}, "temperature"),
    ],
)
def test_torch_policy_checks_its_arguments(module, keywords, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.torch_policy(module, **keywords)


def test_a_module_is_called_by_its_class_unless_it_has_a_name():
    new, old = linear(), linear()
    report = sparring.compare("reversegam-4x4", new, old, games=2)
    assert "the new Linear is stronger than the old Linear" in " ".join(str(report).split())
    new.__name__ = "best"
    assert sparring.compare("reversegam-4x4", new, old, games=2).new == "best"


def test_an_error_of_the_module_is_shown_as_far_as_its_cause():
    with pytest.raises(sparring.PolicyError, match="to have 3 channels, but got 2"):
        moves(nn.Conv2d(3, 4, 3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("as_agent", [lambda it: it, lambda it: sparring.TreeSearch(it, 4)])
def test_a_module_is_fed_its_own_dtype_and_left_unchanged(dtype, as_agent):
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
        observation_layout = "flat"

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


def test_threads_may_share_a_module():
    module, state = Permuting(), midgame(GAME)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: sparring.TreeSearch(module, n).run(GAME, state), range(1, 30)))
    assert {training for _, _, training, _ in module.calls} == {False}
    assert all(part.training for part in module.modules())


def test_a_module_plays_its_latest_weights_and_can_be_pickled():
    torch.manual_seed(0)
    module = linear()
    policy = sparring.make_policy(GAME, module)
    first = moves(policy)
    assert b"sparring.agents" not in pickle.dumps(policy)
    assert first == moves(pickle.loads(pickle.dumps(policy))) == moves(module, workers=2)
    module.weight.data.neg_()
    assert moves(policy) != first


def test_a_match_does_not_resume_with_other_weights(tmp_path):
    module, keywords = linear(), {"games": 4, "resume": tmp_path / "match.json"}
    sparring.match(GAME, module, "random", **keywords)
    module.weight.data.neg_()
    with pytest.raises(sparring.SparringError, match="no longer play the games"):
        sparring.match(GAME, module, "random", **keywords)


def test_a_module_written_for_numpy_is_handed_in_by_its_forward():
    class Choosing(nn.Module):
        def forward(self, observation, mask):
            return int(np.flatnonzero(mask.astype(bool))[-1])

    with pytest.raises(sparring.PolicyError, match="hand in its forward"):
        moves(Choosing())
    assert moves(Choosing().forward) == moves(lambda observation, mask: np.flatnonzero(mask)[-1])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.Linear(32, 16), r"17 scores .* as flat, it returned the shape \(7, 16\)"),
        (lambda: nn.LazyLinear(17), "call it once first"),
        (lambda: nn.Linear(31, 17), "as flat, it raised RuntimeError"),
        (lambda: sparring.TreeSearch(linear()), "must return logits .* and values"),
    ],
)
def test_a_module_that_does_not_fit_is_explained(make, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        moves(make())


def test_a_snapshot_plays_in_evaluation_mode_and_leaves_its_original_training():
    module = torch.nn.Sequential(linear(), torch.nn.Dropout(0.5))
    module.observation_layout = "flat"
    assert moves(sparring.torch_policy(module, copy=True)) == moves(module)
    assert module.training


def test_a_module_may_squeeze_a_batch_of_one():
    module = linear()
    before = moves(module)
    module.register_forward_hook(lambda _, __, scores: scores.squeeze())
    assert moves(module, batch_size=1) == before
