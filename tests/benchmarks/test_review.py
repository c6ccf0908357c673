import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT, always_zero
from sparring import make_game, play_games, review
from sparring.benchmarks.review import reviewing
from sparring.games.records.collection import collect

GAME = make_game("reversegam")
QUICK = {"depth": 4, "empties": 10}


def with_a_blunder(seed, ply):
    """A level game between strong players, until one of them picks the worst move."""
    strong, rng = sparring.make_policy(GAME, "master:depth=6"), np.random.default_rng(seed)
    state, actions = GAME.init(), []
    while not state.terminated[0]:
        if len(actions) <= ply:
            values = sparring.evaluate(GAME, state, depth=6).action_values[0]
            score = values if len(actions) == ply else abs(values) + rng.random(65)
            actions.append(int(np.nanargmin(score)))
        else:
            actions.append(int(strong(state.observation[0], state.legal_action_mask[0])))
        state = GAME.step(state, actions[-1:])
    return actions


@pytest.mark.parametrize(("seed", "ply"), [(0, 14), (1, 25), (2, 36), (3, 47)])
def test_a_review_finds_a_planted_blunder(seed, ply):
    actions = with_a_blunder(seed, ply)
    (game,) = review(GAME, [actions]).games
    point = game.turning_point
    assert (point.move_number, point.mistake.action) == (ply + 1, actions[ply])
    assert (point.player, point.exact) == ("XO"[ply % 2], ply > 44)
    assert point.mistake.position == GAME.format(GAME.parse([actions[:ply]]))[0]
    assert point.mistake.cost == game.losses[ply]


def test_a_review_ranks_the_ladder_in_order():
    rungs = ["master:depth=6", "search:depth=4", "search:depth=1", "weighted", "random"]
    games = [
        game
        for rung in rungs
        for game in play_games(GAME, rung, "search:depth=2", games=10, opening_moves=2)
    ]
    ranked = [each.player for each in review(GAME, games, depth=6, empties=12).players]
    assert [name for name in ranked if name in rungs] == rungs


@pytest.mark.parametrize("name", ["race-to-21", "reversegam-4x4", "reversegam-4x6"])
def test_exact_losses_add_up_to_the_result(name):
    game, games = make_game(name), play_games(name, "random", "optimal", games=10)
    found = review(name, games)
    assert [(each.player, each.exact) for each in found.players] == [
        ("optimal", True),
        ("random", True),
    ]
    assert found.players[0].discs_lost == 0
    for record, each in zip(games, found.games, strict=True):
        final = game.notation.parse(record)[None]
        lead = game.rules.margins(final)[0] * (-1) ** len(record.actions)
        assert each.values[0] - np.dot(each.losses, 1 - 2 * np.array(each.movers)) == lead


@pytest.fixture(scope="module")
def estimated():
    typed = sparring.read_games(GAME, ROOT / "tests/games/records/typed/logistello.gam")
    searched = play_games(GAME, "search:depth=2", "search:depth=4", games=6, opening_moves=4)
    return review(GAME, typed + searched, **QUICK)


def test_a_moves_loss_is_the_fall_from_its_value_to_the_next(estimated):
    for game in estimated.games:
        falls = -np.diff(game.values) * (1 - 2 * np.array(game.movers[:-1]))
        np.testing.assert_array_equal(falls, game.losses[:-1])
        assert min(game.losses[game.dealt :]) == 0 < max(game.losses[game.dealt : 40])


def test_a_position_has_one_value_in_all_the_games_that_reach_it():
    games = play_games(GAME, "search:depth=1,epsilon=0.3", "search:depth=2,epsilon=0.3", games=30)
    figures = {}
    for game in review(GAME, games, depth=2, empties=4).games:
        positions = GAME.format(GAME.parse(["".join(game.moves[:ply]) for ply in range(10)]))
        for key, figure in (
            *zip(positions, game.values, strict=False),
            *zip(zip(positions, game.moves, strict=False), game.losses, strict=False),
        ):
            assert figures.setdefault(key, figure) == figure
    assert len(figures) < 30 * 20


