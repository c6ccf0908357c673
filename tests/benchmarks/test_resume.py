"""A run that stops and is resumed gives just what an unbroken one does."""

import functools
import json
import pickle
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT, first_legal, last_legal, wait_until
from models import first_listed
from sparring.benchmarks.match import resuming
from sparring.games.records.writing import Recorder

FIXTURES = ROOT / "tests/storage/fixtures"
SMALL = "reversegam-4x4"
POLICY = """
import os, pathlib, signal, time
def policy(observation, mask, rng):
    if "STOP" in os.environ:
        how, calls = os.environ["STOP"].split()
        os.environ["STOP"] = f"{how} {int(calls) - 1}"
        if calls == "0" and how == "wait":
            pathlib.Path("waiting").touch()
            time.sleep(100)
        elif calls == "0":
            signal.raise_signal(getattr(signal, how))
    return 0 if rng.random() < 0.02 else rng.choice(mask.nonzero()[0])
"""
MATCH = f"match {SMALL} my.py:policy random --games 200 --opening-moves 2"
CHANGED = "no longer play the games that they did"
STATUS = {"SIGINT": 130, "SIGTERM": 143, "error": 2}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(POLICY)


@pytest.fixture
def stopped(cli, monkeypatch):
    """Run a command until its policy has been asked so many times, and return what it said."""

    def run(command, how="SIGINT", calls=450):
        with monkeypatch.context() as patch:
            patch.setenv("STOP", f"{how} {calls}")
            return cli(*command.split(), status=STATUS[how])

    return run


def contents(*names):
    return [Path(name).read_bytes() for name in names]


@pytest.mark.parametrize(
    ("command", "how", "calls"),
    [
        (MATCH, "SIGTERM", 450),
        (f"match {SMALL} my.py:policy worst --games 200 --openings lines.txt", "error", 450),
        (f"bench {SMALL} --agent my.py:policy --opponent worst --ladder --games 200", "error", 450),
        (f"tournament {SMALL} worst my.py:policy random --games 200", "SIGINT", 450),
        ("bench --agent my.py:policy --opponent random --games 130", "SIGINT", 500),
        ("bench --agent my.py:policy --opponent random --games 260", "error", 4000),
    ],
)
def test_two_stops_change_nothing(cli, stopped, command, how, calls):
    Path("lines.txt").write_text("a2\nb1a1\nb1c1\n")
    whole = cli(*command.split(), "--json", "whole.json", "--csv", "whole.csv")
    assert "--resume r.json" in stopped(f"{command} --json r.json", how, calls)
    first = Path("r.json").read_text()
    assert "--resume r.json" in stopped(
        f"{command} --json r.json --resume r.json", how, calls + 450
    )
    assert first != Path("r.json").read_text()
    assert (
        cli(*command.split(), "--json", "r.json", "--csv", "r.csv", "--resume", "r.json") == whole
    )
    assert contents("r.json", "r.csv") == contents("whole.json", "whole.csv")
    assert "has finished" in cli(*command.split(), "--resume", "r.json", status=2)


@pytest.mark.parametrize("suffix", ["txt", "pgn", "ggf"])
def test_the_record_gets_every_game_and_each_prints_the_new_ones(cli, stopped, suffix):
    whole = cli(*MATCH.split(), "--each", "--record", f"whole.{suffix}").splitlines()
    command = f"{MATCH} --resume r.json --record g.{suffix}"
    stopped(command)
    stopped(command, "error", calls=700)  # It first plays 56 games again.
    rest = cli(*command.split(), "--each").splitlines()
    assert (rest[0].split(":")[0], rest) == ("#129", whole[128:])
    assert any("forfeit" in line for line in whole[:128])
    assert contents(f"g.{suffix}") == contents(f"whole.{suffix}")
    assert (
        cli(*command.split()).splitlines() == whole[200:]
    )  # Once more, with nothing left to play.
    assert contents(f"g.{suffix}") == contents(f"whole.{suffix}")
    assert not list(Path().glob("*partial*"))


