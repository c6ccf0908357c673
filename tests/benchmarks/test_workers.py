import functools
import json
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import sparring
from helpers import any_legal, wait_until
from sparring.benchmarks.workers import pool as cluster
from sparring.benchmarks.workers.pool import Workers
from sparring.cli import main


def everything(folder, **crew):
    (folder / "positions.txt").write_text("b2\nb2b1\nb2d1\n")
    policy = lambda observation, mask, rng: any_legal(observation, mask, rng)  # noqa: E731
    return [
        sparring.match("reversegam", policy, "search:depth=1", games=140, opening_moves=2, **crew),
        sparring.bench(
            "race-to-21", "helpers:first_legal_batched", games=100, batch_size=9, **crew
        ),
        sparring.grade("reversegam", policy, games=40, empties=9, **crew).to_dict(),
        sparring.solve_file("reversegam-4x6", folder / "positions.txt", **crew),
    ]


@pytest.fixture
def dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


def test_two_workers_give_the_same_results(tmp_path):
    assert everything(tmp_path, workers=2) == everything(tmp_path)


@pytest.mark.parametrize(
    "pool",
    [ThreadPoolExecutor, functools.partial(ProcessPoolExecutor, mp_context=get_context("spawn"))],
)
def test_any_executor_gives_the_same_results(tmp_path, pool):
    with pool(2) as executor:
        assert everything(tmp_path, executor=executor) == everything(tmp_path)


def test_a_cluster_gives_the_same_results(tmp_path, dask_cluster, cli):
    with dask_cluster.get_client() as client:
        assert everything(tmp_path, executor=client.get_executor()) == everything(tmp_path)
    command = ["match", "reversegam", "weighted", "random", "--games", 20_000]
    for each in (command, ["rate", "reversegam-4x4", "worst"]):
        assert cli(*each, "--cluster", dask_cluster.scheduler_address) == cli(*each)


def test_a_cluster_that_loses_a_worker_gives_the_same_totals(dask_cluster):
    play = functools.partial(
        sparring.match, "reversegam", "search:depth=2", "random", games=600, batch_size=10
    )
    with dask_cluster.get_client() as client:
        victim = min(client.run(os.getpid).values())

        def kill_in_mid_run(played):
            if played.number == 100:
                os.kill(victim, signal.SIGKILL)

        assert play(executor=client.get_executor(), on_game=kill_in_mid_run) == play()
        assert victim not in client.run(os.getpid).values()


def test_an_unreachable_scheduler_is_a_clear_error(cli):
    pytest.importorskip("distributed")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in cli(
            "bench", "--cluster", address, status=2
        )


def test_chunks_in_flight_are_bounded():
    handed_out = []

    def chunks():
        for number in range(10_000):
            handed_out.append(number)
            yield functools.partial(int, number)

    with ThreadPoolExecutor(2) as pool, Workers(2, pool).run(chunks(), list) as results:
        ahead = [len(handed_out) - number for number in results]
    assert len(ahead) == 10_000
    assert max(ahead) <= 4 * max(2, os.cpu_count())


def test_a_policy_that_cannot_travel_is_a_clear_error():
    lock = threading.Lock()
    with pytest.raises(sparring.SparringError, match="cannot send a policy"):
        sparring.match(
            "race-to-21", lambda observation, mask: int(lock.locked()), "random", workers=2
        )


def test_a_policys_error_comes_back_from_a_worker():
    parent = os.getpid()
    with pytest.raises(sparring.PolicyError, match="ZeroDivisionError"):
        sparring.match(
            "race-to-21",
            lambda observation, mask: 0 // (os.getpid() == parent),
            "random",
            workers=2,
        )


@pytest.mark.parametrize(
    "stop", [lambda run: run.send_signal(signal.SIGINT), lambda run: run.stdout.close()]
)
def test_ctrl_c_or_a_closed_pipe_stops_the_workers_quietly(tmp_path, stop):
    command = (
        "match reversegam search:depth=2 random --games 100000000 --each --workers 2 --record g.txt"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "sparring", *command.split()],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        run.stdout.readline()
        stop(run)
        if not run.stdout.closed:
            assert "PARTIAL" in run.stdout.read()
        assert [line for line in run.stderr if not line.startswith("Compiling")] == []


def test_a_worker_with_another_version_is_refused(dask_cluster, cli):
    with dask_cluster.get_client() as client:
        client.run(exec, "import sparring; sparring.__version__ = '9.9'", {})
    message = cli(
        "bench", "--cluster", dask_cluster.scheduler_address, "--json", "r.json", status=2
    )
    assert "a worker has Sparring 9.9" in message
    assert not Path("r.json").exists()


def test_a_worker_without_our_task_is_refused(dask_cluster):
    with dask_cluster.get_client() as client:
        client.run(exec, "import sys; sys.modules['sparring.benchmarks.workers.tasks'] = None", {})
        with pytest.raises(sparring.SparringError, match="an older Sparring or none"):
            sparring.bench("race-to-21", executor=client.get_executor())


