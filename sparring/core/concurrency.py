"""Making slow calls side by side, whether the function is plain or async."""

import asyncio
import functools
import inspect
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_starting = threading.Lock()


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], most_at_once: int
) -> list[Result]:
    """Like `map`. After a failure no more calls begin, and it is raised once the others have ended.

    After Ctrl-C nothing is waited for, whereas `ThreadPoolExecutor` would wait at the exit.
    """
    if most_at_once == 1:
        return list(map(function, items))
    waiting, results, errors = deque(enumerate(items)), dict[int, Result](), list[BaseException]()

    def work() -> None:
        while True:
            try:
                number, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[number] = function(item)
            except BaseException as error:
                waiting.clear()
                errors.append(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in items[:most_at_once]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        waiting.clear()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(items))]


def awaited(value: Any) -> Any:
    """The value or, if it is awaitable, its result. The caller may be in a running event loop."""
    if not inspect.isawaitable(value):
        return value
    with _starting:
        loop = _event_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(_result_of(value), loop)
    try:
        return future.result()
    finally:
        future.cancel()


async def _result_of(awaitable: Awaitable[Result]) -> Result:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as stop:  # These would end the loop, and never arrive.
        raise RuntimeError(repr(stop)) from stop


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """Each process keeps one loop for good, since an async client is tied to its first loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
