"""Where games begin: at the start, after random moves, or at positions from a list or a file."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import PositionError, SparringError
from sparring.core.random_keys import Keys, Purpose, derive, numbered_keys, uniform
from sparring.core.validation import brief, file_path, whole_number
from sparring.games.arrays import OVER, WAIT, Ints, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories, as_histories
from sparring.games.notation import Notation
from sparring.games.records import reading, replay
from sparring.games.records.collection import GameCollection
from sparring.games.records.record import GameRecord
from sparring.games.rules import PackedRules
from sparring.games.state import State, unwrap

MAX_DRAWS = 1000
"""The most times that a game is drawn again because it ended before the player's first turn."""
TRIAL_GAMES, TRIAL_SURVIVORS = 256, 16
"""Settings are refused if fewer trial games survive, so that `MAX_DRAWS` is never too few."""
_MAX_OPENING = 10_000
BALANCED = "balanced"
MOST_OPENINGS = 1_000_000


class OpenedGames(NamedTuple):
    """Unfinished games after their openings, ready for the players."""

    positions: Positions
    moves: Ints  # (n, plies): each game's opening moves, padded with WAIT.
    starts: NDArray[Any] | None = None  # `GameRecord.start` for each, if any has one.

    def histories(self) -> Histories:
        starts = [None] * len(self.moves) if self.starts is None else self.starts
        return as_histories(
            tuple(action for action in moves if action != WAIT) if start is None else None
            for moves, start in zip(self.moves.tolist(), starts, strict=True)
        )

    def take(self, rows: Any) -> "OpenedGames":
        return OpenedGames(
            self.positions[rows],
            self.moves[rows],
            None if self.starts is None else self.starts[rows],
        )

    def replaced(self, rows: Any, others: "OpenedGames") -> "OpenedGames":
        """Return a copy with `others`, which come from the same `Openings`, in the given rows."""
        width = max(self.moves.shape[1], others.moves.shape[1])
        positions, moves = self.positions.copy(), np.full((len(self.moves), width), WAIT)
        moves[:, : self.moves.shape[1]] = self.moves
        moves[rows] = WAIT
        positions[rows], moves[rows, : others.moves.shape[1]] = others.positions, others.moves
        if self.starts is None:
            return OpenedGames(positions, moves)
        starts = self.starts.copy()
        starts[rows] = others.starts
        return OpenedGames(positions, moves, starts)


def at_start(rules: PackedRules, count: int) -> OpenedGames:
    return OpenedGames(rules.start(count), np.empty((count, 0), np.int64))


def padded(lines: Sequence[Sequence[int]]) -> Ints:
    moves = np.full((len(lines), max(map(len, lines))), WAIT)
    for row, line in enumerate(lines):
        moves[row, : len(line)] = line
    return moves


def after_moves(
    rules: PackedRules, positions: Positions, lines: Sequence[Sequence[int]]
) -> OpenedGames:
    """Play a line of legal moves from each position."""
    for actions in (moves := padded(lines)).T:
        positions = rules.step(positions, actions.copy(), observe=False).positions
    return OpenedGames(positions, moves)


class Openings(ABC):
    plies = 0
    """The value of `opening_moves` that reproduces these openings."""
    label: str | list[str] | None = None
    """The value of `openings` that reproduces these openings."""
    count: int | None = None
    """The number of openings, if it is known."""

    @abstractmethod
    def draw(self, keys: Keys) -> OpenedGames:
        """Draw an opening for each key, in fresh arrays."""

    def for_pairs(self, seed: int, numbers: Ints) -> OpenedGames:
        """Return the opening of each numbered pair of games in a match."""
        # Keys 3n, 3n + 1 and 3n + 2 are pair n's two games and its opening.
        return self.draw(numbered_keys(seed, 3 * numbers + 2))


