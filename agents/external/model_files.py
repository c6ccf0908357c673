"""Exported networks: `.onnx` through ONNX Runtime, and `.pt2` from `torch.export`."""

import hashlib
import os
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.agents.agent import Agent, Traits
from sparring.agents.external.policies import best_legal, fixed_batches
from sparring.agents.tree.search import TreeSearch, TreeSearchAgent
from sparring.core.errors import PolicyError, SparringError, require_extra
from sparring.core.keys import Keys
from sparring.core.validation import brief, one_of
from sparring.envs.arrays import Actions, Positions
from sparring.envs.encoding import LAYOUTS, Encoding
from sparring.envs.game import Game
from sparring.envs.histories import Histories

_LARGEST_BATCH = 4096


class _Model(NamedTuple):
    # The inputs' shapes, with None for any length, and their dtypes.
    inputs: list[tuple[tuple[int | None, ...], Any]]
    run: Callable[[list[np.ndarray]], Sequence[Any]]
    batches: tuple[int, int] = (1, _LARGEST_BATCH)  # If the batch is free, its least and most.


class FileNetwork:
    """`network(observations, masks)`: the file's first output, and its second if it has one."""

    def __init__(
        self, game: Game, path: Path, layout: str | None = None, digest: str | None = None
    ) -> None:
        self.game, self.path, self.__name__ = game, path.resolve(), str(path)
        try:
            with path.open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
            if digest not in (None, self.digest):
                raise SparringError(f"{path} has changed since it was first loaded")
            self._model = (_open_onnx if path.suffix.lower() == ".onnx" else _open_pt2)(path)
        except SparringError:
            raise
        except Exception as error:
            raise SparringError(f"cannot load {path}: {brief(error)}") from error
        shapes = [shape for shape, _ in self._model.inputs]
        if (
            not shapes
            or len(shapes) > 2
            or not all(_fits(s, (game.action_count,)) for s in shapes[1:])
        ):
            raise SparringError(
                f"{path} must take the observations, and perhaps the masks, not {shapes}"
            )
        self.encoding = Encoding(
            game.observation_shape, self._layout(shapes[0], layout), self._model.inputs[0][1]
        )
        self._batches = (shapes[0][0],) * 2 if shapes[0][0] else self._model.batches
        start = game.init()
        first, again = (self(start.observation, start.legal_action_mask) for _ in range(2))
        if not np.allclose(first[0], again[0], rtol=1e-3, atol=1e-5, equal_nan=True):
            raise SparringError(f"{path} answers differently each time: export it after .eval()")
        self.has_value = len(first) > 1

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, ...]:
        given = [self.encoding.encode(observations)]
        given += [masks.astype(dtype) for _, dtype in self._model.inputs[1:]]
        parts = [
            self._run([each[rows] for each in given])
            for rows in fixed_batches(len(masks), *self._batches)
        ]
        return tuple(np.concatenate(each)[: len(masks)] for each in zip(*parts, strict=True))

    def __reduce__(self) -> Any:
        return FileNetwork, (self.game, self.path, self.encoding.layout, self.digest)

    def _run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        try:
            scores, *more = map(np.asarray, self._model.run(inputs)[:2])
        except Exception as error:
            raise PolicyError(f"{self.path.name} raised {brief(error)}") from error
        count, actions = len(inputs[0]), self.game.action_count
        if scores.shape != (count, actions) or scores.dtype.kind not in "iuf":
            raise PolicyError(
                f"the first output of {self.path.name} must score the actions, in the shape "
                f"{count, actions}, and is {scores.dtype} of shape {scores.shape}"
            )
        return [scores, *(values.reshape(count) for values in more if values.size == count)]

    def _layout(self, shape: tuple[int | None, ...], wanted: str | None) -> str:
        native = self.game.observation_shape
        layouts = (
            LAYOUTS[: 1 if len(native) == 1 else None]
            if wanted is None
            else [one_of("layout", wanted, LAYOUTS)]
        )
        options = {layout: Encoding(native, layout).shape for layout in layouts}
        fitting = [layout for layout in options if _fits(shape, options[layout])]
        if len(fitting) == 1:
            return fitting[0]
        takes = f"{self.path.name} takes the shape {str(shape).replace('None', 'n')}"
        if fitting:
            raise SparringError(
                f"{takes}, which fits {' and '.join(fitting)}: say which, as :layout=NAME"
            )
        known = " or ".join(str(("n", *each)).replace("'", "") for each in options.values())
        raise SparringError(f"{takes}, but {self.game.name} gives {known}")


