"""The decorators through which all code is compiled.

Compiled functions allocate nothing and run without Numba's reference counting, which makes
them quicker to compile and to call: the caller passes in the arrays to fill. They compile on
their first call, never on import.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from sparring.core.errors import SparringError
from sparring.core.source_digest import digest

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILED = ("core", "envs", "agents")  # The packages with compiled code, or constants it freezes.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse)
    compile_ = numba.njit(nogil=True, **_OPTIONS)
    try:
        dispatcher = compile_(function)
        dispatcher.enable_caching()
        dispatcher._cache = _ForgivingCache(dispatcher._cache)
    except (RuntimeError, OSError, AttributeError):  # Nowhere to write, or Numba has changed.
        dispatcher = compile_(function)
    return cast(Function, dispatcher)


class _ForgivingCache:
    """Numba's cache of one function, where any trouble costs only a compilation."""

    def __init__(self, cache: Any) -> None:
        self._cache, index = cache, cache._cache_file
        self._index = Path(index._index_path)
        # Numba stamps a cache with the function's own file only, so that editing a callee
        # elsewhere would leave stale code behind.
        index._source_stamp = (index._source_stamp, digest(*_COMPILED))

    def load_overload(self, *arguments: Any) -> Any:
        return self._try(self._cache.load_overload, arguments)

    def save_overload(self, *arguments: Any) -> None:
        self._try(self._cache.save_overload, arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def _try(self, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return method(*arguments)
        except Exception:
            with contextlib.suppress(OSError):  # The index may be damaged, or name stale code.
                self._index.unlink()
            return None


def _refuse(*_: object) -> None:
    raise SparringError("Sparring runs only as compiled code: unset NUMBA_DISABLE_JIT")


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
    # Left unsaid, `forceinline` would be inherited from whichever caller is compiled first.
    compile_ = numba.njit(forceinline=False, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_(function))
