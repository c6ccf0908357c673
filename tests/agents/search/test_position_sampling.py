"""`sample_positions`, and the places that its states go."""

import pickle

import numpy as np
import pytest

import sparring
from helpers import ROOT
from noughts import Noughts
from sparring.agents.search.position_sampling import Sampler
from sparring.games.arrays import OVER
from sparring.games.exam import shipped_exam
from sparring.games.openings import at_start, play_randomly, trial_keys
from sparring.games.state import unwrap, wrap

FOUR = f"{ROOT / 'examples/connect_four.py'}:connect-four"
BOARDS = ["reversegam", "reversegam-6x6", "reversegam-4x6", "reversegam-4x4"]


class Uncounted(Noughts):
    """Too large to list, and with no `empties`: it ends after twelve moves."""

    action_count = 20

    def start(self):
        return np.zeros(20, np.int8)

    def is_over(self, boards, players):
        return (boards != 0).sum(axis=1) == 12


def empty_squares(state):
    return (state.observation.sum(axis=3) == 0).sum(axis=(1, 2))


@pytest.mark.parametrize("name", [*BOARDS, FOUR])
def test_positions_are_seeded_distinct_in_range_and_keep_their_histories(name):
    game = sparring.make_game(name)
    state, again, other = (
        sparring.sample_positions(game, 120, empties=(5, 8), seed=seed) for seed in (1, 1, 2)
    )
    assert state == again != other
    assert len(set(game.format(state))) == 120
    assert set(empty_squares(state)) == {5, 6, 7, 8}
    assert set(state.current_player) == {0, 1}
    assert not state.terminated.any()
    assert game.parse(state.histories) == state


