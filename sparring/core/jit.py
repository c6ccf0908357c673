"""The decorators through which all code is compiled.

Compiled functions allocate nothing and run without Numba's reference counting, which makes
them quicker to compile and to call: the caller passes in the arrays to fill. They compile on
their first call, never on import.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from sparring.core.compiler import HelperCompiler, KernelCompiler
from sparring.core.errors import SparringError
from sparring.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_FOR_HELPERS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse)
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def _refuse(*_: object) -> None:
    raise SparringError("Sparring runs only as compiled code: unset NUMBA_DISABLE_JIT")


def inline(function: Function) -> Function:
    """Compile a function that only other compiled functions call, into their bodies."""
    return cast(Function, numba.njit(forceinline=True, **_FOR_HELPERS)(function))


def subroutine(function: Function) -> Function:
    """Like `inline`, but called rather than copied, so it may be large or call itself.

    Every call to a recursive one must pass the same types, with no literals: a second
    specialisation crashes the next process that loads it from the cache.
    """
    # Left unsaid, `forceinline` would be inherited from whichever caller is compiled first.
    return cast(Function, numba.njit(forceinline=False, **_FOR_HELPERS)(function))
