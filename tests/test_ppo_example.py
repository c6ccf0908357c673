"""The PPO example's teacher and curriculum."""

import runpy

import pytest

import sparring
from helpers import ROOT

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def ppo():
    pytest.importorskip("torch")
    return runpy.run_path(str(ROOT / "examples/ppo.py"))


def test_the_curriculum_goes_from_the_end_of_the_game_to_its_start(ppo):
    settings = ppo["Settings"](board=6, curriculum=0.5)
    stages = [ppo["curriculum_stage"](settings, done) for done in (0, 0.25, 0.499, 0.5)]
    assert stages == [(1, 4), (15, 18), (28, 31), None]


def test_a_taught_policy_learns_and_is_saved_as_an_agent(ppo, tmp_path):
    small = {"steps": 32_768, "num_envs": 128, "minibatch": 512, "teacher_depth": 1}
    network = ppo["train"](ppo["Settings"](board=6, reward="regret", curriculum=0.25, **small))
    ppo["save"](network, 6, str(tmp_path / "net.pt2"))
    live, saved = (
        sparring.grade("reversegam-6x6", agent, exam=True)
        for agent in (ppo["as_policy"](network), tmp_path / "net.pt2")
    )
    assert saved.kept == pytest.approx(live.kept, abs=2)  # Rounding may break a tie.
    assert live.optimal_rate > live.random_rate + 0.1