@pytest.mark.parametrize(
    ("name", "empties", "distinct"),
    [
        ("reversegam", 57, 54),
        ("race-to-21", None, 21),
        ("race-to-21", 3, 1),
        ("noughts", None, 4520),
    ],
)
def test_a_game_with_too_few_gives_them_all_and_repeats_them_evenly(name, empties, distinct):
    sparring.register_game("noughts", Noughts)
    game = sparring.make_game(name)
    for count in (distinct, 2 * distinct):
        state = sparring.sample_positions(game, count, empties=empties)
        repeats = np.unique(game.format(state), return_counts=True)[1]
        assert repeats.tolist() == [count // distinct] * distinct
    assert game.parse(state.histories) == state


def test_a_small_game_without_a_count_has_its_longest_way_to_the_end():
    game = sparring.make_game("race-to-21", goal=20, moves=(2, 3))
    assert set(game.format(sparring.sample_positions(game, 9, empties=3))) == {"13", "14"}


def test_a_large_game_without_a_count_is_sampled_but_refuses_empties():
    sparring.register_game("uncounted", Uncounted)
    game = sparring.make_game("uncounted")
    assert set(map(len, sparring.sample_positions(game, 200).histories)) == set(range(12))
    with pytest.raises(sparring.SparringError, match="cannot count the moves"):
        sparring.sample_positions(game, 1, empties=3)


@pytest.mark.parametrize("name", ["reversegam", "reversegam-4x4", "race-to-21", FOUR])
def test_decisive_positions_are_those_that_a_grade_counts(name):
    state = sparring.sample_positions(name, 40, empties=(2, 7), decisive=True)
    values = sparring.evaluate(name, state).action_values
    assert (np.sign(np.nanmax(values, axis=1)) > np.sign(np.nanmin(values, axis=1))).all()
    assert sparring.grade(name, "random", positions=state).decisive == 40


def test_play_is_more_sensible_than_random():
    """Few people take the square that is diagonally next to an empty corner."""

    def risky_squares(state):
        taken = state.observation.any(axis=3)
        return (taken[:, 1::5, 1::5] & ~taken[:, ::7, ::7]).mean()

    game = sparring.make_game("reversegam")
    by_chance = wrap(game, play_randomly(game.rules, trial_keys(), 24)[0])
    sampled = sparring.sample_positions(game, 256, empties=36)
    assert risky_squares(sampled) < risky_squares(by_chance) / 2


def test_players_of_a_users_game_meet_threats():
    """So far fewer of their games end early."""
    sampler, keys = Sampler(sparring.make_game(FOUR), None), trial_keys()
    start, targets = at_start(sampler.rules, len(keys)), np.full(len(keys), 42 - 15)
    careful, careless = (
        sampler.play_on(start, targets, keys, np.full(len(keys), noticed)).positions[:, OVER].mean()
        for noticed in (1, 0)
    )
    assert careful < careless / 2


@pytest.mark.parametrize("name", BOARDS[:2])
def test_no_copy_of_an_exam_position_is_allowed(name):
    game = sparring.make_game(name)
    exam = wrap(game, shipped_exam(game).positions)
    copies = game.from_observations(game.augment(exam.observation, exam.legal_action_mask)[0])
    assert not Sampler(game, None).allows(unwrap(game, copies)).any()


def test_the_exam_is_left_out_where_play_would_meet_it():
    game = sparring.make_game("reversegam-6x6")
    exam = wrap(game, shipped_exam(game).positions)
    exam = exam[empty_squares(exam) == 26]
    copies = game.augment(exam.observation, exam.legal_action_mask)[0]
    state = sparring.sample_positions(game, 8000, empties=26)  # Nearly all that there are.
    assert not {each.tobytes() for each in copies} & {each.tobytes() for each in state.observation}


def test_histories_last_through_rows_joins_steps_and_pickles():
    game = sparring.make_game("reversegam-4x4")
    state = sparring.sample_positions(game, 30, empties=(1, 3))
    assert state[[4, 2]].histories == [state.histories[4], state.histories[2]]
    assert sparring.State.concatenate([game.init(), state]).histories == [None, *state.histories]
    for _ in range(3):  # Some games end, and then ignore their actions.
        state = game.step(state, state.legal_action_mask.argmax(axis=1))
    assert game.parse(pickle.loads(pickle.dumps(state)).histories) == state


def test_a_state_goes_where_openings_and_positions_do_with_its_histories():
    game = sparring.make_game("reversegam-6x6")
    state = sparring.sample_positions(game, 6, empties=6)

    def remembering(observation, action_mask, history):
        assert np.array_equal(game.parse([history]).observation[0], observation)
        return action_mask.argmax()

    for openings in (state, list(state)):
        games = sparring.play_games(game, remembering, "random", games=12, openings=openings)
        assert {each.actions[: each.dealt] for each in games} == set(state.histories)
    assert sparring.grade(game, remembering, positions=state).positions == 6


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"empties": 61}, "begins with 60 empty squares"),
        ({"empties": 0}, "from 1 to 60"),
        ({"empties": (9, 4)}, "fewest, most"),
        ({"empties": (1, 2, 3)}, "a pair"),
        ({"empties": 4.5}, "whole number"),
        ({"empties": (4, 40), "decisive": True}, "40 empty squares take too long"),
        ({"game": "reversegam-4x4", "empties": 1, "decisive": True}, "no decisive position"),
        ({"count": 10**7}, "count must be"),
    ],
)
def test_impossible_sampling_requests_are_refused(keywords, reason):
    with pytest.raises(sparring.SparringError, match=reason):
        sparring.sample_positions(**{"game": "reversegam", "count": 5} | keywords)


def test_a_state_that_cannot_be_graded_is_refused():
    game = sparring.make_game("reversegam")
    with pytest.raises(sparring.SparringError, match="too many to solve"):
        sparring.grade(game, "random", positions=game.init())
    with pytest.raises(sparring.SparringError, match="no unfinished position"):
        sparring.grade(game, "random", positions=game.init(), empties=10)
    with pytest.raises(sparring.SparringError, match="is of reversegam, not"):
        sparring.grade("race-to-21", "random", positions=game.init())