class RandomOpenings(Openings):
    def __init__(self, rules: PackedRules, opening_moves: object) -> None:
        self.rules = rules
        self.plies = whole_number("opening_moves", opening_moves, 0, _MAX_OPENING)
        self.count = None if self.plies else 1
        if self.plies and _trial_survivors(rules, self.plies) < TRIAL_SURVIVORS:
            raise SparringError(
                f"{rules.name} is nearly always over after {self.plies} opening moves: "
                "ask for fewer"
            )

    def draw(self, keys: Keys) -> OpenedGames:
        if not self.plies:
            return at_start(self.rules, len(keys))
        positions, moves = play_randomly(self.rules, keys, self.plies)
        while len(finished := np.flatnonzero(positions[:, OVER])):
            keys = derive(keys, Purpose.REDRAW)
            positions[finished], moves[finished] = play_randomly(
                self.rules, keys[finished], self.plies
            )
        return OpenedGames(positions, moves)


class ListedOpenings(Openings):
    def __init__(
        self,
        notation: Notation,
        records: Sequence[GameRecord],
        label: str | list[str] | None = None,
        plies: int = 0,
    ) -> None:
        """The records must be valid and unfinished."""
        self.records, self.label, self.plies, self.count = records, label, plies, len(records)
        starts, lines = [each.start for each in records], [each.actions for each in records]
        opened = after_moves(notation.rules, replay.starts(notation, starts), lines)
        self.all = opened._replace(starts=np.array(starts, object) if any(starts) else None)

    def draw(self, keys: Keys) -> OpenedGames:
        rows = uniform(keys, Purpose.OPENING) * len(self.records)
        return self.all.take(rows.astype(np.int64))

    def for_pairs(self, seed: int, numbers: Ints) -> OpenedGames:
        """Deal the openings in a shuffled order, so that all come once before any comes twice."""
        return self.all.take(_shuffled(seed, len(self.records))[numbers % len(self.records)])


@functools.lru_cache(maxsize=4)
def _shuffled(seed: int, count: int) -> Ints:
    return numbered_keys(seed, 3 * np.arange(count) + 2).argsort()


def play_randomly(rules: PackedRules, keys: Keys, plies: int) -> tuple[Positions, Ints]:
    """Return the positions after random moves, and the moves, `(n, plies)`. Games may finish."""
    positions, keys = rules.start(len(keys)), derive(keys, Purpose.OPENING)
    moves = np.zeros((len(keys), plies), np.int64)
    for ply in range(plies):
        moves[:, ply] = actions = rules.random_actions(positions, derive(keys, ply))
        positions = rules.step(positions, actions, observe=False).positions
    return positions, moves


def trial_keys() -> Keys:
    return numbered_keys(0, np.arange(TRIAL_GAMES))


def _trial_survivors(rules: PackedRules, plies: int) -> int:
    """Count the trial games that are unfinished after this many random moves."""
    return int((play_randomly(rules, trial_keys(), plies)[0][:, OVER] == 0).sum())


def make_openings(
    game: Game, opening_moves: object, openings: object, usual_moves: int = 0
) -> Openings:
    """Check the user's `opening_moves` and `openings`.

    `opening_moves` counts random moves or, with `openings`, the moves to keep of each game.
    """
    if openings is None:
        return RandomOpenings(game.rules, usual_moves if opening_moves is None else opening_moves)
    plies = 0 if opening_moves is None else whole_number("opening_moves", opening_moves, 0)
    if isinstance(openings, str) and openings == BALANCED:
        if plies:
            raise SparringError("give balanced openings or opening_moves, not both")
        return _balanced(game)
    if isinstance(openings, str | os.PathLike):
        openings = read_openings(game, openings)
    if isinstance(file := openings, reading.GameFile):
        records = _first_moves(game, file.records, plies, file.is_whole_game, file.error)
        return ListedOpenings(game.notation, records, str(file.path), plies)
    are_games = isinstance(openings, GameCollection)  # A list holds positions.
    records = _first_moves(game, _listed(game, openings), plies, lambda _: are_games, _list_error)
    return ListedOpenings(game.notation, records, list(map(game.notation.line, records)))


