"""Ending the programs that we start, each of which leads a process group of its own."""

import atexit
import contextlib
import os
import signal
import subprocess
from typing import Any

running = dict[subprocess.Popen[Any], int]()
"""Those to end when we do, each with the process that started it: a fork must leave them be."""


def close_input(process: subprocess.Popen[Any]) -> None:
    """Which asks it to leave."""
    with contextlib.suppress(OSError, ValueError):
        if process.stdin:
            process.stdin.close()


def end(process: subprocess.Popen[Any], patience: float = 0.2) -> None:
    """Give it a moment to leave, then kill it and whatever it has started."""
    close_input(process)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(patience)
    with contextlib.suppress(OSError, AttributeError):  # It has gone, or this is Windows.
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    running.pop(process, None)


def end_if_ours(process: subprocess.Popen[Any]) -> None:
    if running.get(process) == os.getpid():
        end(process)


@atexit.register
def end_all() -> None:
    for process in list(running):
        end_if_ours(process)
