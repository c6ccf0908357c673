"""Pictures of a review: the course of one game, or the losses by move number over many."""

from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sparring.benchmarks.reports.plots.style import BLUE, GREY, ORANGE, Plot, new_plot, shortened
from sparring.benchmarks.results import GameReview, Review

_STYLES = ((BLUE, "o"), (ORANGE, "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#000000", "v"))
_PLIES_IN_BIN = 4


def plot_review(review: Review) -> Plot:
    with new_plot(8, 4.5) as figure:
        axes, games = figure.subplots(), review.games
        if len(games) == 1:
            _course(axes, games[0], review.unit)
        else:
            _losses(axes, review)
        solved = [game.exact.index(True) for game in games if any(game.exact)]
        if solved and (first := np.median(solved) + 0.5) > 1:
            axes.axvspan(0, first, color=GREY, alpha=0.12, linewidth=0, label="estimated")
        axes.set(xlabel="Move", xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _course(axes: Axes, game: GameReview, unit: str | None) -> None:
    first, second = (shortened(name) for name in game.players)
    signs, values = 1 - 2 * np.array(game.movers), np.array(game.values)
    after = values - signs * np.array(game.losses)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.plot(np.r_[values[:1], after], "o-", color=BLUE, markersize=3, label="after each move")
    if point := game.turning_point:
        label = f"turning point: {point.mistake.move}, not {point.mistake.best_moves[0]}"
        axes.plot(
            point.move_number,
            after[point.move_number - 1],
            "v",
            color=ORANGE,
            markersize=10,
            label=label,
        )
    axes.set(
        title=f"{first} against {second}", ylabel=f"Lead of {first}" + f", in {unit}" * bool(unit)
    )


def _losses(axes: Axes, review: Review) -> None:
    names = [each.player for each in review.players]
    is_crowd = len(names) > len(_STYLES)
    bins = defaultdict[tuple[str, int], list[float]](list)
    for game in review.games:
        for ply, (mover, lost) in enumerate(zip(game.movers, game.losses, strict=True)):
            if not np.isnan(lost):
                name = "all players" if is_crowd else game.players[mover]
                bins[name, ply // _PLIES_IN_BIN].append(lost)
    for name, (colour, marker) in zip(
        ["all players"] if is_crowd else names, _STYLES, strict=False
    ):
        own = sorted(number for player, number in bins if player == name)
        middles = _PLIES_IN_BIN * (np.array(own) + 0.5) + 0.5
        means = [np.mean(bins[name, number]) for number in own]
        # A label that began with an underscore would be left out of the legend.
        axes.plot(
            middles, means, color=colour, marker=marker, markersize=4, label=f" {shortened(name)}"
        )
    axes.set(
        title=f"{review.game}: {len(review.games):,} games",
        ylabel=f"{review.unit.capitalize()} lost per move" if review.unit else "Loss per move",
        ylim=(0, None),
    )
