import itertools

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import keys, random_positions
from sparring.agents.registry import find_agent
from sparring.agents.reversegam.rated import LEVELS
from sparring.agents.search.move_values import evaluate
from sparring.benchmarks.league import ratings

FULL, MEDIUM = "reversegam", "reversegam-6x6"


@pytest.mark.parametrize(
    ("game", "wanted"), [(FULL, [0, 300, 650, 999, 1200]), (MEDIUM, [-60, 250, 550, 800])]
)
def test_rated_plays_at_the_requested_elo(game, wanted):
    found = [sparring.rate(game, f"rated:elo={elo}", precision=25).elo for elo in wanted]
    assert found == pytest.approx(wanted, abs=60)


@pytest.mark.parametrize(
    ("game", "elo"), [(FULL, 0), (FULL, 400), (FULL, 600), (FULL, 900), (MEDIUM, 300)]
)
def test_a_level_scores_as_its_rating_says_against_one_200_below(game, elo):
    levels = (f"rated:elo={each}" for each in (elo + 200, elo))
    assert 0.7 <= sparring.match(game, *levels, games=2000, opening_moves=6).score <= 0.82


@pytest.mark.parametrize("game", LEVELS)
def test_a_higher_level_is_sharper_and_searches_no_less(game):
    for lower, upper in itertools.pairwise(LEVELS[game]):
        assert lower.elo < upper.elo
        assert lower.sharpness < upper.sharpness
        assert lower.depth <= upper.depth
        assert lower.epsilon >= upper.epsilon


def test_the_levels_span_the_ladders():
    rungs = [round(rung.elo) for rung in ratings.stored(MEDIUM).values()]
    for game, ends in {FULL: (0, 2300), MEDIUM: (min(rungs), max(rungs))}.items():
        for elo in ends:
            find_agent(sparring.make_game(game), f"rated:elo={elo}")
    for elo in (-1, 3000, "high"):
        with pytest.raises(sparring.SparringError, match="elo must be a number from 0 to 2,300"):
            sparring.make_policy(FULL, f"rated:elo={elo}")


def test_rated_makes_smaller_mistakes_than_an_epsilon_agent():
    """Of two agents of about one rating, by a deeper search than either's."""
    game = sparring.make_game(FULL)
    positions = np.concatenate([random_positions(game, 100, plies) for plies in (15, 30, 45)])
    values = evaluate(game, positions, 4).action_values
    losses = np.nan_to_num(np.nanmax(values, axis=1, keepdims=True) - values)

    def chance_of_losing(name, low, high):
        chances = find_agent(game, name).action_probabilities(positions)
        return (chances * ((low < losses) & (losses <= high))).sum() / len(positions)

    soft, wild = "rated:elo=1000", "search:depth=4,epsilon=0.2"
    assert chance_of_losing(soft, 15, 128) < chance_of_losing(wild, 15, 128) / 2
    assert chance_of_losing(soft, 0, 5) > chance_of_losing(wild, 0, 5)


@pytest.mark.parametrize("elo", [400, 1200, 1850])
def test_it_plays_by_its_own_probabilities(elo):
    game, count = sparring.make_game(FULL), 400
    agent, position = find_agent(game, f"rated:elo={elo}"), random_positions(game, 1, 8)
    actions = agent.act(position.repeat(count, axis=0), keys(count))
    (chances,) = agent.action_probabilities(position)
    assert chances.max() < 0.99
    assert np.bincount(actions, minlength=len(chances)) / count == pytest.approx(chances, abs=0.08)


@pytest.mark.parametrize("greedy", ["corner-best", "weighted"])
def test_it_is_not_wiped_out_by_a_greedy_player(greedy):
    assert sparring.match(FULL, "rated:elo=1000", greedy, games=400, opening_moves=6).score > 0.93


def test_the_top_of_6x6_is_perfect():
    game = sparring.make_game(MEDIUM)
    positions = random_positions(game, 20, 18)
    top, optimal = (find_agent(game, name) for name in ("rated:elo=1200", "optimal"))
    assert np.array_equal(top.act(positions, keys(20)), optimal.act(positions, keys(20)))


def test_a_curriculum_is_one_call():
    envs = gymnasium.make_vec("sparring/Reversegam6x6-v0", 64, opponent="rated:elo=100")
    envs.reset(seed=0)
    envs.unwrapped.set_opponent(pool := ["rated:elo=300", "rated:elo=500"])
    assert set(envs.reset(seed=0)[1]["opponent"]) == set(pool)