class HighestScoring(Agent):
    """Plays the legal action that the network scores highest."""

    traits = Traits(batch_size=512)

    def __init__(self, network: FileNetwork) -> None:
        super().__init__(network.game)
        self.network, self.name = network, network.__name__

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        seen = self.rules.observe(positions)
        return best_legal(
            self, positions, seen.masks, self.network(seen.observations, seen.masks)[0]
        )


def load(
    game: Game,
    path: Path,
    *,
    layout: str | None = None,
    simulations: int | None = None,
    method: str | None = None,
) -> Agent:
    """With `simulations` or a `method`, the network guides a tree search."""
    network = FileNetwork(game, path, layout)
    if simulations is None:
        simulations = 0 if method is None else 64
    search = TreeSearch(network, simulations, method="gumbel" if method is None else method)
    if not search.simulations:
        return HighestScoring(network)
    if not network.has_value:
        raise SparringError(
            f"{path} cannot search: its second output must be a value for each board"
        )
    return TreeSearchAgent(game, search)


def _fits(shape: tuple[int | None, ...], one: tuple[int, ...]) -> bool:
    return len(shape) == 1 + len(one) and all(
        a in (None, b) for a, b in zip(shape[1:], one, strict=True)
    )


def _open_onnx(path: Path) -> _Model:
    with require_extra("onnx", "ONNX Runtime"):
        import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(
        os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0] or 0
    )
    options.log_severity_level = 4  # Its errors come as exceptions too.
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    names, inputs = [], list[Any]()
    for each in session.get_inputs():
        dtype = each.type.removeprefix("tensor(").removesuffix(")")
        shape = tuple(size if isinstance(size, int) and size > 0 else None for size in each.shape)
        names.append(each.name)
        inputs.append((shape, np.dtype("float32" if dtype == "float" else dtype)))
    return _Model(inputs, lambda arrays: session.run(None, dict(zip(names, arrays, strict=True))))


def _open_pt2(path: Path) -> _Model:
    with require_extra("torch", "PyTorch"):
        import torch
    if not zipfile.is_zipfile(path):
        raise SparringError(f"cannot load {path}: it is not a whole file from torch.export.save")
    program = torch.export.load(path)
    module, names = program.module(), program.graph_signature.user_inputs
    examples = [
        node.meta["val"]
        for node in program.graph.nodes
        if node.op == "placeholder" and node.name in names
    ]

    def run(arrays: list[np.ndarray]) -> list[np.ndarray]:
        with torch.inference_mode():
            outputs = module(
                *(
                    torch.as_tensor(a).to(x.device, x.dtype)
                    for a, x in zip(arrays, examples, strict=True)
                )
            )
        outputs = list(outputs.values()) if isinstance(outputs, dict) else outputs
        listed = outputs if isinstance(outputs, tuple | list) else [outputs]
        return [each.cpu().double().numpy() for each in listed]

    shapes = [
        tuple(size if isinstance(size, int) else None for size in each.shape) for each in examples
    ]
    model = _Model([(shape, np.int8) for shape in shapes], run)
    if shapes and shapes[0] and shapes[0][0] is None:
        bounds = program.range_constraints[examples[0].shape[0].node.expr]
        return model._replace(
            batches=(max(int(bounds.lower), 1), int(min(bounds.upper, _LARGEST_BATCH)))
        )
    return model
