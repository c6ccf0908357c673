"""Programs that were written against a release keep working."""

import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import manuals
import sparring
from helpers import ROOT
from sparring.envs.game import Agent
from sparring.games import find_game

MANUALS = {
    path.parent.name: path.read_text()
    for path in sorted(Path(__file__).parent.glob("fixtures/*/manual.txt"))
}
PAGES = {
    f"{release}/{page.split()[0]}": page
    for release, manual in MANUALS.items()
    for page in manual.split("\n## ")
    if manuals.python_blocks(page)
}
MODULES = {"sparring.agents.search.fitting"}.union(
    *(re.findall(r"^python -m (\S+)", manual, re.MULTILINE) for manual in MANUALS.values())
)


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_python_runs(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    manuals.run_python(PAGES[page])


@pytest.mark.parametrize("release", MANUALS)
def test_the_manuals_commands_exist(release):
    assert manuals.unknown_flags(MANUALS[release]) == []
    for script in re.findall(r"^python (\S+\.py)", MANUALS[release], re.MULTILINE):
        assert (ROOT / script).is_file()


@pytest.mark.parametrize("module", sorted(MODULES))
def test_the_manuals_modules_run(module):
    assert " out" in subprocess.check_output([sys.executable, "-m", module, "--help"], text=True)


def test_a_saved_env_spec_makes_both_environments():
    spec = EnvSpec(
        "sparring/RaceTo21-v0",
        entry_point="sparring.environments:make_single",
        vector_entry_point="sparring.environments:make_vector",
        kwargs={"game": "race-to-21", "goal": 9, "opponent": "random"},
    )
    assert gymnasium.make(spec).reset()[0].shape == (10,)
    assert gymnasium.make_vec(spec, 3).reset()[0].shape == (3, 10)


@pytest.mark.parametrize(
    "answer",
    [
        lambda n: np.full(n, -1),
        lambda n: np.full(n, 65),
        lambda n: np.full(n - 1, 19),
        lambda n: np.full(n, 19.0),
        lambda n: None,
    ],
)
def test_what_a_subclass_of_agent_returns_is_checked(answer):
    class Broken(Agent):
        name, game = "broken", find_game("reversegam")

        def act(self, positions, keys):
            return answer(len(positions))

    with pytest.raises(sparring.PolicyError, match="broken"):
        sparring.match("reversegam", Broken(), "random")


def test_the_game_of_find_game_checks_its_actions():
    game = sparring.games.find_game("reversegam")
    assert game.format(game.step(game.start(), [37]).positions[0]) == game.format(game.parse("f5"))
    with pytest.raises(sparring.SparringError, match="shape"):
        game.step(game.start(100_000), np.array([19]))
