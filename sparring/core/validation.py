"""Checks of what users pass in. Each returns the value as a plain type, for the caller to use."""

import contextlib
import difflib
import numbers
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import SparringError

_INTEGERS = (int, numbers.Integral)  # Checking for `int` first is much quicker.
_KINDS = {"b": "booleans", "iu": "integers", "biu": "integers", "iuf": "numbers", "biuf": "numbers"}


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or refuse it unless it is one from `low` to `high`."""
    if isinstance(value, _INTEGERS) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    bounds = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
    raise SparringError(f"{name} must be a whole number {bounds}, not {brief(value)}")


def positive_seconds(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 < _as_float(value) < float("inf"):
        return float(value)
    raise SparringError(f"{name} must be a number of seconds above 0, not {brief(value)}")


def real_number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, numbers.Real) and low <= _as_float(value) <= high:
        return float(value)
    raise SparringError(f"{name} must be a number from {low:,} to {high:,}, not {brief(value)}")


def probability(name: str, value: object) -> float:
    return real_number(name, value, 0, 1)


def _as_float(value: numbers.Real) -> float:
    try:
        return float(value)
    except OverflowError:
        return float("nan")


def one_of(kind: str, value: object, known: Collection[str]) -> str:
    """Return `value` if it is among `known`; otherwise refuse it and suggest the nearest."""
    if isinstance(value, str) and value in known:
        return value
    raise SparringError(f"unknown {kind} {brief(value)}: {hint(value, known)}")


def hint(value: object, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(brief(value).strip("'").lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def brief(value: object) -> str:
    """A repr that fits in a one-line message. An error gets more room, to show its cause."""
    if isinstance(value, OSError) and value.filename:  # Its repr leaves out the file.
        return f"{type(value).__name__}({value.strerror!r}, {brief(value.filename)})"
    try:
        text = " ".join(repr(value).split())
    except ValueError:  # Python will not write an integer of thousands of digits.
        text = f"a huge {type(value).__name__}"
    most = 200 if isinstance(value, BaseException) else 80
    return text if len(text) <= most else text[: most - 3] + "..."


def flag(name: str, value: object) -> bool:
    try:
        return bool(value)
    except (ValueError, RuntimeError):
        raise SparringError(f"{name} must be True or False, not {brief(value)}") from None


def file_path(name: str, value: object) -> Path:
    """The path, with `~` made the home folder."""
    with contextlib.suppress(UnicodeError):
        if isinstance(value, str | os.PathLike) and b"\0" not in os.fsencode(value):
            return Path(os.path.expanduser(os.fsdecode(value)))  # noqa: PTH111
    raise SparringError(f"{name} must be the name of a file, not {brief(value)}")


def array(name: str, value: Any, shape: tuple[int | None, ...], kinds: str) -> NDArray[Any]:
    """`value` as an array of one of NumPy's `kinds` of dtype. In `shape`, None is any length."""
    found = as_array(value)
    if found is not None and found.shape == shape and found.dtype.kind in kinds:
        return found
    if found is not None and found.ndim == len(shape):
        fits = all(want in (None, got) for want, got in zip(shape, found.shape, strict=True))
        if fits and found.dtype.kind in kinds:
            return found
        if fits and not found.size:  # An empty list has no type of its own.
            return np.empty(found.shape, np.int64)
    got = brief(value)
    if found is not None and found.dtype.kind != "O":
        got = f"{found.dtype} of shape {found.shape}"
    wanted = str(shape).replace("None", "n")
    raise SparringError(f"{name} must be {_KINDS[kinds]} of shape {wanted}, not {got}")


def is_module(value: object) -> bool:
    """Whether it is a `torch.nn.Module`, found without importing PyTorch."""
    return (torch := sys.modules.get("torch")) is not None and isinstance(value, torch.nn.Module)


def as_array(value: Any) -> NDArray[Any] | None:
    """An array from a list or from any library's tensor, on any device; None if it is neither.

    NumPy lacks bfloat16, so that becomes float32.
    """
    if type(value) is np.ndarray and value.dtype.kind != "V":
        return value
    with contextlib.suppress(TypeError, ValueError, RuntimeError, OverflowError):
        if hasattr(value, "detach"):  # PyTorch
            value = value.detach().cpu()
            value = value.float() if "bfloat16" in str(getattr(value, "dtype", "")) else value
        found = np.asarray(value)
        is_bfloat16 = found.dtype.kind == "V" and found.dtype.name == "bfloat16"  # JAX's
        return found.astype(np.float32) if is_bfloat16 else found
    return None
