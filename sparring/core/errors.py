"""The errors that users can cause, and the checks that several callers share."""

import difflib
import numbers
from collections.abc import Collection
from typing import Any

import gymnasium


class SparringError(ValueError):
    """Bad input. The command line shows these as one line, without a traceback."""


class IllegalMoveError(SparringError):
    """A move that the rules forbid in this position."""


class PositionError(SparringError):
    """Text that describes no position of the game."""


class PolicyError(SparringError):
    """A user's policy raised, or returned something that is not an action."""


class ResetNeededError(SparringError, gymnasium.error.ResetNeeded):
    """An environment was used before `reset`, or stepped after the end of its game."""


class TimeLimitError(SparringError, TimeoutError):
    """The solver ran out of time, so it has no exact answer."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a long run. `partial` is the result of the part that had finished."""

    def __init__(self, partial: Any) -> None:
        super().__init__()
        self.partial = partial


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or refuse it unless it is one from `low` to `high`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    bounds = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
    raise SparringError(f"{name} must be a whole number {bounds}, not {brief(value)}")


def positive_seconds(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 < float(value) < float("inf"):
        return float(value)
    raise SparringError(f"{name} must be a number of seconds above 0, not {brief(value)}")


def probability(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1:
        return float(value)
    raise SparringError(f"{name} must be a number from 0 to 1, not {brief(value)}")


def one_of(kind: str, value: object, known: Collection[str]) -> str:
    """Return `value` if it is among `known`; otherwise refuse it and suggest the nearest."""
    if isinstance(value, str) and value in known:
        return value
    nearest = difflib.get_close_matches(str(value)[:100].lower(), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    raise SparringError(f"unknown {kind} {brief(value)}: {hint}")


def brief(value: object) -> str:
    """A repr that fits in a one-line message."""
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else text[:77] + "..."
