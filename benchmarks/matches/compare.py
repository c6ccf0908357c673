"""Playing a match only until a sequential test has its answer."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.matches.playing import Match, playing
from sparring.benchmarks.matches.sprt import SPRT
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports.comparisons import gauge
from sparring.benchmarks.results import Comparison
from sparring.benchmarks.workers.pool import Workers
from sparring.benchmarks.workers.tasks import Portable
from sparring.core.interrupts import keeping, uninterrupted
from sparring.envs.playout import Played

USUAL_CAP = 20_000
_FIRST_CHUNK, _REPLAYS_SEEN, _COURSE_POINTS = 16, 20, 500


class _Test:
    """The test is made after every pair, so it stops at the same one however they are batched."""

    def __init__(self, match: Match, sprt: SPRT) -> None:
        self.match, self.sprt, self.tally = match, sprt, match.tally()
        self.counts, self.course, self.llr = np.zeros(5, np.int64), list[tuple[int, float]](), 0.0
        self.out_of_openings, self._stride = False, 2

    @property
    def verdict(self) -> str:
        return "undecided" if self.out_of_openings else self.sprt.verdict(self.llr)

    @property
    def is_over(self) -> bool:
        return self.out_of_openings or self.verdict != "undecided"

    def add(self, first: Played, second: Played) -> None:
        pairs, before = first.results - second.results + 2, self.tally.games
        ratios = self.sprt.course(self.counts, pairs)
        self.tally.count(self.match.game.rules, first.head(len(ratios)), second.head(len(ratios)))
        self.counts += np.bincount(pairs[: len(ratios)], minlength=5)
        self.llr = float(ratios[-1])

        self.course += [(before + 2 * n, llr) for n, llr in enumerate(ratios.tolist(), 1)]
        while self.tally.games > self._stride * _COURSE_POINTS:
            self._stride *= 2
        self.course = [point for point in self.course if point[0] % self._stride == 0]

        # Replays of the same games are no new evidence: not once a list has been gone round, nor
        # where the distinct games alone do not bear the verdict out.
        lap, played = self.match.openings.count, self.tally.games // 2
        is_due = lap is not None and played == min(lap + _REPLAYS_SEEN, self.match.games // 2)
        if lap and played > lap and (self.is_over or is_due):
            self.out_of_openings = len(self.tally.fingerprints) <= 2 * lap
        if (
            self.verdict != "undecided"
            and self.tally.repetitive
            and 2 * self.tally.distinct <= played
        ):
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
            pentanomial=tuple(self.counts.tolist()),
            out_of_openings=self.out_of_openings,
            course=tuple(dict([*self.course, (match.games, self.llr)]).items()),
            match=dataclasses.replace(match, partial=partial),
            settings={"elo": sprt.elo, "alpha": sprt.alpha, "beta": sprt.beta}
            | self.match.settings(),
            partial=partial,
        )


def run(match: Match, sprt: SPRT, workers: Workers) -> Comparison:
    test, job = _Test(match, sprt), Portable(match)
    chunks = (job.chunk(Match.play, pairs) for pairs in _chunks(match))
    with (
        keeping(lambda: test.result(partial=True) if test.tally.games else None),
        progress_bar(workers.progress) as update,
        playing([match], workers) as play,
    ):
        for seats in play(chunks):
            with uninterrupted():
                test.add(*seats)
            nearness = max(test.llr / bound for bound in sprt.bounds)
            update(min(nearness, 1), f"{test.tally.games:,} games; {gauge(test.llr, sprt.bounds)}")
            if test.is_over:
                break
    return test.result(partial=False)


def _chunks(match: Match) -> Iterator[range]:
    """Small at first, since the end may come soon. One ends where replays are looked for."""
    first, pairs, lap = 0, match.games // 2, match.openings.count
    while first < pairs:
        last = min(first + min(match.pairs_in_chunk, _FIRST_CHUNK + first // 8), pairs)
        if lap and first < lap + _REPLAYS_SEEN < last:
            last = lap + _REPLAYS_SEEN
        yield range(first, last)
        first = last
