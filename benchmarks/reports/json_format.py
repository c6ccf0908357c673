"""Results as JSON. The keys are listed here, so that a change to a result is none to the format."""

import json
import math
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from sparring.benchmarks import results
from sparring.core import files

FORMAT = 1

_RECORD = "games wins draws losses win_rate win_rate_interval score score_interval"
_ACCURACY = "positions decisive kept optimal_rate random_rate discs_lost random_discs_lost"
_LOSSES = "moves discs_lost exact"
_KEYS = {
    results.Record: _RECORD,
    results.MatchResult: f"""{_RECORD} game agent opponent first second discs forfeits distinct
        repetitive seed opening_moves games_planned partial""",
    results.Rating: "agent elo interval stored",
    results.BenchResult: "game matches ratings settings partial",
    results.Accuracy: _ACCURACY,
    results.Mistake: """position board mover action move illegal chance best_actions best_moves
        best_score score cost""",
    results.Exploit: "seat forced perfect refutation forfeit proven",
    results.Grade: f"""{_ACCURACY} game agent source interval illegal early_illegal by_empties
        choices mistakes exploits assumed_deterministic varies skipped settings partial""",
    results.Solution: """game position board mover ending value best_actions best_moves line scores
        winning_sums nodes seconds""",
    results.SolvedFile: "game path solutions unsolved skipped partial",
    results.Comparison: """game new old verdict games elo elo_interval llr llr_bounds pentanomial
        out_of_openings course match settings partial""",
    results.TournamentResult: "game agents matches ratings cycles settings partial",
    results.Losses: _LOSSES,
    results.PlayerReview: f"player games {_LOSSES} phases",
    results.TurningPoint: "move_number player exact mistake",
    results.GameReview: """number players winner finished discs moves movers best_moves values
        losses exact turning_point""",
    results.Review: "game players games skipped settings partial",
}
_IF_UNUSUAL = {"numbered_by": "line", "resignations": (0, 0), "openings": None, "aliases": ()}


def plain(value: Any) -> Any:
    if type(value) in _KEYS:
        keys = _KEYS[type(value)].split()
        keys += [key for key, usual in _IF_UNUSUAL.items() if getattr(value, key, usual) != usual]
        return {key: plain(getattr(value, key)) for key in keys}
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def write_json(path: Path, command: str, found: Iterable[results.Result]) -> None:
    versions = {name: metadata.version(name) for name in ("sparring", "numpy", "numba")}
    document = {
        "format": FORMAT,
        "command": command,
        "versions": versions | {"python": platform.python_version()},
        "results": list(map(plain, found)),
    }
    with files.replacing(path, text=True) as file:
        json.dump(document, file, indent=1, allow_nan=False)
        file.write("\n")
