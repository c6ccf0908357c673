"""A new game needs one class and one registry line: no adapter or harness changes."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import sparring
from sparring.environments import make_single, make_vector
from sparring.registry import games

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(games.GAMES, "noughts", games.Listing("Noughts", "noughts:Noughts"))


def test_its_environments():
    api_test(sparring.make_aec("noughts"))
    check_env(make_single("noughts"), skip_render_check=True)
    envs = make_vector("noughts", 4, opening_moves=2)
    assert isinstance(envs, gymnasium.vector.VectorEnv)
    envs.reset(seed=0)
    assert np.any(
        [envs.step(envs.action_masks().argmax(axis=1))[2] for _ in range(5)], axis=0
    ).all()


def test_it_is_played_solved_learned_and_graded():
    first = sparring.match("noughts", "random", "random", games=20_000).first
    assert first.win_rate == pytest.approx(737 / 1260, abs=0.015)
    assert sparring.solve("noughts").value == 0
    grade = sparring.grade("noughts", sparring.train("noughts", games=20_000))
    assert grade.positions == 4520
    assert grade.optimal_rate > 0.95 > 0.5 > grade.random_rate
    assert [each.perfect for each in grade.exploits] == [0, 0]
