"""Pictures of benchmarks and tournaments."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sparring.benchmarks.reports.display import percent
from sparring.benchmarks.reports.plots.style import (
    BLUE,
    GREY,
    LONGEST_LABEL,
    Plot,
    new_plot,
    shortened,
)
from sparring.benchmarks.results import BenchResult, Rating, TournamentResult

_NUMBERED_COLUMNS = 14


def plot_bench(benches: Sequence[BenchResult]) -> Plot:
    """For each game the win-rate matrix; beside it the ratings or, without any, the scores."""
    heights = [
        1.9 + max(0.42 * len(_sides(b)[0]), 0.27 * len(b.ratings or b.matches)) for b in benches
    ]
    width = 9 + 0.5 * max(len(_sides(bench)[1]) for bench in benches)
    with new_plot(width, sum(heights)) as figure:
        grid = figure.subplots(
            len(benches), 2, squeeze=False, height_ratios=heights, width_ratios=[3, 2]
        )
        for bench, (left, right) in zip(benches, grid, strict=True):
            _win_rates(left, bench)
            if bench.ratings:
                points = [(r.agent, r.elo, *r.interval) for r in bench.ratings]
                _intervals(right, points, "Elo, with 95% intervals")
                for label in right.get_yticklabels():
                    if label.get_text() in map(shortened, bench.settings["agents"]):
                        label.set_fontweight("bold")
            else:
                points = [
                    (f"{m.agent} vs {m.opponent}", m.score, *m.score_interval)
                    for m in bench.matches
                ]
                _intervals(right, points, "Score, with 95% intervals")
                right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def plot_ladder(game: str, ratings: Sequence[Rating]) -> Plot:
    points = [(r.agent, r.elo, *r.interval) for r in sorted(ratings, key=lambda r: -r.elo)]
    with new_plot(7, 1.2 + 0.27 * len(points)) as figure:
        _intervals(figure.subplots(), points, f"{game}: Elo, with 95% intervals")
    return figure


def plot_tournament(tournament: TournamentResult) -> Plot:
    """The ratings in the order given, which for checkpoints is a learning curve; and the scores."""
    names = tournament.agents
    ratings = {n: r for r in tournament.ratings for n in (r.agent, *r.aliases)}
    labels = _without_common_parts(names)
    with new_plot(min(10 + 0.25 * len(names), 24), min(4.2 + 0.1 * len(names), 12)) as figure:
        left, right = figure.subplots(1, 2)
        if rated := [(place, ratings[name]) for place, name in enumerate(names) if name in ratings]:
            places, elo, low, high = np.array([(place, r.elo, *r.interval) for place, r in rated]).T
            left.errorbar(
                places, elo, np.abs([elo - low, high - elo]), fmt="o-", color=BLUE, capsize=3
            )
            _mark_rungs(
                left, [r for r in tournament.ratings if {r.agent, *r.aliases}.isdisjoint(names)]
            )
        partial = " (partial)" * tournament.partial
        left.set_xticks(range(len(names)), labels, rotation=35, ha="right", rotation_mode="anchor")
        left.set(title=f"{tournament.game}: Elo, with 95% intervals{partial}")
        matrix = np.array(tournament.scores)
        _matrix(right, matrix, labels, labels, "The row's score %")
    return figure


def _mark_rungs(axes: Axes, rungs: Sequence[Rating]) -> None:
    """A line for each that is in view, with its name clear of the one above."""
    bottom, top = axes.get_ylim()
    height = np.inf
    for rung in (rung for rung in rungs if bottom < rung.elo < top):
        height = min(rung.elo, height - 0.045 * (top - bottom))
        axes.axhline(rung.elo, color=GREY, linestyle=":", linewidth=1)
        axes.text(
            1.01,
            height,
            rung.agent,
            transform=axes.get_yaxis_transform(),
            va="center",
            color=GREY,
            fontsize=8,
        )


def _sides(bench: BenchResult) -> tuple[list[str], list[str]]:
    """The matrix's rows and columns."""
    columns = bench.settings["opponents"][::-1]
    return bench.settings["agents"] or columns, columns


def _win_rates(axes: Axes, bench: BenchResult) -> None:
    rates = {(match.opponent, match.agent): match.losses / match.games for match in bench.matches}
    rates |= {(match.agent, match.opponent): match.win_rate for match in bench.matches}
    rows, columns = _sides(bench)
    matrix = np.array([[rates.get((row, column), np.nan) for column in columns] for row in rows])
    partial = " (partial)" if bench.partial else ""
    _matrix(
        axes,
        matrix,
        list(map(shortened, rows)),
        list(map(shortened, columns)),
        f"{bench.game}: the row's win rate %{partial}",
    )


def _matrix(
    axes: Axes, shares: np.ndarray, rows: list[str], columns: list[str], title: str
) -> None:
    axes.imshow(shares, cmap="cividis", vmin=0, vmax=1, aspect=0.55)
    for (row, column), share in np.ndenumerate(shares if len(columns) <= _NUMBERED_COLUMNS else []):
        ink = "white" if share < 0.55 else "black"
        axes.text(
            column, row, percent(float(share)), ha="center", va="center", color=ink, fontsize=9
        )
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_title(title)
    axes.spines[:].set_visible(False)


def _without_common_parts(names: Sequence[str]) -> list[str]:
    """Files' names without the folder and the suffix, if those are all alike."""
    paths = list(map(PurePath, names))
    are_alike = (
        len({(path.parent, path.suffix) for path in paths}) == 1 and paths[0].suffix[1:].isalpha()
    )
    return [
        shortened(path.stem if are_alike else name) for path, name in zip(paths, names, strict=True)
    ]


def _intervals(axes: Axes, points: Sequence[tuple[str, *tuple[float, ...]]], title: str) -> None:
    middle, low, high = np.array([point[1:] for point in points]).T
    reach = np.abs([middle - low, high - middle])
    axes.errorbar(
        middle, range(len(points)), xerr=reach, fmt="o", color=BLUE, capsize=3, markersize=4
    )
    axes.set_yticks(
        range(len(points)), [shortened(point[0], 2 * LONGEST_LABEL) for point in points]
    )
    axes.set(title=title, ylim=(len(points) - 0.5, -0.5))
    axes.grid(alpha=0.3)