def test_with_a_record_the_page_gets_every_game(cli, stopped):
    cli(*MATCH.split(), "--html", "whole.html")
    stopped(command := f"{MATCH} --resume r.json --record g.txt --html g.html")
    cli(*command.split())
    assert contents("g.html") == contents("whole.html")


def test_with_no_record_the_page_of_the_earlier_games_is_spared(cli, stopped):
    stopped(command := f"{MATCH} --resume r.json --html g.html")
    earlier = contents("g.html")
    for _ in range(2):  # The second time, nothing is left to play.
        cli(*command.split())
        assert contents("g.html") == earlier
        assert sorted(map(str, Path().glob("*.html"))) == ["g-2.html", "g.html"]
    assert b"resumed after 64 games" in contents("g-2.html")[0]
    assert "holds no games" in cli(*command.split()[:-1], "new.html", status=2)


def test_without_replay_the_record_must_hold_the_earlier_games(cli, stopped):
    cli(*MATCH.split(), "--record", "whole.txt")
    cli(*MATCH.split(), "--seed", 1, "--json", "r.json", "--record", "g.txt")
    shutil.copy("g.txt", "other.txt")
    assert "--resume r.partial.json" in stopped(f"{MATCH} --json r.json --record g.txt", "error")
    again = [*MATCH.split(), "--resume", "r.partial.json", "--record"]
    for name in ("other.txt", "absent.txt"):
        assert "does not hold the 64 games" in cli(*again, name, "--same-agents", status=2)
    assert contents("other.txt") == contents("g.txt")
    cli(*again, "g.txt", "--same-agents")
    assert contents("g.txt") == contents("whole.txt")


def test_games_that_a_failed_record_lost_are_played_again(cli, stopped, monkeypatch):
    def full(*_):
        raise sparring.SparringError("cannot write g.txt: No space left on device")

    cli(*MATCH.split(), "--record", "whole.txt")
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "save", full)
        said = stopped(command := f"{MATCH} --json r.json --record g.txt", "error")
    assert "repeat the command with --resume r.json" in said
    cli(*command.split(), "--resume", "r.json")
    assert contents("g.txt") == contents("whole.txt")


def test_a_killed_run_goes_on_from_its_last_save_with_other_workers(cli, monkeypatch):
    whole = cli(*MATCH.split(), "--record", "whole.txt")
    command = [*MATCH.split(), "--resume", "r.json", "--record", "g.txt"]
    script = (
        f"import {resuming.__name__} as c, sparring.cli; c.SAVE_SECONDS = 0; sparring.cli.main()"
    )
    with monkeypatch.context() as patch:
        patch.setenv("STOP", "wait 450")
        run = subprocess.Popen([sys.executable, "-c", script, *command])
    wait_until(Path("waiting").exists)
    run.send_signal(signal.SIGKILL)
    run.wait()
    assert json.loads(Path("r.json").read_text())["results"][0]["games"] == 64
    assert cli(*command, "--workers", 2) == whole
    assert contents("g.txt") == contents("whole.txt")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("200", "400", "games=200, not 400"),
        ("200", "200 --seed 1", "seed=0, not 1"),
        ("moves 2", "moves 3", "opening_moves=2, not 3"),
        ("random", "worst", "opponent='random', not 'worst'"),
        (SMALL, "reversegam-6x6", f"game='{SMALL}', not 'reversegam-6x6'"),
        ("match", "tournament", "command='match', not 'tournament'"),
    ],
)
def test_other_settings_are_refused(cli, stopped, old, new, cause):
    stopped(f"{MATCH} --resume r.json")
    before = contents("r.json")
    assert cause in cli(*MATCH.replace(old, new).split(), "--resume", "r.json", status=2)
    assert contents("r.json") == before


