"""Carrying work to other processes, which must hold the same Sparring."""

import dataclasses
import functools
import pickle
import sys
import traceback
import uuid
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import cloudpickle

from sparring.core.errors import SparringError
from sparring.core.source_digest import digest
from sparring.core.validation import brief

Result = TypeVar("Result")
Job = TypeVar("Job")


class SharedJob(Generic[Job]):
    """A job for other processes. It may hold lambdas, and is pickled once for all its chunks."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._token = uuid.uuid4()  # Each run unpickles anew, since the job's files may change.

    def chunk(self, function: Callable[..., Result], *arguments: object) -> Callable[..., Result]:
        """Return a picklable callable that runs `function(job, *arguments)`."""
        return functools.partial(_call, self, function, *arguments)

    @functools.cached_property
    def _pickled(self) -> bytes | str:
        try:
            pickled: bytes = cloudpickle.dumps(self.job)
        except Exception as error:
            return brief(error)
        return pickled

    def __reduce__(self) -> Any:
        return _ReceivedJob, (self._pickled, self._token)


@dataclasses.dataclass(frozen=True)
class _ReceivedJob:
    """A job that unpickles inside its task, so that a failure is reported as the task's error."""

    pickled: bytes | str
    token: uuid.UUID

    @property
    def job(self) -> Any:
        if isinstance(self.pickled, str):
            raise SparringError(
                f"cannot send a policy to other processes ({self.pickled}): "
                "name it as file.py:function, or use one worker"
            )
        return _unpickle(self.pickled, self.token)


@functools.lru_cache(maxsize=4)
def _unpickle(pickled: bytes, token: uuid.UUID) -> Any:
    return cloudpickle.loads(pickled)


def _call(carried: SharedJob[Any], function: Callable[..., Result], *arguments: object) -> Result:
    return function(carried.job, *arguments)


class Task(Generic[Result]):
    """A chunk of work. It travels as bytes, and calling `pickle.loads` on them is what runs it.

    So a scheduler needs no Sparring, and a worker with another version fails in an ordinary way.
    """

    def __init__(self, chunk: Callable[[], Result]) -> None:
        self._chunk = chunk

    def __call__(self) -> Result:
        return self._chunk()

    def __reduce__(self) -> Any:
        call = _Call(version(), cloudpickle.dumps(self._chunk))
        return functools.partial, (pickle.loads, pickle.dumps(call))


class WorkerTraceback(Exception):
    """The traceback of an error that arose in another process."""


@dataclasses.dataclass
class _Call:
    version: str
    chunk: bytes

    def __reduce__(self) -> Any:
        return run, (self.version, self.chunk)


def run(expected: str, chunk: bytes) -> Any:
    """Other versions call this too, so its name and its arguments must not change."""
    if version() != expected:
        raise other_version(f"Sparring {version()}", expected)
    try:
        return pickle.loads(chunk)()
    except Exception as error:  # A pickle keeps an error's attributes, but not its cause.
        vars(error)["worker_traceback"] = WorkerTraceback(f"\n{traceback.format_exc().rstrip()}")
        raise


def version() -> str:
    """Return the version with a hash of the source, since two clones may share a version."""
    packages = "core", "games", "agents", "envs", "benchmarks"
    hashed = digest(*packages, suffixes=(".py", ".npz", ".txt"))
    return f"{sys.modules['sparring'].__version__} ({hashed[:7]})"


def other_version(found: str, expected: str) -> SparringError:
    return SparringError(
        f"a worker has {found}, not {expected}, which could change the results: "
        "install the same version everywhere"
    )
