"""Giving public classes and functions the names by which users, and pickles, know them."""

from typing import Any, TypeVar

Public = TypeVar("Public", bound=Any)


def public(thing: Public) -> Public:
    """Name it `sparring.NAME`, wherever it is defined. List it in `sparring/__init__.pyi` too."""
    thing.__module__ = "sparring"
    return thing


def public_type(kind: Public) -> Public:
    """Name a class `sparring.types.NAME`. List it in `sparring/types.pyi` too."""
    kind.__module__ = "sparring.types"
    return kind
