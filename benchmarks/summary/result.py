"""Methods compared over their seeds: the fields, the table for a paper, and the plot."""

import csv
import io
import itertools
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.report import charts, markup
from sparring.benchmarks.report.display import Block, Heading, Table
from sparring.benchmarks.report.plain_data import Row
from sparring.benchmarks.report.result import Result, spec_of
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.core.validation import file_path
from sparring.games.rendering import BLUE, GREY

SHARES = ("score", "optimal_rate")
_SIGNS: dict[str | None, str] = {"lower": "≥ ", "upper": "≤ "}
_OWN_TABLES = {  # A file is replaced only if it is empty, or holds such a table and nothing more.
    ".md": rb"(\| method +\| +seeds \|.*\n(\|.*\n)+)?\s*",
    ".tex": rb"(\\begin{tabular}.*\s+\\toprule\s+method +& +seeds &.*\s+\\midrule\s+"
    rb"(.*\\\\\r?\n)+\\bottomrule\s+\\end{tabular})?\s*",
    ".csv": rb"(?s)(method,measure,opponent,mean,.*)?",
}
_LARGEST_TABLE = 16 << 20


@public_type
@dataclass(frozen=True)
class Estimate:
    """One measure of one method, over its seeds.

    Attributes:
        method: The method's name.
        measure: "elo", "score", "optimal_rate" or "discs_lost". The middle two are from 0 to 1.
        opponent: Whom a "score" is against; None for the other measures.
        mean: The mean over the seeds. It is only a bound if any of their ratings is.
        interval: The 95% interval of the mean over all the seeds that could have been run. It is
            None with only one seed, or with a `bound`.
        deviation: The standard deviation between the seeds; NaN where there is no interval.
        seeds: How many seeds there were.
        bound: "lower" if a seed was above the ladder, so that `mean` is the least that it can be;
            "upper" if one was below; "both" if both happened, and `mean` is NaN; otherwise None.
        values: Each seed's own figure, in the order given.

    Examples:
        >>> runs = [sparring.match("race-to-21", "optimal", "random", seed=n) for n in range(3)]
        >>> (estimate,) = sparring.summarize({"optimal": runs}).estimates
        >>> estimate.measure, estimate.seeds, estimate.interval.low > 0.9
        ('score', 3, True)
    """

    method: str
    measure: Literal["elo", "score", "optimal_rate", "discs_lost"]
    opponent: str | None
    mean: float
    interval: Interval | None
    deviation: float
    seeds: int
    bound: Literal["lower", "upper", "both"] | None
    values: tuple[float, ...]

    @property
    def _scale(self) -> int:
        return 100 if self.measure in SHARES else 1

    def _cell(self) -> str:
        def written(number: float) -> str:
            digits = 0 if self.measure == "elo" else 1 if self.measure in SHARES else 2
            return f"{self._scale * number:z,.{digits}f}"

        if self.bound == "both":
            return "unknown"
        if self.interval is None:
            return _SIGNS.get(self.bound, "") + written(self.mean)
        return "{} ({} to {})".format(*map(written, (self.mean, *self.interval)))


@public_type
@dataclass(frozen=True)
class EloPoint:
    """A point of a method's Elo curve. Each seed's curve is read off between its own ratings.

    Attributes:
        method: The method's name.
        x: How long it had trained, in the unit that the summary's `x_axis` names.
        mean: The mean Elo over the seeds.
        interval: The 95% interval of that mean, as in an `Estimate`.
        bound: Whether the mean is only a bound, as in an `Estimate`.
    """

    method: str
    x: float
    mean: float
    interval: Interval | None
    bound: Literal["lower", "upper", "both"] | None


