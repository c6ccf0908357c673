import dataclasses

import pytest

import sparring
from helpers import GAMES
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.report.charts import plot_curve

SMALL = "reversegam-4x4"


@pytest.mark.parametrize("name", [GAMES[0], SMALL])
def test_games_show_in_the_viewer_and_states_and_solutions_as_pictures(name):
    games = sparring.play_games(name, "random", "random", games=6)
    shown = games, games[0], sparring.make_game(name).init(2), sparring.solve(name)
    assert [each._repr_html_().count("<iframe") for each in shown] == [1, 1, 0, 0]
    assert [each._repr_html_().count("<img") for each in shown] == [0, 0, 2, 1]
    assert "<b>" not in dataclasses.replace(games[0], players=("<b>", ""))._repr_html_()
    assert sparring.GameRecord(actions=())._repr_html_() is None


def test_results_have_plots(tmp_path):
    for result in (
        sparring.match(SMALL, "random", "worst", games=10),
        sparring.compare(SMALL, "optimal", "worst", games=10),
        sparring.tournament(SMALL, ["random", "worst"], games=10),
        sparring.review(SMALL, ["a2a1b1"]),
        sparring.solve(SMALL),
    ):
        assert result.plot()._repr_png_().startswith(b"\x89PNG")
    (path := tmp_path / "positions.txt").write_text("a2\n")
    for result in (sparring.solve(SMALL, detail="value"), sparring.solve_file(SMALL, path)):
        with pytest.raises(sparring.SparringError, match="has a plot"):
            result.plot()


def test_a_narrow_axis_has_true_labels():
    match = sparring.match(SMALL, "random", "worst", games=10)
    figure = dataclasses.replace(match, score=0.5, score_interval=Interval(0.495, 0.505)).plot()
    figure.draw_without_rendering()
    ticks = figure.axes[1].get_xticklabels()
    assert len(ticks) > 2
    assert [float(each.get_text()[:-1]) for each in ticks] == pytest.approx(
        [100 * each.get_position()[0] for each in ticks]
    )
    figure = plot_curve(SMALL, "random", [(250, 0.5), (500, 0.6)])
    figure.draw_without_rendering()
    assert "300" in [each.get_text() for each in figure.axes[0].get_xticklabels()]
