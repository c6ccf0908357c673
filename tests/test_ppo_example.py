"""The PPO example's teacher and curriculum."""

import dataclasses
import runpy

import pytest

import sparring
from helpers import ROOT

pytestmark = pytest.mark.extras
GAME = sparring.make_game("reversegam-6x6")


@pytest.fixture(scope="module")
def ppo():
    pytest.importorskip("torch")
    return runpy.run_path(str(ROOT / "examples/ppo.py"))


def trained(ppo, method, **changes):
    *_, (_, network) = ppo["train"](dataclasses.replace(ppo["METHODS"][method], **changes))
    return network


def test_the_curriculum_goes_from_the_end_of_the_game_to_its_start(ppo):
    settings = ppo["Settings"](steps=1000, curriculum=0.5)
    stages = [ppo["curriculum_stage"](GAME, settings, steps) for steps in (0, 250, 499, 500)]
    assert stages == [(1, 4), (13, 16), (24, 27), None]


def test_in_the_same_steps_the_teacher_teaches_far_more_than_the_results(ppo):
    taught, plain = (trained(ppo, method, steps=2048) for method in ("values", "result"))
    assert sparring.match(GAME, taught, plain, games=400, opening_moves=6).score > 0.65


def test_a_policy_is_saved_as_an_agent(ppo, tmp_path):
    network = trained(ppo, "regret", steps=2048, curriculum=0.25)
    ppo["save"](network, GAME, str(tmp_path / "net.pt2"))
    live, saved = (
        sparring.grade(GAME, each, exam=True) for each in (network, tmp_path / "net.pt2")
    )
    assert saved.kept == pytest.approx(live.kept, abs=2)  # Rounding may break a tie.
    assert live.optimal_rate > live.random_rate + 0.1
