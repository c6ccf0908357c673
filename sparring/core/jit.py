"""The decorators through which all code is compiled, and the compiler and cache behind them.

Compiled functions allocate nothing and run without Numba's reference counting, which makes
them quicker to compile and to call: the caller passes in the arrays to fill. They compile on
their first call, never on import.

The classes here override Numba's private methods, so pyproject.toml bounds its version.
"""

import contextlib
import functools
import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import caching
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from sparring.core.errors import SparringError
from sparring.core.source_digest import digest

Function = TypeVar("Function", bound=Callable[..., Any])


_COMPILED = ("core", "games", "agents", "envs")  # These hold compiled code, or its constants.


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba's compiler, without the work that it would repeat."""

    def __init__(self, typing_context: Any, *rest: Any) -> None:
        super().__init__(typing_context, *rest)
        self.state.typingctx = _memoizing(typing_context)

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects that stay alive, so collecting only wastes time."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class HelperCompiler(KernelCompiler):
    """The compiler of a function that only other compiled code calls."""

    def __init__(self, typing_context: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing_context, target, _HelperLibrary(target.codegen(), "helper"), *rest)


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Numba optimises each function with all that it calls, and makes machine code of the whole, so
    a search's leaf is compiled again at every level above it. Here only the kernel on top is."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        for_callers = self._get_module_for_linking()
        # Numba still wants to load something, and to write to the function's environment there.
        variables = (each for each in for_callers.global_variables if "NumbaEnv" in each.name)
        self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))
        super()._finalize_final_module()


class _MemoizingContext:
    """Numba types each operator and call afresh in every pass over a function, and makes more
    passes for each recursive call. This context does each once."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = function, tuple(arguments), tuple(dict(keywords).items())
        if self._signatures.get(call) is None:
            self._signatures[call] = self._context.resolve_function_type(
                function, arguments, keywords
            )
        return self._signatures[call]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


_memoizing = functools.cache(_MemoizingContext)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Numba's own cache, and then that of a read-only installation. Any error means a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, *arguments: Any) -> Any:
        found = (_attempt(cache, cache.load_overload, arguments) for cache in self._caches)
        return next(filter(None, found), None)

    def save_overload(self, *arguments: Any) -> None:
        for cache in self._caches[:1]:
            _attempt(cache, cache.save_overload, arguments)

    @functools.cached_property
    def _caches(self) -> list[Any]:
        caches = []
        for make in (caching.FunctionCache, _read_only_cache):
            # There may be nowhere to write, or Numba may have changed.
            with contextlib.suppress(RuntimeError, OSError, AttributeError):
                index = (cache := make(self._function))._cache_file
                # Numba stamps a cache with the function's own file only, so that editing a callee
                # elsewhere would leave stale code behind.
                index._source_stamp = (index._source_stamp, digest(*_COMPILED))
                caches.append(cache)
        return caches


def _attempt(cache: Any, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return method(*arguments)
    except Exception:
        with contextlib.suppress(OSError):  # The index may be damaged, or name stale code.
            Path(cache._cache_file._index_path).unlink()
        return None


def _read_only_cache(function: Callable[..., Any]) -> Any:
    """Numba passes over a folder that it cannot write to, as in many a cluster's containers."""
    locators = [
        type(each.__name__, (each,), {"ensure_cache_path": lambda _: None})
        for each in (caching.UserProvidedCacheLocator, caching.InTreeCacheLocator)
    ]
    impl = type("Impl", (caching.CompileResultCacheImpl,), {"_locator_classes": locators})
    return type("Cache", (caching.FunctionCache,), {"_impl_class": impl})(function)


_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_FOR_HELPERS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, require_jit)
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def require_jit(*_: object) -> None:
    if numba.config.DISABLE_JIT:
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
