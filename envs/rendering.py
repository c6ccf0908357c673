"""How a game's positions are shown, and galleries of them for notebooks."""

import base64
import html
import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL.Image import Image

from sparring.envs.arrays import WAIT, Flags, Floats, Position
from sparring.envs.notation import Notation
from sparring.envs.records.record import GameRecord

MOST_IN_GALLERY = 4
_MOVES_SHOWN = 240  # In characters.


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

    def plot_choices(
        self, axes: Any, choices: dict[str, dict[str, float]], scores: dict[str, dict[str, int]]
    ) -> None:
        """Draw these fields of a `Grade` on Matplotlib's axes, if the spec `tabulates_choices`."""
        raise NotImplementedError

    def html_of_games(self, title: str, records: Sequence[GameRecord]) -> str:
        return as_html(title, [_last_picture(self, each) for each in records[:MOST_IN_GALLERY]])

    def caption(self, heat: Heat) -> str:
        """The heat in words, hottest first."""
        ranked = sorted(heat, key=lambda action: -heat[action].strength)
        return ", ".join(f"{self.notation.action_name(a)}: {heat[a].label}" for a in ranked)


def png(picture: Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _last_picture(renderer: Renderer, record: GameRecord) -> tuple[Image, str]:
    """Its last position, and a caption."""
    notation, last = renderer.notation, (WAIT, *record.played_actions)[-1]
    names = [name or side for name, side in zip(record.players, notation.sides, strict=True)]
    ending = "a draw" if record.finished else "unfinished"
    ending = ending if record.winner is None else f"won by {names[record.winner]}"
    moves = " ".join(map(notation.action_name, record.played_actions))
    moves = moves[:_MOVES_SHOWN] + "..." * (len(moves) > _MOVES_SHOWN)
    caption = f"{' against '.join(names)}: {ending}{' on a forfeit' * record.forfeit}. {moves}"
    return renderer.picture(notation.replay(record)[-1], last), caption


def as_html(title: str, figures: Sequence[tuple[Image, str]]) -> str:
    shown = "".join(
        f'<figure style="margin:4px;width:{round(0.7 * picture.width)}px">'
        f'<img style="width:100%" src="data:image/png;base64,{_encoded(picture)}">'
        f"<figcaption>{html.escape(caption)}</figcaption></figure>"
        for picture, caption in figures
    )
    # The classes stop Jupyter from reading a name between dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{html.escape(title)}'
        f'<div style="display:flex;flex-wrap:wrap">{shown}</div></div>'
    )


def _encoded(picture: Image) -> str:
    return base64.b64encode(png(picture)).decode()
