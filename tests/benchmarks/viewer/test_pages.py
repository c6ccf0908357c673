"""What goes into a page, and when one is refused. test_browser.py opens them."""

import base64
import dataclasses
import gzip
import json
import pickle
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT, always_zero, any_legal
from noughts import Noughts
from sparring.benchmarks.viewer import page

SMALL = "reversegam-4x4"
RELEASED = ROOT / "tests/storage/fixtures"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path):
    """A page's data, with each game unpacked into its entry."""
    text = Path(path).read_text(encoding="utf-8")
    data = json.loads(re.search('id="data">(.*?)</script>', text)[1])
    for entry in data["entries"]:
        entry |= json.loads(zlib.decompress(base64.b64decode(entry.pop("packed"))))
    return data


def saved(result):
    result.save("saved.html")
    return read("saved.html")


def released(name):
    if name.endswith(".json"):
        return sparring.load_result(RELEASED / name)
    return pickle.loads(gzip.decompress((RELEASED / name).read_bytes()))


def test_each_command_writes_what_its_result_saves(cli):
    cli("match", SMALL, "random", "worst", "--games", 6, "--record", "g.txt", "--html", "m.html")
    cli("review", SMALL, "g.txt", "--html", "r.html")
    cli("grade", "race-to-21", "random", "--html", "g.html")
    cli("watch", SMALL, "random", "worst", "--final", "--html", "w.html")
    games = sparring.read_games(SMALL, "g.txt")
    assert read("m.html") == saved(sparring.match(SMALL, "random", "worst", games=6))
    assert read("m.html") == saved(games)
    assert read("r.html") == saved(sparring.review(SMALL, games))
    assert read("g.html") == saved(sparring.grade("race-to-21", "random"))
    assert read("w.html") == saved(games[:1])


@pytest.mark.parametrize("keywords", [{"batch_size": 3}, {"workers": 2, "batch_size": 4}])
def test_a_match_keeps_its_games_in_order_and_so_does_its_pickle(keywords):
    result = sparring.match(SMALL, any_legal, "random", games=20, **keywords)
    expected = saved(sparring.play_games(SMALL, any_legal, "random", games=20))
    assert saved(result) == saved(pickle.loads(pickle.dumps(result))) == expected
    assert b"benchmarks.matches" not in pickle.dumps(result)


def test_a_thousand_reviewed_games_take_under_5_mb():
    games = sparring.play_games("reversegam", "random", "random", games=10)
    review = sparring.review("reversegam", games, depth=1, empties=6)
    data = saved(dataclasses.replace(review, games=review.games * 100))
    assert [entry["number"] for entry in data["entries"]] == list(range(1, 1001))
    assert Path("saved.html").stat().st_size < 5e6


def test_past_the_most_games_it_keeps_the_first_and_says_so():
    data = saved(sparring.match("race-to-21:goal=3", "random", "random", games=2500))
    assert [entry["number"] for entry in data["entries"]] == list(range(1, 2001))
    assert data["notes"] == [
        "These are the first 2,000 of 2,500 games. This page holds at most 2,000, or 20 MB."
    ]


def test_past_the_most_bytes_it_keeps_the_first_and_says_so(monkeypatch):
    games = sparring.play_games(SMALL, "random", "random", games=40)
    whole = saved(games)["entries"]
    monkeypatch.setattr(page, "MOST_BYTES", 10_000)
    data = saved(games)
    count = len(data["entries"])
    assert 0 < count < 40
    assert data["entries"] == whole[:count]
    assert f"the first {count} of 40 games" in data["notes"][0]


def test_faulty_games_that_were_skipped_are_mentioned():
    Path("games.txt").write_text("a2a1\na2a2\nb1\n")
    data = saved(sparring.read_games(SMALL, "games.txt", skip_illegal=True))
    assert data["notes"] == ["Games that were skipped for a fault: 1."]


def test_a_review_gives_every_legal_move_its_exact_value():
    game, games = sparring.make_game(SMALL), sparring.play_games(SMALL, "random", "worst", games=4)
    for record, entry in zip(games, saved(sparring.review(game, games))["entries"], strict=True):
        state = game.parse([record.actions[:ply] for ply in range(len(record.actions))])
        values = sparring.evaluate(game, state).action_values
        firsts = values * (1 - 2 * state.current_player[:, None])
        assert entry["analysis"]["values"] == [row[~np.isnan(row)].tolist() for row in firsts]
        losses = np.nanmax(values, axis=1) - values[np.arange(len(values)), record.actions]
        assert list(map(bool, entry["analysis"]["marks"])) == (losses > 0).tolist()


def test_the_best_estimate_on_the_board_is_the_positions_value():
    games = sparring.play_games("reversegam", "random", "random", games=2)
    for entry in saved(sparring.review("reversegam", games, depth=3, empties=6))["entries"]:
        analysis = entry["analysis"]
        assert set(analysis["exact"]) == {False, True}
        best = [(max, min)[ply % 2](row) for ply, row in enumerate(analysis["values"])]
        assert best == analysis["leads"][:-1]


