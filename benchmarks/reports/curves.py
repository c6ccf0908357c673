"""The plot of one agent's learning curve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.benchmarks.reports.charts import draw_band, new_plot
from sparring.envs.drawing import BLUE


def elo_text(elo: float, bound: str | None) -> str:
    return {"lower": "at least ", "upper": "at most "}.get(bound or "", "") + f"{elo:z,.0f}"


def plot_curve(
    game: str,
    opponent: str,
    curve: Sequence[tuple[int, float]],
    ratings: Sequence[Mapping[str, Any]] = (),
) -> Any:
    """The score against `opponent` after each count of training games, over any ratings."""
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
