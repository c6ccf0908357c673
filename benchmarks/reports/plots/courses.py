"""Pictures of how a run went: a learning curve, and a sequential test."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import NullFormatter

from sparring.benchmarks.reports.plots.style import BLUE, GREY, Plot, new_plot, shortened
from sparring.benchmarks.results import Comparison


def plot_curve(game: str, opponent: str, curve: Sequence[tuple[int, float]]) -> Plot:
    with new_plot(7, 4) as figure:
        axes = figure.subplots()
        games, scores = np.array(curve).reshape(-1, 2).T
        axes.semilogx(games, 100 * scores, "o-", color=BLUE, markersize=3, clip_on=False)
        axes.set(
            title=f"Learning {game}",
            xlabel="Training games",
            ylabel=f"Score against {opponent} %",
            ylim=(0, 100),
        )
        axes.xaxis.set_major_formatter("{x:,.0f}")  # The usual labels are typeset as mathematics.
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    return figure


def plot_comparison(comparison: Comparison) -> Plot:
    with new_plot(7, 4) as figure:
        axes = figure.subplots()
        axes.plot(*zip((0, 0), *comparison.course, strict=True), color=BLUE)
        for bound, verdict in zip(comparison.llr_bounds, ("not stronger", "stronger"), strict=True):
            axes.axhline(bound, color=GREY, linestyle="--")
            axes.annotate(
                verdict, (0.01, bound), (0, 4), axes.get_yaxis_transform(), "offset points"
            )
        verdict = (
            f"{comparison.verdict}{' (partial)' * comparison.partial}, {comparison.elo:+.0f} Elo"
        )
        axes.set_title(
            f"{shortened(comparison.new)} vs {shortened(comparison.old)}: {verdict}", fontsize=11
        )
        axes.set(xlabel="Games", ylabel="Log-likelihood ratio", xlim=(0, None))
        axes.margins(y=0.1)
    return figure
