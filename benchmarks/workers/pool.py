"""Running chunks of work in order: here, on local processes, or on any `Executor`."""

import contextlib
import functools
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from typing import Any, TypeAlias

from sparring.benchmarks.workers.cluster import Watch
from sparring.benchmarks.workers.processes import local_processes
from sparring.benchmarks.workers.tasks import Result, Task, other_version, version
from sparring.core.errors import SparringError
from sparring.core.interrupts import Deadline, stop_searches_when
from sparring.core.validation import brief, flag, whole_number

Run: TypeAlias = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]

MAX_WORKERS = 4096
_CHUNKS_PER_WORKER, _LOOK_UP_SECONDS = 4, 1.0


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
        frugal: bool = False,
    ) -> contextlib.closing[Generator[Result, None, None]]:
        """Each chunk's result, in order. `warm_up` compiles here what the workers will need."""

        def results() -> Generator[Result, None, None]:
            with self.started(warm_up, deadline, threads, frugal) as run:
                yield from run(chunks)

        return contextlib.closing(results())

    @contextlib.contextmanager
    def started(
        self,
        warm_up: Callable[[], object],
        deadline: Deadline | None = None,
        threads: bool = False,
        frugal: bool = False,
    ) -> Iterator[Run]:
        """Yields `run(chunks)`, to be called again and again on the same workers.

        Work that releases the GIL may ask for `threads`, which unlike processes start at once.
        Work that costs money asks to be `frugal`: with only one chunk under way for each worker,
        little is wasted if the run ends early.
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
            room = count if frugal else _CHUNKS_PER_WORKER * count
            queue = _Queue(submit, room, Watch(self.executor), deadline or Deadline(None))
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


class _Queue:
    def __init__(
        self, submit: Callable[..., Future[Any]], room: int, watch: Watch, deadline: Deadline
    ) -> None:
        self._submit, self._room = submit, room
        self._watch, self._deadline, self._in_flight = watch, deadline, deque[Future[Any]]()

    def in_order(self, chunks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        for chunk in chunks:
            with _explained():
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
        while not first.done() and not futures.wait([first], _LOOK_UP_SECONDS).done:
            self._watch.threads()
            self._deadline.left()
        with _explained():
            if (error := first.exception()) and "worker_traceback" in vars(error):
                error.__cause__ = vars(error).pop("worker_traceback")
            return self._in_flight.popleft().result()


@contextlib.contextmanager
def _explained() -> Iterator[None]:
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
