import numpy as np
import pytest

import sparring
from sparring import make_game
from sparring.games.race.rules import SUM


def test_actions_are_the_moves_in_ascending_order():
    env = sparring.make_aec("race-to-21", goal=30, moves=[5, 2, 3])
    env.reset()
    env.step(2)
    assert env.last()[0]["observation"].tolist() == [n == 5 for n in range(31)]


def test_a_move_past_the_goal_is_illegal_and_the_goal_wins():
    env = sparring.make_aec("race-to-21")
    env.reset(options={"position": 20})
    assert env.last()[0]["action_mask"].tolist() == [1, 0]
    env.step(0)
    assert env.rewards == {"player_0": 1, "player_1": -1}


def test_a_player_who_cannot_move_loses():
    env = sparring.make_aec("race-to-21:goal=4,moves=3+2")
    env.reset()
    env.step(1)
    assert env.rewards == {"player_0": 1, "player_1": -1}


def test_only_sums_that_can_be_reached_are_listed():
    assert make_game("race-to-21:goal=9,moves=3+4").rules.reachable[:, SUM].tolist() == [
        0,
        3,
        4,
        6,
        7,
        8,
        9,
    ]


@pytest.mark.parametrize(
    "written", ["2 1 2", "2,1,2", "1. 2 2. 1 3. 2", "+2 1 2", "2 1 2 1-0", "2 1 2 # x"]
)
def test_transcripts_as_people_write_them(written):
    assert make_game("race-to-21").notation.parse(written).tolist() == [3, 0, 5]


def test_signed_moves_are_not_taken_for_a_result():
    assert make_game("race-to-21").notation.parse("+2 +1 +2").tolist() == [3, 0, 5]


@pytest.mark.parametrize("position", [22, -1, "x", "2 3", 1.5, True])
def test_bad_positions_are_refused(position):
    with pytest.raises(sparring.PositionError):
        make_game("race-to-21").notation.parse(position)


@pytest.mark.parametrize(
    "options",
    [
        {"goal": 0},
        {"goal": 10_001},
        {"goal": 2.5},
        {"moves": []},
        {"moves": [0]},
        {"moves": [1, 1]},
        {"moves": [22]},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(sparring.SparringError, match=r"goal|move"):
        sparring.make_aec("race-to-21", **options)


def test_a_long_race_is_drawn_around_its_sum():
    game = make_game("race-to-21:goal=10000")
    assert "4999 [5000] 5001" in game.renderer.text(game.notation.parse(5000))
    assert not np.array_equal(
        game.renderer.picture(game.notation.parse(5000)),
        game.renderer.picture(game.notation.parse(5001)),
    )


def test_legal_agrees_with_the_action_masks():
    game = make_game("race-to-21:goal=12,moves=2+3+7")
    seen = game.rules.observe(positions := game.rules.with_sums(np.arange(13)))
    assert np.array_equal(game.rules.legal(positions), seen.masks * ~seen.over[:, None])
