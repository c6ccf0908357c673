"""The result of a sequential test: its fields, its tables and its plot."""

from dataclasses import dataclass
from typing import Any

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports.display import Block, Heading, Table, new_plot, shortened
from sparring.benchmarks.reports.matches import (
    RECORD_COLUMNS,
    MatchResult,
    record_cells,
    settings_line,
    warning_blocks,
)
from sparring.benchmarks.reports.result import Result
from sparring.envs.drawing import BLUE, GREY


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """A sequential test of `new` against `old`."""

    game: str
    new: str
    old: str
    verdict: str  # "stronger", "not stronger" or "undecided".
    games: int
    elo: float
    elo_interval: Interval
    llr: float  # The log-likelihood ratio of the upper Elo bound to the lower.
    llr_bounds: tuple[float, float]
    pentanomial: tuple[int, ...]  # How many pairs gave `new` 0, 0.5, 1, 1.5 and 2 points.
    out_of_openings: bool  # It stopped because the players were replaying their games.
    course: tuple[tuple[int, float], ...]  # Games, and the ratio then.
    match: MatchResult
    settings: dict[str, Any]
    partial: bool

    _JSON_KEYS = """game new old verdict games elo elo_interval llr llr_bounds pentanomial
        out_of_openings course match settings partial"""

    def _blocks(self) -> list[Block]:
        return comparison_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return plot_comparison(self)


def comparison_blocks(comparison: Comparison) -> list[Block]:
    new, old, settings = comparison.new, comparison.old, comparison.settings
    low, high = settings["elo"]
    difference = "{:+.0f} Elo ({:+.0f} to {:+.0f})".format(comparison.elo, *comparison.elo_interval)
    after = f"after {comparison.games:,} games"
    if comparison.verdict == "stronger":
        claim = f"stronger than {old}" + f", by more than {low:g} Elo" * (low > 0)
        claim = claim if low >= 0 else f"not weaker than {old}, or by less than {-low:g} Elo"
        verdict = f"{new} is {claim}: {difference}, {after}."
    elif comparison.verdict == "not stronger":
        claim = f"weaker than {old}" + f", by more than {-high:g} Elo" * (high < 0)
        claim = claim if high <= 0 else f"not stronger than {old}, or by less than {high:g} Elo"
        verdict = f"{new} is {claim}: {difference}, {after}."
    else:
        verdict = f"It is undecided whether {new} is stronger than {old}: {difference}, {after}."
        if comparison.out_of_openings:
            verdict += " They replay the same games, so give them more openings, or longer ones."
        elif not comparison.partial:
            verdict += " Allow more games, or set the bounds further apart."
    counts = [f"{count:,}" for count in comparison.pentanomial]
    return [
        Heading(f"{comparison.game}: {new} vs {old}, up to {settings_line([comparison.match])}"),
        Table(["", *RECORD_COLUMNS], [["games", *record_cells(comparison.match)]]),
        "",
        Table(["points", "0", "0.5", "1", "1.5", "2"], [["pairs", *counts]]),
        "",
        f"Testing {low:+g} against {high:+g} Elo, "
        f"with alpha {settings['alpha']:g} and beta {settings['beta']:g}.",
        f"Log-likelihood ratio: {gauge(comparison.llr, comparison.llr_bounds)}",
        *warning_blocks([comparison.match]),
        *["PARTIAL: stopped early."] * comparison.partial,
        Heading(verdict),
    ]


def gauge(llr: float, bounds: tuple[float, float]) -> str:
    """Where the evidence stands between its bounds."""
    place = round(20 * min(max((llr - bounds[0]) / (bounds[1] - bounds[0]), 0), 1))
    return f"{llr:+.2f}, in {bounds[0]:.2f} [{'-' * place}|{'-' * (20 - place)}] {bounds[1]:+.2f}"


def plot_comparison(comparison: Comparison) -> Any:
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
