"""The public `Game` and `State`."""

import copy
import io
import pickle

import numpy as np
import pytest
from PIL import Image

import sparring
from helpers import GAMES, midgame, sample_actions

GAME = sparring.make_game("reversegam")
WIPE_OUT = "e6f4e3f6g5d6e7f5"


@pytest.mark.extras
def test_a_batch_agrees_with_openspiel_and_finished_games_stay_as_they_are():
    pyspiel = pytest.importorskip("pyspiel")
    rng, state = np.random.default_rng(0), GAME.init(40)
    theirs = [pyspiel.load_game("othello").new_initial_state() for _ in range(40)]
    returns = np.zeros((40, 2))
    for _ in range(70):
        actions = sample_actions(state.legal_action_mask, rng)
        for row, each in enumerate(theirs):
            assert state.terminated[row] == each.is_terminal()
            if not each.is_terminal():
                assert state.current_player[row] == each.current_player()
                assert state.legal_action_mask[row].nonzero()[0].tolist() == each.legal_actions()
                each.apply_action(actions[row])
        before, state = state, GAME.step(state, actions)
        assert state[before.terminated] == before[before.terminated]
        returns += state.rewards
    assert returns.tolist() == [each.returns() for each in theirs]
    assert state.legal_action_mask.all()


@pytest.mark.parametrize(
    ("actions", "error", "cause"),
    [
        ([19, 19], sparring.SparringError, r"shape \(3,\)"),
        ([19.0] * 3, sparring.SparringError, "integers"),
        ([True] * 3, sparring.SparringError, "integers"),
        ([19, -1, 99], sparring.SparringError, "row 1: action -1"),
        ([19, 19, 65], sparring.SparringError, "row 2: action 65"),
        (np.array([19, 2**64 - 1, 19], np.uint64), sparring.SparringError, "row 1"),
        ([19, 0, 64], sparring.IllegalMoveError, "row 1: a1"),
        ([19, 0, 65], sparring.IllegalMoveError, "row 1: a1"),
    ],
)
def test_the_first_bad_row_is_named(actions, error, cause):
    with pytest.raises(error, match=cause):
        GAME.step(GAME.init(3), actions)


def test_a_state_of_another_game_is_refused():
    small = sparring.make_game("reversegam-6x6").init(1)
    with pytest.raises(sparring.SparringError, match="of reversegam-6x6, not reversegam"):
        GAME.step(small, [8])
    with pytest.raises(sparring.SparringError, match=r"states\[1\]"):
        sparring.State.concatenate([GAME.init(1), small])


