"""The results of many matches, with their ratings: benchmarks and tournaments."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports.display import (
    LONGEST_LABEL,
    Block,
    Heading,
    Table,
    new_plot,
    percent,
    shortened,
)
from sparring.benchmarks.reports.matches import (
    INTERVALS_KEY,
    RECORD_COLUMNS,
    MatchResult,
    record_cells,
    settings_line,
    warning_blocks,
)
from sparring.benchmarks.reports.result import Result
from sparring.core.errors import SparringError
from sparring.envs.drawing import BLUE, GREY

_NUMBERED_COLUMNS = 14


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    interval: Interval
    stored: bool  # Read from the shipped ladder, not fitted to this run.
    aliases: tuple[str, ...] = ()  # The other names under which this agent was given.

    _JSON_KEYS = "agent elo interval stored"


@dataclass(frozen=True, repr=False)
class BenchResult(Result):
    game: str
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]  # Strongest first; empty without `ladder`.
    settings: dict[str, Any]  # The arguments that repeat the run.
    partial: bool

    _JSON_KEYS = "game matches ratings settings partial"

    def _blocks(self) -> list[Block]:
        return bench_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        if not self.matches:
            raise SparringError("no game was finished, so there is nothing to plot")
        return plot_bench([self])


@dataclass(frozen=True, repr=False)
class TournamentResult(Result):
    game: str
    agents: tuple[str, ...]  # In the order given.
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]  # Strongest first.
    cycles: tuple[tuple[str, ...], ...]  # Each beats the next, and the last beats the first.
    settings: dict[str, Any]
    partial: bool

    _JSON_KEYS = "game agents matches ratings cycles settings partial"

    @property
    def scores(self) -> list[list[float]]:
        """Each of `agents`' score against each; NaN where they have not met."""
        known = {(m.opponent, m.agent): (m.losses + m.draws / 2) / m.games for m in self.matches}
        known |= {(m.agent, m.opponent): m.score for m in self.matches}
        return [[known.get((a, b), math.nan) for b in self.agents] for a in self.agents]

    def _blocks(self) -> list[Block]:
        return tournament_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return plot_tournament(self)


def bench_blocks(bench: BenchResult) -> list[Block]:
    matches = bench.matches
    if not matches:
        return [Heading(bench.game), "PARTIAL: stopped before any game had finished."]
    discs = ["mean discs"] if matches[0].discs else []
    seat_columns = ["as first %", "as second %", *discs, "forfeits"]
    blocks: list[Block] = [
        Heading(f"{bench.game}: {settings_line(matches)}"),
        Table(["", *RECORD_COLUMNS], _grouped(matches, record_cells)),
        Heading(f"{bench.game}: score by seat"),
        Table(["", *seat_columns], _grouped(matches, _seat_cells)),
        INTERVALS_KEY,
        *warning_blocks(matches),
    ]
    if bench.ratings:
        blocks += [Heading(f"{bench.game}: ratings, with random at 0"), _ratings(bench.ratings)]
    if bench.partial:
        blocks.append(f"PARTIAL: stopped after {sum(match.games for match in matches):,} games.")
    return blocks


def tournament_blocks(tournament: TournamentResult) -> list[Block]:
    matches = tournament.matches
    if not matches:
        return [Heading(tournament.game), "PARTIAL: stopped before any game had finished."]
    numbers = range(1, len(tournament.agents) + 1)
    each = zip(numbers, tournament.agents, tournament.scores, strict=True)
    rows = [[f"{number}. {name}", *map(percent, scores)] for number, name, scores in each]
    blocks: list[Block] = [
        Heading(f"{tournament.game}: the row's score %, {settings_line(matches)}"),
        Table(["", *map(str, numbers)], rows),
        *warning_blocks(matches),
    ]
    if tournament.partial:
        return [*blocks, f"PARTIAL: stopped after {sum(m.games for m in matches):,} games."]
    zero = "random" if tournament.settings["ladder"] else tournament.agents[0]
    blocks += [
        Heading(f"{tournament.game}: ratings, with {zero} at 0"),
        _ratings(tournament.ratings),
    ]
    if tournament.cycles:
        blocks.append(Heading("Cycles: no one rating describes these agents"))
        blocks += [" beats ".join([*cycle, cycle[0]]) + "." for cycle in tournament.cycles]
    return blocks


def _ratings(ratings: Sequence[Rating]) -> Table:
    rows = [
        [
            " = ".join([r.agent, *r.aliases]),
            str(round(r.elo)),
            " to ".join(str(round(end)) for end in r.interval),
            "stored" * r.stored,
        ]
        for r in ratings
    ]
    return Table(["", "Elo", "95% interval", ""], rows)


def _grouped(
    matches: Sequence[MatchResult], cells: Callable[[MatchResult], list[str]]
) -> list[list[str]]:
    rows = []
    for agent, group in itertools.groupby(matches, lambda match: match.agent):
        rows += [[agent], *([f" vs {match.opponent}", *cells(match)] for match in group)]
    return rows


def _seat_cells(match: MatchResult) -> list[str]:
    return [
        *(percent(seat.score, seat.score_interval) for seat in (match.first, match.second)),
        *(["{:.1f}-{:.1f}".format(*match.discs)] if match.discs else []),
        "{:,}-{:,}".format(*match.forfeits),
    ]


def plot_bench(benches: Sequence[BenchResult]) -> Any:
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
                right.xaxis.set_major_formatter("{x:.0%}")
    return figure


def plot_ladder(game: str, ratings: Sequence[Rating]) -> Any:
    points = [(r.agent, r.elo, *r.interval) for r in sorted(ratings, key=lambda r: -r.elo)]
    with new_plot(7, 1.2 + 0.27 * len(points)) as figure:
        _intervals(figure.subplots(), points, f"{game}: Elo, with 95% intervals")
    return figure


def plot_tournament(tournament: TournamentResult) -> Any:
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


def _mark_rungs(axes: Any, rungs: Sequence[Rating]) -> None:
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


def _win_rates(axes: Any, bench: BenchResult) -> None:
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


def _matrix(axes: Any, shares: np.ndarray, rows: list[str], columns: list[str], title: str) -> None:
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


def _intervals(axes: Any, points: Sequence[tuple[str, *tuple[float, ...]]], title: str) -> None:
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


def plot_match(match: MatchResult) -> Any:
    settings = {"agents": [match.agent], "opponents": [match.opponent]}
    return plot_bench([BenchResult(match.game, (match,), (), settings, match.partial)])
