"""The forms in which learners and models want their observations."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sparring.core.errors import SparringError
from sparring.core.validation import brief, one_of

LAYOUTS = ("channels_last", "channels_first", "flat", "flat_channels_first")


class Encoding:
    """Observations are int8 with their channels last, until this lays them out otherwise."""

    def __init__(
        self, native: tuple[int, ...], layout: str = "channels_last", dtype: Any = "int8"
    ) -> None:
        self.native = native
        self.layout = one_of("layout", layout, LAYOUTS)
        self.dtype = _dtype(dtype)
        self.is_channels_first = layout.endswith("channels_first")
        self._unflattened = (native[-1], *native[:-1]) if self.is_channels_first else native
        self.shape = (math.prod(native),) if layout.startswith("flat") else self._unflattened
        self._is_native = layout == "channels_last" and self.dtype == np.int8

    def space(self, shape: tuple[int, ...] | None = None) -> spaces.Box:
        return spaces.Box(0, 1, shape or self.shape, self.dtype.type)

    def encode(self, observations: NDArray[Any]) -> NDArray[Any]:
        """One observation, or a batch."""
        if self._is_native:
            return observations
        batch = observations.shape[: observations.ndim - len(self.native)]
        if self.is_channels_first:
            observations = np.moveaxis(observations, -1, len(batch))
        return observations.astype(self.dtype, order="C").reshape(*batch, *self.shape)

    def decode(self, encoded: NDArray[Any]) -> NDArray[Any]:
        """Any number of observations, as a batch with the channels last."""
        boards = encoded.reshape(-1, *self._unflattened)
        return np.moveaxis(boards, 1, -1) if self.is_channels_first else boards

    def settings(self) -> dict[str, str]:
        return {"layout": self.layout, "dtype": self.dtype.name}


def _dtype(given: Any) -> np.dtype[Any]:
    try:
        dtype: np.dtype[Any] | None = None if given is None else np.dtype(given)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype.kind not in "biuf":
        raise SparringError(
            f'dtype must be a type of number, such as "float32", not {brief(given)}'
        )
    return dtype
