"""Stopping long work cleanly."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import Interrupted, TimeLimitError

Result = TypeVar("Result")

GRACE_SECONDS = 5.0
"""For this long after a signal, others are ignored: a second Ctrl-C must not spoil the saving."""
_POLL_SECONDS = 0.1
_thread = threading.local()


class _Guard:
    """Turns the first signal into KeyboardInterrupt, and lets the clean-up after it finish."""

    def __init__(self) -> None:
        self.holds = 0
        self.pending: BaseException | None = None
        self.signal: int | None = None
        self.first_at = 0.0

    def __call__(self, number: int, _: object) -> None:
        if self.signal is not None and time.monotonic() - self.first_at < GRACE_SECONDS:
            return
        is_first, self.signal, self.first_at = self.signal is None, number, time.monotonic()
        if not (is_first and self.holds):
            raise KeyboardInterrupt
        self.pending = KeyboardInterrupt()


_guards = list[_Guard]()  # It holds the main thread's guard, while there is one.


@contextlib.contextmanager
def guarded(*numbers: int) -> Iterator[_Guard]:
    """Guard against these signals, except any that the program handles or ignores itself."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or _guards:
        yield _guards[0] if in_main else _Guard()
        return
    usual = (signal.SIG_DFL, signal.default_int_handler)
    _guards.append(guard := _Guard())
    before = {n: signal.signal(n, guard) for n in numbers if signal.getsignal(n) in usual}
    try:
        yield guard
    finally:
        _guards.clear()
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold a first signal back until the block ends, so that it is not left half done."""
    with guarded(signal.SIGINT) as guard:
        guard.holds += 1
        try:
            yield
        finally:
            guard.holds -= 1
        if guard.pending and not guard.holds:
            stop, guard.pending = guard.pending, None
            raise stop


def raise_afterwards(error: BaseException) -> None:
    """Raise the error at the end of the enclosing `uninterrupted` block."""
    with uninterrupted(), guarded() as guard:
        guard.pending = guard.pending or error


@contextlib.contextmanager
def keep_partial_result(finished: Callable[[], object]) -> Iterator[None]:
    """However the block fails, its exception carries `finished()` as `partial`, if there is any."""
    with guarded(signal.SIGINT):
        try:
            yield
        except KeyboardInterrupt as stop:
            partial = finished()
            again = KeyboardInterrupt() if partial is None else Interrupted(partial)
            for note in getattr(stop, "__notes__", ()):
                again.add_note(note)
            raise again from None
        except Exception as error:
            vars(error)["partial"] = finished()
            raise


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._began = seconds, time.monotonic()

    def left(self) -> float | None:
        """The seconds that are left, or None if there is no limit. It raises once time is up."""
        if self._seconds is None:
            return None
        if (left := self._began + self._seconds - time.monotonic()) <= 0:
            raise self.error()
        return left

    def error(self) -> TimeLimitError:
        return TimeLimitError(f"not finished within the time limit of {self._seconds:g} s")


def stop_searches_when(dismissed: threading.Event) -> None:
    """Make the event stop this thread's searches, since Ctrl-C reaches only the main thread."""
    _thread.dismissed = dismissed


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
    dismissed = getattr(_thread, "dismissed", None)
    end = time.monotonic() + (time_limit or math.inf)
    threading.Thread(target=run, daemon=True).start()
    try:
        while not (dismissed and dismissed.is_set()):
            if wait([outcome], min(_POLL_SECONDS, end - time.monotonic())).done:
                return outcome.result()
            if time.monotonic() >= end:
                raise TimeLimitError(f"not solved within the time limit of {time_limit:g} s")
        raise InterruptedError
    finally:
        stop[...] = 1
        outcome.exception()  # Waits, so that the memory is not in use when we return.
        stop[...] = 0
