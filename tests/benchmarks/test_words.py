"""Reports, plots and messages speak of each game in its own words."""

import dataclasses
import re
from pathlib import Path

import pytest
from matplotlib.text import Text

import sparring
from helpers import ROOT
from sparring.benchmarks.report.result import Result

CONNECT_FOUR = f"{ROOT / 'examples/connect_four.py'}:connect-four"
BORROWED = re.compile(r"disc|square|empt(y|ies)|reversegam|\bsums?\b|expert", re.IGNORECASE)


def labels(result):
    return [text.get_text() for text in result.plot().findobj(Text)]


def connect_four():
    return sparring.make_game(CONNECT_FOUR, rows=4, columns=5)


def with_margins():
    class Quick(type(connect_four().rules.own)):
        max_margin = 21

        def result(self, boards, players):
            return super().result(boards, players) * (1 + self.empties(boards))

    sparring.register_game("quick", Quick)
    return sparring.make_game("quick", rows=4, columns=5)


@pytest.mark.parametrize(("make", "loss"), [(connect_four, "Loss"), (with_margins, "Points lost")])
def test_connect_four_borrows_no_other_games_words(make, loss, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    game = make()
    game.rules.reachable = None  # It has too many positions, which takes seconds to find out.
    games = sparring.play_games(game, "random", "random", games=10)
    longest = max(games, key=lambda each: len(each.actions))
    moves = game.notation.transcript(longest.actions)
    Path("games.txt").write_text(f"{moves}\n1 2 1 2 1 2 1\n")
    Path("begun.txt").write_text(f"{moves}\n1 2\n")
    results = [
        grade := sparring.grade(game, "random", games=10, empties=6),
        sparring.grade(game, "random", positions="games.txt", empties=6),
        review := sparring.review(game, games, empties=6),
        sparring.review(game, longest, empties=6),
        sparring.solve(game, longest.actions[:-4]),
        sparring.match(game, "random", "random", games=4),
        sparring.bench(game, "random", opponents=["random"], games=4),
    ]
    shown = [text for result in results for text in (str(result), *labels(result))]
    shown.append(str(sparring.solve_file(game, "begun.txt", empties=6)))
    assert [text for text in shown if BORROWED.search(text)] == []
    assert "that end with over 6 moves left" in str(results[1])
    assert "stopping with over 6 moves left" in shown[-1]
    assert "against itself, with at most 6 moves left" in str(grade)
    assert "Moves left" in labels(grade)
    assert re.search(r"[XO] played \d", str(grade))
    assert {f"{loss} per move", "not judged"} <= set(labels(review))


def test_connect_fours_messages_borrow_no_other_games_words(cli):
    Path("won.txt").write_text("1 2 1 2 1 2 1\n")
    Path("begun.txt").write_text("1 2\n")
    messages = [
        cli("grade", CONNECT_FOUR, "random", "--positions", "won.txt", status=2),
        cli("solve", CONNECT_FOUR, "--positions", "begun.txt", "--empties", 12, status=2),
        cli("grade", CONNECT_FOUR, "random", "--exam", status=2),
    ]
    assert [text for text in messages if BORROWED.search(text)] == []
    assert all("with over 12 moves left" in text for text in messages[:2])


def test_a_result_whose_game_is_not_registered_has_the_generic_words():
    grade = sparring.grade("reversegam-6x6", "random", games=2, empties=4)
    stray = dataclasses.replace(grade, game="unknown:size=6")
    assert ("By empty squares" in str(grade), "Empty squares" in labels(grade)) == (True, True)
    assert ("By moves left" in str(stray), "Moves left" in labels(stray)) == (True, True)


def test_race_draws_its_own_choices():
    grade = sparring.grade("race-to-21:goal=9,moves=1+2+3", lambda observation, mask: 0)
    drawn = {
        each.get_label(): each.get_offsets().tolist() for each in grade.plot().axes[0].collections
    }
    assert drawn["played, and wins"] == [[0, 1], [4, 1], [8, 1]]
    assert drawn["played when lost anyway"] == [[1, 1], [5, 1]]
    assert drawn["played: a mistake"] == [[2, 1], [3, 1], [6, 1], [7, 1]]


def test_a_comparison_says_which_elo_its_bounds_are_in():
    comparison = sparring.compare("race-to-21", "optimal", "random", elo=(-5, 50), games=10)
    assert "Testing -5 against +50 logistic Elo, with alpha 0.05" in str(comparison)


def test_a_new_result_is_told_what_it_lacks():
    class Lengths(Result):
        _blocks, plot = list, None

    with pytest.raises(TypeError, match="repr=False"):
        dataclasses.dataclass(Lengths)()
