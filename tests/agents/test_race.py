import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import make_game
from sparring.agents import race
from sparring.agents.registry import find_agent

GAME = make_game("race-to-21")


def test_multiples_of_three_win():
    assert [s for s in range(22) if sparring.is_winning_sum(s)] == list(range(0, 22, 3))


def test_the_largest_goal_needs_no_deep_recursion():
    assert [sparring.is_winning_sum(s, goal=10_000) for s in range(3)] == [False, True, False]


@given(st.integers(6, 15), st.sets(st.integers(1, 6), min_size=1))
def test_any_moves_agree_with_the_plain_recursion(goal, moves):
    calls = []

    def plain(s):
        calls.append(s)
        return not any(plain(s + move) for move in sorted(moves) if s + move <= goal)

    game = make_game("race-to-21", goal=goal, moves=moves)
    assert sparring.is_winning_sum(0, goal=goal, moves=moves) == plain(0)
    assert [
        int(line.split("(")[1].split(")")[0]) for line in race.trace(game.rules.own, 0)
    ] == calls
    assert race.count_calls(game.rules.own, 0) == len(calls)


def test_the_recursion_makes_the_known_number_of_calls():
    assert (race.count_calls(GAME.rules.own, 17), race.count_calls(GAME.rules.own, 0)) == (
        8,
        6559,
    )


@pytest.mark.parametrize("s", [-1, 22, 1.0])
def test_a_sum_out_of_range_is_refused(s):
    with pytest.raises(sparring.SparringError, match="sum"):
        sparring.is_winning_sum(s)


@pytest.mark.parametrize("name", ["optimal", "optimal-stall"])
@pytest.mark.parametrize("opponent", ["random", "optimal", "optimal-stall"])
def test_optimal_never_loses_as_second_player(name, opponent):
    assert sparring.match("race-to-21", name, opponent, games=4000).second.wins == 2000


def test_with_one_move_the_first_player_wins():
    result = sparring.match("race-to-21:moves=1", "random", "optimal", games=10)
    assert (result.first.wins, result.second.wins) == (5, 0)


@pytest.mark.parametrize(
    ("name", "probabilities"), [("optimal", [0.5, 0.5]), ("optimal-stall", [1, 0])]
)
def test_optimal_moves_in_lost_positions(name, probabilities):
    assert find_agent(GAME, name).action_probabilities(GAME.notation.parse(3)[None]).tolist() == [
        probabilities
    ]
