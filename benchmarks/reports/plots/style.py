"""What the pictures share. Colours are safe for colour-blind readers, and never the only cue."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from sparring.benchmarks.reports.display import printable
from sparring.core import files

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"  # From Okabe and Ito's palette.
_STYLE = {
    "text.parse_math": False,  # Names stay text.
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
LONGEST_LABEL = 32


@contextlib.contextmanager
def saved_figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        yield figure
        with files.replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)


def shortened(name: str, longest: int = LONGEST_LABEL) -> str:
    name = printable(name)
    return name if len(name) <= longest else "..." + name[3 - longest :]
