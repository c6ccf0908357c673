"""Programs that were written against a release keep working."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec

import manuals

MANUAL = (Path(__file__).parent / "fixtures/0.1.0/manual.txt").read_text()
PAGES = {page.split()[0]: page for page in MANUAL.split("\n## ") if manuals.python_blocks(page)}


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_python_runs(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    manuals.run_python(PAGES[page])


def test_the_manuals_commands_exist():
    assert manuals.unknown_flags(MANUAL) == []
    command = [sys.executable, "-m", "sparring.agents.search.fitting", "--help"]
    assert "weights" in subprocess.check_output(command, text=True)


def test_a_saved_env_spec_makes_both_environments():
    spec = EnvSpec(
        "sparring/RaceTo21-v0",
        entry_point="sparring.environments:make_single",
        vector_entry_point="sparring.environments:make_vector",
        kwargs={"game": "race-to-21", "goal": 9, "opponent": "random"},
    )
    assert gymnasium.make(spec).reset()[0].shape == (10,)
    assert gymnasium.make_vec(spec, 3).reset()[0].shape == (3, 10)
