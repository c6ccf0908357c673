"""Import paths that earlier releases' manuals and pickles name. They are all plain modules."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any


def old_modules(package: str) -> str:
    """The folder of the modules that have left this package, for the end of its `__path__`."""
    return str(Path(__file__).parents[1] / "released" / "modules" / package)


def old_names(module: str, **homes: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for the names that have left it. Each is given its new module."""

    def look_up(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return look_up
