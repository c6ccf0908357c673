"""How matches and benchmarks are shown."""

import itertools
from collections.abc import Callable, Sequence

from sparring.benchmarks.intervals import DISTINCT_COUNTED
from sparring.benchmarks.reports.display import Block, Heading, Table, listing, percent
from sparring.benchmarks.results import (
    BenchResult,
    MatchResult,
    Rating,
    Record,
    TournamentResult,
)
from sparring.envs.records.record import GameRecord

RECORD_COLUMNS = ["won", "drawn", "lost", "win rate %", "score %"]
_KEY = "In brackets: 95% intervals. In the score a draw is half a win."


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
        _KEY,
        *warning_blocks([match]),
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
        Heading(f"{bench.game}: {settings_line(matches)}"),
        Table(["", *RECORD_COLUMNS], _grouped(matches, record_cells)),
        Heading(f"{bench.game}: score by seat"),
        Table(["", *seat_columns], _grouped(matches, _seat_cells)),
        _KEY,
        *warning_blocks(matches),
    ]
    if bench.ratings:
        blocks += [Heading(f"{bench.game}: ratings, with random at 0"), _ratings(bench.ratings)]
    if bench.partial:
        blocks.append(f"PARTIAL: stopped after {sum(match.games for match in matches):,} games.")
    return blocks


def tournament_blocks(tournament: TournamentResult) -> list[Block]:
    matches = tournament.matches
    if not matches:
        return [Heading(tournament.game), "PARTIAL: stopped before any game had finished."]
    numbers = range(1, len(tournament.agents) + 1)
    each = zip(numbers, tournament.agents, tournament.scores, strict=True)
    rows = [[f"{number}. {name}", *map(percent, scores)] for number, name, scores in each]
    blocks: list[Block] = [
        Heading(f"{tournament.game}: the row's score %, {settings_line(matches)}"),
        Table(["", *map(str, numbers)], rows),
        *warning_blocks(matches),
    ]
    if tournament.partial:
        return [*blocks, f"PARTIAL: stopped after {sum(m.games for m in matches):,} games."]
    zero = "random" if tournament.settings["ladder"] else tournament.agents[0]
    blocks += [
        Heading(f"{tournament.game}: ratings, with {zero} at 0"),
        _ratings(tournament.ratings),
    ]
    if tournament.cycles:
        blocks.append(Heading("Cycles: no one rating describes these agents"))
        blocks += [" beats ".join([*cycle, cycle[0]]) + "." for cycle in tournament.cycles]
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


def _ratings(ratings: Sequence[Rating]) -> Table:
    rows = [
        [
            " = ".join([r.agent, *r.aliases]),
            str(round(r.elo)),
            " to ".join(str(round(end)) for end in r.interval),
            "stored" * r.stored,
        ]
        for r in ratings
    ]
    return Table(["", "Elo", "95% interval", ""], rows)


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


def _grouped(
    matches: Sequence[MatchResult], cells: Callable[[MatchResult], list[str]]
) -> list[list[str]]:
    rows = []
    for agent, group in itertools.groupby(matches, lambda match: match.agent):
        rows += [[agent], *([f" vs {match.opponent}", *cells(match)] for match in group)]
    return rows


def record_cells(record: Record) -> list[str]:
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
