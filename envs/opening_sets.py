"""The openings that a user asks for: random moves, a list, a file, or the shipped balanced set."""

import functools
import os
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

import numpy as np

from sparring.core.errors import PositionError, SparringError
from sparring.core.validation import brief, file_path, whole_number
from sparring.envs.arrays import OVER
from sparring.envs.game import Game
from sparring.envs.openings import (
    ListedOpenings,
    Openings,
    RandomOpenings,
    play_randomly,
    trial_keys,
)
from sparring.envs.records import reading
from sparring.envs.records.collection import GameCollection
from sparring.envs.records.record import GameRecord
from sparring.envs.state import State

BALANCED = "balanced"
MOST_OPENINGS = 1_000_000
_ALREADY_OVER = "a game cannot begin where it is already over"


def make_openings(
    game: Game, opening_moves: object, openings: object, usual_moves: int = 0
) -> Openings:
    if openings is None:
        return RandomOpenings(game.rules, usual_moves if opening_moves is None else opening_moves)
    plies = 0 if opening_moves is None else whole_number("opening_moves", opening_moves, 0)
    if isinstance(openings, str | os.PathLike) and openings != BALANCED:
        return _from_file(game, file_path("openings", openings), plies)
    if isinstance(openings, GameCollection):
        openings = _first_moves(game, ((record, True) for record in openings), plies)
    elif plies:
        raise SparringError("give openings or opening_moves, not both, unless they are whole games")
    if isinstance(openings, str):
        if game.spec.balanced is None:
            raise SparringError(
                f"{game.name} has no balanced openings: use random moves, or a file"
            )
        return _shipped(game, game.spec.balanced)
    openings = game.format(openings) if isinstance(openings, State) else openings
    listed = openings.tolist() if isinstance(openings, np.ndarray) else openings
    if not isinstance(listed, list | tuple | range) or not 0 < len(listed) <= MOST_OPENINGS:
        raise SparringError(
            f'openings are "balanced", a file, or a list of 1 to {MOST_OPENINGS:,} positions, '
            f"not {brief(openings)}"
        )
    records = []
    for number, each in enumerate(listed):
        try:
            records.append(_unfinished(game.notation.record_of(each)))
        except SparringError as error:
            raise PositionError(f"openings[{number}]: {error}") from None
    return ListedOpenings(game.notation, records, list(map(game.notation.line, records)))


def varied_plies(game: Game) -> int:
    """How many random moves tell agents apart: never more than half of a usual game."""
    for plies in range(game.spec.varied_opening, 0, -1):
        if (play_randomly(game.rules, trial_keys(), 2 * plies)[0][:, OVER] == 0).mean() > 0.5:
            return plies
    return 0


def plain_settings(game: Game, openings: Openings) -> dict[str, object]:
    """For a pickle. It holds a file's lines, since the file may be gone when it is opened."""
    listed = openings.label
    if isinstance(openings, ListedOpenings) and listed != BALANCED:
        return {"opening_moves": 0, "openings": list(map(game.notation.line, openings.records))}
    return {"opening_moves": openings.plies, "openings": listed}


def _from_file(game: Game, path: Path, plies: int) -> ListedOpenings:
    """A whole game gives its first moves; so does any line, if `plies` says how many."""
    file = reading.read(game.notation, path, named=True)
    for row, record in enumerate(file.records):
        if record.finished and not record.actions:
            raise file.error(row, _ALREADY_OVER)
    lines = ((record, bool(plies) or file.is_whole_game(record)) for record in file.records)
    opened = ListedOpenings(game.notation, _first_moves(game, lines, plies), str(path))
    opened.plies = plies
    return opened


def _first_moves(
    game: Game, lines: Iterable[tuple[GameRecord, bool]], plies: int
) -> list[GameRecord]:
    """Cut short each line that is marked. Of those none is kept twice: most games begin alike."""
    records, seen = [], set()
    for record, is_cut in lines:
        if is_cut:
            moves = record.actions[: len(record.actions) - record.finished]
            moves = moves[: plies or game.spec.varied_opening + 2]
            record = GameRecord(actions=moves, start=record.start, finished=False, game=record.game)
            if record in seen:
                continue
            seen.add(record)
        records.append(record)
    return records


def _unfinished(record: GameRecord) -> GameRecord:
    if record.finished:
        raise PositionError(_ALREADY_OVER)
    return record


@functools.cache
def _shipped(game: Game, resource: str) -> ListedOpenings:
    """A line is moves with spaces between. A test checks them, so they are not replayed here."""
    package, _, name = resource.partition(":")
    lines = (resources.files(package) / name).read_text("ascii").splitlines()
    records = [
        GameRecord(actions=tuple(game.notation.read_actions(line.split())), finished=False)
        for line in lines
        if not line.startswith("#")
    ]
    return ListedOpenings(game.notation, records, BALANCED)
