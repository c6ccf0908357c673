"""The results of many matches, with their ratings: benchmarks and tournaments."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.match.result import (
    INTERVALS_KEY,
    RECORD_COLUMNS,
    MatchResult,
    draw_scores,
    draw_win_rates,
    record_cells,
    settings_line,
    warning_blocks,
)
from sparring.benchmarks.report import charts
from sparring.benchmarks.report.display import Block, Heading, Table, percent
from sparring.benchmarks.report.result import Result, spec_of
from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.games.rendering import BLUE, GREY

_ELO_TITLE = "Elo, with 95% intervals"


@public_type
@dataclass(frozen=True)
class Rating:
    """An agent's strength on the Elo scale.

    Attributes:
        agent: The agent's name.
        elo: Its rating. On a ladder `random` is rated 0; otherwise a tournament's first agent is.
        interval: The 95% interval of the rating, as `(low, high)`.
        stored: Whether it was read from the shipped ladder, and not fitted to this run's games.
        aliases: The other names under which the same agent was given.

    Examples:
        >>> best, worst = sparring.tournament("race-to-21", ["random", "optimal"], games=20).ratings
        >>> best.agent, best.interval.low > 0, worst.elo
        ('optimal', True, 0.0)
    """

    agent: str
    elo: float
    interval: Interval
    stored: bool
    aliases: tuple[str, ...] = ()


def _draw_ratings(axes: Any, ratings: Sequence[Rating], title: str) -> None:
    charts.draw_intervals(axes, [(r.agent, r.elo, r.interval) for r in ratings], title)


def plot_ladders(ladders: dict[str, Sequence[Rating]]) -> Any:
    """Draw a panel of ratings for each game, strongest first."""
    height = 1.2 + 0.27 * max(map(len, ladders.values()))
    with charts.new_plot(5.5 * len(ladders), height) as figure:
        panels = figure.subplots(1, len(ladders), squeeze=False)[0]
        for axes, (game, ratings) in zip(panels, ladders.items(), strict=True):
            _draw_ratings(axes, sorted(ratings, key=lambda r: -r.elo), f"{game}: {_ELO_TITLE}")
    return figure


class _LeagueResult(Result):
    """What the results of benchmarks and tournaments share.

    Each subclass declares these fields again, because their order is that of its JSON.
    """

    game: str
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]
    partial: bool
    ladder_version: int | None

    _MAIN_TABLE = "matches"

    def _blocks(self) -> list[Block]:
        if not self.matches:
            return [Heading(self.game), "PARTIAL: stopped before any game had finished."]
        blocks = [*self._match_blocks(), *warning_blocks(self.matches)]
        if self.ratings:
            blocks += self._rating_blocks()
        if self.partial:
            blocks.append(f"PARTIAL: stopped after {sum(m.games for m in self.matches):,} games.")
        return blocks

    @abstractmethod
    def _match_blocks(self) -> list[Block]: ...

    def _rating_blocks(self, zero: str = "random") -> list[Block]:
        rows = [
            [
                " = ".join([r.agent, *r.aliases]),
                str(round(r.elo)),
                " to ".join(str(round(end)) for end in r.interval),
                "stored" * r.stored,
            ]
            for r in self.ratings
        ]
        ladder = f" on ladder {self.ladder_version}" if self.ladder_version else ""
        heading = Heading(f"{self.game}: ratings{ladder}, with {zero} at 0")
        return [heading, Table(["", "Elo", "95% interval", ""], rows)]


@public
@dataclass(frozen=True, repr=False)
class BenchResult(_LeagueResult):
    """What `sparring.bench` returns: agents' matches against opponents. It prints as tables.

    Attributes:
        game: The game's name, with its options.
        matches: A `MatchResult` for each pairing, agent by agent.
        ratings: A `Rating` for each player, strongest first. It is empty without `ladder=True`,
            and in a partial result.
        settings: The arguments that repeat the run.
        partial: Whether it was stopped before every match was finished.
        ladder_version: The version of the stored ladder on which the ratings stand, if they do.

    Examples:
        >>> result = sparring.bench("race-to-21", "optimal", opponents=["random"], games=20)
        >>> [(match.opponent, match.second.win_rate) for match in result.matches]
        [('random', 1.0)]
    """

    game: str
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]
    settings: dict[str, Any]
    partial: bool
    ladder_version: int | None = None

    def _match_blocks(self) -> list[Block]:
        pieces = [f"mean {spec_of(self.game).unit}"] if self.matches[0].discs else []
        return [
            Heading(f"{self.game}: {settings_line(self.matches)}"),
            self._table(RECORD_COLUMNS, record_cells),
            Heading(f"{self.game}: score by seat"),
            self._table(["as first %", "as second %", *pieces, "forfeits"], _seat_cells),
            INTERVALS_KEY,
        ]

    def _table(self, columns: list[str], cells: Callable[[MatchResult], list[str]]) -> Table:
        """Make a table with a row for each match, under its agent's name."""
        rows = []
        for agent, group in itertools.groupby(self.matches, lambda match: match.agent):
            rows += [[agent], *([f" vs {match.opponent}", *cells(match)] for match in group)]
        return Table(["", *columns], rows)

    def plot(self) -> Any:
        """Draw the matrix of win rates, beside the ratings or, without any, the scores.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.

        Raises:
            SparringError: If the run was stopped before any game had finished.
        """
        if not self.matches:
            raise SparringError("no game was finished, so there is nothing to plot")
        return plot_bench([self])

    @property
    def _columns(self) -> list[str]:
        return list(reversed(self.settings["opponents"]))

    @property
    def _rows(self) -> list[str]:
        return self.settings["agents"] or self._columns

    def _draw(self, left: Any, right: Any) -> None:
        draw_win_rates(left, self.matches, self._rows, self._columns, self.partial)
        if self.ratings:
            _draw_ratings(right, self.ratings, _ELO_TITLE)
            for label in right.get_yticklabels():
                if label.get_text() in map(charts.shortened, self.settings["agents"]):
                    label.set_fontweight("bold")
        else:
            draw_scores(right, self.matches)


