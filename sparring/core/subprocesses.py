"""Ending the programs that we start, each of which leads a process group of its own."""

import atexit
import contextlib
import os
import signal
import subprocess
from typing import Any

_WATCH = "read _; kill -KILL -$0"


_running = dict[subprocess.Popen[Any], tuple[int, subprocess.Popen[bytes] | None]]()
"""Each child's parent and watchdog. A fork inherits this table, but must end none of them."""


def adopt(process: subprocess.Popen[Any]) -> None:
    """End the child when this process ends. A watchdog does so even if this one is killed."""
    watchdog = None
    with contextlib.suppress(OSError):  # There may be no shell.
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    _running[process] = os.getpid(), watchdog


def close_input(process: subprocess.Popen[Any]) -> None:
    """Close the child's input, so that it exits."""
    with contextlib.suppress(OSError, ValueError):
        if process.stdin:
            process.stdin.close()


def end(process: subprocess.Popen[Any], patience: float = 0.2) -> None:
    """Give the child a moment to exit, then kill it and whatever it has started."""
    close_input(process)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(patience)
    with contextlib.suppress(OSError, AttributeError):  # It has gone, or this is Windows.
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    if watchdog := _running.pop(process, (0, None))[1]:
        watchdog.kill()
        watchdog.communicate()


def end_if_ours(process: subprocess.Popen[Any]) -> None:
    if _running.get(process, (0, None))[0] == os.getpid():
        end(process)


@atexit.register
def end_all() -> None:
    for process in list(_running):
        end_if_ours(process)
