import dataclasses

import pytest

import sparring
from helpers import GAMES

SMALL = "reversegam-4x4"


@pytest.mark.parametrize("name", [GAMES[0], SMALL])
def test_games_states_and_solutions_show_as_pictures(name):
    games = sparring.play_games(name, "random", "random", games=6)
    shown = games, games[0], sparring.make_game(name).init(2), sparring.solve(name)
    assert [each._repr_html_().count("<img") for each in shown] == [4, 1, 2, 1]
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
