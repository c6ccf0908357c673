"""Parts of plots. Colours are safe for colour-blind readers, and never the only cue."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.report.display import percent, printable
from sparring.games.arrays import Floats
from sparring.games.rendering import BLUE, ORANGE

STYLES = ((BLUE, "o"), (ORANGE, "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#000000", "v"))
"""A colour and a marker for each of several lines."""
_ARROW_UP, _ARROW_DOWN = 10, 11  # Matplotlib's carets that stand on the point.
_LONGEST_LABEL = 32
_MOST_NUMBERED_COLUMNS = 14  # The cells of a wider matrix have no room for their figures.


def new_plot(width: float, height: float) -> AbstractContextManager[Any]:
    """Make a Matplotlib figure of this size in inches, to draw on inside a `with` block."""
    from sparring.benchmarks.report import figure  # Matplotlib takes a second to import.

    return figure.styled(width, height)


def shortened(name: str, longest: int = _LONGEST_LABEL) -> str:
    """Shorten a name to fit a label. The end is kept, since that is where file names differ."""
    name = printable(name)
    return name if len(name) <= longest else "..." + name[3 - longest :]


def draw_matrix(
    axes: Any, shares: Floats, rows: Sequence[str], columns: Sequence[str], title: str
) -> None:
    """Draw a heat map of shares from 0 to 1."""
    axes.imshow(shares, cmap="cividis", vmin=0, vmax=1, aspect=0.55)
    if len(columns) <= _MOST_NUMBERED_COLUMNS:
        for (y, x), share in np.ndenumerate(shares):
            ink = "white" if share < 0.55 else "black"
            axes.text(x, y, percent(float(share)), ha="center", va="center", color=ink, fontsize=9)
    axes.set_yticks(range(len(rows)), list(map(shortened, rows)))
    label_columns(axes, columns)
    axes.set_title(title)
    axes.spines[:].set_visible(False)


def label_columns(axes: Any, names: Sequence[str]) -> None:
    """Put slanted names at 0, 1, 2 and so on along the x axis."""
    labels = list(map(shortened, names))
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")


def draw_intervals(axes: Any, points: Sequence[tuple[str, float, Interval]], title: str) -> None:
    """Draw a row for each name, with its estimate and its interval."""
    middle, low, high = np.array([(value, *interval) for _, value, interval in points]).T
    rows, reach = range(len(points)), np.abs([middle - low, high - middle])
    axes.errorbar(middle, rows, xerr=reach, fmt="o", color=BLUE, capsize=3, markersize=4)
    axes.set_yticks(rows, [shortened(name, 2 * _LONGEST_LABEL) for name, _, _ in points])
    axes.set(title=title, ylim=(len(points) - 0.5, -0.5))
    axes.grid(alpha=0.3)


def draw_band(
    axes: Any, points: Sequence[tuple[float, float, float, float]], color: str, **style: Any
) -> None:
    """Draw a line and its band through `(x, y, low, high)` points. An arrow marks an open end."""
    x, y, low, high = np.array(points).T
    axes.plot(x, y, color=color, markersize=4, **style)
    ends = np.where(np.isinf([low, high]), y, [low, high])
    axes.fill_between(x, *ends, color=color, alpha=0.15, linewidth=0)
    for is_open, arrow in ((np.isinf(low), _ARROW_DOWN), (np.isinf(high), _ARROW_UP)):
        axes.plot(x[is_open], y[is_open], color=color, marker=arrow, markersize=9, linestyle="")


def elo_text(elo: float, bound: str | None) -> str:
    return {"lower": "at least ", "upper": "at most "}.get(bound or "", "") + f"{elo:z,.0f}"


def plot_curve(
    game: str,
    opponent: str,
    curve: Sequence[tuple[int, float]],
    ratings: Sequence[Mapping[str, Any]] = (),
) -> Any:
    """Plot a learning curve: the score against `opponent`, and below it any ratings."""
    with new_plot(7, 6.5 if ratings else 4) as figure:
        panels = figure.subplots(2 if ratings else 1, sharex=True, squeeze=False)[:, 0]
        games, scores = np.array(curve).reshape(-1, 2).T
        panels[0].plot(games, 100 * scores, "o-", color=BLUE, markersize=3, clip_on=False)
        if len(games) and games[-1] >= 10 * games[0]:  # Only powers of ten are labelled then.
            panels[0].set_xscale("log")
        panels[0].set(title=f"Learning {game}", ylabel=f"Score against {opponent} %", ylim=(0, 100))
        if ratings:
            points = [(row["games"], row["elo"], row["low"], row["high"]) for row in ratings]
            draw_band(panels[1], points, color=BLUE, marker="o")
            panels[1].set_ylabel("Elo, with 95% intervals")
        panels[-1].set_xlabel("Training games")
        for axes in panels:
            axes.xaxis.set_major_formatter("{x:,.0f}")  # The usual labels are typeset as maths.
            axes.xaxis.set_minor_formatter("")
            axes.grid(alpha=0.3)
    return figure
