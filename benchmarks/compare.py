"""`compare`: playing until a sequential probability ratio test has its answer, as in Fishtest.

A pair scores 0, ¼, ½, ¾ or 1. Each Elo bound fixes only the mean of that, so its likelihood is
that of the best-fitting distribution with that mean (Van den Bergh's generalised test).
"""

import dataclasses
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league import ratings
from sparring.benchmarks.match.playing import Match, workers_for
from sparring.benchmarks.match.result import (
    RECORD_COLUMNS,
    MatchResult,
    record_cells,
    settings_line,
    warning_blocks,
)
from sparring.benchmarks.report.charts import new_plot, shortened
from sparring.benchmarks.report.display import Block, Heading, Table
from sparring.benchmarks.report.plain_data import Row
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.report.result import Result
from sparring.benchmarks.workers.pool import Workers
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.interrupts import keep_partial_result, uninterrupted
from sparring.core.public import public
from sparring.core.validation import as_array, brief
from sparring.games.arrays import Floats, Ints
from sparring.games.play_loop import PlayedGames
from sparring.games.rendering import BLUE, GREY

SCORES = np.linspace(0, 1, 5)
_MOST_ELO = 1000
USUAL_MOST_GAMES = 20_000
_FIRST_CHUNK, _REPLAYS_SEEN, _COURSE_POINTS = 16, 20, 500


@public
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
        """State the verdict in a sentence that claims no more than the bounds allow."""
        new, old, (low, high) = self.new, self.old, self.settings["elo"]
        if new == old:
            new, old = f"the new {new}", f"the old {old}"
        found = "{:+.0f} Elo (95%: {:+.0f} to {:+.0f})".format(self.elo, *self.elo_interval)
        found += f", after {self.games:,} games."
        if self.verdict == "undecided":
            if self.out_of_openings:
                found += " They replay the same games, so give them more openings, or longer ones."
            elif not self.partial:
                found += " Allow more games, or set the bounds further apart."
            return f"It is undecided whether {new} is stronger than {old}: {found}"
        if self.verdict == "stronger":
            side, other, proved = "stronger", "weaker", low
        else:
            side, other, proved = "weaker", "stronger", -high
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
    """Draw, in text, where the log-likelihood ratio stands between its bounds."""
    place = round(20 * min(max((llr - bounds[0]) / (bounds[1] - bounds[0]), 0), 1))
    return f"{llr:+.2f}, in {bounds[0]:.2f} [{'-' * place}|{'-' * (20 - place)}] {bounds[1]:+.2f}"


class SPRT:
    def __init__(self, elo: object, alpha: object, beta: object) -> None:
        pair = as_array(elo)
        if (
            pair is None
            or pair.shape != (2,)
            or pair.dtype.kind not in "iuf"
            or not -_MOST_ELO <= pair[0] < pair[1] <= _MOST_ELO
        ):
            raise SparringError(
                f"elo must be a lower and a higher bound, from {-_MOST_ELO} to {_MOST_ELO}, "
                f"not {brief(elo)}"
            )
        self.elo = float(pair[0]), float(pair[1])
        self.alpha, self.beta = _error_rate("alpha", alpha), _error_rate("beta", beta)
        # These bounds guarantee the error rates. Wald's usual bounds only approximate them.
        self.bounds = math.log(self.beta), -math.log(self.alpha)

    def llr(self, counts: Ints) -> Floats:
        """Return the log-likelihood ratio for each row of counts of the five scores."""
        lower, upper = (
            _log_likelihood_loss(counts, ratings.expected_score(elo)) for elo in self.elo
        )
        return lower - upper

    def course(self, before: Ints, pairs: Ints) -> Floats:
        """Return the ratio after each pair, up to any verdict. `pairs` are indices of `SCORES`."""
        ratios = self.llr(before + np.eye(5, dtype=np.int64)[pairs].cumsum(axis=0))
        decided = np.flatnonzero((ratios <= self.bounds[0]) | (ratios >= self.bounds[1]))
        return ratios[: decided[0] + 1] if len(decided) else ratios

    def verdict(self, llr: float) -> str:
        if llr >= self.bounds[1]:
            return "stronger"
        return "not stronger" if llr <= self.bounds[0] else "undecided"


def _log_likelihood_loss(counts: Ints, mean: float) -> Floats:
    """Return how much log-likelihood is lost by fixing the distribution's mean.

    By duality that is the maximum over θ of Σ counts · log(1 + θ (score - mean)), which is concave.
    At the ends of θ's range the distribution puts weight on a score that was never seen. So no
    prior is needed, even where every pair is alike.
    """
    gaps = SCORES - mean
    low, high = (np.full(len(counts), (1 - 1e-12) / end) for end in (mean - 1, mean))
    for _ in range(32):
        middle = (low + high) / 2
        rises = (counts * gaps / (1 + middle[:, None] * gaps)).sum(axis=1) > 0
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    loss: Floats = (counts * np.log1p(low[:, None] * gaps)).sum(axis=1)
    return loss