@public
@dataclass(frozen=True, repr=False)
class Summary(Result):
    r"""What `sparring.summarize` returns: methods compared over seeds. It prints as a table.

    Its `rows` are its `estimates`, and its `tables` also have "curves" and "values".

    Attributes:
        game: The game's name, with its options. It is empty if only numbers were given.
        estimates: An `Estimate` for each method and each of its measures.
        curves: The `EloPoint`s of the methods that were rated as they trained.
        x_axis: What those curves run over: "games", "seconds" or "steps".
        ladder_version: The version of the ladder behind every rating, if it is a stored one.
        partial: Whether any of the runs had been stopped early.

    Examples:
        >>> runs = [sparring.grade("race-to-21", "random", seed=n) for n in range(3)]
        >>> print(sparring.summarize({"random": runs}).to_markdown(), end="")
        | method | seeds |      optimal rate % |
        | :----- | ----: | ------------------: |
        | random |     3 | 50.0 (50.0 to 50.0) |
    """

    game: str
    estimates: tuple[Estimate, ...]
    curves: tuple[EloPoint, ...]
    x_axis: str
    ladder_version: int | None
    partial: bool

    _MAIN_TABLE = "estimates"

    def to_markdown(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write the table as GitHub's Markdown.

        Args:
            path: A file to save it in as well.

        Returns:
            The text.
        """
        return _saved(markup.as_markdown(self._table()), path, ".md")

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write the table as a LaTeX `tabular`, for a document that uses the package `booktabs`.

        Args:
            path: A file to save it in as well.

        Returns:
            The text.
        """
        return _saved(markup.as_latex(self._table()), path, ".tex")

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write its `rows` as CSV, with every digit. A figure that does not exist is left empty.

        Args:
            path: A file to save it in as well.

        Returns:
            The text.
        """
        rows, text = self.rows, io.StringIO()
        cells = [rows[0], *(map(_csv_cell, row.values()) for row in rows)]
        csv.writer(text, lineterminator="\n").writerows(cells)
        return _saved(text.getvalue(), path, ".csv")

    def _more_tables(self) -> dict[str, list[Row]]:
        return {
            "values": [
                {"method": e.method, "measure": e.measure, "opponent": e.opponent, "value": value}
                for e in self.estimates
                for value in e.values
            ]
        }

    def _title(self, estimate: Estimate) -> str:
        return {
            "elo": "Elo",
            "score": f"score % vs {estimate.opponent}",
            "optimal_rate": "optimal rate %",
            "discs_lost": f"{spec_of(self.game).unit or 'points'} lost per move",
        }[estimate.measure]

    def _table(self) -> Table:
        titles, rows = list(_grouped(self.estimates, self._title)), []
        for method, own in _grouped(self.estimates, lambda each: each.method).items():
            cells = {self._title(each): each._cell() for each in own}
            fewest, most = (extreme(each.seeds for each in own) for extreme in (min, max))
            seeds = str(most) if fewest == most else f"{fewest} to {most}"
            rows.append([method, seeds, *(cells.get(title, "-") for title in titles)])
        return Table(["method", "seeds", *titles], rows)

    def _blocks(self) -> list[Block]:
        ladder = f", on ladder {self.ladder_version}" if self.ladder_version else ""
        bounds = {each.bound for each in self.estimates if each.bound}
        notes = {
            "In brackets: 95% intervals over seeds.": any(e.interval for e in self.estimates),
            "One seed gives no interval.": any(e.seeds == 1 for e in self.estimates),
            "Where a seed is beyond an end of the ladder, the mean is only a bound.": bool(bounds),
            "Where seeds are beyond both ends, it is unknown.": "both" in bounds,
            "PARTIAL: some of the runs were stopped early.": self.partial,
        }
        heading = Heading(f"{self.game}: means over seeds{ladder}".removeprefix(": "))
        return [heading, self._table(), *(note for note, applies in notes.items() if applies)]

    def plot(self) -> Any:
        """Draw the Elo curves if there are any, and otherwise each measure with its seeds.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        panels = _grouped(self.estimates, self._title)
        heights = [0.9 + 0.35 * len(estimates) for estimates in panels.values()]
        with charts.new_plot(7, 4.5 if self.curves else 0.4 + sum(heights)) as figure:
            title = f"{self.game}: means, with 95% intervals over seeds".removeprefix(": ")
            figure.suptitle(title + " (partial)" * self.partial)
            if self.curves:
                self._draw_curves(figure.subplots())
                return figure
            grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
            for (axes,), (label, estimates) in zip(grid, panels.items(), strict=True):
                _draw_estimates(axes, estimates)
                axes.set_xlabel(charts.shortened(label, 60))
        return figure

    def _draw_curves(self, axes: Any) -> None:
        curves = _grouped(self.curves, lambda point: point.method)
        styles = zip(itertools.cycle(charts.STYLES), itertools.cycle(["-", "--", ":", "-."]))
        for (method, own), ((colour, marker), dashes) in zip(curves.items(), styles, strict=False):
            points = [(p.x, p.mean, *_ends(p)) for p in own]
            label = f" {charts.shortened(method)}"  # Legends omit a label that begins with "_".
            style = {"marker": marker, "markevery": max(len(own) // 10, 1), "linestyle": dashes}
            charts.draw_band(axes, points, colour, label=label, **style)
        ends = [own[-1].x for own in curves.values()]
        if max(ends) > 10 * min(ends) and min(point.x for point in self.curves) > 0:
            axes.set_xscale("log")  # Or the shortest curve would be lost against the axis.
        else:
            axes.set_xlim(0, None)
        axes.set(xlabel=f"Training {self.x_axis}", ylabel="Elo")
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)


def _ends(point: EloPoint) -> tuple[float, float]:
    return point.interval or (
        -math.inf if point.bound == "upper" else point.mean,
        math.inf if point.bound == "lower" else point.mean,
    )


def _draw_estimates(axes: Any, estimates: Sequence[Estimate]) -> None:
    """Draw a row for each method: its mean, as an arrow if a bound, over a tick for each seed."""
    for row, each in enumerate(estimates):
        ends = [each._scale * end for end in each.interval or (math.nan, math.nan)]
        values = [each._scale * value for value in each.values]
        axes.plot(values, [row + 0.25] * len(values), "|", color=GREY)
        axes.plot(ends, [row, row], color=BLUE)
        marker = {"lower": ">", "upper": "<"}.get(each.bound or "", "o")
        axes.plot(each._scale * each.mean, row, marker, color=BLUE)
    axes.set_yticks(range(len(estimates)), [charts.shortened(each.method) for each in estimates])
    axes.set_ylim(len(estimates) - 0.5, -0.5)
    axes.grid(alpha=0.3, axis="x")


def _grouped(items: Sequence[Any], key: Callable[[Any], str]) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return markup.spreadsheet_text(value)
    return "" if isinstance(value, float) and math.isnan(value) else value


def _saved(text: str, name: str | os.PathLike[str] | None, suffix: str) -> str:
    if name is not None:
        path = file_path("path", name)
        if path.suffix.lower() in (files.FORMAT_SUFFIXES | {".tex"}) - {suffix}:
            raise SparringError(f"cannot write this table to {path}: use {suffix}")
        files.check_writable(path)
        if path.exists() and not files.is_stream(path):
            with path.open("rb") as earlier:
                if not re.fullmatch(_OWN_TABLES[suffix], earlier.read(_LARGEST_TABLE)):
                    raise SparringError(
                        f"cannot write this table to {path}: it holds something else, which would "
                        "be overwritten. Choose another name, or delete it"
                    )
        with files.replacing(path, text=True) as file:
            file.write(text)
    return text
