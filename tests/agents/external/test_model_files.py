"""An exported network plays the same games as the original."""

import copy

import gymnasium
import pytest

import sparring

torch = pytest.importorskip("torch")
pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore")
GAME = "reversegam-4x6"
SHAPES = {"flat": (48,), "channels_last": (4, 6, 2), "channels_first": (2, 4, 6)}


class Net(torch.nn.Module):
    def __init__(self, inputs=48, outputs=25):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(inputs, outputs)

    def forward(self, boards, masks=None):
        scores = self.layer(boards.flatten(1).float())
        return scores if masks is None else scores * masks, scores[:, :1].tanh()


def export(path, net, *examples, free=(0,)):
    dynamic = [dict.fromkeys(free, torch.export.Dim.DYNAMIC) for _ in examples] if free else None
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(net.eval(), examples, dynamic_shapes=dynamic), path)
    else:
        torch.onnx.export(net.eval(), examples, path, dynamic_shapes=dynamic, verbose=False)
    return path


def games_of(agent, **keywords):
    games = []
    sparring.match(GAME, agent, "random", games=30, on_game=games.append, **keywords)
    return [each.actions for each in games]


def original(net, layout):
    def policy(observation, mask):
        board = torch.tensor(
            observation.transpose(2, 0, 1) if layout == "channels_first" else observation
        )
        return net(board[None])[0][0].masked_fill(torch.tensor(mask == 0), -torch.inf).argmax()

    return policy


@pytest.mark.parametrize("suffix", [".onnx", ".pt2"])
@pytest.mark.parametrize(
    ("layout", "dtype", "free", "masked"),
    [
        ("flat", torch.float32, (0,), False),
        ("channels_last", torch.int8, (), False),
        ("channels_first", torch.float64, (0,), True),
    ],
)
def test_layouts_types_batches_and_masks(tmp_path, suffix, layout, dtype, free, masked):
    examples = [
        torch.zeros(4, *SHAPES[layout], dtype=dtype),
        *[torch.ones(4, 25, dtype=bool)] * masked,
    ]
    path = export(tmp_path / f"net{suffix}", net := Net(), *examples, free=free)
    expected = games_of(original(net, layout))
    assert games_of(path) == games_of(path, batch_size=1) == expected
    if layout == "flat":
        assert games_of(path, workers=2) == expected
        env = copy.deepcopy(
            gymnasium.make("sparring/Reversegam4x6-v0", opponent=path, seat="second")
        )
        assert env.reset()[0].sum() == 5


def test_what_fits_no_layout_or_two_or_gives_nan_is_refused(tmp_path):
    path, broken = tmp_path / "net.pt2", Net()
    torch.nn.init.constant_(broken.layer.bias, torch.nan)
    for net, example, free, cause in [
        (
            Net(),
            torch.zeros(3, 6, 8),
            (0,),
            r"\(n, 6, 8\), but reversegam-4x6 gives \(n, 4, 6, 2\)",
        ),
        (Net(outputs=24), torch.zeros(3, 48), (0,), "must score the actions"),
        (broken, torch.zeros(3, 48), (0,), "NaN in position"),
        (Net(), torch.zeros(3, 2, 4, 6), range(4), "fits channels_last and channels_first"),
    ]:
        with pytest.raises(sparring.SparringError, match=cause):
            games_of(export(path, net, example, free=free))
    assert games_of(f"{path}:layout=channels_first") == games_of(original(Net(), "channels_first"))


@pytest.mark.parametrize("name", ["net.onnx", "net.pt2"])
@pytest.mark.parametrize("content", [b"", b"no model"])
def test_a_damaged_file_is_one_line(cli, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert f"cannot load {name}" in cli("match", GAME, name, "random", status=2)


def test_a_second_output_is_a_value_to_search_with(tmp_path):
    path = export(tmp_path / "net.onnx", net := Net(), torch.zeros(8, 48), free=())
    search = sparring.TreeSearch(lambda boards, masks: net(torch.tensor(boards)), 8)
    assert games_of(f"{path}:simulations=8") == games_of(search) != games_of(path)
    path = export(tmp_path / "policy.pt2", net.layer, torch.zeros(8, 48))
    with pytest.raises(sparring.SparringError, match="second output"):
        games_of(f"{path}:simulations=8")


def test_a_network_exported_with_its_dropout_on_is_refused(tmp_path):
    net = torch.nn.Sequential(torch.nn.Linear(48, 25), torch.nn.Dropout())
    torch.export.save(torch.export.export(net, (torch.zeros(2, 48),)), tmp_path / "net.pt2")
    with pytest.raises(sparring.SparringError, match="eval"):
        games_of(tmp_path / "net.pt2")
