"""How a game's positions are shown."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL.Image import Image

from sparring.envs.arrays import WAIT, Flags, Floats, Position
from sparring.envs.notation import Notation


class Shade(NamedTuple):
    strength: float  # From 0 to 1.
    label: str


Heat: TypeAlias = Mapping[int, Shade]
"""A figure for each of some actions, to draw on the board."""


def shade(figures: Floats, legal: Flags) -> Heat:
    """Probabilities are shaded from 0, and values from the lowest. Only values come with NaNs."""
    actions = np.flatnonzero(np.isfinite(figures) & legal)
    shown = figures[actions]
    are_shares = not np.isnan(figures).any() and (shown >= 0).all() and 0 < shown.sum() <= 1.001
    low = 0 if are_shares else shown.min(initial=np.inf)
    span = (shown.max(initial=low) - low if len(shown) else 0) or 1
    return {
        action: Shade((figure - low) / span, f"{figure:.0%}" if are_shares else f"{figure:+.3g}")
        for action, figure in zip(actions.tolist(), shown.tolist(), strict=True)
    }


class Renderer(ABC):
    def __init__(self, notation: Notation) -> None:
        self.notation, self.rules = notation, notation.rules

    @abstractmethod
    def text(self, position: Position, *, hints: bool = False) -> str: ...

    @abstractmethod
    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image: ...

    def caption(self, heat: Heat) -> str:
        """The heat in words, hottest first."""
        ranked = sorted(heat, key=lambda action: -heat[action].strength)
        return ", ".join(f"{self.notation.action_name(a)}: {heat[a].label}" for a in ranked)
