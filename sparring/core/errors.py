"""The errors that users can cause."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import gymnasium

from sparring.core.public import public, public_type


@public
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


@public_type
class KeywordError(SparringError, TypeError):
    """An unknown keyword. It is a TypeError too, since TorchRL tries keywords and catches that."""


@public
class IllegalMoveError(SparringError):
    """A move that the rules forbid in this position."""


@public
class PositionError(SparringError):
    """Text that describes no position of the game."""


@public
class PolicyError(SparringError):
    """A user's policy raised, or returned something that is not an action."""


@public_type
class ResetNeededError(SparringError, gymnasium.error.ResetNeeded):
    """An environment was used before `reset`, or stepped after the end of its game."""


@public
class TimeLimitError(SparringError, TimeoutError):
    """A search or a grade ran out of time."""

    def __new__(cls, *arguments: object) -> Self:
        """Dask unpickles errors through `__new__`, and ValueError's would refuse."""
        return TimeoutError.__new__(cls, *arguments)


@public_type
class RowError(SparringError, IndexError):
    """A row that a state does not have."""


@public_type
class NotInvertibleError(SparringError):
    """The rules have no way back from an observation to a board."""


@public_type
class TooLargeError(SparringError):
    """The search does not fit in the solver's memory."""


@public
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
    """Turn an ImportError in the block into advice on installing the extra."""
    try:
        yield
    except ImportError as error:
        raise SparringError(
            f'{library} is not installed: run pip install ".[{extra}]" in Sparring\'s folder'
        ) from error
