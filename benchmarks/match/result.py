"""The result of a match: its fields, its tables, its plot and its row of CSV."""

import csv
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import DISTINCT_COUNTED, Interval
from sparring.benchmarks.report.charts import draw_intervals, draw_matrix, new_plot
from sparring.benchmarks.report.display import Block, Heading, Table, as_html, listing, percent
from sparring.benchmarks.report.markup import spreadsheet_text
from sparring.benchmarks.report.replies import ReplyCounts, reply_blocks
from sparring.benchmarks.report.result import Result, game_to_draw, spec_of
from sparring.benchmarks.viewer.entries import Entry
from sparring.benchmarks.viewer.page import Page, page_path
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.games.records.record import GameRecord

RECORD_COLUMNS = ["won", "drawn", "lost", "win rate %", "score %"]
INTERVALS_KEY = "In brackets: 95% intervals. In the score a draw is half a win."


@public_type
@dataclass(frozen=True)
class Record:
    """An agent's wins, draws and losses.

    Attributes:
        games: How many games were played.
        wins: How many the agent won.
        draws: How many were drawn.
        losses: How many it lost.
        win_rate: The share that it won, from 0 to 1.
        win_rate_interval: The 95% interval of the win rate, as `(low, high)`.
        score: The share of the points that it took, where a draw is half a win.
        score_interval: The 95% interval of the score.

    Examples:
        >>> record = sparring.match("race-to-21", "optimal", "optimal", games=10).second
        >>> record.wins, record.losses, record.score
        (5, 0, 1.0)
    """

    games: int
    wins: int
    draws: int
    losses: int
    win_rate: float
    win_rate_interval: Interval
    score: float
    score_interval: Interval


