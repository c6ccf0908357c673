"""The result of a match: its fields, its tables and its row of CSV."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.benchmarks.intervals import DISTINCT_COUNTED, Interval
from sparring.benchmarks.reports.display import Block, Heading, Table, listing, percent
from sparring.benchmarks.reports.result import Result
from sparring.core import files
from sparring.envs.records.record import GameRecord
from sparring.envs.spec import resolve

RECORD_COLUMNS = ["won", "drawn", "lost", "win rate %", "score %"]


INTERVALS_KEY = "In brackets: 95% intervals. In the score a draw is half a win."


_FORMULA_STARTS = ("=", "+", "-", "@")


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

    _JSON_KEYS = "games wins draws losses win_rate win_rate_interval score score_interval"


@dataclass(frozen=True, repr=False)
class MatchResult(Result, Record):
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
    resignations: tuple[int, int] = (0, 0)  # They count among the forfeits.
    openings: str | list[str] | None = None  # "balanced", a file or a list; None for random moves.

    _JSON_KEYS = """games wins draws losses win_rate win_rate_interval score score_interval game
        agent opponent first second discs forfeits distinct repetitive seed opening_moves
        games_planned partial"""

    def _blocks(self) -> list[Block]:
        return match_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return resolve("sparring.benchmarks.reports.leagues:plot_match")(self)


def match_blocks(match: MatchResult) -> list[Block]:
    records = {"overall": match, "as first": match.first, "as second": match.second}
    facts = [] if match.discs is None else ["Mean discs: {:.1f} to {:.1f}.".format(*match.discs)]
    facts.append("Forfeits: {:,} to {:,}.".format(*match.forfeits))
    or_more = " or more" if match.distinct == DISTINCT_COUNTED < match.games else ""
    facts.append(f"Distinct games: {match.distinct:,}{or_more}.")
    rows = [[name, *record_cells(record)] for name, record in records.items()]
    blocks: list[Block] = [
        Heading(f"{match.game}: {match.agent} vs {match.opponent}, {settings_line([match])}"),
        Table(["", *RECORD_COLUMNS], rows),
        " ".join(facts),
        INTERVALS_KEY,
        *warning_blocks([match]),
    ]
    if match.partial:
        blocks.append(f"PARTIAL: stopped after {match.games:,} of {match.games_planned:,} games.")
    return blocks


def game_line(played: GameRecord) -> str:
    """One game's score, with the first player named first."""
    points = {0: (1, 0), 1: (0, 1), None: (0.5, 0.5)}[played.winner]
    (first, second), scores = played.players, played.discs or points
    result = "draw" if played.winner is None else f"{played.players[played.winner]} wins"
    if played.players[0] == played.players[1] and played.winner is not None:
        result += (" as first", " as second")[played.winner]
    if played.forfeit:
        result += " by forfeit"
    return f"#{played.number}: {first} {scores[0]}, {second} {scores[1]}: {result}"


def settings_line(matches: Sequence[MatchResult]) -> str:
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


def record_cells(record: Record) -> list[str]:
    return [
        *(f"{count:,}" for count in (record.wins, record.draws, record.losses)),
        percent(record.win_rate, record.win_rate_interval),
        percent(record.score, record.score_interval),
    ]


def warning_blocks(matches: Sequence[MatchResult]) -> list[Block]:
    notes: list[Block] = []
    for match in matches:
        names, pairing = (match.agent, match.opponent), f"{match.agent} vs {match.opponent}"
        for name, forfeits, resigned in zip(names, match.forfeits, match.resignations, strict=True):
            if illegal := forfeits - resigned:
                notes.append(f"{name} forfeited {illegal:,} games of {pairing} by illegal moves.")
            if resigned:
                notes.append(f"{name} resigned {resigned:,} games of {pairing}.")
    if repeats := [f"{m.distinct} in {m.agent} vs {m.opponent}" for m in matches if m.repetitive]:
        notes.append(
            f"Few distinct games ({listing(repeats, '; ', 6)}), so those intervals count only the "
            "distinct ones. Vary the games with --opening-moves."
        )
    return notes


def write_csv(path: Path, matches: Iterable[MatchResult]) -> None:
    rows = list(map(_csv_row, matches))
    with files.replacing(path, text=True) as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def _csv_row(match: MatchResult) -> dict[str, object]:
    discs = match.discs or ("", "")
    return {
        "game": match.game,
        "agent": _as_text(match.agent),
        "opponent": _as_text(match.opponent),
        **_record_columns("", match),
        **_record_columns("first_", match.first),
        **_record_columns("second_", match.second),
        "discs": discs[0],
        "opponent_discs": discs[1],
        "forfeits": match.forfeits[0],
        "opponent_forfeits": match.forfeits[1],
        "distinct": match.distinct,
        "seed": match.seed,
        "opening_moves": match.opening_moves,
        "partial": match.partial,
        **({"openings": _as_text(match.openings)} if isinstance(match.openings, str) else {}),
    }


def _record_columns(prefix: str, record: Record) -> dict[str, object]:
    columns = {name: getattr(record, name) for name in ("games", "wins", "draws", "losses")}
    for name in ("win_rate", "score"):
        columns[name] = getattr(record, name)
        columns[f"{name}_low"], columns[f"{name}_high"] = getattr(record, f"{name}_interval")
    return {prefix + name: value for name, value in columns.items()}


def _as_text(name: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" + name if name.lstrip().startswith(_FORMULA_STARTS) else name
