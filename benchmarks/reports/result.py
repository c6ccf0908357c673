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
from sparring.envs.spec import GameSpec, resolve

FORMAT = 1
# Keys that came after the format was fixed. Each is written only if it has another value than this.
_LATER_KEYS = {"numbered_by": "line", "resignations": (0, 0), "openings": None, "aliases": ()}


class Result(ABC):
    """A frozen dataclass that prints as tables, in a terminal and in Jupyter.

    A subclass is marked `@dataclass(frozen=True, repr=False)`, and writes `_blocks` and `plot`.
    It and its parts list their `_JSON_KEYS`, with spaces between, so that a new field does not
    change the format. `Comparison` is a short one to copy.
    """

    def __post_init__(self) -> None:
        if type(self).__repr__ is not Result.__repr__:
            raise TypeError(f"{type(self).__name__} would hide its report: give it repr=False")

    @property
    @abstractmethod
    def _JSON_KEYS(self) -> str:
        """The names of the fields that `to_dict` gives, in one string."""

    @abstractmethod
    def _blocks(self) -> list[display.Block]:
        """Its report."""

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to the plain data that `--json` writes for it.

        Returns:
            Its fields by name, as dicts with string keys, lists, strings and numbers. NaN becomes
            None. A few fields that only serve the report, such as `unit`, are left out.

        Example:
            >>> sparring.solve("race-to-21", 16).to_dict()["best_moves"]
            ['2']
        """
        return dict(_as_plain_data(self))

    @abstractmethod
    def plot(self) -> Any:
        """Draw the Matplotlib figure that `--plot` saves."""

    def __repr__(self) -> str:
        return display.as_text(self._blocks())

    def _repr_html_(self) -> str:
        return display.as_html(self._blocks())

    def __rich_console__(self, *_: object) -> Any:
        return display.for_terminal(self._blocks())

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Unpickle it, and fill in the fields that an earlier release did not have."""
        vars(self).update(fields)
        if not all(hasattr(self, name) for name in getattr(self, "__dataclass_fields__", ())):
            vars(self).update(resolve("sparring.released.pickles:fields_since_added")(self, fields))


def spec_of(game: str) -> GameSpec | type[GameSpec]:
    """The spec of a result's game, for its words: a result knows its game only by name.

    For a game that is not registered here it is the class, whose defaults are the generic words.
    """
    specs: Any = resolve("sparring.registry.game_table:SPECS")
    spec: GameSpec | None = specs.get(game.partition(":")[0])
    return spec or GameSpec


def _as_plain_data(value: Any) -> Any:
    if hasattr(value, "_JSON_KEYS"):
        keys = value._JSON_KEYS.split()
        keys += [key for key, usual in _LATER_KEYS.items() if getattr(value, key, usual) != usual]
        return {key: _as_plain_data(getattr(value, key)) for key in keys}
    if isinstance(value, dict):
        return {str(key): _as_plain_data(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_as_plain_data, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def write_json(path: Path, command: str, found: Iterable[Result | dict[str, Any]]) -> None:
    """Save the results of a command, with the versions that made them."""
    versions = {name: metadata.version(name) for name in ("sparring", "numpy", "numba")}
    document = {
        "format": FORMAT,
        "command": command,
        "versions": versions | {"python": platform.python_version()},
        "results": list(map(_as_plain_data, found)),
    }
    with files.replacing(path, text=True) as file:
        json.dump(document, file, indent=1, allow_nan=False)
        file.write("\n")
