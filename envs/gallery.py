"""Pictures of positions and games, side by side, for notebooks."""

import base64
import html
import io
from collections.abc import Sequence

from PIL.Image import Image

from sparring.envs.arrays import WAIT
from sparring.envs.records.record import GameRecord
from sparring.envs.rendering import Renderer

MOST = 4
_MOVES_SHOWN = 240  # In characters.


def png(picture: Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def of_record(renderer: Renderer, record: GameRecord) -> tuple[Image, str]:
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
