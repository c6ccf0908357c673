"""The plot of a learning curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.benchmarks.reports.charts import new_plot
from sparring.envs.drawing import BLUE


def plot_curve(game: str, opponent: str, curve: Sequence[tuple[int, float]]) -> Any:
    """The score against `opponent` after each count of training games."""
    with new_plot(7, 4) as figure:
        axes = figure.subplots()
        games, scores = np.array(curve).reshape(-1, 2).T
        axes.plot(games, 100 * scores, "o-", color=BLUE, markersize=3, clip_on=False)
        if len(games) and games[-1] >= 10 * games[0]:  # Only powers of ten are labelled then.
            axes.set_xscale("log")
        axes.set(
            title=f"Learning {game}",
            xlabel="Training games",
            ylabel=f"Score against {opponent} %",
            ylim=(0, 100),
        )
        axes.xaxis.set_major_formatter("{x:,.0f}")  # The usual labels are typeset as mathematics.
        axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=0.3)
    return figure
