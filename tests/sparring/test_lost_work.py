"""However a run ends, what was finished is saved. Real processes get real signals."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import sparring
from helpers import ROOT, alive, wait_until

POLICY = """
import itertools, os, pathlib
calls = itertools.count()
def policy(observation, mask):
    if next(calls) == 4000:
        pathlib.Path(f"{os.getpid()}.pid").touch()
    return mask.argmax()
def first(observation, mask):
    return mask.argmax()
def fragile(observation, mask):
    return int(mask.argmax()) // (next(calls) < 4000)
"""
MATCH = "match race-to-21 my.py:{} random --games 1000000000 --json r.json --record g.txt"
TRAIN = "train race-to-21 --opponent my.py:{} --games 1000000000 --out a.npz"
RELEASED = ROOT / "tests/storage/fixtures/0.2.0"
SPARRING = f"{sys.executable} -m sparring"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(POLICY)


def under_way(command, before="", workers=1, **keywords):
    script = f"{before}\nfrom sparring.cli import main; main()"
    run = subprocess.Popen(
        [sys.executable, "-c", script, *command.format("policy").split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **keywords,
    )
    wait_until(lambda: len(list(Path().glob("*.pid"))) == workers)
    return run


def assert_the_match_was_kept():
    (result,) = json.loads(Path("r.json").read_text())["results"]
    *games, comment = Path("g.txt").read_text().splitlines()[1:]
    assert (result["partial"], comment[:9]) == (True, "# PARTIAL")
    assert len(games) == result["games"] > 0


def assert_the_agent_was_kept():
    with pytest.raises(sparring.PolicyError) as caught:
        sparring.train("race-to-21", resume="a.npz", opponent=lambda seen, mask: None)
    assert caught.value.partial.games > 0
    with np.load("a.npz") as arrays:
        assert json.loads(str(arrays["settings"]))["partial"]


@pytest.mark.parametrize(
    ("command", "check", "where"),
    [
        (MATCH, assert_the_match_was_kept, "r.json, g.txt"),
        (TRAIN, assert_the_agent_was_kept, "a.npz"),
    ],
    ids=["match", "train"],
)
class TestEachEnding:
    def test_an_opponent_that_raises(self, cli, command, check, where):
        message = cli(*command.format("fragile").split(), status=2)
        assert "raised" in message
        assert where in message
        check()

    @pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGHUP], [signal.SIGINT] * 4])
    def test_signals(self, command, check, where, signals):
        run = under_way(command)
        for number in signals:
            run.send_signal(number)
            time.sleep(0.002)
        shown, _ = run.communicate()
        assert run.returncode in (128 + signals[0], -signals[0])
        assert where in shown
        check()


def test_two_ctrl_cs_while_workers_are_stopped():
    run = under_way(f"{MATCH} --workers 2", workers=2)
    wait_until(lambda: time.time() - max(p.stat().st_mtime for p in Path().glob("*.pid")) > 0.5)
    for _ in range(2):
        run.send_signal(signal.SIGINT)
        time.sleep(0.05)
    assert "PARTIAL" in run.communicate()[0]
    assert_the_match_was_kept()


def test_a_killed_training_leaves_a_checkpoint():
    run = under_way(TRAIN, "import sparring.training as t; t.CHECKPOINT_SECONDS = 0.1")
    wait_until(Path("a.npz").exists)
    run.kill()
    run.communicate()
    assert_the_agent_was_kept()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_their_parent_even_without_psutil_or_pgrep(number):
    slim = "import sys; sys.modules['psutil'] = None"
    run = under_way(f"{MATCH} --workers 2", slim, workers=2, env=os.environ | {"PATH": ""})
    run.send_signal(number)
    run.communicate(timeout=60)
    assert wait_until(lambda: not any(alive(int(path.stem)) for path in Path().glob("*.pid")))


def test_a_failure_puts_its_part_beside_an_earlier_file(cli):
    Path("r.json").write_bytes(earlier := (RELEASED / "match.json").read_bytes())
    assert "r.partial.json, g.txt" in cli(*MATCH.format("fragile").split(), status=2)
    assert Path("r.json").read_bytes() == earlier


@pytest.mark.parametrize(
    ("redirection", "complaint"), [("| true", ""), (">/dev/full", "No space"), (">&-", "")]
)
def test_files_are_written_whatever_becomes_of_the_output(redirection, complaint):
    command = f"{SPARRING} bench --games 2 --json r.json {redirection}"
    errors = subprocess.run(command, shell=True, stderr=subprocess.PIPE, text=True).stderr
    assert len(json.loads(Path("r.json").read_text())["results"]) == 2
    assert complaint in errors
    assert not re.search("Traceback|Exception", errors)


def test_a_match_that_loses_its_reader_keeps_its_games():
    subprocess.run(f"{SPARRING} {MATCH.format('policy')} --each | head -3", shell=True)
    assert_the_match_was_kept()


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/3", "log"])
def test_appending_to_a_log_keeps_the_log(name):
    Path("log").write_text("earlier\n")
    subprocess.check_call(f"{SPARRING} bench race-to-21 --csv {name} >> log 3>> log", shell=True)
    assert re.match(r"earlier\ngame,agent.*win rate", Path("log").read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "command",
    [
        "match race-to-21 my.py:policy random --record my.py",
        "match race-to-21 my:policy:epsilon=0.1 random --csv ./my.py",
        "match race-to-21 a.npz:epsilon=0.1 random --json a.npz",
        "match race-to-21 m.zip:normalize=a.npz random --json a.npz",
        "bench my.py:game --json my.py",
        "grade race-to-21 a.npz --json link",
        "train race-to-21 --opponent a.npz --out a.npz",
        "watch race-to-21 random my.py:policy --gif my.py",
        "play race-to-21 --opponent my.py:policy --record my.py",
    ],
)
def test_no_input_is_overwritten(cli, command):
    Path("a.npz").touch()
    Path("link").hardlink_to("a.npz")
    assert "overwritten" in cli(*command.split(), status=2)


@pytest.mark.parametrize("command", ["watch race-to-21", "match --each --games 2 race-to-21"])
def test_a_name_that_cannot_be_encoded_is_spelled_out(command):
    Path("\u68cb.py").write_text(POLICY)
    shown = subprocess.check_output(
        [*SPARRING.split(), *command.split(), "\u68cb.py:policy", "random"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert rb"\u68cb.py" in shown


@pytest.mark.parametrize("width", [30, 50, 79])
def test_a_narrow_terminal_breaks_no_number(width):
    result, screen = sparring.bench("reversegam", "corner-side-best"), io.StringIO()
    Console(file=screen, width=width).print(result)
    figures = re.findall(r"[\d.]+ \([\d.-]+\)|\d,\d+", str(result))
    assert len(figures) > 20
    assert [figure for figure in figures if figure not in screen.getvalue()] == []


def test_a_grade_stops_at_its_time_limit_with_the_finished_part(cli):
    cli("grade", "reversegam", "worst", "--games", 1, "--empties", 4)  # Compiles.
    command = "grade reversegam worst --games 1000000 --empties 8 --time-limit 1 --json r.json"
    assert "time limit of 1 s. The finished part" in cli(*command.split(), status=2)
    assert json.loads(Path("r.json").read_text())["results"][0]["partial"]
    with pytest.raises(sparring.TimeLimitError):
        sparring.grade("reversegam", "worst", empties=36, time_limit=0.1)


def test_only_a_run_that_ends_well_replaces_another_agent(cli, monkeypatch):
    monkeypatch.setattr(sparring.training, "CHECKPOINT_SECONDS", 0)
    Path("a.npz").write_bytes(earlier := (RELEASED / "tabular.npz").read_bytes())
    assert "--resume a.partial.npz" in cli(*TRAIN.format("fragile").split(), status=2)
    assert Path("a.npz").read_bytes() == earlier
    assert "Saved a.npz" in cli("train", "race-to-21", "--games", 500, "--out", "a.npz")
    assert sorted(path.name for path in Path().glob("*.npz")) == ["a.npz", "a.partial.npz"]


@pytest.mark.parametrize(
    ("command", "names"), [(MATCH, ["r.json", "g.txt"]), (TRAIN, ["a.npz"])], ids=["match", "train"]
)
def test_ctrl_c_never_replaces_finished_work(cli, command, names):
    cli(*command.format("first").replace("1000000000", "10").split())
    finished = {name: Path(name).read_bytes() for name in names}
    run = under_way(command)
    run.send_signal(signal.SIGINT)
    shown, _ = run.communicate()
    for name, contents in finished.items():
        beside = name.replace(".", ".partial.")
        assert Path(name).read_bytes() == contents != Path(beside).read_bytes()
        assert beside in shown


def test_a_stop_spares_the_finished_agent_that_was_resumed(cli):
    cli("train", "race-to-21", "--games", 250, "--out", "a.npz")
    finished, again = Path("a.npz").read_bytes(), TRAIN.format("fragile").split()[:-2]
    assert "--resume a.partial.npz" in cli(*again, "--resume", "a.npz", status=2)
    assert Path("a.npz").read_bytes() == finished


def test_two_trainings_at_once_keep_both_agents(cli):
    Path("rival.py").write_text(
        "import sparring\n"
        "def load():\n"
        "    sparring.train('race-to-21', games=500, checkpoint='race-to-21.npz')\n"
        "    return lambda observation, mask: mask.argmax()\n"
    )
    shown = cli("train", "race-to-21", "--games", 250, "--opponent", "rival.py:load:")
    assert "Saved race-to-21-2.npz" in " ".join(shown.split())
    saved = {path.name: json.loads(str(np.load(path)["settings"])) for path in Path().glob("*.npz")}
    games = {name: settings["games"] for name, settings in saved.items()}
    assert games == {"race-to-21.npz": 500, "race-to-21-2.npz": 250}


def test_two_trainings_do_not_mix_their_checkpoints():
    def start_another(agent, metrics):
        if agent.games == 250:
            sparring.train("race-to-21", games=500, seed=1, checkpoint_dir="c")
            theirs.append(Path("c/000000500.npz").read_bytes())

    theirs = []
    with pytest.raises(sparring.SparringError, match="of another run") as caught:
        sparring.train("race-to-21", games=500, checkpoint_dir="c", callback=start_another)
    assert [path.read_bytes() for path in Path("c").iterdir()] == theirs
    assert caught.value.partial.games == 500


def test_a_numbered_checkpoint_that_is_resumed_stays_as_it_is(cli):
    sparring.train("race-to-21", games=250, checkpoint_dir="c")
    before = (path := Path("c/000000250.npz")).read_bytes()
    assert "Saved race-to-21.npz" in cli("train", "race-to-21", "--resume", path, "--games", 250)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("method", "name"), [("to_latex", "a.tex"), ("to_markdown", "a.md"), ("to_csv", "a.csv")]
)
def test_a_table_replaces_only_a_table(method, name):
    matches = [sparring.match("race-to-21", "random", "random", seed=seed) for seed in range(2)]
    write = getattr(sparring.summarize({"random": matches}), method)
    table = write(name)
    assert write(name) == table
    for other in ("My own work.\n", f"My own work.\n{table}"):
        Path(name).write_text(other)
        with pytest.raises(sparring.SparringError, match="holds something else"):
            write(name)
        assert Path(name).read_text() == other
