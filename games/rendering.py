"""How positions are shown: the `Renderer` interface, notebook galleries and drawing helpers."""

import base64
import functools
import html
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont
from PIL.Image import Image

from sparring.games.arrays import WAIT, Flags, Floats, Ints, Position, Positions
from sparring.games.notation import Notation

MOST_IN_GALLERY = 4
EMPTY, PIECES, NOBODYS = ".", "xo", "*"
"""What a cell of a `Scene` holds: nothing, a piece of either seat, or a piece of neither."""
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")

OVERSAMPLING = 3
"""Pillow's shapes have hard edges, so pictures are drawn this much too large and then reduced."""
PAPER, FAINT, BLACK, WHITE = "#f4f1ea", "#a9a59b", "#1b1b1b", "#ffffff"
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"  # For plots, from Okabe and Ito's palette.
FELT, GRID, ACCENT = "#23794f", "#14502f", "#f0a020"


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The `n` positions of one game, as the viewer draws them."""

    kind: Literal["grid", "text", "picture"]
    frames: Sequence[str]
    """For each position: a grid's cells along the rows, its text, or its picture's data URL."""
    captions: Sequence[str] = ()
    moves_in_words: Sequence[str] = ()  # For each move, where its name alone would say too little.

    # The rest is for grids.
    columns: int = 0
    targets: Ints | None = None  # (n, action_count): the cell that each action takes, or -1.
    column_names: Sequence[str] = ()
    row_names: Sequence[str] = ()
    numbered_from: Sequence[int] = ()  # Each position's first cell number, if cells have numbers.


class Shade(NamedTuple):
    strength: float  # From 0 to 1.
    label: str


Heat: TypeAlias = Mapping[int, Shade]
"""A figure for each of some actions, to draw on the board."""


def shade(figures: Floats, legal: Flags) -> Heat:
    """Shade probabilities from 0, and values from the lowest. Figures with a NaN are values."""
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

    def plot_choices(
        self, axes: Any, choices: dict[str, dict[str, float]], scores: dict[str, dict[str, int]]
    ) -> None:
        """Plot a `Grade`'s choices and scores. A game whose spec `tabulates_choices` needs it."""
        raise NotImplementedError

    def scene(self, positions: Positions) -> Scene:
        """Describe one game's positions for the viewer. By default they are shown as text."""
        return Scene(kind="text", frames=list(map(self.plain_text, positions)))

    def plain_text(self, position: Position) -> str:
        """Return `text` without any terminal colour codes."""
        return _COLOUR_CODE.sub("", self.text(position))

    def caption(self, heat: Heat) -> str:
        """List the actions with their figures, highest first."""
        ranked = sorted(heat, key=lambda action: -heat[action].strength)
        return ", ".join(f"{self.notation.action_name(a)}: {heat[a].label}" for a in ranked)


def png(picture: Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def as_html(title: str, figures: Sequence[tuple[Image, str]]) -> str:
    shown = "".join(
        f'<figure style="margin:4px;width:{round(0.7 * picture.width)}px">'
        f'<img style="width:100%" src="{data_url(picture)}">'
        f"<figcaption>{html.escape(caption)}</figcaption></figure>"
        for picture, caption in figures
    )
    # The classes stop Jupyter from reading a name between dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{html.escape(title)}'
        f'<div style="display:flex;flex-wrap:wrap">{shown}</div></div>'
    )


def data_url(picture: Image) -> str:
    return f"data:image/png;base64,{base64.b64encode(png(picture)).decode()}"


def canvas(width: int, height: int) -> Image:
    return PIL.Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING), PAPER)


def finish(image: Image) -> Image:
    return image.reduce(OVERSAMPLING)


def heated(colour: str, strength: float) -> str:
    """Blend the colour with the accent colour."""
    cold, hot = map(ImageColor.getrgb, (colour, ACCENT))
    return "#" + "".join(
        f"{round(c + strength * (h - c)):02x}" for c, h in zip(cold, hot, strict=True)
    )


def disc(
    draw: ImageDraw.ImageDraw,
    x: float,
    y: float,
    radius: float,
    fill: str,
    outline: str | None = None,
    width: int = OVERSAMPLING,
) -> None:
    draw.ellipse([x - radius, y - radius, x + radius, y + radius], fill, outline, width)


def label(
    draw: ImageDraw.ImageDraw, x: float, y: float, text: str, size: int, ink: str = BLACK
) -> None:
    draw.text((x, y), text, ink, _font(size), anchor="mm")


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * OVERSAMPLING)
