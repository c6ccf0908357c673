"""One agent's rating on a ladder: its fields, its table and its plot."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league.ratings import expected_score
from sparring.benchmarks.league.result import Rating
from sparring.benchmarks.match.result import MatchResult
from sparring.benchmarks.report.charts import elo_text, new_plot, shortened
from sparring.benchmarks.report.display import Block, Heading, Table, percent
from sparring.benchmarks.report.replies import ReplyCounts, reply_blocks
from sparring.benchmarks.report.result import Result
from sparring.core.public import public
from sparring.games.rendering import BLUE, GREY


@public
@dataclass(frozen=True, repr=False)
class RatingResult(Result):
    """What `sparring.rate` returns: an agent's Elo rating. It prints as a report.

    Attributes:
        game: The game's name, with its options.
        agent: The agent's name.
        elo: Its rating on the game's ladder, where `random` is 0; or the `bound`, if there is one.
            A steady player of this rating would score as much, over the whole ladder.
        interval: The 95% interval of `elo`, as `(low, high)`. It takes the rungs' ratings as given.
            With a `bound`, one end is infinite.
        bound: "lower" if the agent is above the ladder, so that `elo` is the least that it has;
            "upper" if it is below, so that `elo` is the most; and otherwise None.
        games: How many games were played.
        matches: A `MatchResult` for each rung that it met, strongest first.
        rungs: The `Rating` of each of those rungs, in the same order.
        rungs_disagree: Whether its scores against them differ from what any one rating predicts,
            by more than chance would once in a hundred times.
        ladder_version: The version of the stored ladder. Only ratings of one version can be
            compared. It is None for a game whose rungs were rated in this run.
        settings: The arguments that repeat the run.
        partial: Whether it was stopped before it had ended by itself.
        replies: For a language model, the `ReplyCounts` of all its matches; otherwise None.
        upsets: Those of the `matches` that it lost far more often than its rating allows.
        without_forfeits: For a language model, its `RatingResult` from the same games, played on
            with a random move in place of each bad reply; otherwise None.

    Examples:
        >>> rating = sparring.rate("reversegam-4x4", "corner-best", precision=100)
        >>> rating.bound, rating.interval.high - rating.elo <= 100
        (None, True)
    """

    game: str
    agent: str
    elo: float
    interval: Interval
    bound: Literal["lower", "upper"] | None
    games: int
    matches: tuple[MatchResult, ...]
    rungs: tuple[Rating, ...]
    rungs_disagree: bool
    ladder_version: int | None
    settings: dict[str, Any]
    partial: bool
    replies: ReplyCounts | None = None
    upsets: tuple[MatchResult, ...] = ()
    without_forfeits: "RatingResult | None" = None

    def _blocks(self) -> list[Block]:
        rows = [
            [
                rung.agent,
                f"{rung.elo:z,.0f}",
                *(f"{count:,}" for count in (match.wins, match.draws, match.losses)),
                percent(match.score),
                "-" if self.bound else percent(expected_score(self.elo, rung.elo)),
            ]
            for rung, match in zip(self.rungs, self.matches, strict=True)
        ]
        ladder = f"ladder {self.ladder_version}" if self.ladder_version else "a ladder of its own"
        on = f"{ladder}, seed {self.settings['seed']}"
        blocks: list[Block] = [
            Heading(f"{self.game}: {self.agent} on {on}"),
            Table(["against", "its Elo", "won", "drawn", "lost", "score %", "expected %"], rows),
            *reply_blocks([(self.agent, (self.without_forfeits or self).replies)]),
            *self._notes(),
            Heading(f"{self.agent}: {self._figure()}, after {self.games:,} games."),
        ]
        if (forgiven := self.without_forfeits) and any(m.forfeits[0] for m in self.matches):
            figure = forgiven._figure()
            blocks.append(Heading(f"With a random move for each bad reply: {figure}."))
        return blocks

    def _figure(self) -> str:
        interval = "" if self.bound else " (95%: {:z,.0f} to {:z,.0f})".format(*self.interval)
        return f"{elo_text(self.elo, self.bound)} Elo{interval}"

    def _notes(self) -> list[str]:
        notes, (low, high), precision = [], self.interval, self.settings["precision"]
        if forfeits := sum(match.forfeits[0] for match in self.matches):
            notes.append(f"It forfeited {forfeits:,} games.")
        elo = {rung.agent: rung.elo for rung in self.rungs}
        for match in self.upsets:
            allowed = percent(1 - expected_score(self.elo, elo[match.opponent]))
            notes.append(
                f"Upset: {match.opponent} scored {1 - match.score:.0%} in {match.games:,} games, "
                f"where the rating allows it {allowed}%."
            )
        if self.bound:
            side = "strong" if self.bound == "lower" else "weak"
            notes.append(f"It is too {side} for these rungs to measure, so it has only a bound.")
        elif self.rungs_disagree:
            surprises = {
                match.opponent: (match.score - (chance := expected_score(self.elo, rung.elo)))
                * math.sqrt(match.games / (chance * (1 - chance)))
                for rung, match in zip(self.rungs, self.matches, strict=True)
            }
            worst, *_, best = sorted(surprises, key=surprises.__getitem__)
            notes.append(
                f"The rungs disagree by more than chance: it does better against {best}, and "
                f"worse against {worst}, than one rating predicts. Its rating is their average."
            )
        if self.partial:
            notes.append("PARTIAL: stopped early.")
        elif not self.bound and max(self.elo - low, high - self.elo) > precision:
            notes.append(f"The games ran out before the interval was within {precision:g} Elo.")
        return notes

    def plot(self) -> Any:
        """Draw the score against each rung, over the curve that the rating predicts.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        elo = np.array([rung.elo for rung in self.rungs])
        score, low, high = 100 * np.array([(m.score, *m.score_interval) for m in self.matches]).T
        with new_plot(7.5, 5) as figure:
            axes = figure.subplots()
            reach = np.abs([score - low, high - score])
            axes.errorbar(elo, score, reach, fmt="o", color=BLUE, capsize=3, clip_on=False)
            if not self.bound:
                span = np.linspace(min(elo.min(), self.elo) - 80, max(elo.max(), self.elo) + 80)
                axes.plot(span, 100 * expected_score(self.elo, span), color=GREY, label="expected")
                axes.axvspan(*self.interval, color=BLUE, alpha=0.12, label="its rating")
                axes.legend(loc="upper right")
            names = axes.secondary_xaxis("top")
            labels = [shortened(rung.agent) for rung in self.rungs]
            names.set_xticks(elo, labels, rotation=40, ha="left", fontsize=8)
            title = f"{shortened(self.agent)}: {self._figure()}" + " (partial)" * self.partial
            figure.suptitle(f"{self.game}, {title}")
            axes.set(xlabel="The rung's Elo", ylabel="Score %, with 95% intervals", ylim=(0, 100))
            axes.grid(alpha=0.3)
        return figure
