"""A user's game on the screen."""

from PIL import Image, ImageDraw

from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.envs import drawing
from sparring.envs.arrays import WAIT, Position
from sparring.envs.custom.rules import CustomRules
from sparring.envs.rendering import Heat, Renderer

_COLUMN, _ROW = 16, 32  # Pixels for a character. Video encoders want multiples of 16.


class CustomRenderer(Renderer):
    rules: CustomRules

    def text(self, position: Position, *, hints: bool = False) -> str:
        return str(self._call("text", position))

    def picture(
        self, position: Position, last_action: int = WAIT, heat: Heat | None = None
    ) -> Image.Image:
        own = self._call("picture", position)
        if own is not None and not isinstance(own, Image.Image):
            raise SparringError(
                f"{self.rules.name}: picture must be a Pillow image, not {brief(own)}"
            )
        # All the frames of a game must have one size, so it goes by the start, with room to spare.
        at_start = self.text(self.rules.start()[0]).splitlines() or [""]
        columns, rows = 2 * max(map(len, at_start)) + 2, len(at_start) + 1
        board = _typeset(self.text(position), columns, rows) if own is None else own.convert("RGB")
        if not heat:
            return board
        lines = self.caption(heat).split(", ")
        caption = _typeset("\n".join(lines), max(map(len, lines)) + 2, len(lines) + 1)
        size = board.width + caption.width, max(board.height, caption.height)
        both = Image.new("RGB", size, drawing.PAPER)
        both.paste(board)
        both.paste(caption, (board.width, 0))
        return both

    def _call(self, method: str, position: Position) -> object:
        boards, players = self.rules.unpack(position[None])
        return self.rules.call(method, boards[0], int(players[0]))


def _typeset(text: str, columns: int, rows: int) -> Image.Image:
    image = drawing.canvas(columns * _COLUMN, rows * _ROW)
    draw, unit = ImageDraw.Draw(image), drawing.OVERSAMPLING
    for row, line in enumerate(text.splitlines(), 1):
        for column, mark in enumerate(line):
            drawing.label(draw, (column + 1.5) * _COLUMN * unit, row * _ROW * unit, mark, 20)
    return drawing.finish(image)
