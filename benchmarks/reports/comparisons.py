"""The result of a sequential test: its fields, its tables and its plot."""

from dataclasses import dataclass
from typing import Any

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports.charts import new_plot, shortened
from sparring.benchmarks.reports.display import Block, Heading, Table
from sparring.benchmarks.reports.matches import (
    RECORD_COLUMNS,
    MatchResult,
    record_cells,
    settings_line,
    warning_blocks,
)
from sparring.benchmarks.reports.result import Result
from sparring.benchmarks.reports.rows import Row
from sparring.envs.drawing import BLUE, GREY


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """What `sparring.compare` returns: whether one agent is stronger. It prints as a report.

    Every Elo figure is logistic Elo: a lead of `d` means a score of `1 / (1 + 10 ** (-d / 400))`.

    Attributes:
        game: The game's name, with its options.
        new: The name of the agent under test.
        old: The name of the agent that it is compared with.
        verdict: "stronger" if the test accepted the upper Elo bound, "not stronger" if it accepted
            the lower, and otherwise "undecided".
        games: How many games were played.
        elo: The estimate of how much stronger `new` is.
        elo_interval: The 95% interval of `elo`, as `(low, high)`.
        llr: The log-likelihood ratio of the upper Elo bound to the lower.
        llr_bounds: The ratios at which the test stops with "not stronger" and with "stronger".
        pentanomial: How many pairs of games gave `new` 0, 0.5, 1, 1.5 and 2 points.
        out_of_openings: Whether it stopped because the agents were replaying the same games.
        course: Pairs of a count of games and the ratio after them, thinned to about 500.
        match: The `MatchResult` of the games, for `new`.
        settings: The arguments that repeat the test.
        partial: Whether it was stopped before it had ended by itself.

    Examples:
        >>> sparring.compare("race-to-21", "optimal", "random", elo=(0, 100)).verdict
        'stronger'
    """

    game: str
    new: str
    old: str
    verdict: str
    games: int
    elo: float
    elo_interval: Interval
    llr: float
    llr_bounds: tuple[float, float]
    pentanomial: tuple[int, ...]
    out_of_openings: bool
    course: tuple[tuple[int, float], ...]
    match: MatchResult
    settings: dict[str, Any]
    partial: bool

    _PAIR_COLUMNS = ("{}_low", "{}_high")

    def _more_tables(self) -> dict[str, list[Row]]:
        return {
            "pentanomial": [
                {"points": n / 2, "pairs": it} for n, it in enumerate(self.pentanomial)
            ],
            "course": [{"games": games, "llr": llr} for games, llr in self.course],
        }

    def _reloaded(self) -> dict[str, Any]:
        return {"settings": self.settings | {"elo": tuple(self.settings["elo"])}}

    def _blocks(self) -> list[Block]:
        (low, high), alpha, beta = (self.settings[name] for name in ("elo", "alpha", "beta"))
        counts = [f"{count:,}" for count in self.pentanomial]
        return [
            Heading(f"{self.game}: {self.new} vs {self.old}, up to {settings_line([self.match])}"),
            Table(["", *RECORD_COLUMNS], [["games", *record_cells(self.match)]]),
            "",
            Table(["points", "0", "0.5", "1", "1.5", "2"], [["pairs", *counts]]),
            "",
            f"Testing {low:+g} against {high:+g} logistic Elo, "
            f"with alpha {alpha:g} and beta {beta:g}.",
            f"Log-likelihood ratio: {gauge(self.llr, self.llr_bounds)}",
            *warning_blocks([self.match]),
            *["PARTIAL: stopped early."] * self.partial,
            Heading(self._conclusion()),
        ]

    def _conclusion(self) -> str:
        """The verdict as a sentence, which claims no more than the bounds allow."""
        new, old, (low, high) = self.new, self.old, self.settings["elo"]
        if new == old:
            new, old = f"the new {new}", f"the old {old}"
        found = "{:+.0f} Elo ({:+.0f} to {:+.0f})".format(self.elo, *self.elo_interval)
        found += f", after {self.games:,} games."
        if self.verdict == "undecided":
            if self.out_of_openings:
                found += " They replay the same games, so give them more openings, or longer ones."
            elif not self.partial:
                found += " Allow more games, or set the bounds further apart."
            return f"It is undecided whether {new} is stronger than {old}: {found}"
        side, other, proved = (
            ("stronger", "weaker", low)
            if self.verdict == "stronger"
            else ("weaker", "stronger", -high)
        )
        if proved < 0:
            if side == "weaker" and self.elo_interval.high < 0:
                found += " It seems to be weaker."
            return f"{new} is not {other} than {old}, or by less than {-proved:g} Elo: {found}"
        by = f", by more than {proved:g} Elo" if proved else ""
        return f"{new} is {side} than {old}{by}: {found}"

    def plot(self) -> Any:
        """Draw the log-likelihood ratio as the games went by, between its two bounds.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        with new_plot(7, 4) as figure:
            axes = figure.subplots()
            axes.plot(*zip((0, 0), *self.course, strict=True), color=BLUE)
            for bound, name in zip(self.llr_bounds, ("not stronger", "stronger"), strict=True):
                axes.axhline(bound, color=GREY, linestyle="--")
                axes.annotate(
                    name, (0.01, bound), (0, 4), axes.get_yaxis_transform(), "offset points"
                )
            found = f"{self.verdict}{' (partial)' * self.partial}, {self.elo:+.0f} Elo"
            axes.set_title(f"{shortened(self.new)} vs {shortened(self.old)}: {found}", fontsize=11)
            axes.set(xlabel="Games", ylabel="Log-likelihood ratio", xlim=(0, None))
            axes.locator_params("x", integer=True)
            axes.margins(y=0.1)
        return figure


def gauge(llr: float, bounds: tuple[float, float]) -> str:
    """Where the evidence stands between its bounds."""
    place = round(20 * min(max((llr - bounds[0]) / (bounds[1] - bounds[0]), 0), 1))
    return f"{llr:+.2f}, in {bounds[0]:.2f} [{'-' * place}|{'-' * (20 - place)}] {bounds[1]:+.2f}"
