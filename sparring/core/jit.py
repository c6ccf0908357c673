"""The decorators through which all code is compiled.

Compiled functions allocate nothing and run without Numba's reference counting, which makes
them quicker to compile and to call: the caller passes in the arrays to fill. They compile on
their first call, never on import.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        dispatcher.enable_caching()
        # Numba stamps a cache with the function's own file only, so that editing a callee
        # elsewhere would leave stale code behind.
        index = dispatcher._cache._cache_file
        index._source_stamp = (index._source_stamp, _sources_digest())
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only other compiled functions call, into their bodies."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def subroutine(function: Function) -> Function:
    """Like `inline`, but called rather than copied, so it may be large or call itself.

    Every call to a recursive one must pass the same types, with no literals: a second
    specialisation crashes the next process that loads it from the cache.
    """
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


@functools.cache
def _sources_digest() -> str:
    """A hash of every module that holds compiled code, or constants that it freezes."""
    digest = hashlib.sha256()
    core = Path(__file__).parent
    envs, agents = (
        Path(str(resources.files(f"sparring.{folder}"))) for folder in ("envs", "agents")
    )
    for folder in (core, envs, agents):
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
