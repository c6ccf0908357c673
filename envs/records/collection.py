"""`GameCollection`: games as users hold them, to save or to learn from."""

import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import SparringError
from sparring.core.validation import brief, file_path
from sparring.envs.arrays import Actions, Bytes, Flags, Ints, players
from sparring.envs.game import Game
from sparring.envs.records import replay
from sparring.envs.records.record import GameRecord
from sparring.envs.records.writing import Recorder
from sparring.envs.state import checked_rows

_UNCOMPARED = {"number": 0, "dealt": 0, "replies": ()}


class _SixArrays(NamedTuple):
    observations: Bytes
    masks: Flags
    actions: Actions
    players: Ints
    game_numbers: Ints
    outcomes: NDArray[np.float32]


class GameArrays(_SixArrays):
    """Games as arrays, with a row for each of their `n` legal moves, passes included.

    It unpacks as the first six arrays below. `dealt` is reached by its name alone.

    Attributes:
        observations: What the mover saw before the move: `(n, *observation_shape)`, int8.
        masks: Which actions were legal: `(n, action_count)`, booleans.
        actions: The move that was played: `(n,)`.
        players: The mover's seat, 0 or 1: `(n,)`.
        game_numbers: The `number` of the move's game: `(n,)`.
        outcomes: How the game ended for the mover: `(n,)`, float32. It is 1, 0 or -1, or NaN in
            a game with no result.
        dealt: Whether the move was part of an opening that nobody chose: `(n,)`, booleans.
    """

    @functools.cached_property
    def dealt(self) -> Flags:
        """None is marked in arrays that were made by hand, or pickled by release 0.2.0."""
        return np.zeros(len(self.actions), np.bool_)

    def _replace(self, **changes: Any) -> Self:
        dealt = changes.pop("dealt", self.dealt)
        arrays = super()._replace(**changes)
        vars(arrays)["dealt"] = dealt
        return arrays

    __replace__ = _replace


class GameCollection(Sequence[GameRecord]):
    """A sequence of `GameRecord`s, from `read_games` or `play_games`.

    A slice, a list of rows or a list of booleans gives another collection. `+` joins two, and
    numbers their games afresh. Two are equal if they hold the same games in the same order.

    Attributes:
        game: The game that was played.
        skipped: What else its file held, such as titles and faulty games, in words.
        illegal: How many of its file's games were skipped for a fault.

    Example:
        >>> games = sparring.play_games("race-to-21", "optimal", "random", games=10)
        >>> games[[each.players[0] == "optimal" for each in games]]
        <5 games of race-to-21, 0 unfinished>
    """

    game: Game
    skipped: tuple[str, ...]
    illegal: int
    _records: list[GameRecord]

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise SparringError("a GameCollection comes from sparring.read_games or play_games")

    def arrays(self) -> GameArrays:
        """Turn the games into arrays to learn from.

        Returns:
            A `GameArrays`, with a row for each legal move, game after game.

        Example:
            >>> games = sparring.play_games("reversegam", "random", "random", games=2)
            >>> arrays = games.arrays()
            >>> arrays.masks.shape == (sum(len(each.actions) for each in games), 65)
            True
        """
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
            plies = np.arange(len(actions)) - np.repeat(lengths.cumsum() - lengths, lengths)
            dealt = plies < np.repeat([each.dealt for each in records], lengths)
            parts: list[Any] = [seen.observations, seen.masks.view(np.bool_), actions, movers]
            parts += numbers, outcomes, dealt
            columns: list[Any] = [*arrays, arrays.dealt]
            for column, part in zip(columns, parts, strict=True):
                np.copyto(column[end : end + len(part)], part)
            end += len(actions)
        return arrays

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the games to a file that `read_games` reads.

        Args:
            path: The file. A name that ends in .pgn or .ggf gets that format, and any other gets
                transcripts, with a game on each line.

        Raises:
            SparringError: If the name ends as another format's do, such as .csv or .gif; if a
                file of another kind is there; or if the format cannot hold this game.

        Example:
            >>> games = sparring.play_games("reversegam", "random", "random", games=2)
            >>> games.save("games.pgn")
            >>> sparring.read_games("reversegam", "games.pgn") == games
            True
        """
        target = file_path("path", path)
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
                return self._with(self._records[rows])
            except (TypeError, ValueError):
                raise SparringError(f"cannot take the rows {brief(rows)}") from None
        index = checked_rows(rows, len(self), "a collection")
        chosen = [
            self._records[row] for row in (index.nonzero()[0] if index.dtype == bool else index)
        ]
        return self._with(chosen) if np.ndim(rows) else chosen[0]

    def _with(self, records: list[GameRecord]) -> "GameCollection":
        return collect(self.game, records, self.skipped, self.illegal)

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[GameRecord]:
        return iter(self._records)

    def __add__(self, other: "GameCollection") -> "GameCollection":
        """The games are numbered afresh, so that no two share a number."""
        if not isinstance(other, GameCollection) or other.game != self.game:
            raise SparringError(f"cannot join {brief(self)} and {brief(other)}")
        both = enumerate([*self, *other], 1)
        records = [dataclasses.replace(each, number=n) for n, each in both]
        return collect(self.game, records)

    def __eq__(self, other: object) -> bool:
        """Whether they hold the same games in the same order, whatever their numbers."""
        return (
            isinstance(other, GameCollection)
            and (other.game, len(other)) == (self.game, len(self))
            and all(
                vars(ours) | _UNCOMPARED == vars(theirs) | _UNCOMPARED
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