def test_estimates_of_an_older_release_are_said_to_disagree():
    older = released("0.3.0/review-estimated.pickle.gz")
    assert "review the games again" not in str(sparring.review("reversegam", ["f5d6"], depth=1))
    assert "review the games again" in str(older)
    assert "review the games again" in saved(older)["notes"][0]


def test_a_loaded_review_shows_the_same_games_and_says_what_it_lacks():
    start = sparring.make_game(SMALL).format(sparring.make_game(SMALL).parse(["a2"]))[0]
    Path("games.txt").write_text(f"a2a1 forfeit\n{start} a1\nb1a1\n")
    games = (
        sparring.play_games(SMALL, "random", "worst", games=2, opening_moves=2)
        + sparring.play_games(SMALL, always_zero, "random", games=2)
        + sparring.read_games(SMALL, "games.txt")
    )
    review = sparring.review(SMALL, games)
    fresh, loaded = saved(review), saved(sparring.load_result(review.to_dict()))
    assert {entry["forfeit"] for entry in loaded["entries"]} == {None, "illegal", "resigns"}
    assert any(entry["start"] for entry in loaded["entries"])
    assert "only the move played and the best one" in loaded["notes"][0]
    for entry in fresh["entries"] + loaded["entries"]:
        for key in ("values", "bestActions", "phases"):
            del entry["analysis"][key]
    assert loaded["entries"] == fresh["entries"]


def test_a_released_review_has_its_forfeits_worked_out_from_its_json():
    entries = saved(released("0.2.0/review.json"))["entries"]
    assert [entry["forfeit"] for entry in entries] == [None, None, "resigns"]


def test_a_released_review_shows_all_the_games_that_it_can_and_counts_the_rest():
    data = saved(released("0.2.0/review.pickle.gz"))  # Games 5 and 6 were forfeited.
    assert [entry["number"] for entry in data["entries"]] == [1, 2, 3, 4, 7, 8]
    assert data["notes"][1].startswith("Games left out: 2.")


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(RELEASED)) for path in RELEASED.glob("*/grade*"))
)
def test_a_released_grade_shows_its_mistakes(name):
    data = saved(grade := released(name))
    shown = [entry["actions"][0] for entry in data["entries"]]
    assert shown == [mistake.action for mistake in grade.mistakes[:2000]]


def test_a_match_with_no_games_says_why_and_leaves_the_file():
    result = sparring.match(SMALL, "random", "worst", games=2)
    before = saved(result)
    in_bench = sparring.bench(SMALL, "random", opponents=["worst"], games=2).matches[0]
    for empty in (sparring.load_result(result.to_dict()), in_bench):
        with pytest.raises(sparring.SparringError, match="holds no games"):
            empty.save("saved.html")
    assert read("saved.html") == before


def test_a_loaded_result_needs_its_game_to_be_registered():
    stored = sparring.grade("race-to-21", "random").to_dict() | {"game": "noughts"}
    with pytest.raises(sparring.SparringError, match="call register_game first"):
        sparring.load_result(stored).save("grade.html")


def test_a_result_is_saved_only_as_a_page():
    with pytest.raises(sparring.SparringError, match=r"ends in \.html"):
        sparring.grade("race-to-21", "random").save("grade.json")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--html index.html", "it holds another web page"),
        ("--html games.pgn", "use .html, not .pgn"),
        ("--html absent/games.html", "there is no folder"),
        ("--record games.html", "use --html"),
    ],
)
def test_a_bad_file_is_refused_before_any_game_is_played(cli, flags, cause):
    Path("index.html").write_text("<!DOCTYPE html><p>Mine")
    Path("my.py").write_text("def policy(observation, mask): raise ValueError('was asked')")
    assert cause in cli("match", SMALL, "my.py:policy", "random", *flags.split(), status=2)
    assert Path("index.html").read_text() == "<!DOCTYPE html><p>Mine"


@pytest.mark.parametrize("flags", [[], ["--skip-illegal"], ["--format", "pgn"]])
def test_a_page_is_not_taken_for_a_file_of_games(cli, flags):
    sparring.play_games(SMALL, "random", "random", games=2).save("games.html")
    assert "it is the viewer's page" in cli("review", SMALL, "games.html", *flags, status=2)


def test_a_game_is_shown_as_text_where_pieces_would_leave_something_out():
    class Announced(Noughts):
        def text(self, board, player):
            return f"{board}\n{'Late' if board.sum() > 4 else 'Soon'}"

    sparring.register_game("announced", Announced)
    Path("games.txt").write_text("0 1\n0 1 2 3 4\n")
    short, long = saved(sparring.read_games("announced", "games.txt"))["entries"]
    assert short["scene"]["frames"][-1] == "xo......."
    assert long["scene"]["frames"][-1] == "[1 2 1 2 1 0 0 0 0]\nLate"
