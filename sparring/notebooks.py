"""Pictures for records and solutions, which know their game only by its name."""

from sparring.benchmarks.reports import display, views
from sparring.benchmarks.results import Solution
from sparring.core.errors import SparringError
from sparring.envs import rendering
from sparring.envs.records.record import GameRecord, as_html
from sparring.registry.games import make_game


@as_html.register
def _record(record: GameRecord) -> str | None:
    try:
        return rendering.as_html(
            "", [rendering.last_picture(make_game(record.game).renderer, record)]
        )
    except SparringError:  # It was made by hand, or its game is not registered here.
        return None


@as_html.register
def _solution(solution: Solution) -> str | None:
    try:
        game = make_game(solution.game)
        picture = game.show(game.parse(solution.position), heat=solution.action_values).picture()
    except SparringError:
        return None
    heading, _, *rest = views.blocks(solution)
    return (
        display.as_html([heading]) + rendering.as_html("", [(picture, "")]) + display.as_html(rest)
    )
