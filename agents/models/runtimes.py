"""Opening and running an exported network: `.onnx` in ONNX Runtime, and `.pt2` in PyTorch."""

import ctypes
import io
import math
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.core.errors import SparringError, require_extra

_LARGEST_BATCH = 4096
_ONNX_BFLOAT16, _BFLOAT16_ONE = 16, np.uint16(0x3F80)
# An entry of `TensorProto.external_data` as protobuf writes it, up to the length of a file's name.
_ONNX_LOCATION = re.compile(rb"\x6a..?\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])", re.DOTALL)
_PT2_DEVICE = re.compile(rb'\{"type": "(?!cpu|meta)(\w+)", "index": (\d+|null)\}')


class Input(NamedTuple):
    name: str
    shape: tuple[int | None, ...]  # None is any length.
    dtype: Any  # The type of the array to pass.


class Model(NamedTuple):
    inputs: list[Input]
    run: Callable[[dict[str, np.ndarray]], Any]  # It returns a list or a dict of arrays.
    output_names: Sequence[str] = ()
    batches: tuple[int, int] = (1, _LARGEST_BATCH)  # The range of a dynamic batch size.
    data_files: Sequence[Path] = ()  # Weights that are kept outside the file.
    quantises_batches: bool = False  # Whether it rounds to a scale that it takes from each batch.


def open_model(path: Path) -> Model:
    return (_open_onnx if path.suffix.lower() == ".onnx" else _open_pt2)(path)


def _open_onnx(path: Path) -> Model:
    with require_extra("onnx", "ONNX Runtime"):
        import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(
        os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0] or 0
    )
    options.log_severity_level = 4  # Its errors come as exceptions too.
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    types = {
        each.name: each.type.removeprefix("tensor(").removesuffix(")")
        for each in (*session.get_inputs(), *session.get_outputs())
    }
    inputs = [
        Input(
            each.name,
            tuple(size if isinstance(size, int) and size > 0 else None for size in each.shape),
            np.dtype({"float": "f4", "bfloat16": "u2"}.get(types[each.name], types[each.name])),
        )
        for each in session.get_inputs()
    ]

    def run(arrays: dict[str, np.ndarray]) -> Any:
        if "bfloat16" not in types.values():
            return session.run(None, arrays)
        # NumPy lacks bfloat16, so its bits travel as uint16. Inputs hold only 0 and 1.
        values = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
                array * _BFLOAT16_ONE, _ONNX_BFLOAT16
            )
            if types[name] == "bfloat16"
            else onnxruntime.OrtValue.ortvalue_from_numpy(array)
            for name, array in arrays.items()
        }
        return list(map(_from_ort_value, session.run_with_ort_values(None, values)))

    content = path.read_bytes()
    return Model(
        inputs,
        run,
        [each.name for each in session.get_outputs()],
        data_files=[
            file for name in _external_data_files(content) if (file := path.parent / name).is_file()
        ],
        quantises_batches=b"DynamicQuantize" in content,
    )


def _from_ort_value(value: Any) -> Any:
    if value.data_type() != "tensor(bfloat16)":
        return value.numpy()
    bits = np.frombuffer(ctypes.string_at(value.data_ptr(), 2 * math.prod(value.shape())), "u2")
    return (bits.astype(np.uint32) << 16).view(np.float32).reshape(value.shape())


def _external_data_files(content: bytes) -> list[str]:
    """The files that an ONNX model's tensors name, in any graph or attribute.

    ONNX Runtime does not tell, and it comes without the `onnx` package, which could parse them.
    """
    names = set()
    for found in _ONNX_LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        names.add(os.fsdecode(content[found.end() : found.end() + length]))
    return sorted(names)


def _open_pt2(path: Path) -> Model:
    with require_extra("torch", "PyTorch"):
        import torch
    if not zipfile.is_zipfile(path):
        raise SparringError(f"cannot load {path}: it is not a whole file from torch.export.save")
    program = torch.export.load(_for_this_machine(path))
    placeholders = {node.name: node for node in program.graph.nodes if node.op == "placeholder"}
    if any(name.endswith("num_batches_tracked") and n.users for name, n in placeholders.items()):
        raise SparringError(
            f"{path} was exported in training mode, so its batch normalisation ignores what it "
            "has learned: call .eval() on the network, and export it again"
        )
    # Each is a tensor's name, or the value of an argument that is no tensor.
    module, arguments = program.module(), program.graph_signature.user_inputs
    examples = {name: placeholders[name].meta["val"] for name in arguments if name in placeholders}

    def run(arrays: dict[str, np.ndarray]) -> Any:
        given = {n: torch.as_tensor(arrays[n]).to(x.device, x.dtype) for n, x in examples.items()}
        args, keywords = program.call_spec.in_spec.unflatten([given.get(a, a) for a in arguments])
        with torch.inference_mode():
            outputs = module(*args, **keywords)
        if isinstance(outputs, dict):
            return {key: each.cpu().double().numpy() for key, each in outputs.items()}
        listed = outputs if isinstance(outputs, tuple | list) else [outputs]
        return [each.cpu().double().numpy() for each in listed]

    inputs = [
        Input(name, tuple(size if isinstance(size, int) else None for size in x.shape), np.int8)
        for name, x in examples.items()
    ]
    model = Model(inputs, run, quantises_batches="choose_qparams" in program.graph_module.code)
    if inputs and inputs[0].shape[:1] == (None,):
        bounds = program.range_constraints[examples[inputs[0].name].shape[0].node.expr]
        return model._replace(
            batches=(max(int(bounds.lower), 1), int(min(bounds.upper, _LARGEST_BATCH)))
        )
    return model


def _for_this_machine(path: Path) -> Path | io.BytesIO:
    """The `.pt2`; or, if it names a device that is not here, a copy that names only the CPU.

    `torch.export.load` has no `map_location`, and fails before `move_to_device_pass` could help.
    """
    import torch

    with zipfile.ZipFile(path) as archive:
        texts = {name: archive.read(name) for name in archive.namelist() if name.endswith(".json")}
        devices = {device for text in texts.values() for device in _PT2_DEVICE.findall(text)}
        if all(_has_device(b":".join(each).removesuffix(b":null").decode()) for each in devices):
            return path
        with zipfile.ZipFile(moved := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                content = archive.read(name)
                if content.startswith(b"PK\3\4") and zipfile.is_zipfile(io.BytesIO(content)):
                    # From torch.save: the example inputs, and in older archives the weights.
                    kept = torch.load(io.BytesIO(content), "cpu", weights_only=False)
                    torch.save(kept, saved := io.BytesIO())
                    content = saved.getvalue()
                elif name in texts:
                    content = _PT2_DEVICE.sub(b'{"type": "cpu", "index": null}', content)
                    for kind, _ in devices:  # As autocast names its device.
                        content = content.replace(
                            b'"as_string": "%s"' % kind, b'"as_string": "cpu"'
                        )
                copy.writestr(name, content)
    moved.seek(0)
    return moved


def _has_device(device: str) -> bool:
    import torch

    try:
        torch.zeros(1, device=device)
    except Exception:  # Each missing backend raises a different error.
        return False
    return True
