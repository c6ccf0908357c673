"""What every result does: it prints as tables, draws a plot, and is saved as JSON."""

import json
import math
import platform
from abc import ABC, abstractmethod
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from sparring.benchmarks.reports import display
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.envs.spec import resolve

FORMAT = 1
_IF_UNUSUAL = {"numbered_by": "line", "resignations": (0, 0), "openings": None, "aliases": ()}


class Result(ABC):
    """A frozen dataclass that prints as tables, in a terminal and in Jupyter.

    It and its parts list their `_JSON_KEYS`, so that a new field does not change the format.
    """

    @abstractmethod
    def _blocks(self) -> list[display.Block]:
        """Its report."""

    def to_dict(self) -> dict[str, Any]:
        """The result as `--json` writes it."""
        return dict(plain(self))

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        raise SparringError('of solutions, only one with detail="all" has a plot')

    def __repr__(self) -> str:
        return display.as_text(self._blocks())

    def _repr_html_(self) -> str:
        return display.as_html(self._blocks())

    def __rich_console__(self, *_: object) -> Any:
        return display.for_terminal(self._blocks())

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        if not all(hasattr(self, name) for name in getattr(self, "__dataclass_fields__", ())):
            vars(self).update(resolve("sparring.released.pickles:fields_since_added")(self, fields))


def plain(value: Any) -> Any:
    if hasattr(value, "_JSON_KEYS"):
        keys = value._JSON_KEYS.split()
        keys += [key for key, usual in _IF_UNUSUAL.items() if getattr(value, key, usual) != usual]
        return {key: plain(getattr(value, key)) for key in keys}
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def write_json(path: Path, command: str, found: Iterable[Result]) -> None:
    versions = {name: metadata.version(name) for name in ("sparring", "numpy", "numba")}
    document = {
        "format": FORMAT,
        "command": command,
        "versions": versions | {"python": platform.python_version()},
        "results": list(map(plain, found)),
    }
    with files.replacing(path, text=True) as file:
        json.dump(document, file, indent=1, allow_nan=False)
        file.write("\n")
