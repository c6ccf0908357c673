"""Where compiled kernels are kept between runs. Any trouble there costs only a compilation."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching

from sparring.core.source_digest import digest

_COMPILED = ("core", "envs", "agents")  # The packages with compiled code, or constants it freezes.


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Numba's own cache, and behind it the one that came with a read-only installation."""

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
