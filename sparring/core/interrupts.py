"""Stopping long work cleanly."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import TimeLimitError

Result = TypeVar("Result")


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold a first Ctrl-C back until the block ends, so that it is not left half done."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def hold(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        pressed = signal.signal(signal.SIGINT, signal.default_int_handler) is not hold
    if pressed:
        raise KeyboardInterrupt


def run_stoppably(
    work: Callable[[], Result], stop: NDArray[np.int64], time_limit: float | None = None
) -> Result:
    """Run compiled `work`, which cannot see Ctrl-C, in a thread; set `stop` to end it early."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    stop[...] = 0
    threading.Thread(target=run, daemon=True).start()
    try:
        return outcome.result(time_limit and min(time_limit, threading.TIMEOUT_MAX))
    except TimeoutError:
        raise TimeLimitError(f"not solved within the time limit of {time_limit:g} s") from None
    finally:
        stop[...] = 1
        outcome.exception()  # Waits, so that the memory is not in use when we return.
        stop[...] = 0
