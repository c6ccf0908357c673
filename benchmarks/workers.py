"""Running chunks of work in order: here, on local processes, or on any `Executor`."""

import contextlib
import dataclasses
import functools
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from typing import Any, Generic, TypeVar

import cloudpickle

from sparring.core.errors import SparringError
from sparring.core.validation import brief, flag, whole_number

Result = TypeVar("Result")
Job = TypeVar("Job")

MAX_WORKERS = 4096
_CHUNKS_PER_WORKER = 4
_CONNECT_SECONDS, _WAIT_FOR_WORKER_SECONDS = 5, 600


class Portable(Generic[Job]):
    """Carries a job to other processes: lambdas and all, and pickled once for all its chunks."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @functools.cached_property
    def _pickled(self) -> bytes | str:
        try:
            pickled: bytes = cloudpickle.dumps(self.job)
        except Exception as error:
            return brief(error)
        return pickled

    def __reduce__(self) -> Any:
        return _Arrived, (self._pickled,)


@dataclasses.dataclass(frozen=True)
class _Arrived:
    """Opens inside the task, so that a failure at either end is reported as that task's error."""

    pickled: bytes | str

    @property
    def job(self) -> Any:
        if isinstance(self.pickled, str):
            raise SparringError(
                f"cannot send a policy to other processes ({self.pickled}): "
                "name it as file.py:function, or use one worker"
            )
        return _unpickle(self.pickled)


_unpickle = functools.lru_cache(maxsize=4)(cloudpickle.loads)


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
        self, chunks: Iterable[Callable[[], Result]], warm_up: Callable[[], object]
    ) -> contextlib.closing[Generator[Result, None, None]]:
        """Each chunk's result, in order. `warm_up` compiles here what the workers will need."""
        return contextlib.closing(self._results(chunks, warm_up))

    def _results(
        self, chunks: Iterable[Callable[[], Result]], warm_up: Callable[[], object]
    ) -> Generator[Result, None, None]:
        if self.executor is None and self.count == 1:
            yield from (chunk() for chunk in chunks)
            return
        warm_up()
        in_flight: deque[Future[Result]] = deque()
        if self.executor is None:
            with _local_processes(self.count) as executor:
                yield from _in_order(executor, chunks, self.count, in_flight)
            return
        try:
            workers = max(self.count, os.cpu_count() or 1)
            yield from _in_order(self.executor, chunks, workers, in_flight)
        finally:  # The executor is the caller's, and lives on.
            for future in in_flight:
                future.cancel()


def _in_order(
    executor: Executor,
    chunks: Iterable[Callable[[], Result]],
    workers: int,
    in_flight: deque[Future[Result]],
) -> Iterator[Result]:
    try:
        for chunk in chunks:
            in_flight.append(executor.submit(chunk))
            if len(in_flight) >= _CHUNKS_PER_WORKER * workers:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()
    except (BrokenExecutor, CancelledError) as error:
        raise SparringError(f"the workers were lost: {brief(error)}") from error


@contextlib.contextmanager
def _local_processes(workers: int) -> Iterator[Executor]:
    """Loky's processes neither fork nor need the caller's script to guard its `__main__`."""
    import loky

    executor = loky.ProcessPoolExecutor(
        workers,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),  # Ctrl-C is the parent's to handle.
        env={"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")},
    )
    try:
        yield executor
    finally:
        executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the Dask cluster at `address`, and how many threads the cluster has."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SparringError(
            'Dask is not installed: run pip install ".[cluster]" in Sparring\'s folder'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SparringError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            raise SparringError(f"the Dask scheduler at {address} has no workers") from None
        try:
            yield client.get_executor(pure=False), min(sum(client.nthreads().values()), MAX_WORKERS)
        except KilledWorker as error:
            raise SparringError("one chunk of the work kept killing Dask's workers") from error
