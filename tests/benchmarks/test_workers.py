import functools
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

import sparring
from helpers import any_legal
from sparring.benchmarks.workers import Workers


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
    assert cli(*command, "--cluster", dask_cluster.scheduler_address) == cli(*command)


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
