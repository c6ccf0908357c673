"""The Matplotlib figure that plots are drawn on."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from sparring.core import files
from sparring.core.validation import file_path, one_of

_STYLE = {
    "text.parse_math": False,  # Names stay text.
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Plot(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save it as any figure is saved, in the style in which it was drawn."""
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            options.setdefault("dpi", 110)
            super().savefig(*arguments, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace the file whole, in the format that its suffix names."""
        target, known = file_path("path", path), self.canvas.get_supported_filetypes()
        suffix = one_of("picture format", target.suffix[1:].lower(), known)
        with files.replacing(target) as file:
            self.savefig(file, format=suffix)

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


@contextlib.contextmanager
def styled(width: float, height: float) -> Iterator[Plot]:
    """Yield a new figure. Matplotlib's settings are changed only inside the `with` block."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        yield Plot((width, height), layout="constrained")
