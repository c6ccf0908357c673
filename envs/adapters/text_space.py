"""The Gymnasium space of all strings, and how `AsyncVectorEnv` passes them between processes."""

import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector import utils

from sparring.core.errors import SparringError

_MOST_BYTES, _LENGTH_BYTES = 1 << 18, 4


class AnyText(spaces.Text):
    """Holds every string. Its length and characters only shape what `sample` gives."""

    def __init__(self) -> None:
        super().__init__(4096, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        """Whether it is a string."""
        return isinstance(x, str)


class _SharedTexts(Sequence[Any]):
    """Gymnasium reads shared memory only once, and then copies what it got for each step.

    So its own tuple of strings never changes. This decodes the memory whenever it is looked at.
    """

    def __init__(self, buffers: list[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        buffer = self._buffers[index]
        end = _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES])
        return buffer[_LENGTH_BYTES:end].decode(errors="surrogatepass")

    def __deepcopy__(self, _: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(AnyText)
def _create(_: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return [ctx.RawArray("c", _LENGTH_BYTES + _MOST_BYTES) for _ in range(n)]


@utils.read_from_shared_memory.register(AnyText)
def _read(_: AnyText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@utils.write_to_shared_memory.register(AnyText)
def _write(_: AnyText, index: int, value: str, shared_memory: Any) -> None:
    encoded = value.encode(errors="surrogatepass")
    if len(encoded) > _MOST_BYTES:
        raise SparringError(
            f"a prompt of over {_MOST_BYTES:,} bytes does not fit in shared memory: give "
            "AsyncVectorEnv shared_memory=False"
        )
    shared_memory[index].raw = len(encoded).to_bytes(_LENGTH_BYTES) + encoded
