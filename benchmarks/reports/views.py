"""Which report shows which result."""

from collections.abc import Callable
from typing import Any

from sparring.benchmarks import results
from sparring.benchmarks.reports import (
    comparisons,
    display,
    grades,
    json_format,
    matches,
    reviews,
    solutions,
)

_BLOCKS: dict[type, Callable[[Any], list[display.Block]]] = {
    results.MatchResult: matches.match_blocks,
    results.BenchResult: matches.bench_blocks,
    results.Comparison: comparisons.comparison_blocks,
    results.TournamentResult: matches.tournament_blocks,
    results.Grade: grades.grade_blocks,
    results.Review: reviews.review_blocks,
    results.Solution: solutions.solution_blocks,
    results.SolvedFile: solutions.file_blocks,
}
_FORMS = {"text": display.as_text, "html": display.as_html, "rich": display.for_terminal}


def blocks(result: results.Result) -> list[display.Block]:
    return _BLOCKS[type(result)](result)


def present(result: results.Result, form: str) -> Any:
    return json_format.plain(result) if form == "data" else _FORMS[form](blocks(result))