@public
@dataclass(frozen=True, repr=False)
class MatchResult(Result, Record):
    """What `sparring.match` returns: an agent's record against an opponent. It prints as a table.

    It also has the fields of `Record`, such as `wins` and `score`, over the games in both seats.

    Attributes:
        game: The game's name, with its options.
        agent: The name of the agent whose record this is.
        opponent: The opponent's name.
        first: The agent's `Record` as the first player.
        second: Its `Record` as the second player.
        discs: In Reversegam, the mean final discs of the agent and of the opponent; else None.
        forfeits: How many games the agent, and the opponent, lost by an illegal move or an
            unread reply, or resigned.
        distinct: How many of the games were different, counted up to 1,000.
        repetitive: Whether so few were different that the intervals count only those.
        seed: The seed that repeats the match.
        opening_moves: How many random moves, or moves of each recorded game, opened a game.
        games_planned: How many games were asked for.
        partial: Whether the match was stopped before it had played them all.
        resignations: How many of each side's `forfeits` were resignations.
        openings: Where games began: "balanced", a file's name or a list of positions. It is None
            if they began at the start, or after random moves.
        replies: If the agent is a language model, its `ReplyCounts`; else None.
        opponent_replies: The same for the opponent.
        training_run: What tells the agent's training from others, such as "seed 3", so that
            `summarize` counts it once. It is None if that is not known.

    Examples:
        >>> result = sparring.match("race-to-21", "optimal", "optimal", games=10)
        >>> result.score, result.first.wins, result.second.wins
        (0.5, 0, 5)
    """

    game: str
    agent: str
    opponent: str
    first: Record
    second: Record
    discs: tuple[float, float] | None
    forfeits: tuple[int, int]
    distinct: int
    repetitive: bool
    seed: int
    opening_moves: int
    games_planned: int
    partial: bool
    resignations: tuple[int, int] = (0, 0)
    openings: str | list[str] | None = None
    replies: ReplyCounts | None = None
    opponent_replies: ReplyCounts | None = None
    training_run: str | None = None

    _PAIR_COLUMNS = ("{}", "opponent_{}")

    def _blocks(self) -> list[Block]:
        records = {"overall": self, "as first": self.first, "as second": self.second}
        rows = [[name, *record_cells(record)] for name, record in records.items()]
        or_more = " or more" if self.distinct == DISTINCT_COUNTED < self.games else ""
        facts = "Forfeits: {:,} to {:,}.".format(*self.forfeits)
        facts += f" Distinct games: {self.distinct:,}{or_more}."
        if self.discs:
            own, other = self.discs
            facts = f"Mean {spec_of(self.game).unit}: {own:.1f} to {other:.1f}. {facts}"
        blocks: list[Block] = [
            Heading(f"{self.game}: {self.agent} vs {self.opponent}, {settings_line([self])}"),
            Table(["", *RECORD_COLUMNS], rows),
            facts,
            INTERVALS_KEY,
            *warning_blocks([self]),
        ]
        if self.partial:
            blocks.append(f"PARTIAL: stopped after {self.games:,} of {self.games_planned:,} games.")
        return blocks

    def plot(self) -> Any:
        """Draw the win rate, and the score with its interval.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.
        """
        with new_plot(9.5, 2.32) as figure:
            left, right = figure.subplots(1, 2, width_ratios=[3, 2])
            draw_win_rates(left, [self], [self.agent], [self.opponent], self.partial)
            draw_scores(right, [self])
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page that steps through the match's first 2,000 games, as `--html` does.

        Args:
            path: The file, whose name ends in .html.

        Raises:
            SparringError: If the result holds no games, since it was loaded from JSON or is one of
                the matches of another result.

        Examples:
            >>> sparring.match("reversegam", "corner-best", "random", games=4).save("match.html")
        """
        target = page_path(path)
        self._page().save(target)

    def _page(self) -> Page:
        # The games are not a field, so that they stay out of the result's JSON.
        if not (records := list(vars(self).get("_first_games", ()))):
            raise SparringError(
                "this result holds no games to show: none are kept in JSON, in a file to resume "
                "from, or by a match that is part of another result. Play it afresh with match "
                "and the same seed, or read the games that --record saved"
            )
        earlier = records[0].number - 1
        note = f"The match was resumed after {earlier:,} games, which were not kept."
        return Page(
            game=game_to_draw(self.game),
            title=f"{self.game}: {self.agent} vs {self.opponent}",
            entries=map(Entry, records),
            total=self.games - earlier,
            notes=[note] if earlier else [],
            report=as_html(self._blocks()),
        )


def record_cells(record: Record) -> list[str]:
    """Format a record as a row under `RECORD_COLUMNS`."""
    return [
        *(f"{count:,}" for count in (record.wins, record.draws, record.losses)),
        percent(record.win_rate, record.win_rate_interval),
        percent(record.score, record.score_interval),
    ]


def settings_line(matches: Sequence[MatchResult]) -> str:
    """Describe the length, openings and seed of matches that were run together."""
    fewest, most = (extreme(match.games_planned for match in matches) for extreme in (min, max))
    games = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    parts = [f"{games} games a match" if len(matches) > 1 else f"{games} games"]
    if matches[0].opening_moves:
        parts.append(f"{matches[0].opening_moves} opening moves")
    if isinstance(listed := matches[0].openings, list):
        parts.append(f"{len(listed):,} listed openings")
    elif listed:
        parts.append("balanced openings" if listed == "balanced" else f"openings from {listed}")
    return ", ".join([*parts, f"seed {matches[0].seed}"])


def warning_blocks(matches: Sequence[MatchResult]) -> list[Block]:
    """Report language models' replies, forfeits, resignations and repeated games."""
    sides = (((m.agent, m.replies), (m.opponent, m.opponent_replies)) for m in matches)
    notes = reply_blocks(side for pair in sides for side in pair)
    for match in matches:
        names, pairing = (match.agent, match.opponent), f"{match.agent} vs {match.opponent}"
        each = names, match.forfeits, match.resignations, (match.replies, match.opponent_replies)
        for name, forfeits, resigned, replies in zip(*each, strict=True):
            if illegal := forfeits - resigned:
                cause = "unread or illegal replies" if replies else "illegal moves"
                notes.append(f"{name} forfeited {illegal:,} games of {pairing} by {cause}.")
            if resigned:
                notes.append(f"{name} resigned {resigned:,} games of {pairing}.")
    if any(
        (m.replies and m.forfeits[0]) or (m.opponent_replies and m.forfeits[1]) for m in matches
    ):
        notes.append("To play on after a bad reply, give it retries=2 or on_bad_answer=random.")
    if repeats := [f"{m.distinct} in {m.agent} vs {m.opponent}" for m in matches if m.repetitive]:
        notes.append(
            f"Few distinct games ({listing(repeats, '; ', 6)}), so those intervals count only the "
            "distinct ones. Vary the games with --opening-moves."
        )
    return notes


