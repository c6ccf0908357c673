"""A position of Race as a number line, in text and as a picture."""

import numpy as np
from PIL import Image, ImageDraw

from sparring.envs import drawing
from sparring.envs.arrays import OVER, PLY, WAIT, Position
from sparring.envs.race.rules import SUM, Race
from sparring.envs.rendering import Heat, Renderer

_SUMS_DRAWN = 22


class RaceRenderer(Renderer):
    rules: Race

    def text(self, position: Position, *, hints: bool = False) -> str:
        total, reach = int(position[SUM]), self._within_reach(position) if hints else []
        line = " ".join(
            f"[{n}]" if n == total else f"({n})" if n in reach else str(n)
            for n in self._sums_drawn(total)
        )
        return f"{line}\nSum {total} of {self.rules.goal}"

    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image.Image:
        """A number line: the sum is filled, the last move is an arc, and legal moves are rings."""
        total = int(position[SUM])
        sums, reach = self._sums_drawn(total), self._within_reach(position)
        image = drawing.canvas(832, 144)
        draw = ImageDraw.Draw(image)
        unit = drawing.OVERSAMPLING

        def x(n: int) -> float:
            return (32 + 768 * (n - sums[0]) / (len(sums) - 1)) * unit

        y = 96 * unit
        draw.line([x(sums[0]), y, x(sums[-1]), y], drawing.FAINT, 2 * unit)
        if last_action != WAIT:
            arc = [x(total - self.rules.moves[last_action]), y - 40 * unit, x(total), y + 8 * unit]
            draw.arc(arc, 180, 360, drawing.ACCENT, 3 * unit)
        shades = {total + self.rules.moves[action]: shade for action, shade in (heat or {}).items()}
        for n in sums:
            fill = drawing.BLACK if n == total else drawing.WHITE
            if n in shades:
                fill = drawing.heated(fill, shades[n].strength)
                drawing.label(draw, x(n), y + 30 * unit, shades[n].label, 12)
            ring = drawing.FELT if n in reach else drawing.FAINT
            drawing.disc(draw, x(n), y, 16 * unit, fill, ring, (3 if n in reach else 1) * unit)
            ink = drawing.WHITE if n == total else drawing.BLACK
            drawing.label(draw, x(n), y, str(n), 14 if n < 1000 else 9, ink)
        turn = (
            "game over"
            if position[OVER]
            else f"{self.notation.sides[int(position[PLY]) % 2]} to move"
        )
        drawing.label(
            draw, image.width / 2, 26 * unit, f"Sum {total} of {self.rules.goal}: {turn}", 18
        )
        return drawing.finish(image)

    def _sums_drawn(self, total: int) -> range:
        first = max(0, min(total - _SUMS_DRAWN // 2, self.rules.goal + 1 - _SUMS_DRAWN))
        return range(first, min(first + _SUMS_DRAWN, self.rules.goal + 1))

    def _within_reach(self, position: Position) -> list[int]:
        legal = np.flatnonzero(self.rules.legal(position[None]))
        return [int(position[SUM]) + self.rules.moves[action] for action in legal]
