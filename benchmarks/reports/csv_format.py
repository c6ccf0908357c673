"""Matches as a CSV file."""

import csv
from collections.abc import Iterable
from pathlib import Path

from sparring.benchmarks.results import MatchResult, Record
from sparring.core import files

_FORMULA_STARTS = ("=", "+", "-", "@")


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
