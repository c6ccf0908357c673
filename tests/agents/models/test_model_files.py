"""An exported network plays the same games as the original."""

import copy
import hashlib
import pickle
import zipfile

import gymnasium
import pytest

import sparring

torch = pytest.importorskip("torch")
pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore")
GAME = "reversegam-4x6"
SHAPES = {"flat": (48,), "channels_last": (4, 6, 2), "channels_first": (2, 4, 6)}
BOARD = SHAPES["channels_last"]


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
            observation.transpose(2, 0, 1) if layout.endswith("channels_first") else observation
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
    if layout == "flat":
        with pytest.raises(sparring.SparringError, match=r":layout=flat to.*=flat_channels_first"):
            games_of(path)
        planes = games_of(f"{path}:layout=flat_channels_first")
        assert planes == games_of(original(net, "flat_channels_first")) != expected
        path = f"{path}:layout=flat"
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
        (Net(outputs=24), torch.zeros(3, *BOARD), (0,), "must score the actions"),
        (broken, torch.zeros(3, *BOARD), (0,), "NaN in position"),
        (Net(), torch.zeros(3, 2, 4, 6), range(4), "fits several layouts"),
    ]:
        with pytest.raises(sparring.SparringError, match=cause):
            games_of(export(path, net, example, free=free))
    assert games_of(f"{path}:layout=channels_first") == games_of(original(Net(), "channels_first"))


@pytest.mark.parametrize("name", ["net.onnx", "net.pt2"])
@pytest.mark.parametrize("content", [b"", b"no model"])
def test_a_damaged_file_is_a_one_line_error(cli, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert f"cannot load {name}" in cli("match", GAME, name, "random", status=2)


def test_a_second_output_is_a_value_to_search_with(tmp_path):
    path = export(tmp_path / "net.onnx", net := Net(), torch.zeros(8, *BOARD), free=())
    search = sparring.TreeSearch(lambda boards, masks: net(torch.tensor(boards)), 8)
    assert games_of(f"{path}:simulations=8") == games_of(search) != games_of(path)
    path = export(tmp_path / "policy.pt2", net.layer, torch.zeros(8, 48))
    with pytest.raises(sparring.SparringError, match="second output"):
        games_of(f"{path}:layout=flat,simulations=8")


@pytest.mark.parametrize("suffix", [".onnx", ".pt2"])
def test_outputs_are_read_by_name(tmp_path, suffix):
    class Keyed(Net):
        def forward(self, boards):
            scores, values = super().forward(boards)
            return {"ownership": -scores, "value": values, "logits": scores}

    path, example = tmp_path / f"keyed{suffix}", torch.zeros(8, *BOARD)
    if suffix == ".onnx":
        torch.onnx.export(Keyed().eval(), example, path, output_names=list(Keyed()(example)))
    else:
        export(path, Keyed(), example)
    plain = export(tmp_path / "plain.pt2", Net(), example)
    for options in ("", ":simulations=4", ":temperature=1"):
        assert games_of(f"{path}{options}") == games_of(f"{plain}{options}")
    assert games_of(f"{path}:temperature=1") != games_of(path)


def test_a_network_exported_with_its_dropout_on_is_refused(tmp_path):
    net = torch.nn.Sequential(torch.nn.Linear(48, 25), torch.nn.Dropout())
    torch.export.save(torch.export.export(net, (torch.zeros(2, 48),)), tmp_path / "net.pt2")
    with pytest.raises(sparring.SparringError, match="eval"):
        games_of(f"{tmp_path}/net.pt2:layout=flat")


def normalised(norm):
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(2, 4, 3, padding=1), norm, torch.nn.Flatten(), torch.nn.Linear(96, 25)
    return torch.nn.Sequential(*layers)


def export_as_it_is(path, net, example):
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(net, (example,)), path)
    else:  # The newer exporter folds batch normalisation away, whatever the mode.
        mode = torch.onnx.TrainingMode.PRESERVE
        torch.onnx.export(
            net, example, path, dynamo=False, training=mode, do_constant_folding=False
        )
    return path


@pytest.mark.parametrize(
    ("name", "batch", "keeps_statistics"),
    [("a.pt2", 1, True), ("a.pt2", 8, False), ("a.onnx", 2, True), ("a.onnx", 64, True)],
)
def test_batch_normalisation_in_training_mode_is_refused(tmp_path, name, batch, keeps_statistics):
    net = normalised(torch.nn.BatchNorm2d(4, track_running_stats=keeps_statistics))
    with pytest.raises(sparring.SparringError, match=r"training mode.*\.eval\(\)"):
        games_of(export_as_it_is(tmp_path / name, net, torch.zeros(batch, 2, 4, 6)))


