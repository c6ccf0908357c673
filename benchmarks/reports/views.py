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
from sparring.core.errors import SparringError
from sparring.envs import rendering
from sparring.envs.spec import resolve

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
    if form == "plot":
        return _plot(result)
    return json_format.plain(result) if form == "data" else _FORMS[form](blocks(result))


def _plot(result: results.Result) -> Any:
    from sparring.benchmarks.reports import plots  # Matplotlib takes a second to import.

    match result:
        case results.BenchResult(matches=()):
            raise SparringError("no game was finished, so there is nothing to plot")
        case results.MatchResult():
            settings = {"agents": [result.agent], "opponents": [result.opponent]}
            return plots.plot_bench(
                [results.BenchResult(result.game, (result,), (), settings, result.partial)]
            )
        case results.BenchResult():
            return plots.plot_bench([result])
        case results.Comparison():
            return plots.plot_comparison(result)
        case results.TournamentResult():
            return plots.plot_tournament(result)
        case results.Grade():
            return plots.plot_grade(result)
        case results.Review():
            return plots.plot_review(result)
        case results.Solution(scores=dict()):
            return plots.plot_scores(result)
    raise SparringError('of solutions, only one with detail="all" has a plot')


def solution_html(solution: results.Solution) -> str:
    heading, _, *rest = every = blocks(solution)
    try:
        game = resolve("sparring:make_game")(solution.game)
        picture = game.show(game.parse(solution.position), heat=solution.action_values).picture()
    except SparringError:  # Its game is not registered here.
        return display.as_html(every)
    return (
        display.as_html([heading]) + rendering.as_html("", [(picture, "")]) + display.as_html(rest)
    )