def game_line(played: GameRecord) -> str:
    """Describe one game's score, with the first player named first."""
    points = {0: (1, 0), 1: (0, 1), None: (0.5, 0.5)}[played.winner]
    (first, second), scores = played.players, played.discs or points
    result = "draw" if played.winner is None else f"{played.players[played.winner]} wins"
    if played.players[0] == played.players[1] and played.winner is not None:
        result += (" as first", " as second")[played.winner]
    if played.forfeit:
        result += " by forfeit"
    return f"#{played.number}: {first} {scores[0]}, {second} {scores[1]}: {result}"


def draw_win_rates(
    axes: Any,
    matches: Sequence[MatchResult],
    rows: Sequence[str],
    columns: Sequence[str],
    partial: bool,
) -> None:
    """Draw a matrix of the win rate of each row's agent against each column's."""
    rates = {(match.opponent, match.agent): match.losses / match.games for match in matches}
    rates |= {(match.agent, match.opponent): match.win_rate for match in matches}
    matrix = np.array([[rates.get((row, column), np.nan) for column in columns] for row in rows])
    title = f"{matches[0].game}: the row's win rate %" + " (partial)" * partial
    draw_matrix(axes, matrix, rows, columns, title)


def draw_scores(axes: Any, matches: Sequence[MatchResult]) -> None:
    points = [(f"{m.agent} vs {m.opponent}", m.score, m.score_interval) for m in matches]
    draw_intervals(axes, points, "Score, with 95% intervals")
    axes.xaxis.set_major_formatter(_percent_label)


def _percent_label(share: float, _: object) -> str:
    return f"{100 * share:g}%"  # A tick may be at 62.5%.


def write_csv(path: Path, matches: Iterable[MatchResult]) -> None:
    rows = list(map(_csv_row, matches))
    with files.replacing(path, text=True) as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row))
        writer.writeheader()
        writer.writerows(rows)


def _csv_row(match: MatchResult) -> dict[str, object]:
    pieces = match.discs or ("", "")
    is_named = isinstance(match.openings, str)
    return {
        "game": match.game,
        "agent": spreadsheet_text(match.agent),
        "opponent": spreadsheet_text(match.opponent),
        **_record_columns("", match),
        **_record_columns("first_", match.first),
        **_record_columns("second_", match.second),
        "discs": pieces[0],
        "opponent_discs": pieces[1],
        "forfeits": match.forfeits[0],
        "opponent_forfeits": match.forfeits[1],
        "distinct": match.distinct,
        "seed": match.seed,
        "opening_moves": match.opening_moves,
        "partial": match.partial,
        **({"openings": spreadsheet_text(str(match.openings))} if is_named else {}),
        **_reply_columns("replies_", match.replies),
        **_reply_columns("opponent_replies_", match.opponent_replies),
    }


def _record_columns(prefix: str, record: Record) -> dict[str, object]:
    columns = {name: getattr(record, name) for name in ("games", "wins", "draws", "losses")}
    for name in ("win_rate", "score"):
        columns[name] = getattr(record, name)
        columns[f"{name}_low"], columns[f"{name}_high"] = getattr(record, f"{name}_interval")
    return {prefix + name: value for name, value in columns.items()}


def _reply_columns(prefix: str, counts: ReplyCounts | None) -> dict[str, object]:
    return {prefix + name: value for name, value in vars(counts).items()} if counts else {}
