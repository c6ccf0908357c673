"""How matches and benchmarks are shown."""

import itertools
from collections.abc import Callable, Sequence

from sparring.benchmarks.intervals import DISTINCT_COUNTED
from sparring.benchmarks.reports.display import Block, Heading, Table, percent
from sparring.benchmarks.results import BenchResult, MatchResult, Record
from sparring.envs.records.record import GameRecord

_RECORD_COLUMNS = ["won", "drawn", "lost", "win rate %", "score %"]
_KEY = "In brackets: 95% intervals. In the score a draw is half a win."


def match_blocks(match: MatchResult) -> list[Block]:
    records = {"overall": match, "as first": match.first, "as second": match.second}
    facts = [] if match.discs is None else ["Mean discs: {:.1f} to {:.1f}.".format(*match.discs)]
    facts.append("Forfeits: {:,} to {:,}.".format(*match.forfeits))
    or_more = " or more" if match.distinct == DISTINCT_COUNTED < match.games else ""
    facts.append(f"Distinct games: {match.distinct:,}{or_more}.")
    rows = [[name, *_record_cells(record)] for name, record in records.items()]
    blocks: list[Block] = [
        Heading(f"{match.game}: {match.agent} vs {match.opponent}, {_settings([match])}"),
        Table(["", *_RECORD_COLUMNS], rows),
        " ".join(facts),
        _KEY,
        *_warnings([match]),
    ]
    if match.partial:
        blocks.append(f"PARTIAL: stopped after {match.games:,} of {match.games_planned:,} games.")
    return blocks


def bench_blocks(bench: BenchResult) -> list[Block]:
    matches = bench.matches
    if not matches:
        return [Heading(bench.game), "PARTIAL: stopped before any game had finished."]
    discs = ["mean discs"] if matches[0].discs else []
    seat_columns = ["as first %", "as second %", *discs, "forfeits"]
    blocks: list[Block] = [
        Heading(f"{bench.game}: {_settings(matches)}"),
        Table(["", *_RECORD_COLUMNS], _grouped(matches, _record_cells)),
        Heading(f"{bench.game}: score by seat"),
        Table(["", *seat_columns], _grouped(matches, _seat_cells)),
        _KEY,
        *_warnings(matches),
    ]
    if bench.ratings:
        rows = [
            [
                r.agent,
                f"{r.elo:.0f}",
                "{:.0f} to {:.0f}".format(*r.interval),
                "stored" if r.stored else "",
            ]
            for r in bench.ratings
        ]
        blocks += [
            Heading(f"{bench.game}: ratings, with random at 0"),
            Table(["", "Elo", "95% interval", ""], rows),
        ]
    if bench.partial:
        blocks.append(f"PARTIAL: stopped after {sum(match.games for match in matches):,} games.")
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


def _settings(matches: Sequence[MatchResult]) -> str:
    fewest, most = (extreme(match.games_planned for match in matches) for extreme in (min, max))
    games = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    parts = [f"{games} games a match" if len(matches) > 1 else f"{games} games"]
    if matches[0].opening_moves:
        parts.append(f"{matches[0].opening_moves} opening moves")
    return ", ".join([*parts, f"seed {matches[0].seed}"])


def _grouped(
    matches: Sequence[MatchResult], cells: Callable[[MatchResult], list[str]]
) -> list[list[str]]:
    rows = []
    for agent, group in itertools.groupby(matches, lambda match: match.agent):
        rows += [[agent], *([f" vs {match.opponent}", *cells(match)] for match in group)]
    return rows


def _record_cells(record: Record) -> list[str]:
    return [
        *(f"{count:,}" for count in (record.wins, record.draws, record.losses)),
        percent(record.win_rate, record.win_rate_interval),
        percent(record.score, record.score_interval),
    ]


def _seat_cells(match: MatchResult) -> list[str]:
    return [
        *(percent(seat.score, seat.score_interval) for seat in (match.first, match.second)),
        *(["{:.1f}-{:.1f}".format(*match.discs)] if match.discs else []),
        "{:,}-{:,}".format(*match.forfeits),
    ]


def _warnings(matches: Sequence[MatchResult]) -> list[Block]:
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
            f"Few distinct games ({'; '.join(repeats)}), so those intervals count only the "
            "distinct ones. Vary the games with --opening-moves."
        )
    return notes
