"""Running chunks of work in order: here, on local workers, on any `Executor` or on Dask."""

import contextlib
import functools
import logging
import operator
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from typing import Any, TypeAlias

from sparring.benchmarks.workers.processes import local_processes
from sparring.benchmarks.workers.tasks import Result, Task, other_version, version
from sparring.core.errors import SparringError, require_extra
from sparring.core.interrupts import Deadline, stop_searches_when
from sparring.core.validation import brief, flag, whole_number

Run: TypeAlias = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]

MAX_WORKERS = 4096
_CHUNKS_PER_WORKER, _POLL_SECONDS = 4, 1.0
_CONNECT_SECONDS, FIRST_WORKER_SECONDS, LOST_WORKERS_SECONDS = 5, 600, 30


class Workers:
    """Who does the work, and whether to show its progress."""

    def __init__(
        self, count: int = 1, executor: Executor | None = None, progress: bool = True
    ) -> None:
        self.count = whole_number("workers", count, 1, MAX_WORKERS)
        if executor is not None and not isinstance(executor, Executor):
            raise SparringError(
                f"executor must be a concurrent.futures.Executor, not {brief(executor)}"
            )
        self.executor, self.progress = executor, flag("progress", progress)

    def run(
        self,
        chunks: Iterable[Callable[[], Result]],
        warm_up: Callable[[], object],
        deadline: Deadline | None = None,
        threads: bool = False,
        is_paid: bool = False,
    ) -> contextlib.closing[Generator[Result, None, None]]:
        """Yield each chunk's result, in order. `warm_up` compiles what the workers will need."""

        def results() -> Generator[Result, None, None]:
            with self.started(warm_up, deadline, threads, is_paid) as run:
                yield from run(chunks)

        return contextlib.closing(results())

    @contextlib.contextmanager
    def started(
        self,
        warm_up: Callable[[], object],
        deadline: Deadline | None = None,
        threads: bool = False,
        is_paid: bool = False,
    ) -> Iterator[Run]:
        """Yields `run(chunks)`, to be called again and again on the same workers.

        Work that releases the GIL may ask for `threads`, which unlike processes start at once.
        If the work `is_paid` for, each worker has one chunk under way, so a stop wastes little.
        """
        if self.executor is None and self.count == 1:
            yield functools.partial(map, operator.call)
            return
        submit: Callable[..., Future[Any]]
        if self.executor is not None or not threads:
            warm_up()
        with contextlib.ExitStack() as stack:
            if self.executor is None:
                local = _local_threads if threads else local_processes
                submit, count = stack.enter_context(local(self.count)), self.count
            else:
                submit, count = self.executor.submit, max(self.count, os.cpu_count() or 1)
            room = count if is_paid else _CHUNKS_PER_WORKER * count
            queue = _Queue(submit, room, _Watchdog(self.executor), deadline or Deadline(None))
            stack.callback(queue.cancel)  # An executor is the caller's, and lives on.
            yield queue.in_order


@contextlib.contextmanager
def _local_threads(count: int) -> Iterator[Callable[..., Future[Any]]]:
    dismissed = threading.Event()
    pool = futures.ThreadPoolExecutor(count, initializer=stop_searches_when, initargs=(dismissed,))
    try:
        yield pool.submit
    finally:
        dismissed.set()
        pool.shutdown(cancel_futures=True)


class _Watchdog:
    """Notices a Dask cluster without workers, for which Dask would silently wait for ever."""

    def __init__(self, executor: Executor | None, patience: float | None = None) -> None:
        self._client: Any = getattr(executor, "_client", None)
        self._patience = patience or LOST_WORKERS_SECONDS
        self._empty_since: float | None = None

    def threads(self) -> int:
        """Count the cluster's threads, and raise once it has had none for too long."""
        if not hasattr(self._client, "nthreads"):
            return 1
        try:
            threads: int = sum(self._client.nthreads().values())
        except Exception as error:
            raise SparringError("the Dask scheduler was lost") from error
        if threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            print(
                f"The cluster has no workers: waiting {self._patience:g} s for one.",
                file=sys.stderr,
            )
        elif time.monotonic() - self._empty_since > self._patience:
            raise SparringError(f"the Dask cluster has had no workers for {self._patience:g} s")
        return threads


class _Queue:
    def __init__(
        self, submit: Callable[..., Future[Any]], room: int, watchdog: _Watchdog, deadline: Deadline
    ) -> None:
        self._submit, self._room, self._watchdog = submit, room, watchdog
        self._deadline, self._in_flight = deadline, deque[Future[Any]]()

    def in_order(self, chunks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        for chunk in chunks:
            with _explaining_errors():
                self._in_flight.append(self._submit(Task(chunk)))
            if len(self._in_flight) >= self._room:
                yield self._next()
        while self._in_flight:
            yield self._next()

    def cancel(self) -> None:
        for future in self._in_flight:
            future.cancel()

    def _next(self) -> Any:
        first = self._in_flight[0]
        while not first.done() and not futures.wait([first], _POLL_SECONDS).done:
            self._watchdog.threads()
            self._deadline.left()
        with _explaining_errors():
            if (error := first.exception()) and "worker_traceback" in vars(error):
                error.__cause__ = vars(error).pop("worker_traceback")
            return self._in_flight.popleft().result()


@contextlib.contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except SparringError:
        raise
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] == "sparring" or "'sparring" in str(error):
            raise other_version("an older Sparring or none", version()) from error
        raise SparringError(f"a worker lacks what a policy or a game needs: {error}") from error
    except Exception as error:
        is_dasks = type(error).__module__.startswith("distributed")
        if is_dasks or isinstance(error, BrokenExecutor | CancelledError):
            raise SparringError(f"the workers were lost: {brief(error)}") from error
        raise


@contextlib.contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor on the Dask cluster at `address`, and the cluster's count of threads."""
    with require_extra("cluster", "Dask"):
        from distributed import Client
    _silence_dask()
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SparringError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        executor = client.get_executor(pure=False)
        watchdog = _Watchdog(executor, FIRST_WORKER_SECONDS)
        while not (threads := watchdog.threads()):
            time.sleep(0.2)
        yield executor, threads
    finally:
        with contextlib.suppress(Exception):  # The scheduler may be gone.
            client.close(timeout=_CONNECT_SECONDS)


def _silence_dask() -> None:
    """Silence Dask, since we report its errors. Some of its loggers have levels of their own."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("distributed", "tornado", "asyncio", "concurrent"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
