"""The colours and brushes that the games' pictures share."""

import functools

from PIL import Image, ImageColor, ImageDraw, ImageFont

OVERSAMPLING = 3
"""Pillow's shapes have hard edges, so pictures are drawn this much too large and then reduced."""

PAPER, FAINT, BLACK, WHITE = "#f4f1ea", "#a9a59b", "#1b1b1b", "#ffffff"
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"  # For plots, from Okabe and Ito's palette.
FELT, GRID, ACCENT = "#23794f", "#14502f", "#f0a020"


def canvas(width: int, height: int) -> Image.Image:
    return Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING), PAPER)


def finish(image: Image.Image) -> Image.Image:
    return image.reduce(OVERSAMPLING)


def heated(colour: str, strength: float) -> str:
    """The colour, moved towards the accent."""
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
