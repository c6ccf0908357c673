"""Where an environment's episodes begin: by its keywords, or at positions given to `reset`."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.core.errors import PositionError, SparringError
from sparring.core.validation import whole_number
from sparring.envs.arrays import OVER, Ints
from sparring.envs.game import Game
from sparring.envs.openings import (
    ListedOpenings,
    OpenedGames,
    as_written,
    make_openings,
    padded,
    plain_settings,
)
from sparring.envs.records.record import GameRecord
from sparring.envs.spec import resolve
from sparring.envs.state import State, unwrap

CHANGEABLE = ("empties", "openings")


class Starts:
    """The keywords `opening_moves`, `openings` and `empties`, checked. It never changes."""

    def __init__(
        self, game: Game, opening_moves: object, openings: object, empties: object
    ) -> None:
        if empties is not None and openings is not None:
            raise SparringError("give empties or openings, not both")
        self._game, self.empties = game, None
        self.openings = make_openings(game, opening_moves, openings)
        self._opening_moves = whole_number("opening_moves", opening_moves or 0, 0)
        if empties is not None:
            if self._opening_moves:
                raise SparringError("give empties or opening_moves, not both")
            sampled = resolve("sparring.benchmarks.solving.sampling:SampledOpenings")(game, empties)
            self.openings = sampled
            self.empties = sampled.empties if np.iterable(empties) else sampled.empties[0]
        self.has_openings = bool(self.openings.plies or self.openings.label or self.empties)

    def changed(self, name: str, value: object) -> "Starts":
        """With new `empties` or `openings`. Each replaces the other; None clears only itself."""
        if value is None and (self.empties if name == "empties" else self.openings.label) is None:
            return self
        if name == "empties" and value is not None:
            return Starts(self._game, 0, None, value).resumed(self.snapshot())
        return Starts(self._game, self._opening_moves, value, None)

    def settings(self) -> dict[str, Any]:
        return plain_settings(self._game, self.openings) | {"empties": self.empties}

    def snapshot(self) -> dict[str, Any]:
        """What `settings` leaves out, since it only counts after a change."""
        return {"opening_moves": self._opening_moves}

    def resumed(self, snapshot: Mapping[str, Any]) -> "Starts":
        twin = copy.copy(self)
        twin._opening_moves = snapshot.get("opening_moves", self._opening_moves)
        return twin


def given_positions(
    game: Game, options: Mapping[str, Any], count: int = 1, rows: Ints | None = None
) -> OpenedGames | None:
    """The positions in the options of a reset of `count` games, or of only some `rows` of them."""
    one, batch = options.get("position"), options.get("positions")
    if one is None and batch is None:
        return None
    if one is not None and batch is not None:
        raise SparringError('give a "position" or "positions", not both')
    rows = np.arange(count) if rows is None else rows
    given: Any = batch if one is None else one
    given = given.tolist() if isinstance(given, np.ndarray) else given
    is_listed = isinstance(given, list | tuple)
    if not isinstance(given, State) and not (is_listed and (one is None or _is_batch(given))):
        opened = ListedOpenings(game.notation, [game.notation.unfinished(given)]).all
        return opened.take(np.zeros(len(rows), np.int64))
    if is_listed:
        given = as_written(game, given)
    if len(given) not in (1, count, len(rows)):
        raise SparringError(
            f"give one position, or one for each of the {count:,} games, not {len(given):,}"
            if count > 1
            else f"this takes one position, such as state[0], not {len(given):,}"
        )
    opened = _from_state(game, given) if isinstance(given, State) else _from_list(game, given)
    opened = opened.take(rows if len(given) == count else np.arange(len(rows)) % len(given))
    if (over := opened.positions[:, OVER]).any():
        raise PositionError(f"game {rows[over.argmax()]}: cannot reset to a finished game")
    return opened


def _is_batch(listed: list[object] | tuple[object, ...]) -> bool:
    """A list of numbers is one game's actions."""
    return any(isinstance(each, str | list | tuple | State | GameRecord) for each in listed)


def _from_state(game: Game, state: State) -> OpenedGames:
    positions, histories = unwrap(game, state, "the State"), state.histories
    pairs = zip(positions, histories, strict=True)
    starts = [game.notation.format(each) if moves is None else None for each, moves in pairs]
    moves = padded([each or () for each in histories])
    return OpenedGames(positions, moves, np.array(starts, object))


def _from_list(game: Game, listed: list[object]) -> OpenedGames:
    records, positions = game.notation.check(listed, "positions[{}]: ")
    positions[:, OVER] = [record.finished for record in records]  # Also by a forfeit.
    starts = np.array([record.start for record in records], object)
    return OpenedGames(positions, padded([record.actions for record in records]), starts)