def test_mirrored_games_have_the_same_figures_and_no_first_move_is_worse_than_its_image():
    moves = [each.actions[:30] for each in play_games(GAME, "random", "random", games=8)]
    mirrored = [[a % 8 * 8 + a // 8 for a in actions] for actions in moves]
    games = review(GAME, moves + mirrored, depth=2).games
    assert [each.losses for each in games[:8]] == [each.losses for each in games[8:]]
    assert {each.losses[0] for each in games} == {0}


def test_a_stopped_review_keeps_the_games_that_were_searched(monkeypatch):
    search, calls = reviewing.Reviewer.search, []

    def stopping(self, records):
        if calls:
            raise KeyboardInterrupt
        calls.extend(records)
        return search(self, records)

    monkeypatch.setattr(reviewing.Reviewer, "search", stopping)
    with pytest.raises(sparring.Interrupted) as stopped:
        review(GAME, play_games(GAME, "random", "random", games=20), depth=1, empties=4)
    monkeypatch.undo()
    assert stopped.value.partial.partial
    assert stopped.value.partial.games == review(GAME, calls, depth=1, empties=4).games


def test_a_move_loses_nothing_just_if_it_is_the_best(estimated):
    for row in estimated.tables["moves"]:
        assert (row["move"] == row["best_move"]) == (row["loss"] == 0)


def test_the_rows_name_the_player_whose_values_they_have(estimated):
    named = {(row["number"], row["value_for"]) for row in estimated.tables["moves"]}
    assert named == {(game.number, game.players[0]) for game in estimated.games}


def test_a_turning_point_has_the_same_figures_in_the_fields_the_text_and_the_plot(estimated):
    table = str(estimated).partition("of the first player (X)")[2].splitlines()[3:]
    for game, line in zip(estimated.games, table, strict=False):
        ply, mistake = game.turning_point.move_number - 1, game.turning_point.mistake
        values, sign = list(game.values[ply : ply + 2]), 1 - 2 * game.movers[ply]
        alone = dataclasses.replace(estimated, games=(game,))
        assert [sign * mistake.best_score, sign * mistake.score] == values
        assert [int(cell.lstrip("~")) for cell in line.split()[-2:]] == values
        said = re.findall(r"[ ~]([-+]?\d+)", str(alone).rpartition("first player (X) goes")[2])
        assert list(map(int, said)) == [*values, game.losses[ply]]
        np.testing.assert_array_equal(alone.plot().axes[0].lines[1].get_ydata()[:-1], game.values)
    assert {each.turning_point.mistake.mover for each in estimated.games} == {"X", "O"}


def test_a_game_with_no_margins_names_the_winner_before_and_after():
    table = str(review("race-to-21", [[0, 0], [1, 0, 1]]))
    assert re.findall(r"(\w+) wins +(\w+) wins", table) == [("second", "first")]


def test_a_game_that_ends_among_the_estimates_ends_on_its_result():
    (game,) = review(GAME, ["e6f4e3f6g5d6e7f5c5"], **QUICK).games
    assert (game.discs, game.values[-1], game.losses[-1]) == ((13, 0), 64, 0)


def test_estimates_are_marked_and_workers_change_nothing():
    games = play_games(GAME, "corner-best", "random", games=6)
    found = review(GAME, games, **QUICK)
    assert found == review(GAME, games, **QUICK, workers=2, threads=2)
    phases = found.players[0].phases
    assert [each.exact for each in phases.values()] == [False, False, True]
    assert sum(each.moves for each in phases.values()) == found.players[0].moves
    assert f"~{phases['midgame'].discs_lost:.2f}" in str(found)
    assert f" {phases['endgame'].discs_lost:.2f}" in str(found)


def test_games_that_end_oddly():
    forfeited = play_games(GAME, "random", always_zero, games=2)[0]
    found = review(GAME, [forfeited, "f5d6c3", "", "f5 forfeit"], **QUICK)
    assert found.games[0].turning_point.mistake.illegal
    assert [len(each.moves) for each in found.games] == [2, 3, 0, 1]
    assert "unfinished" in str(found)
    assert "review of 0 games" in str(review(GAME, []))


def test_the_command(cli):
    cli("match", GAME, "corner-best", "random", "--games", 4, "--record", "g.txt")
    options = ["review", GAME, "g.txt", "--depth", 3, "--empties", 8]
    assert "Turning points" in cli(*options, "--json", "r.json", "--plot", "many.png")
    assert "The turning point" in cli(*options, "--game", 2, "--plot", "one.svg")
    assert len(json.loads(Path("r.json").read_text())["results"][0]["games"]) == 4
    assert "estimated" in Path("one.svg").read_text()
    assert "no game 9" in cli(*options, "--game", 9, status=2)
    assert "no game by 'me'" in cli(*options, "--player", "me", status=2)
    assert "named twice" in cli(*options, "--json", "g.txt", status=2)


@pytest.mark.parametrize(
    ("games", "options", "cause"),
    [
        (3, {}, "games are a collection"),
        (["f5a1"], {}, r"games\[0\]: move 2"),
        (["f5"], {"depth": 99}, "depth must be"),
        (["f5"], {"empties": 37}, "empties must be"),
    ],
)
def test_bad_input(games, options, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        review(GAME, games, **options)


def test_a_winners_mistakes_are_reported():
    games = play_games("reversegam-4x4", "optimal", "optimal:epsilon=0.3", games=40)
    reviews = [review("reversegam-4x4", each) for each in games[::2]]
    quiet = [each for each in reviews if not each.games[0].turning_point]
    said = {(max(each.games[0].losses) > 0, "gave anything" in str(each)) for each in quiet}
    assert said == {(True, False), (False, True)}


def with_dealt(games, dealt):
    return collect(games.game, [dataclasses.replace(each, dealt=dealt) for each in games])


def test_perfect_players_are_not_charged_for_the_opening_that_they_were_dealt(tmp_path):
    games = play_games("reversegam-4x4", "optimal", "optimal", games=10, opening_moves=4)
    games.save(path := tmp_path / "games.txt")
    blamed, found = review(games.game, with_dealt(games, 0)), review(games.game, games)
    for same in (path, list(games)):
        assert review(games.game, same).to_dict()["players"] == found.to_dict()["players"]
    assert blamed.players[0].discs_lost > 1
    assert (found.players[0].discs_lost, found.players[0].phases["opening"].moves) == (0, 0)
    assert [each.turning_point for each in found.games] == [None] * 10
    assert "Skipped 40 opening moves, which neither player chose." in str(found)
    assert "were judged" not in str(found)


def test_dealt_moves_are_not_searched_and_the_rest_are_judged_as_before(monkeypatch):
    games = play_games(GAME, "search:depth=4", "search:depth=4", games=10, opening_moves=8)
    whole, evaluate, searched = review(GAME, with_dealt(games, 0), **QUICK), reviewing.evaluate, []

    def watched(game, positions, *arguments):
        searched.extend(game.rules.moves_left(positions))
        return evaluate(game, positions, *arguments)

    monkeypatch.setattr(reviewing, "evaluate", watched)
    found = review(GAME, games, **QUICK)
    assert max(searched) == 60 - 8
    for before, game in zip(whole.games, found.games, strict=True):
        assert np.isnan([game.losses[:8], game.values[:8]]).all()
        assert (game.dealt, game.moves, game.losses[8:]) == (8, before.moves, before.losses[8:])
    earliest = [
        min(game.turning_point.move_number for game in each.games if game.turning_point)
        for each in (whole, found)
    ]
    assert earliest[0] <= 8 < earliest[1]


@pytest.mark.parametrize("count", [1, 2])
def test_the_plot_begins_after_the_dealt_moves(count):
    games = play_games(GAME, "random", "random", games=2, opening_moves=7)[:count]
    (axes,) = review(GAME, games, depth=1, empties=4).plot().axes
    x, y = axes.lines[-2 if count == 1 else 0].get_data()
    assert 7 <= x[~np.isnan(y)][0] <= 8
    assert [each.get_label() for each in axes.patches] == ["dealt", "estimated"]


def test_a_game_that_was_all_dealt_has_nothing_to_judge():
    games = with_dealt(play_games("reversegam-4x4", "random", "random", games=2), 99)
    for found in (review(games.game, games), review(games.game, games[:1])):
        assert (found.players[0].moves, found.games[0].dealt) == (0, len(games[0].actions))
        assert [each.get_label() for each in found.plot().axes[0].patches] == ["dealt"]
