"""Pictures of grades."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sparring.benchmarks.reports.plots.style import BLUE, GREY, ORANGE, Plot, new_plot, shortened
from sparring.benchmarks.results import Grade, Solution

_SUMS_PLOTTED, _MOST_MOVES = 42, 40


def plot_grade(grade: Grade) -> Plot:
    with new_plot(10, 3.6) as figure:
        partial = " (partial)" if grade.partial else ""
        figure.suptitle(f"{shortened(grade.agent)} against perfect play on {grade.game}{partial}")
        if grade.choices:
            _choices(figure.subplots(), grade)
        elif grade.by_empties:
            _by_empties(figure, grade)
        else:
            axes, rates = figure.subplots(), [grade.optimal_rate, grade.random_rate]
            axes.barh(["this agent", "a random mover"], rates, color=[BLUE, GREY])
            axes.set(xlabel="Decisive positions in which the result is kept", xlim=(0, 1))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _by_empties(figure: Figure, grade: Grade) -> None:
    empties, levels = list(grade.by_empties), grade.by_empties.values()
    panels: dict[str, list[tuple[float | None, float | None]]] = {
        "Mistakes in decisive positions %": [
            (100 * (1 - x.optimal_rate), 100 * (1 - x.random_rate)) for x in levels
        ]
    }
    if grade.unit:
        lost = [(x.discs_lost, x.random_discs_lost) for x in levels]
        panels[f"{grade.unit.capitalize()} lost per move"] = lost
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (label, points) in zip(row, panels.items(), strict=True):
        own, chance = zip(*points, strict=True)
        axes.plot(empties, own, "o-", color=BLUE, label="this agent", clip_on=False)
        axes.plot(empties, chance, "s--", color=GREY, label="a random mover")
        axes.set(xlabel="Empty squares", ylabel=label, ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.invert_xaxis()
    row[0].legend(frameon=False)


def _choices(axes: Axes, grade: Grade) -> None:
    """The agent's move at each sum, over squares that mark the moves to a winning sum."""
    sums = sorted(map(int, grade.choices))[-_SUMS_PLOTTED:]
    scores = {s: {int(m): score for m, score in grade.scores[str(s)].items()} for s in sums}
    moves = sorted({m for s in sums for m in [*scores[s], *map(int, grade.choices[str(s)])]})
    winning = {(s, m) for s in sums for m, score in scores[s].items() if score > 0}
    can_win, size = {s for s, _ in winning}, min(500, 11_000 / len(sums) ** 1.1)
    kinds = {
        "played, and wins": (BLUE, "o", list[tuple[int, int, float]]()),
        "played: a mistake": (ORANGE, "X", []),
        "played when lost anyway": (GREY, "D", []),
    }
    right, wrong, lost = (points for *_, points in kinds.values())
    for s in sums:
        for name, chance in grade.choices[str(s)].items():
            move = int(name)
            is_mistake = s in can_win or move not in scores[s]
            (right if (s, move) in winning else wrong if is_mistake else lost).append(
                (s, move, chance)
            )
    x, y = np.array(sorted(winning)).reshape(-1, 2).T
    axes.scatter(x, y, size, "#cfe6f5", marker="s", label="reaches a winning sum")
    for label, (colour, marker, points) in kinds.items():
        if points:
            x, y, chances = np.array(points).T
            axes.scatter(x, y, 0.3 * size * chances, colour, marker=marker, label=label)
    axes.set(xlabel="The sum that it faces", ylabel="Adds", ylim=(0.4, moves[-1] + 0.6))
    axes.set_xticks(
        sums, fontsize=8, labels=list(map(str, sums)), rotation=90 if sums[-1] > 99 else 0
    )
    axes.set_yticks(moves)
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, markerscale=0.7
    )


def plot_scores(solution: Solution) -> Plot:
    scores = dict(list((solution.scores or {}).items())[:_MOST_MOVES])
    with new_plot(6, 1.3 + 0.3 * len(scores)) as figure:
        axes, colours = figure.subplots(), [BLUE if s >= 0 else ORANGE for s in scores.values()]
        axes.bar_label(
            axes.barh([*scores], [*scores.values()], color=colours), fmt="{:+.0f}", padding=3
        )
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set(
            title=f"Each move's exact value for {shortened(solution.mover)}", xlabel=solution.unit
        )
        axes.invert_yaxis()
        axes.use_sticky_edges = False
        axes.margins(x=0.12)
    return figure
