"""Local worker processes, which live exactly as long as the pipe from their parent is open.

So they never outlive it, however it ends. They neither fork nor import the caller's script.

That is why this is not loky, which also sends lambdas. With loky 3.7, the workers of a parent that
is killed stay for ever, with their models in memory; and on a machine with neither psutil nor
pgrep, as in a slim container, Ctrl-C hangs. The tests of lost work show both.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from typing import IO, Any

import cloudpickle

from sparring.core import subprocesses
from sparring.core.errors import SparringError
from sparring.core.validation import brief

# The tasks' pipe is moved off the standard input. On Windows, a library that touches that as it
# loads would wait for ever behind the thread that reads it.
_START = (
    "import os, pickle, sys; pipe = os.fdopen(os.dup(0), 'rb'); "
    "os.dup2(os.open(os.devnull, os.O_RDONLY), 0); sys.path[:] = pickle.load(pipe); "
    f"from {__name__} import serve; serve(pipe)"
)


@contextlib.contextmanager
def local_processes(count: int) -> Iterator[Callable[[Callable[[], Any]], Any]]:
    """Yields `submit(task)`. A thread for each process hands it a task and waits for the answer."""
    started, idle = list[subprocess.Popen[bytes]](), queue.SimpleQueue[subprocess.Popen[bytes]]()

    def call(task: Callable[[], Any]) -> Any:
        message, process = pickle.dumps(task), idle.get()
        try:
            _send(process.stdin, message)
            failed, answer = pickle.loads(pickle.load(process.stdout))  # type: ignore[arg-type]
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise BrokenExecutor(f"a process ended with status {process.wait()}") from None
        finally:
            idle.put(process)
        if failed:
            raise answer
        return answer

    threads = ThreadPoolExecutor(count)
    try:
        for _ in range(count):
            started.append(_start())
            idle.put(started[-1])
        yield lambda task: threads.submit(call, task)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for process in started:
            subprocesses.close_input(process)
        for process in started:
            subprocesses.end(process, patience=2)
        threads.shutdown()
        for process in started:
            process.stdout.close()  # type: ignore[union-attr]


def _start() -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _START],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"OMP_NUM_THREADS": "1"} | os.environ,
        start_new_session=True,  # Ctrl-C is the parent's to handle.
    )
    _send(process.stdin, sys.path)
    return process


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe
    pickle.dump(message, pipe)
    pipe.flush()


def serve(pipe: IO[bytes]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers, tasks = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[bytes]()
    os.dup2(2, 1)  # What a policy prints must not be taken for an answer.

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                tasks.put(pickle.load(pipe))
        subprocesses.end_all()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            answer = cloudpickle.dumps((False, pickle.loads(tasks.get())()))
        except Exception as error:
            sent = error
            if not isinstance(error, SparringError | MemoryError):  # It might not unpickle.
                sent = SparringError(f"a worker raised {brief(error)}")
                vars(sent)["worker_traceback"] = vars(error).get("worker_traceback")
            answer = pickle.dumps((True, sent))
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            _send(answers, answer)