@pytest.mark.parametrize(
    ("name", "norm", "dtype"),
    [
        ("a.onnx", torch.nn.BatchNorm2d(4), torch.float32),
        ("a.pt2", torch.nn.BatchNorm2d(4), torch.bfloat16),
        ("a.pt2", torch.nn.InstanceNorm2d(4, track_running_stats=True), torch.float16),
    ],
)
def test_sound_normalisation_is_accepted(tmp_path, name, norm, dtype):
    net, example = normalised(norm).to(dtype).eval(), torch.zeros(8, 2, 4, 6, dtype=dtype)
    path = export_as_it_is(tmp_path / name, net, example)
    assert games_of(path) == games_of(path, batch_size=7)


def test_a_dynamically_quantised_network_is_accepted(tmp_path):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    torch.manual_seed(0)
    # Deep enough that its rounding, which follows the batch, moves the scores by over 1%.
    layers = [torch.nn.Conv2d(2, 2, 3, padding=1, bias=False) for _ in range(12)]
    net = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(48, 25, bias=False))
    path = export_as_it_is(tmp_path / "a.onnx", net, torch.zeros(32, 2, 4, 6))
    quantize_dynamic(path, tmp_path / "small.onnx", weight_type=QuantType.QUInt8)
    assert len(games_of(tmp_path / "small.onnx")) == 30


def test_a_second_output_that_varies_matters_only_to_a_search(tmp_path):
    class Centred(Net):
        def forward(self, boards):
            scores, values = super().forward(boards)
            return scores, values - values.mean()

    path = export(tmp_path / "a.pt2", Centred(), torch.zeros(8, *BOARD))
    assert games_of(path) == games_of(original(Net(), "flat"))
    with pytest.raises(sparring.SparringError, match="the same in any batch"):
        games_of(f"{path}:simulations=2")


@pytest.mark.parametrize("location", ["net.onnx.data", "w" * 200])
def test_a_pickle_notices_other_weights_in_the_external_data(tmp_path, location):
    import onnx

    from sparring.agents.models.model_files import FileNetwork

    path = export_as_it_is(tmp_path / "net.onnx", Net().layer, torch.zeros(2, 48))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=location)
    policy = sparring.make_policy(GAME, f"{path}:layout=flat")
    pickled = pickle.dumps(policy)
    assert games_of(pickle.loads(pickled)) == games_of(policy)
    # As a pickle of 0.2.0 calls it.
    old_digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert FileNetwork(policy.agent.game, path, "flat", old_digest).encoding.layout == "flat"

    (tmp_path / location).write_bytes(bytes((tmp_path / location).stat().st_size))
    with pytest.raises(sparring.SparringError, match="has changed"):
        pickle.loads(pickled)


def test_an_onnx_file_may_take_and_give_bfloat16(tmp_path):
    class Rounded(Net):
        def forward(self, boards, masks=None):
            return super().forward(boards, masks)[0].bfloat16(), boards.float().mean(1)

    examples = torch.zeros(2, 48).bfloat16(), torch.ones(2, 25, dtype=bool)
    path = export(tmp_path / "a.onnx", net := Rounded(), *examples, free=())
    search = sparring.TreeSearch(lambda *seen: net(torch.tensor(seen[0]).flatten(1)), 2)
    assert games_of(f"{path}:layout=flat,simulations=2") == games_of(search)


@pytest.mark.parametrize("keywords", ["masks", "masks boards", "no masks"])
def test_a_pt2_may_take_keywords_in_any_order(tmp_path, keywords):
    boards, masks = torch.zeros(4, *BOARD), torch.ones(4, 25, dtype=bool)
    arguments = {
        "masks": ((boards,), {"masks": masks}),
        "masks boards": ((), {"masks": masks, "boards": boards}),
        "no masks": ((boards,), {"masks": None}),
    }[keywords]
    torch.export.save(torch.export.export(net := Net(), *arguments), tmp_path / "a.pt2")
    assert games_of(tmp_path / "a.pt2") == games_of(original(net, "flat"))


def test_a_pt2_from_a_gpu_that_is_not_here_plays_on_the_cpu(tmp_path, monkeypatch):
    class Bound(Net):
        """Its graph names the device in a constant, a factory, a move and an autocast."""

        def forward(self, boards):
            with torch.autocast("cpu", torch.bfloat16):
                scores = self.layer(boards.flatten(1).to("cpu", torch.float32))
            return scores.float() + torch.zeros(25, device=boards.device) + torch.tensor([1.0] * 25)

    here = export(tmp_path / "here.pt2", Bound(), torch.zeros(4, *BOARD), free=())
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:99")
        tagged = export(tmp_path / "tagged.pt2", Bound(), torch.zeros(4, *BOARD), free=())
    with zipfile.ZipFile(tagged) as source, zipfile.ZipFile(tmp_path / "gpu.pt2", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith(".json"):
                content = content.replace(b'"cpu", "index": null', b'"cuda", "index": 99')
                content = content.replace(b'"cpu"', b'"cuda"')
            target.writestr(name, content)
    with pytest.raises((AssertionError, RuntimeError)):
        torch.export.load(tmp_path / "gpu.pt2")
    assert games_of(tmp_path / "gpu.pt2") == games_of(here)
