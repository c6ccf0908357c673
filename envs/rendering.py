"""How a game's positions are shown."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from PIL.Image import Image

from sparring.envs.arrays import WAIT, Position
from sparring.envs.notation import Notation


class Shade(NamedTuple):
    strength: float  # From 0 to 1.
    label: str


Heat: TypeAlias = Mapping[int, Shade]
"""A figure for each of some actions, to draw on the board."""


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