def test_a_cluster_without_workers_is_reported_and_times_out(dask_cluster, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "LOST_WORKERS_SECONDS", 0.5)

    def dismiss(played):
        if played.number == 1:
            dask_cluster.scale(0)

    with (
        dask_cluster.get_client() as client,
        pytest.raises(sparring.SparringError, match="no workers") as caught,
    ):
        sparring.match(
            "race-to-21",
            "random",
            "random",
            games=10**9,
            batch_size=9,
            on_game=dismiss,
            executor=client.get_executor(),
        )
    assert caught.value.partial.games > 0
    assert "no workers: waiting" in capsys.readouterr().err


def test_a_schedulers_death_loses_no_finished_game(tmp_path):
    pytest.importorskip("distributed")
    dask, quiet = [sys.executable, "-m", "dask"], {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    scheduler = subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)
    worker = subprocess.Popen([*dask, "worker", "--no-nanny", "--nthreads", "1", *local], **quiet)
    try:
        wait_until(
            lambda: (path := tmp_path / "s.json").exists() and path.read_text().endswith("}")
        )
        address = json.loads((tmp_path / "s.json").read_text())["address"]
        command = "match race-to-21 random random --games 1000000000 --each --json r.json"
        command += f" --cluster {address}"
        with subprocess.Popen(
            [sys.executable, "-m", "sparring", *command.split()],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as run:
            run.stdout.readline()
            scheduler.kill()
            _, errors = run.communicate(timeout=120)
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()
    assert (run.returncode, "Traceback" in errors) == (2, False), errors
    assert re.search(r"lost.*saved in r\.json", errors)
    assert json.loads((tmp_path / "r.json").read_text())["results"][0]["partial"]


def test_a_failure_in_dasks_event_loop_prints_nothing():
    """A scheduler's death causes one only if it cuts a fetch off, so here one is planted."""
    pytest.importorskip("distributed")
    script = """
import distributed
from sparring.benchmarks.workers.pool import cluster
with distributed.LocalCluster(n_workers=1, host="127.0.0.1", protocol="tcp", processes=False,
                              dashboard_address=None, silence_logs=False) as local:
    with cluster(local.scheduler_address) as (executor, _):
        executor._client.loop.add_callback(lambda: 1 / 0)
        executor.submit(int).result()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "Traceback" not in run.stderr


def test_a_worker_that_dies_is_a_clear_error():
    parent = os.getpid()
    with pytest.raises(sparring.SparringError, match=r"workers were lost.*status 7"):
        sparring.match(
            "race-to-21",
            lambda seen, mask: 0 if os.getpid() == parent else os._exit(7),
            "random",
            workers=2,
        )


def test_compiled_agents_need_no_processes_and_ctrl_c_stops_their_threads(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    play = functools.partial(sparring.match, "reversegam", "search:depth=3", "worst", games=300)
    assert play(workers=2) == play()
    threading.Timer(
        0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    ).start()
    with pytest.raises(KeyboardInterrupt):
        sparring.match("reversegam", "search:depth=14", "search:depth=14", workers=2)


def test_workers_that_live_on_see_a_changed_file(tmp_path):
    path, scores = tmp_path / "my.py", []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for choice in ("0", "(21 - observation.argmax()) % 3 // 2"):
            path.write_text(f"def policy(observation, mask):\n    return {choice}")
            players = "race-to-21", f"{path}:policy", "random"
            scores.append(sparring.match(*players, games=100, executor=pool).score)
            assert scores[-1] == sparring.match(*players, games=100).score
    assert scores[0] != scores[1]


FAILS_IN_A_WORKER = """
import os
def policy(observation, mask):
    return deep_inside()
def deep_inside():
    return 0 // (os.getpid() == {})
"""


@pytest.mark.parametrize("where", ["here", "workers", "cluster"])
def test_a_policys_traceback_is_shown_when_asked_for(tmp_path, capsys, request, where):
    (path := tmp_path / "my.py").write_text(
        FAILS_IN_A_WORKER.format(os.getpid() * (where != "here"))
    )
    command = ["match", "race-to-21", f"{path}:policy", "random"]
    command += ["--workers", "2"] * (where == "workers")
    if where == "cluster":
        command += ["--cluster", request.getfixturevalue("dask_cluster").scheduler_address]
    for flags in (["--traceback"], []):
        with pytest.raises(SystemExit, match="2"):
            main(command + flags)
        errors = capsys.readouterr().err
        assert ("line 6, in deep_inside" in errors) == bool(flags)
        assert ("Add --traceback" in errors) != bool(flags)


@pytest.mark.parametrize("name", [n for n in sparring.__all__ if re.search("Error|Interrupted", n)])
def test_every_error_pickles_with_its_finished_part(name):
    pytest.importorskip("distributed")  # Which changes how errors pickle.
    error = getattr(sparring, name)("why")
    error.partial = [1]
    twin = pickle.loads(pickle.dumps(error))
    assert (type(twin), twin.args, twin.partial) == (type(error), error.args, [1])
    assert error.__reduce__()[0](*error.__reduce__()[1]).args == error.args


def test_a_policy_that_reads_its_input_takes_no_task():
    parent = os.getpid()

    def reading(observation, mask):
        assert os.getpid() == parent or sys.stdin.read() == ""
        return mask.argmax()

    assert sparring.match("race-to-21", reading, "random", games=4, workers=2).games == 4