def test_changed_files_are_refused(cli, stopped):
    sparring.train("race-to-21", games=10).save("a.npz")
    Path("lines.txt").write_text("1\n2\n")
    command = "match race-to-21 my.py:policy a.npz --games 200 --openings lines.txt --resume r.json"
    stopped(command, calls=600)
    for name, changed, cause in [
        (
            "a.npz",
            (FIXTURES / "0.2.0/tabular.npz").read_bytes(),
            CHANGED,
        ),
        ("my.py", POLICY.replace("0.02", "0.03").encode(), CHANGED),
        ("lines.txt", b"1\n1 1\n", "openings="),
    ]:
        before = Path(name).read_bytes()
        Path(name).write_bytes(changed)
        assert cause in cli(*command.split(), status=2)
        Path(name).write_bytes(before)
    cli(*command.split())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"tallies"', '"tallies', "damaged"),
        ('"tallies"', '"other"', "damaged"),
        ('"pairs": [', '"pairs": [1,', "pairs must be"),
        ('"forfeits": [\n       ', '"forfeits": [-', "count of forfeits"),
        ('"resume": {\n    "format": 2', '"resume": {"format": 3', "upgrade Sparring"),
        ('"resume"', '"released"', "not what it takes to go on"),
        ('"command": "match"', '"command": "grade"', "a result of 'grade'"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(cli, stopped, old, new, cause):
    stopped(f"{MATCH} --json r.json")
    Path("r.json").write_text(Path("r.json").read_text().replace(old, new))
    assert cause in cli(*MATCH.split(), "--resume", "r.json", status=2)


def partial_of(play, **keywords):
    def stop(played):
        if played.number == 30:
            raise KeyboardInterrupt

    with pytest.raises(sparring.Interrupted) as caught:
        play(on_game=stop, batch_size=7, **keywords)
    return caught.value.partial


@pytest.mark.parametrize(
    "keywords", [{"games": 100}, {"games": 3000, "opening_moves": 4}, {"openings": ["a2", "b1"]}]
)
def test_python_resumes_from_a_partial_result_or_a_file(keywords):
    play = functools.partial(sparring.match, SMALL, "optimal", "worst", **keywords)
    partial = partial_of(play, resume="r.json")
    for resume in (partial, pickle.loads(pickle.dumps(partial)), "r.json"):
        seen = []
        assert play(resume=resume, on_game=seen.append) == play()
        assert seen[0].number == partial.games + 1 == 43
    with pytest.raises(sparring.SparringError, match="only a stopped"):
        play(resume=play())


def test_objects_that_have_changed_are_refused():
    first, last = (
        (lambda seen, mask: first_legal(seen, mask)),
        (lambda seen, mask: last_legal(seen, mask)),
    )
    trained = [sparring.train("race-to-21", games=games) for games in (10, 20)]
    for one, other in ((first, last), trained):
        play = functools.partial(sparring.match, "race-to-21", opponent="random", games=100)
        partial = partial_of(play, agent=one)
        assert play(agent=one, resume=partial) == play(agent=one)
        with pytest.raises(sparring.SparringError, match=CHANGED):
            play(agent=other, resume=partial)


def test_a_file_of_format_1_is_resumed(cli):
    command = f"tournament {SMALL} worst a.npz:epsilon=0.1 random --games 60 --openings lines.txt"
    shutil.copy(FIXTURES / "0.2.0/ntuple.npz", "a.npz")
    shutil.copyfile(FIXTURES / "resume-format-1.json", "r.json")
    Path("lines.txt").write_text("a2\nb1a1\nb1c1\n")
    (stored,) = json.loads(Path("r.json").read_text())["results"]
    assert [match["games"] for match in stored["matches"]] == [60, 20]
    cli(*command.split(), "--resume", "r.json", "--json", "r.json")
    cli(*command.split(), "--json", "whole.json")
    assert contents("r.json") == contents("whole.json")


class Nth:
    def __init__(self, n):
        self.n = n

    def __call__(self, seen, mask):
        return nth(seen, mask, self.n)


def nth(seen, mask, n):
    return mask.nonzero()[0][n]


def naming_a_global(n):
    return eval(
        "lambda seen, mask: nth(seen, mask, weights[0])", {"nth": nth, "weights": np.array([n])}
    )


def closing_over_a_module(n):
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(1, 2)
    network.load_state_dict({"weight": torch.zeros(2, 1), "bias": torch.tensor([0.0, -n])})
    return sparring.batched(
        lambda seen, masks: (masks * network.bias.exp().detach().numpy()).argmax(1)
    )


@pytest.mark.parametrize(
    "make",
    [
        Nth,
        lambda n: Nth(n).__call__,
        lambda n: functools.partial(nth, n=n),
        lambda n: lambda seen, mask: nth(seen, mask, n),
        lambda n: lambda seen, mask, n=n: nth(seen, mask, n),
        naming_a_global,
        closing_over_a_module,
    ],
)
def test_a_finished_run_is_not_given_out_as_another_policys(make):
    play = functools.partial(
        sparring.match, "race-to-21", opponent="random", games=20, resume="r.json"
    )
    assert play(agent=make(0)) == play(agent=make(0))
    with pytest.raises(sparring.SparringError, match=CHANGED):
        play(agent=make(-1))


OWN_FILES = """
import pathlib, numpy as np, sparring
from noughts import Noughts
CHOICE = 0
weights = np.zeros(1000, int)
class Policy:
    def __call__(self, observation, mask):
        kept = sum(int(path.read_text()) for path in pathlib.Path("folder").iterdir())
        return mask.nonzero()[0][CHOICE + weights[-1] + kept + 0]
policy = Policy()
class Game(Noughts):
    def result(self, boards, players):
        return 1 * super().result(boards, players)
sparring.register_game("own", Game)
"""


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("folder/weights", "0", "-1"),
        ("own.py", "CHOICE = 0", "CHOICE = -1"),
        ("own.py", "np.zeros(1000, int)", "-(np.arange(1000) // 999)"),
        ("own.py", "kept + 0", "kept - 1"),
        ("own.py", "return 1 *", "return -1 *"),
    ],
)
def test_any_change_that_changes_the_games_is_noticed(name, old, new):
    def play(**keywords):
        own = runpy.run_path("own.py")
        return sparring.match("own", own["policy"], "random", games=2000, **keywords)

    Path("folder").mkdir()
    Path("folder/weights").write_text("0")
    Path("own.py").write_text(OWN_FILES)
    partial = partial_of(play)
    Path("own.py").write_text(f"# An edit that changes no move.{OWN_FILES}")
    assert play(resume=partial) == play()
    Path(name).write_text(Path(name).read_text().replace(old, new))
    with pytest.raises(sparring.SparringError, match=CHANGED):
        play(resume=partial)


