"""Giving public classes and functions the names by which users know them."""

import sys
from typing import Any, TypeVar

Public = TypeVar("Public", bound=Any)


def public(thing: Public) -> Public:
    """Make pickles name it as `sparring.NAME`, or `sparring.types.NAME`, wherever it is defined."""
    is_exported = thing.__name__ in sys.modules["sparring"].__all__
    thing.__module__ = "sparring" if is_exported else "sparring.types"
    return thing
