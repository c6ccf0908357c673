"""What every result does: it prints as tables, draws a plot, and is saved as JSON."""

import contextlib
import json
import platform
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sparring.benchmarks.report import display
from sparring.benchmarks.report.plain_data import Row, as_row, listed_tables, to_plain
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief
from sparring.games.game import Game, make_game
from sparring.games.registry import SPECS
from sparring.games.spec import GameSpec

FORMAT = 1


class Result(ABC):
    """A frozen dataclass that prints as tables, in a terminal and in Jupyter.

    A subclass is marked `@dataclass(frozen=True, repr=False)`, writes `_blocks` and `plot`, and is
    listed in `loading.KINDS`. Its JSON and its tables follow from its fields' annotations, so
    never rename a field, and give a new one a default. `Comparison` is a short one to copy.
    """

    _MAIN_TABLE = "overall"

    def __post_init__(self) -> None:
        if type(self).__repr__ is not Result.__repr__:
            raise TypeError(f"{type(self).__name__} would hide its report: give it repr=False")

    @abstractmethod
    def _blocks(self) -> list[display.Block]:
        """Return the blocks of the printed report."""

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to the plain data that `--json` writes for it.

        Returns:
            Its class's name as "kind", and all its fields by name, as dicts with string keys,
            lists, strings and numbers. NaN becomes None, and infinity "Infinity".
            `sparring.load_result` reads it back.

        Examples:
            >>> sparring.solve("race-to-21", 16).to_dict()["best_moves"]
            ['2']
        """
        return dict(to_plain(self))

    @property
    def rows(self) -> list[Row]:
        """The main one of its `tables`, as a list of flat dicts: `pandas.DataFrame(result.rows)`.

        Examples:
            >>> (row,) = sparring.match("race-to-21", "optimal", "optimal", games=10).rows
            >>> row["score"], row["second_wins"], row["score_low"] < 0.5
            (0.5, 5, True)
        """
        return self.tables[self._MAIN_TABLE]

    @property
    def tables(self) -> dict[str, list[Row]]:
        """All its tables by name, each a list of flat dicts. "overall" is one row of its fields.

        Examples:
            >>> list(sparring.tournament("race-to-21", ["random", "optimal"], games=2).tables)
            ['overall', 'matches', 'ratings']
        """
        return {"overall": [as_row(self)]} | listed_tables(self) | self._more_tables()

    def _more_tables(self) -> dict[str, list[Row]]:
        """Return the tables that do not follow from a field that is a tuple of dataclasses."""
        return {}

    def _reloaded(self) -> dict[str, Any]:
        """Return the fields to correct after loading, where JSON loses a type or an order."""
        return {}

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
        """Unpickle the result, and fill in any fields that the pickle lacks."""
        vars(self).update(fields)
        if not all(hasattr(self, name) for name in getattr(self, "__dataclass_fields__", ())):
            vars(self).update(Upward.OLD_RESULTS.load().all_fields(type(self), fields))


def spec_of(game: str) -> GameSpec | type[GameSpec]:
    """Find a game's spec by name, for the words that a report uses.

    An unregistered game gets the class `GameSpec`, whose defaults are the generic words.
    """
    return SPECS.get(game.partition(":")[0]) or GameSpec


def registered_game(name: str) -> Game | None:
    """Make the game if it is registered. A name from a file must never import a module."""
    with contextlib.suppress(SparringError):
        if options.split(name)[0] in SPECS:
            return make_game(name)
    return None


def game_to_draw(name: str) -> Game:
    if game := registered_game(name):
        return game
    raise SparringError(
        f"cannot draw {brief(name)}, which is not registered here: call register_game first"
    )


def write_json(path: Path, command: str, found: Iterable[Result | dict[str, Any]]) -> None:
    """Save the results of a command, with the versions that made them."""
    versions = {name: sys.modules[name].__version__ for name in ("sparring", "numpy", "numba")}
    document = {
        "format": FORMAT,
        "command": command,
        "versions": versions | {"python": platform.python_version()},
        "results": list(map(to_plain, found)),
    }
    with files.replacing(path, text=True) as file:
        json.dump(document, file, indent=1, allow_nan=False)
        file.write("\n")