def test_a_stop_during_the_replay_loses_nothing(stopped):
    stopped(command := f"{MATCH} --resume r.json --record g.txt")
    before = contents("r.json", "g.txt")
    stopped(command, calls=10)
    assert contents("r.json", "g.txt") == before


def test_only_the_first_games_are_played_again():
    def policy(observation, mask):
        starts.append(observation.argmax() == 0)
        return mask.argmax()

    play = functools.partial(sparring.match, "race-to-21", policy, "random", resume="r.json")
    for keywords, first_moves in (({}, 5000), ({}, 200), ({"same_agents": True}, 0)):
        starts = []
        assert play(games=10_000, **keywords).games == 10_000
        assert sum(starts) == first_moves


def test_an_agent_with_its_own_random_numbers_needs_same_agents():
    own = np.random.default_rng(0)
    play = functools.partial(
        sparring.match, SMALL, lambda seen, mask: own.choice(mask.nonzero()[0]), "random", games=100
    )
    partial = partial_of(play)
    with pytest.raises(sparring.SparringError, match="same_agents=True"):
        play(resume=partial)
    assert play(resume=partial, same_agents=True).games == 100


def test_a_language_model_is_not_asked_again():
    prompts = []
    model = sparring.text_policy(lambda prompt: prompts.append(prompt) or first_listed(prompt))
    play = functools.partial(sparring.match, SMALL, model, "random", games=100)
    whole, needed = play(), len(prompts)
    partial = partial_of(play)
    with pytest.raises(sparring.SparringError, match=r"not asked again.*same_agents=True"):
        play(resume=partial)
    assert play(resume=partial, same_agents=True) == whole
    assert len(prompts) == 2 * needed