def read_openings(game: Game, path: object, **keywords: Any) -> reading.GameFile:
    """Read a file with `read_games`'s keywords. The result may be given as `openings`."""
    return reading.read(game.notation, file_path("openings", path), named=True, **keywords)


def varied_plies(game: Game) -> int:
    """Return how many random moves make games differ: at most half the length of a usual game."""
    for plies in range(game.spec.varied_opening, 0, -1):
        if _trial_survivors(game.rules, 2 * plies) > TRIAL_GAMES / 2:
            return plies
    return 0


def plain_settings(game: Game, openings: Openings) -> dict[str, object]:
    """Return settings to pickle. A file's lines are included, since the file may be gone later."""
    listed = openings.label
    if isinstance(openings, ListedOpenings) and listed != BALANCED:
        return {"opening_moves": 0, "openings": list(map(game.notation.line, openings.records))}
    return {"opening_moves": openings.plies, "openings": listed}


def as_written(game: Game, given: object) -> Any:
    """Replace each `State` with its histories, or else its text, for `Notation.check`."""
    if isinstance(given, State):
        pairs = zip(unwrap(game, given, "the State"), given.histories, strict=True)
        return [game.notation.format(each) if moves is None else moves for each, moves in pairs]
    if isinstance(given, list | tuple) and any(isinstance(each, State) for each in given):
        parts: Any = (as_written(game, it) if isinstance(it, State) else [it] for it in given)
        return [each for part in parts for each in part]
    return given


def _listed(game: Game, openings: object) -> Sequence[GameRecord]:
    if isinstance(openings, GameCollection) and openings.game == game and len(openings):
        return openings
    listed = as_written(game, openings.tolist() if isinstance(openings, np.ndarray) else openings)
    if (
        not isinstance(listed, list | tuple | range | GameCollection)
        or not 0 < len(listed) <= MOST_OPENINGS
    ):
        raise SparringError(
            f'openings are "balanced", a file, a State, or a list of 1 to {MOST_OPENINGS:,} '
            f"positions, not {brief(openings)}"
        )
    return game.notation.check(listed, "openings[{}]: ")[0]


def _list_error(row: int, cause: str) -> PositionError:
    return PositionError(f"openings[{row}]: {cause}")


def _first_moves(
    game: Game,
    given: Sequence[GameRecord],
    plies: int,
    is_whole_game: Callable[[GameRecord], bool],
    error: Callable[[int, str], PositionError],
) -> list[GameRecord]:
    """Cut each record to its first `plies` moves. If `plies` is 0, cut only whole games.

    Duplicates among the cut records are dropped, since many games begin alike.
    """
    records, seen = [], set()
    for row, record in enumerate(given):
        is_cut = plies or is_whole_game(record)
        if record.finished and not (is_cut and record.actions):
            raise error(row, "a game cannot begin where it is already over")
        if is_cut:
            moves = record.actions[: len(record.actions) - record.finished]
            moves = moves[: plies or game.spec.varied_opening + 2]
            record = GameRecord(actions=moves, start=record.start, finished=False, game=record.game)
            if record in seen:
                continue
            seen.add(record)
        records.append(record)
    return records


@functools.cache
def _balanced(game: Game) -> ListedOpenings:
    """Load the shipped openings. A test checks that they are legal, so this does not."""
    if game.spec.balanced is None:
        raise SparringError(f"{game.name} has no balanced openings: use random moves, or a file")
    package, _, name = game.spec.balanced.partition(":")
    lines = (resources.files(package) / name).read_text("ascii").splitlines()
    records = [
        GameRecord(actions=tuple(game.notation.read_actions(line.split())), finished=False)
        for line in lines
        if not line.startswith("#")
    ]
    return ListedOpenings(game.notation, records, BALANCED)