def _error_rate(name: str, value: Any) -> float:
    if isinstance(value, numbers.Real) and value > 0 and value < 0.5:  # type: ignore[operator]
        return float(value)
    raise SparringError(f"{name} must be above 0 and below 0.5, not {brief(value)}")


class _RunningTest:
    """A test under way. It is checked after every pair, so batches do not affect its end."""

    def __init__(self, match: Match, sprt: SPRT) -> None:
        self.match, self.sprt, self.tally = match, sprt, match.new_tally()
        self.course, self.llr = list[tuple[int, float]](), 0.0
        self.out_of_openings, self._stride = False, 2

    @property
    def verdict(self) -> str:
        return "undecided" if self.out_of_openings else self.sprt.verdict(self.llr)

    @property
    def is_over(self) -> bool:
        return self.out_of_openings or self.verdict != "undecided"

    def add(self, first: PlayedGames, second: PlayedGames) -> None:
        pairs, before = first.results - second.results + 2, self.tally.games
        ratios = self.sprt.course(self.tally.by_points(), pairs)
        counted = slice(len(ratios))
        self.tally.count(self.match.game.rules, first.take(counted), second.take(counted))
        self.llr = float(ratios[-1])

        self.course += [(before + 2 * n, llr) for n, llr in enumerate(ratios.tolist(), 1)]
        while self.tally.games > self._stride * _COURSE_POINTS:
            self._stride *= 2
        self.course = [point for point in self.course if point[0] % self._stride == 0]

        # Repeated games are no new evidence. The test gives up if games repeat once every listed
        # opening has been used, or if the distinct games alone do not support the verdict.
        listed, played = self.match.openings.count, self.tally.games // 2
        is_due = listed is not None and played == min(listed + _REPLAYS_SEEN, self.match.games // 2)
        if listed and played > listed and (self.is_over or is_due):
            self.out_of_openings = len(self.tally.fingerprints) <= 2 * listed
        is_mostly_repeats = self.tally.repetitive and 2 * self.tally.distinct <= played
        if self.verdict != "undecided" and is_mostly_repeats:
            (low, high), (lower, upper) = self._elo()[1], self.sprt.elo
            self.out_of_openings = low <= lower if self.verdict == "stronger" else high >= upper

    def _elo(self) -> tuple[float, Interval]:
        outcome = ratings.Outcome(1, 0, self.tally.overall().score, self.tally.effective_games())
        return ratings.fit(2, [outcome], {0: 0})[1]

    def result(self, partial: bool) -> Comparison:
        match, sprt, (elo, interval) = self.match.result(self.tally), self.sprt, self._elo()
        return Comparison(
            game=match.game,
            new=match.agent,
            old=match.opponent,
            verdict=self.verdict,
            games=match.games,
            elo=elo,
            elo_interval=interval,
            llr=self.llr,
            llr_bounds=sprt.bounds,
            pentanomial=tuple(self.tally.by_points().tolist()),
            out_of_openings=self.out_of_openings,
            course=tuple(dict([*self.course, (match.games, self.llr)]).items()),
            match=dataclasses.replace(match, partial=partial),
            settings={"elo": sprt.elo, "alpha": sprt.alpha, "beta": sprt.beta}
            | self.match.settings(),
            partial=partial,
        )


def run(match: Match, sprt: SPRT, workers: Workers) -> Comparison:
    test, job = _RunningTest(match, sprt), SharedJob(match)
    chunks = (job.chunk(Match.play, pairs, True) for pairs in _chunks(match))
    with (
        keep_partial_result(lambda: test.result(partial=True) if test.tally.games else None),
        progress_bar(workers.progress) as update,
        workers_for([match], workers) as play,
    ):
        for _, seats in play(chunks):
            with uninterrupted():
                test.add(*seats)
            nearness = max(test.llr / bound for bound in sprt.bounds)
            update(min(nearness, 1), f"{test.tally.games:,} games; {gauge(test.llr, sprt.bounds)}")
            if test.is_over:
                break
    return test.result(partial=False)


def _chunks(match: Match) -> Iterator[range]:
    """Yield chunks that start small, since the test may end soon.

    One chunk ends at the pair after which `_RunningTest.add` checks for repeated games.
    """
    first, pairs, listed = 0, match.games // 2, match.openings.count
    while first < pairs:
        last = min(first + min(match.pairs_in_chunk, _FIRST_CHUNK + first // 8), pairs)
        if listed and first < listed + _REPLAYS_SEEN < last:
            last = listed + _REPLAYS_SEEN
        yield range(first, last)
        first = last
