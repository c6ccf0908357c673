"""Pictures of results. Colours are safe for colour-blind readers, and never the only cue."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from sparring.benchmarks.reports.display import percent, printable
from sparring.benchmarks.results import BenchResult, Comparison, Grade, Rating, TournamentResult
from sparring.core import files

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"  # From Okabe and Ito's palette.
_STYLE = {
    "text.parse_math": False,  # Names stay text.
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_SUMS_PLOTTED, _LONGEST_LABEL, _NUMBERED_COLUMNS = 42, 32, 14


def plot_bench(path: Path, benches: Sequence[BenchResult]) -> None:
    """For each game the win-rate matrix; beside it the ratings or, without any, the scores."""
    heights = [
        1.9 + max(0.42 * len(_sides(b)[0]), 0.27 * len(b.ratings or b.matches)) for b in benches
    ]
    width = 9 + 0.5 * max(len(_sides(bench)[1]) for bench in benches)
    with _figure(path, width, sum(heights)) as figure:
        grid = figure.subplots(
            len(benches), 2, squeeze=False, height_ratios=heights, width_ratios=[3, 2]
        )
        for bench, (left, right) in zip(benches, grid, strict=True):
            _win_rates(left, bench)
            if bench.ratings:
                points = [(r.agent, r.elo, *r.interval) for r in bench.ratings]
                _intervals(right, points, "Elo, with 95% intervals")
                for label in right.get_yticklabels():
                    if label.get_text() in map(_label, bench.settings["agents"]):
                        label.set_fontweight("bold")
            else:
                points = [
                    (f"{m.agent} vs {m.opponent}", m.score, *m.score_interval)
                    for m in bench.matches
                ]
                _intervals(right, points, "Score, with 95% intervals")
                right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def plot_tournament(path: Path, tournament: TournamentResult) -> None:
    """The ratings in the order given, which for checkpoints is a learning curve; and the scores."""
    names, ratings = (
        tournament.agents,
        {n: r for r in tournament.ratings for n in (r.agent, *r.aliases)},
    )
    labels = _without_common_parts(names)
    with _figure(path, min(10 + 0.25 * len(names), 24), min(4.2 + 0.1 * len(names), 12)) as figure:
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


def plot_comparison(path: Path, comparison: Comparison) -> None:
    with _figure(path, 7, 4) as figure:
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
            f"{_label(comparison.new)} vs {_label(comparison.old)}: {verdict}", fontsize=11
        )
        axes.set(xlabel="Games", ylabel="Log-likelihood ratio", xlim=(0, None))
        axes.margins(y=0.1)


def plot_grade(path: Path, grade: Grade) -> None:
    with _figure(path, 10, 3.6) as figure:
        partial = " (partial)" if grade.partial else ""
        figure.suptitle(f"{_label(grade.agent)} against perfect play on {grade.game}{partial}")
        if grade.choices:
            _choices(figure.subplots(), grade)
        elif grade.by_empties:
            _by_empties(figure, grade)
        else:
            axes, rates = figure.subplots(), [grade.optimal_rate, grade.random_rate]
            axes.barh(["this agent", "a random mover"], rates, color=[BLUE, GREY])
            axes.set(xlabel="Decisive positions in which the result is kept", xlim=(0, 1))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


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


def plot_curve(path: Path, game: str, opponent: str, curve: Sequence[tuple[int, float]]) -> None:
    with _figure(path, 7, 4) as figure:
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


@contextlib.contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        yield figure
        with files.replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)


def _label(name: str, longest: int = _LONGEST_LABEL) -> str:
    name = printable(name)
    return name if len(name) <= longest else "..." + name[3 - longest :]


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
        list(map(_label, rows)),
        list(map(_label, columns)),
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
        _label(path.stem if are_alike else name) for path, name in zip(paths, names, strict=True)
    ]


def _intervals(axes: Axes, points: Sequence[tuple[str, *tuple[float, ...]]], title: str) -> None:
    middle, low, high = np.array([point[1:] for point in points]).T
    reach = np.abs([middle - low, high - middle])
    axes.errorbar(
        middle, range(len(points)), xerr=reach, fmt="o", color=BLUE, capsize=3, markersize=4
    )
    axes.set_yticks(range(len(points)), [_label(point[0], 2 * _LONGEST_LABEL) for point in points])
    axes.set(title=title, ylim=(len(points) - 0.5, -0.5))
    axes.grid(alpha=0.3)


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
