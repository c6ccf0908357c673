"""What matches and benchmarks return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports import matches as match_reports
from sparring.benchmarks.reports.display import Block, Report


@dataclass(frozen=True)
class Record:
    """Wins, draws and losses, with 95% intervals. In the score a draw is half a win."""

    games: int
    wins: int
    draws: int
    losses: int
    win_rate: float
    win_rate_interval: Interval
    score: float
    score_interval: Interval


@dataclass(frozen=True, repr=False)
class MatchResult(Report, Record):
    """`agent`'s record against `opponent`."""

    game: str
    agent: str
    opponent: str
    first: Record
    second: Record
    discs: tuple[float, float] | None  # Means: the agent's, then the opponent's.
    forfeits: tuple[int, int]
    distinct: int  # Different games, counted up to 1,000.
    repetitive: bool  # So few were distinct that the intervals count only those.
    seed: int
    opening_moves: int
    games_planned: int
    partial: bool

    def _blocks(self) -> list[Block]:
        return match_reports.match_blocks(self)


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    interval: Interval
    stored: bool  # Read from the shipped ladder, not fitted to this run.


@dataclass(frozen=True, repr=False)
class BenchResult(Report):
    game: str
    matches: tuple[MatchResult, ...]
    ratings: tuple[Rating, ...]  # Strongest first; empty without `ladder`.
    settings: dict[str, Any]  # The arguments that repeat the run.
    partial: bool

    def _blocks(self) -> list[Block]:
        return match_reports.bench_blocks(self)


@dataclass(frozen=True)
class PlayedGame:
    number: int  # From 1.
    players: tuple[str, str]  # In seat order, as are the discs.
    actions: tuple[int, ...]
    winner: int | None  # A seat; None for a draw.
    forfeit: bool  # The last action was illegal.
    discs: tuple[int, int] | None
