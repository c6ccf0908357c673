"""The errors that users can cause."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import gymnasium


class SparringError(ValueError):
    """Bad input. The command line shows these as one line, without a traceback.

    Attributes:
        partial: If it ended a long run, the result of the part that had finished; otherwise None.

    Examples:
        >>> try:
        ...     sparring.make_game("reversgam")
        ... except sparring.SparringError as error:
        ...     print(error)
        unknown game 'reversgam': did you mean 'reversegam'?
    """

    partial: Any = None


class KeywordError(SparringError, TypeError):
    """An unknown keyword. TorchRL tries some, and goes on only after Python's own kind of error."""


class IllegalMoveError(SparringError):
    """A move that the rules forbid in this position."""


class PositionError(SparringError):
    """Text that describes no position of the game."""


class PolicyError(SparringError):
    """A user's policy raised, or returned something that is not an action."""


class ResetNeededError(SparringError, gymnasium.error.ResetNeeded):
    """An environment was used before `reset`, or stepped after the end of its game."""


class TimeLimitError(SparringError, TimeoutError):
    """A search or a grade ran out of time."""

    def __new__(cls, *arguments: object) -> Self:
        """Dask unpickles errors through `__new__`, and ValueError's would refuse."""
        return TimeoutError.__new__(cls, *arguments)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a long run.

    Args:
        partial: The result of the part that had finished, which is kept as that attribute.
    """

    def __init__(self, partial: Any = None) -> None:
        super().__init__()
        self.partial = partial


@contextlib.contextmanager
def require_extra(extra: str, library: str) -> Iterator[None]:
    """Put round an import, this says how to install what is missing."""
    try:
        yield
    except ImportError as error:
        raise SparringError(
            f'{library} is not installed: run pip install ".[{extra}]" in Sparring\'s folder'
        ) from error