def test_a_state_cannot_be_changed():
    state = GAME.step(GAME.init(2), actions := np.array([19, 26]))
    actions[:] = 0
    for name in ("observation", "legal_action_mask", "current_player", "terminated", "rewards"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(state, name)[0] = 0
        with pytest.raises(AttributeError):
            setattr(state, name, None)
    assert state == GAME.parse(["d3", "c4"])


def test_rows_are_taken_and_joined():
    state = GAME.step(GAME.parse(["", WIPE_OUT, "f5"]), [19, 34, 43])
    assert state.rewards.tolist() == [[0, 0], [1, -1], [0, 0]]
    joined = sparring.State.concatenate([state[-1], state[:2], state[[]]])
    assert joined == state[[2, 0, 1]] != state
    assert np.array_equal(joined.observation, state.observation[[2, 0, 1]])
    assert joined.rewards.tolist() == [[0, 0], [0, 0], [1, -1]]
    assert [len(each) for each in state] == [1, 1, 1]
    with pytest.raises(IndexError, match="no row 3"):
        state[3]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_games_and_states_are_copied(clone):
    state = GAME.step(GAME.parse(WIPE_OUT), [34])
    assert (clone(GAME), clone(state)) == (GAME, state)
    assert clone(state).rewards.tolist() == [[1, -1]]


@pytest.mark.parametrize("name", GAMES)
def test_positions_survive_text_and_observations(name):
    state = midgame(game := sparring.make_game(name))
    for again in (game.parse(game.format(state)), game.from_observations(state.observation * 1.0)):
        assert np.array_equal(again.observation, state.observation)
        assert np.array_equal(again.legal_action_mask, state.legal_action_mask)


@pytest.mark.parametrize("name", ["reversegam", "race-to-21"])
@pytest.mark.parametrize("value", [0.5, 1, 2, np.nan])
def test_an_impossible_observation_is_named(name, value):
    seen = (game := sparring.make_game(name)).init(3).observation.astype(float)
    seen[1:] = value
    with pytest.raises(sparring.PositionError, match="row 1"):
        game.from_observations(seen)


def test_a_bad_position_is_named():
    with pytest.raises(sparring.PositionError, match="row 1: move 2: f5"):
        GAME.parse(["f5", [37, 37]])


@pytest.mark.parametrize(("name", "copies"), [*zip(GAMES, [1, 8, 8, 4, 8, 2], strict=True)])
def test_symmetric_copies_keep_each_move_with_its_square(name, copies):
    state = midgame(game := sparring.make_game(name), plies=9, count=100)
    boards, masks = game.augment(state.observation, state.legal_action_mask)
    assert len(boards) == copies * 100
    assert np.array_equal(boards[:100], state.observation)
    assert np.array_equal(game.from_observations(boards).legal_action_mask, masks)
    assert len({each.tobytes() for each in boards.reshape(copies, -1)}) == copies


def test_show_is_text_and_a_picture_with_heat():
    heat = np.zeros(65)
    heat[[19, 26]] = 0.25, 0.75
    shown = GAME.show(GAME.init(), heat=heat)
    assert str(shown).splitlines()[-1] == "c4: 75%, d3: 25%, f5: 0%, e6: 0%"
    picture = Image.open(io.BytesIO(shown._repr_png_()))
    hot, warm, cold = (
        picture.getpixel((38 + 48 * (a % 8), 38 + 48 * (a // 8))) for a in (26, 19, 37)
    )
    assert hot[0] > warm[0] > cold[0]


def test_solve_takes_a_state_or_actions_and_gives_values_by_action():
    race = sparring.make_game("race-to-21")
    solutions = [
        sparring.solve(race, given) for given in (race.parse([4]), [1, 1], np.ones(2, int), 4)
    ]
    assert all(each == solutions[0] for each in solutions)
    assert solutions[0].action_values.tolist() == [-1, 1]
    assert np.array_equal(sparring.solve(race, 20).action_values, [1, np.nan], equal_nan=True)
    with pytest.raises(sparring.SparringError, match="one position"):
        sparring.solve(race, race.init(2))


def test_values_are_not_shown_as_shares():
    race = sparring.make_game("race-to-21")
    shown = race.show(race.parse(20), heat=sparring.solve(race, 20).action_values)
    assert str(shown).endswith("1: +1")
    assert "%" not in str(GAME.show(GAME.init(), heat=np.zeros(65)))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"actions": (0,), "game": "race-to-21:goal=12"}, "a game of race-to-21:goal=12"),
        ({"actions": None}, "a tuple"),
        ({"actions": (0,), "start": 17}, "text or None"),
    ],
)
def test_a_record_that_is_not_of_this_game_is_refused(fields, cause):
    with pytest.raises(sparring.PositionError, match=cause):
        sparring.make_game("race-to-21").parse([sparring.GameRecord(**fields)])


def test_only_text_may_leave_passes_out_in_a_large_batch():
    text, actions = "d3c3b3b2f5a3a1c1e3", [19, 18, 17, 9, 37, 16, 0, 2, 64, 20]
    many = ["f5"] * 5000
    assert GAME.parse([*many, text, actions])[-3:] == GAME.parse([[37], actions, text])
    assert GAME.parse([text[:-2], actions[:-1]]).current_player.tolist() == [0, 1]
    with pytest.raises(sparring.PositionError, match=r"row 5001: move 9: e3 .* legal: pass"):
        GAME.parse([*many, text, [*actions[:-2], 20], "zz"])
