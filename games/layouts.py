"""Layouts of observations: converting between them, and finding the one that a network uses."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sparring.core.errors import NotInvertibleError, PositionError, SparringError
from sparring.core.validation import brief, one_of
from sparring.games.game import Game
from sparring.games.rules import PackedRules
from sparring.games.state import State

LAYOUTS = ("channels_last", "channels_first", "flat", "flat_channels_first")
_PLIES_TRIED = 64


class Encoding:
    """Converts observations from their native form, int8 with channels last, and back."""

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

    def space(self, limits: tuple[int, int], shape: tuple[int, ...] | None = None) -> spaces.Box:
        """Return the space of arrays whose numbers lie within `limits`."""
        if (np.array(limits).astype(self.dtype) != limits).any():
            raise SparringError(
                f"the dtype {self.dtype} cannot hold observations from {limits[0]} to {limits[1]}"
            )
        return spaces.Box(*limits, shape or self.shape, self.dtype.type)

    def encode(self, observations: NDArray[Any]) -> NDArray[Any]:
        """Convert one observation, or a batch."""
        if self._is_native:
            return observations
        batch = observations.shape[: observations.ndim - len(self.native)]
        if self.is_channels_first:
            observations = np.moveaxis(observations, -1, len(batch))
        return observations.astype(self.dtype, order="C").reshape(*batch, *self.shape)

    def decode(self, encoded: NDArray[Any]) -> NDArray[Any]:
        """Convert any number of encoded observations to a batch with the channels last."""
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


def with_distinct_orders(native: tuple[int, ...], layouts: Iterable[str]) -> list[str]:
    """Drop each layout that orders an observation's numbers as an earlier one does."""
    has_one_order = native[-1] in (1, math.prod(native))
    first = dict[bool, str]()
    for layout in layouts:
        first.setdefault(has_one_order or Encoding(native, layout).is_channels_first, layout)
    return list(first.values())


def require_one(name: str, native: tuple[int, ...], fitting: Iterable[str], line: str) -> str:
    """Return the layout that fits a network, or raise if several that differ do.

    `line` is what a user must add to name a layout, with {} in place of the name.
    """
    layout, *others = with_distinct_orders(native, fitting)
    if not others:
        return layout
    last, first = sorted([layout, *others], key=lambda it: Encoding(native, it).is_channels_first)
    raise SparringError(
        f"{name} fits several layouts of observation, so name the one that it was trained on. "
        f"If that has the channels last, as the environments do by default, add "
        f"{line.format(last)}; if it has one whole plane after the other, add {line.format(first)}"
    )


def matching(
    rules: PackedRules, encoded: NDArray[Any], layouts: Sequence[str], masks: Any = None
) -> list[str]:
    """Return the layouts under which `encoded` holds observations of this game.

    Layouts that give reachable positions and match `masks` are preferred. Neither is required,
    since a position may have been set up and a mask may be stale.
    """
    shown = {}
    for layout in layouts:
        encoding = Encoding(rules.observation_shape, layout)
        try:
            shown[layout] = rules.recognise(encoding.decode(encoded))
        except NotInvertibleError:
            low, high = rules.observation_range
            return list(layouts) if np.isin(encoded, range(low, high + 1)).all() else []
        except PositionError:
            continue
    reachable = [each for each in shown if rules.can_arise(shown[each].positions).all()] or [*shown]
    if masks is None:
        return reachable
    return [each for each in reachable if (shown[each].masks == masks).all()] or reachable


def random_positions(game: Game) -> State:
    """Return the start and some unfinished positions of random games, to try a network on."""
    rng, line = np.random.default_rng(0), [game.init()]
    for _ in range(_PLIES_TRIED):
        after = game.step(line[-1], [rng.choice(line[-1].legal_action_mask[0].nonzero()[0])])
        line.append(line[0] if after.terminated[0] else after)
    return State.concatenate(line)
