"""`GameCollection`: games as users hold them, to save or to learn from."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.validation import brief, file_path
from sparring.envs.arrays import Actions, Bytes, Flags, Ints, players
from sparring.envs.game import Game
from sparring.envs.records import replay
from sparring.envs.records.record import GameRecord
from sparring.envs.records.writing import Recorder
from sparring.envs.state import checked_rows

_READ_ONLY = (".wtb", ".csv", ".tsv")


class GameArrays(NamedTuple):
    """A row for each legal move, passes included, game after game."""

    observations: Bytes  # (n, *observation_shape): before the move, from the mover's side.
    masks: Flags  # (n, action_count)
    actions: Actions
    players: Ints  # The mover: 0 or 1.
    game_numbers: Ints  # Each game's `number`.
    outcomes: NDArray[np.float32]  # For the mover: 1, 0 or -1; NaN in a game with no result.


class GameCollection(Sequence[GameRecord]):
    """`GameRecord`s, from `read_games` or `play_games`.

    A slice, a list of rows or a list of booleans gives another collection, and `+` joins two.
    """

    game: Game
    skipped: tuple[str, ...]
    """What its file held besides, in words."""
    illegal: int
    """How many of its file's games were skipped for a fault."""
    _records: list[GameRecord]

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise SparringError("a GameCollection comes from sparring.read_games or play_games")

    def arrays(self) -> GameArrays:
        rules, count = self.game.rules, sum(len(each.played_actions) for each in self._records)
        arrays = GameArrays(
            observations=np.empty((count, *rules.observation_shape), np.int8),
            masks=np.empty((count, rules.action_count), np.bool_),
            actions=np.empty(count, np.int64),
            players=np.empty(count, np.int64),
            game_numbers=np.empty(count, np.int64),
            outcomes=np.empty(count, np.float32),
        )
        end = 0
        for first in range(0, len(self), size := replay.BATCH // 4):
            records = self._records[first : first + size]
            positions, actions, lengths = replay.plies_of(self.game.notation, records)
            seen, movers = rules.observe(positions), players(positions)
            numbers = np.repeat([each.number for each in records], lengths)
            outcomes = np.repeat(list(map(_outcome, records)), lengths) * (1 - 2 * movers) + 0
            parts = seen.observations, seen.masks.view(np.bool_), actions, movers, numbers, outcomes
            for column, part in enumerate(parts):
                np.copyto(arrays[column][end : end + len(part)], part)
            end += len(actions)
        return arrays

    def save(self, path: str | os.PathLike[str]) -> None:
        """As PGN or GGF if the name ends in .pgn or .ggf, and otherwise as transcripts."""
        target = file_path("path", path)
        if (suffix := target.suffix.lower()) in _READ_ONLY:
            raise SparringError(f"games are saved as .txt, .pgn or .ggf, not as {suffix}")
        files.check_writable(target)
        with Recorder(self.game, target) as recorder:
            for record in self._records:
                recorder.add(record)
            recorder.save(target)

    @overload
    def __getitem__(self, rows: int) -> GameRecord: ...
    @overload
    def __getitem__(self, rows: slice | Sequence[int] | NDArray[Any]) -> "GameCollection": ...
    def __getitem__(self, rows: Any) -> "GameRecord | GameCollection":
        if isinstance(rows, slice):
            try:
                return collect(self.game, self._records[rows], self.skipped, self.illegal)
            except (TypeError, ValueError):
                raise SparringError(f"cannot take the rows {brief(rows)}") from None
        index = checked_rows(rows, len(self), "a collection")
        chosen = [
            self._records[row] for row in (index.nonzero()[0] if index.dtype == bool else index)
        ]
        return (
            collect(self.game, chosen, self.skipped, self.illegal) if np.ndim(rows) else chosen[0]
        )

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[GameRecord]:
        return iter(self._records)

    def __add__(self, other: "GameCollection") -> "GameCollection":
        """The games are numbered afresh, so that no two share a number."""
        if not isinstance(other, GameCollection) or other.game != self.game:
            raise SparringError(f"cannot join {brief(self)} and {brief(other)}")
        both = enumerate([*self, *other], 1)
        return collect(self.game, [dataclasses.replace(each, number=n) for n, each in both])

    def __eq__(self, other: object) -> bool:
        """Whether they hold the same games in the same order, whatever their numbers."""
        return (
            isinstance(other, GameCollection)
            and (other.game, len(other)) == (self.game, len(self))
            and all(
                vars(ours) | {"number": 0} == vars(theirs) | {"number": 0}
                for ours, theirs in zip(self, other, strict=True)
            )
        )

    def _repr_html_(self) -> str:
        return self.game.renderer.html_of_games(repr(self)[1:-1], self._records)

    def __repr__(self) -> str:
        faults = f", {self.illegal:,} more skipped for faults" if self.illegal else ""
        unfinished = sum(not each.finished for each in self._records)
        return f"<{len(self):,} games of {self.game.name}, {unfinished:,} unfinished{faults}>"


def collect(
    game: Game, records: list[GameRecord], skipped: tuple[str, ...] = (), illegal: int = 0
) -> GameCollection:
    """A collection of sound records."""
    games = object.__new__(GameCollection)
    vars(games).update(game=game, _records=records, skipped=skipped, illegal=illegal)
    return games


def _outcome(record: GameRecord) -> float:
    """For the first player."""
    if record.winner is None:
        return 0.0 if record.finished or record.awarded == 0 else np.nan
    return 1.0 - 2 * record.winner
