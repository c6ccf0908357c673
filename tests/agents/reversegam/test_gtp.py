"""Outside engines over GTP, and our agents served as one."""

import io
import json
import pickle
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import alive, wait_until

RHINO = Path("/usr/games/gtp-rhino")
PYTHON = shlex.quote(sys.executable)
MISBEHAVING = """
import os, pathlib, sys, time
pathlib.Path(f"{os.getpid()}.pid").touch()
print("A banner")
print("last words", file=sys.stderr, flush=True)
for line in sys.stdin:
    answer = "="
    if line.startswith("genmove"):
        pathlib.Path("thinking").touch()
        answer = eval(sys.argv[1])
    print(answer, end="\\r\\n\\r\\n", flush=True)
time.sleep(600)
"""


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Makes engines that answer genmove with an expression. None may outlive the test."""
    monkeypatch.chdir(tmp_path)
    Path("engine.py").write_text(MISBEHAVING)
    yield lambda answer, options="": f"gtp:{options}{PYTHON} engine.py {shlex.quote(answer)}"
    assert not any(alive(int(path.stem)) for path in tmp_path.glob("*.pid"))


def played(game, *agents, **keywords):
    games = []
    result = sparring.match(game, *agents, on_game=games.append, **keywords)
    return result, [each.actions for each in games]


def test_grhino_plays_legally_through_passes_and_is_graded():
    if not RHINO.exists():
        pytest.skip("GRhino is not installed")
    rhino = f"gtp:{RHINO} --level=1 --book=0"
    result, games = played("reversegam", rhino, "worst", games=12, opening_moves=4, workers=2)
    assert (result.forfeits, result.wins > 9) == ((0, 0), True)
    assert any(64 in actions for actions in games)
    assert sparring.grade("reversegam", f"{rhino} --end=6", games=3, empties=4).discs_lost == 0


def test_a_served_agent_plays_the_same_games_through_forced_passes(tmp_path):
    (tmp_path / "my.py").write_text(
        "def policy(seen, mask):\n    print('noise')\n    return mask.argmax()"
    )
    agent, game = f"{tmp_path}/my.py:policy", "reversegam-4x4"
    _, games = played(game, f"gtp:{PYTHON} -m sparring gtp {game} {agent}", "random", games=40)
    assert games == played(game, agent, "random", games=40)[1]
    assert {actions.index(16) % 2 for actions in games if 16 in actions} == {0, 1}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("sys.exit(3)", "ended with status 3"),
        ("time.sleep(600)", "did not answer 'genmove black' within 1 s"),
        ("'= banana'", "no move"),
        ("'= Z9'", "no move"),
        ("'hello'", "not GTP"),
        ("'? no'", "refused"),
        ("'=' + 'la\\n' * 10**6", "endless"),
    ],
)
def test_an_engine_failure_reports_the_end_of_its_stderr(engine, answer, cause):
    with pytest.raises(sparring.PolicyError, match=f"{cause}.*last words"):
        sparring.match("reversegam", engine(answer, "time_limit=1:"), "random")


@pytest.mark.parametrize(
    ("answer", "note"), [("= A1", "illegal"), ("= PASS", "illegal"), ("= resign", "resigned 2")]
)
def test_an_illegal_move_or_a_resignation_loses(engine, cli, answer, note):
    shown = cli(
        "match",
        "reversegam",
        engine(repr(answer)),
        "random",
        "--games",
        2,
        "--record",
        "g.txt",
        "--json",
        "r.json",
    )
    assert note in shown.partition("Forfeits: 2 to 0")[2]
    assert [
        each.ending for each in sparring.solve_file("reversegam", "g.txt").solutions.values()
    ] == ["forfeit"] * 2
    grade = sparring.grade("reversegam", engine(repr(answer)), games=1, empties=4)
    assert grade.illegal > 0
    assert ("Resigned" in str(grade)) == ("played" not in str(grade)) == ("resign" in answer)


def test_a_table_takes_a_resignation_for_no_move(engine):
    trained = sparring.train("reversegam-4x4", opponent=engine("'= resign'"), games=250)
    assert not trained.agent.arrays()["q"][:, -2].any()


def test_an_engine_starts_at_its_first_move_and_ends_with_the_environment(engine):
    env = gymnasium.make(
        "sparring/Reversegam-v0", opponent=engine("'= resign'"), seat="first", on_illegal="raise"
    )
    env.reset()
    assert not list(Path().glob("*.pid"))
    assert env.step(19)[1:3] == (1, True)
    env.close()


@pytest.mark.parametrize(
    ("workers", "number"), [(1, signal.SIGTERM), (2, signal.SIGTERM), (1, signal.SIGKILL)]
)
def test_a_signal_ends_an_engine_that_is_thinking(engine, workers, number):
    slow = engine(f"time.sleep(600) if len(os.listdir()) > {1 + workers} else '= a1'")
    command = ["-m", "sparring", "match", "reversegam", slow, "random", f"--workers={workers}"]
    with subprocess.Popen([sys.executable, *command]) as run:
        wait_until(lambda: Path("thinking").exists() and len(list(Path().glob("*.pid"))) >= workers)
        run.send_signal(number)
    assert run.returncode == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not any(alive(int(path.stem)) for path in Path().glob("*.pid")), 10)


@pytest.mark.parametrize(
    ("game", "agent", "cause"),
    [
        ("reversegam", "gtp:no-such-engine; touch x", "cannot be started"),
        ("reversegam", "gtp:cwd=nowhere:./engine", "there is no folder"),
        ("reversegam", "gtp:", "name the engine"),
        ("reversegam", "gtp:'a", "cannot read"),
        ("race-to-21", "gtp:engine", "square board"),
    ],
)
def test_an_engine_that_cannot_run_is_a_one_line_error(cli, game, agent, cause):
    assert cause in cli("match", game, agent, "random", status=2)
    assert not list(Path().iterdir())


def test_a_saved_agent_cannot_start_a_program(engine):
    sparring.train("reversegam-4x4", learner="ntuple", games=1).save("a.npz")
    arrays = dict(np.load("a.npz"))
    settings = json.loads(str(arrays["settings"])) | {"opponents": [engine("'= a1'")]}
    np.savez("a.npz", **arrays | {"settings": json.dumps(settings)})
    with pytest.raises(sparring.SparringError, match="name the opponents again"):
        sparring.train("reversegam-4x4", resume="a.npz")
    assert not list(Path().glob("*.pid"))


def test_the_server_speaks_the_protocol(cli, monkeypatch):
    moves = "".join(
        f"play {'bw'[n % 2]} {move}\n"
        for n, move in enumerate(["D3", "c3", "b3", "b2", "f5", "a3", "a1", "c1"])
    )
    script = {
        "1 protocol_version # a comment\n\n": "=1 2",
        "known_command genmove\n": "= true",
        "boardsize 19\n": "? unacceptable size",
        "7 dance\n": "?7 unknown command",
        "play black\n": "? syntax error",
        "play white d3\n": "? illegal move",
        "undo\n": "? cannot undo",
        moves: "\n\n".join("=" * 8),
        "genmove BLACK\nundo\nplay b pass\nundo\n": "= pass\n\n=\n\n=\n\n=",
        "reg_genmove white\nplay white e3\n": "= E3\n\n=",
        "final_score\n": "? cannot score",
        "quit\nname\n": "=",
    }
    monkeypatch.setattr(sys, "stdin", io.StringIO("".join(script)))
    assert cli("gtp", "reversegam", "helpers:first_legal") == "\n\n".join([*script.values(), ""])


@pytest.mark.parametrize(("program", "workers"), [("./engine", 2), ("engine-of-ours", 1)])
def test_an_engine_runs_in_its_own_folder(tmp_path, monkeypatch, program, workers):
    (folder := tmp_path / "edax: bin").mkdir()
    (folder / "move.txt").write_text("= resign\n")
    script = "while read x; do case $x in gen*) cat move.txt;; *) echo =;; esac; echo; done"
    (folder / program).write_text(f"#!/bin/sh\n{script}\n")
    (folder / program).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(
        sparring.make_policy("reversegam", f'gtp:cwd="edax: bin":{program} -gtp')
    )
    monkeypatch.chdir(folder)  # From here its relative name leads nowhere.
    result = sparring.match("reversegam", pickle.loads(pickled), "random", games=8, workers=workers)
    assert result.forfeits == (8, 0)