def _seat_cells(match: MatchResult) -> list[str]:
    return [
        *(percent(seat.score, seat.score_interval) for seat in (match.first, match.second)),
        *(["{:.1f}-{:.1f}".format(*match.discs)] if match.discs else []),
        "{:,}-{:,}".format(*match.forfeits),
    ]


def plot_bench(benches: Sequence[BenchResult]) -> Any:
    """Draw several games' benchmarks, one under another. Each must have a match."""
    heights = [1.9 + max(0.42 * len(b._rows), 0.27 * len(b.ratings or b.matches)) for b in benches]
    width = 9 + 0.5 * max(len(bench._columns) for bench in benches)
    with charts.new_plot(width, sum(heights)) as figure:
        grid = figure.subplots(
            len(benches), 2, squeeze=False, height_ratios=heights, width_ratios=[3, 2]
        )
        for bench, row in zip(benches, grid, strict=True):
            bench._draw(*row)
    return figure


@public
@dataclass(frozen=True, repr=False)
class TournamentResult(_LeagueResult):
    """What `sparring.tournament` returns: a round robin and its ratings. It prints as tables.

    Attributes:
        game: The game's name, with its options.
        agents: The agents' names, in the order given.
        matches: A `MatchResult` for each pairing, including any against the ladder's agents.
        ratings: A `Rating` for each player, strongest first. It is empty in a partial result.
        cycles: Up to ten rings of agents, in which each clearly beats the next and the last beats
            the first. No single rating describes such agents.
        settings: The arguments that repeat the run.
        partial: Whether it was stopped before every match was finished.
        ladder_version: The version of the stored ladder on which the ratings stand, if they do.

    Examples:
        >>> result = sparring.tournament("race-to-21", ["random", "optimal"], games=20)
        >>> [rating.agent for rating in result.ratings], result.scores[1][0] > 0.5
        (['optimal', 'random'], True)
    """

    game: str
    agents: tuple[str, ...]
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]
    cycles: tuple[tuple[str, ...], ...]
    settings: dict[str, Any]
    partial: bool
    ladder_version: int | None = None

    @property
    def scores(self) -> list[list[float]]:
        """The score of `agents[i]` against `agents[j]` at `[i][j]`; NaN where they have not met."""
        known = {(m.opponent, m.agent): (m.losses + m.draws / 2) / m.games for m in self.matches}
        known |= {(m.agent, m.opponent): m.score for m in self.matches}
        return [[known.get((a, b), math.nan) for b in self.agents] for a in self.agents]

    def _match_blocks(self) -> list[Block]:
        numbers = range(1, len(self.agents) + 1)
        each = zip(numbers, self.agents, self.scores, strict=True)
        rows = [[f"{number}. {name}", *map(percent, scores)] for number, name, scores in each]
        return [
            Heading(f"{self.game}: the row's score %, {settings_line(self.matches)}"),
            Table(["", *map(str, numbers)], rows),
        ]

    def _rating_blocks(self, zero: str = "random") -> list[Block]:
        blocks = super()._rating_blocks(zero if self.settings["ladder"] else self.agents[0])
        if self.cycles:
            blocks.append(Heading("Cycles: no one rating describes these agents"))
            blocks += [" beats ".join([*cycle, cycle[0]]) + "." for cycle in self.cycles]
        return blocks

    def plot(self) -> Any:
        """Draw the ratings in the order given, beside the matrix of scores.

        For a run's checkpoints, that is a learning curve.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        labels, count = _without_common_parts(self.agents), len(self.agents)
        with charts.new_plot(min(10 + 0.25 * count, 24), min(4.2 + 0.1 * count, 12)) as figure:
            left, right = figure.subplots(1, 2)
            if self.ratings:
                self._draw_curve(left)
            charts.label_columns(left, labels)
            left.set_title(f"{self.game}: {_ELO_TITLE}" + " (partial)" * self.partial)
            charts.draw_matrix(right, np.array(self.scores), labels, labels, "The row's score %")
        return figure

    def _draw_curve(self, axes: Any) -> None:
        """Draw the agents' ratings, over a dotted line for each rung that is in view."""
        by_name = {name: r for r in self.ratings for name in (r.agent, *r.aliases)}
        own = [by_name[name] for name in self.agents]
        elo, low, high = np.array([(rating.elo, *rating.interval) for rating in own]).T
        reach = np.abs([elo - low, high - elo])
        axes.errorbar(range(len(own)), elo, reach, fmt="o-", color=BLUE, capsize=3)
        (bottom, top), height = axes.get_ylim(), np.inf
        style = {"transform": axes.get_yaxis_transform(), "va": "center", "fontsize": 8}
        for rung in self.ratings:
            if rung not in own and bottom < rung.elo < top:
                height = min(rung.elo, height - 0.045 * (top - bottom))  # Labels must not overlap.
                axes.axhline(rung.elo, color=GREY, linestyle=":", linewidth=1)
                axes.text(1.01, height, rung.agent, color=GREY, **style)


def _without_common_parts(names: Sequence[str]) -> Sequence[str]:
    """Drop the folder and the suffix from file names, if all the names share them."""
    paths = list(map(PurePath, names))
    are_alike = len({(path.parent, path.suffix) for path in paths}) == 1
    return [path.stem for path in paths] if are_alike and paths[0].suffix[1:].isalpha() else names
