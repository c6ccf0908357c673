"""AlphaZero's perceptron in compiled code, so that a saved one plays without PyTorch."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.core.jit import kernel
from sparring.games.arrays import Float32s
from sparring.games.game import Game


class Perceptron:
    """The forward pass of `algorithm.Network`, from the arrays of its `state_dict`."""

    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.arrays, self.width = dict(arrays), len(arrays["stem.bias"])
        self.blocks = (len(arrays) - 4) // 4
        inner = [f"blocks.{block}.{layer}" for block in range(self.blocks) for layer in (1, 3)]
        sizes = math.prod(game.observation_shape) + game.action_count, game.action_count + 1
        shapes = {"stem": (self.width, sizes[0])} | dict.fromkeys(inner, (self.width, self.width))
        self._layers = []
        for name, shape in (shapes | {"head": (sizes[1], self.width)}).items():
            weight, bias = arrays[f"{name}.weight"], arrays[f"{name}.bias"]
            if (weight.shape, bias.shape) != (shape, shape[:1]) or not all(
                part.dtype == np.float32 and np.isfinite(part).all() for part in (weight, bias)
            ):
                raise ValueError(f"the layer {name} does not fit the network")
            self._layers.append((weight.T.copy(), bias.copy()))

    def __call__(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Float32s, Float32s]:
        stem, *inner, head = self._layers
        inputs = np.concatenate(
            [observations.reshape(len(masks), -1), masks], axis=1, dtype=np.float32
        )
        hidden = _layer(inputs, *stem, floor=-np.inf)
        for first, second in zip(inner[::2], inner[1::2], strict=True):
            hidden += _layer(_layer(hidden, *first), *second)
        outputs = _layer(hidden, *head)
        return outputs[:, :-1], np.tanh(outputs[:, -1])


def _layer(inputs: Float32s, weights: Float32s, bias: Float32s, floor: float = 0.0) -> Float32s:
    out = np.empty((len(inputs), len(bias)), np.float32)
    _multiply(inputs, floor, weights, bias, np.empty(len(weights) + 4, np.int64), out)
    return out


@kernel
def _multiply(
    inputs: Float32s,
    floor: float,
    weights: Float32s,
    bias: Float32s,
    active: NDArray[np.int64],
    out: Float32s,
) -> None:
    """Compute `inputs @ weights + bias` in a fixed order, so no move depends on the batch.

    Inputs below `floor` count as 0, so a floor of 0 is a ReLU. Most inputs are then 0, and are
    skipped. The rest go four at a time.
    """
    for row in range(len(inputs)):
        given, total, count = inputs[row], out[row], 0
        for unit in range(len(given)):
            active[count] = unit
            count += (given[unit] > floor) & (given[unit] != 0)
        for column in range(len(total)):
            total[column] = bias[column]
        for at in range(0, count - 3, 4):
            a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
            xa, xb, xc, xd = given[a], given[b], given[c], given[d]
            wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
            for j in range(len(total)):
                total[j] += (xa * wa[j] + xb * wb[j]) + (xc * wc[j] + xd * wd[j])
        for at in range(count - count % 4, count):
            xa, wa = given[active[at]], weights[active[at]]
            for j in range(len(total)):
                total[j] += xa * wa[j]


def warm_up() -> None:
    """Compile the kernel without needing a network."""
    one = np.ones((1, 1), np.float32)
    _layer(one, one, one[0])
