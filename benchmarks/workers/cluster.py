"""Dask clusters."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

from sparring.core.errors import SparringError, require_extra

_CONNECT_SECONDS, FIRST_WORKER_SECONDS, LOST_WORKERS_SECONDS = 5, 600, 30


@contextlib.contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the Dask cluster at `address`, and how many threads the cluster has."""
    with require_extra("cluster", "Dask"):
        from distributed import Client
    _silence_dask()
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SparringError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        executor = client.get_executor(pure=False)
        watch = Watch(executor, FIRST_WORKER_SECONDS)
        while not (threads := watch.threads()):
            time.sleep(0.2)
        yield executor, threads
    finally:
        with contextlib.suppress(Exception):  # The scheduler may be gone.
            client.close(timeout=_CONNECT_SECONDS)


def _silence_dask() -> None:
    """We say what went wrong. Dask gives some loggers levels of their own, so set every one."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("distributed", "tornado", "asyncio", "concurrent"):
            logging.getLogger(name).setLevel(logging.CRITICAL)


class Watch:
    """Dask waits for ever, and in silence, for workers. Any other executor is left alone."""

    def __init__(self, executor: Executor | None, patience: float | None = None) -> None:
        self._client: Any = getattr(executor, "_client", None)
        self._patience = patience or LOST_WORKERS_SECONDS
        self._empty_since: float | None = None

    def threads(self) -> int:
        """How many the cluster has. Raises once it has had none for too long."""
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
