"""`GameCollection`: games as users hold them, to save or to learn from."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import SparringError
from sparring.core.public import public, public_type
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief, file_path, whole_number
from sparring.games.arrays import Actions, Bytes, Flags, Floats, Ints, players
from sparring.games.game import Game
from sparring.games.records import replay
from sparring.games.records.record import GameRecord, first_outcome
from sparring.games.records.turns import turns_of
from sparring.games.records.writing import Recorder
from sparring.games.state import checked_rows

_UNCOMPARED = {"number": 0, "dealt": 0, "replies": ()}
_BY_NAME_ALONE = ("dealt", "action_values", "exact", "regret")
_BATCH = replay.BATCH // 4


class _SixArrays(NamedTuple):
    observations: Bytes
    masks: Flags
    actions: Actions
    players: Ints
    game_numbers: Ints
    outcomes: NDArray[np.float32]


@public_type
class GameArrays(_SixArrays):
    """Games as arrays, with a row for each of their `n` legal moves, passes included.

    It unpacks as the first six arrays below. The others are reached by their names alone, and the
    last three are None unless a `teacher_depth` was given.

    Attributes:
        observations: What the mover saw before the move: `(n, *observation_shape)`, int8.
        masks: Which actions were legal: `(n, action_count)`, booleans.
        actions: The move that was played: `(n,)`.
        players: The mover's seat, 0 or 1: `(n,)`.
        game_numbers: The `number` of the move's game: `(n,)`.
        outcomes: How the game ended for the mover: `(n,)`, float32. It is 1, 0 or -1, or NaN in
            a game with no result.
        dealt: Whether the move was part of an opening that nobody chose: `(n,)`, booleans.
        action_values: What each move was worth to the mover, as `evaluate` gives it:
            `(n, action_count)`, with NaN where an action is illegal.
        exact: Whether those values were solved, and not estimated: `(n,)`, booleans.
        regret: The best move's value minus that of the move played: `(n,)`.
    """

    action_values: Floats | None = None
    exact: Flags | None = None
    regret: Floats | None = None

    @functools.cached_property
    def dealt(self) -> Flags:
        """By default no move was dealt."""
        return np.zeros(len(self.actions), np.bool_)

    def _replace(self, **changes: Any) -> Self:
        named = {name: changes.pop(name, getattr(self, name)) for name in _BY_NAME_ALONE}
        arrays = super()._replace(**changes)
        vars(arrays).update(named)
        return arrays

    __replace__ = _replace


@public
class GameCollection(Sequence[GameRecord]):
    """A sequence of `GameRecord`s, from `read_games` or `play_games`.

    A slice, a list of rows or a list of booleans gives another collection. `+` joins two, and
    numbers their games afresh. Two are equal if they hold the same games in the same order.

    Attributes:
        game: The game that was played.
        skipped: What else its file held, such as titles and faulty games, in words.
        illegal: How many of its file's games were skipped for a fault.

    Examples:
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

    @overload
    def arrays(
        self, *, teacher_depth: int | None = None, chunk_size: None = None
    ) -> GameArrays: ...
    @overload
    def arrays(
        self, *, teacher_depth: int | None = None, chunk_size: int
    ) -> Iterator[GameArrays]: ...
    def arrays(
        self, *, teacher_depth: int | None = None, chunk_size: int | None = None
    ) -> GameArrays | Iterator[GameArrays]:
        """Turn the games into arrays to learn from.

        Args:
            teacher_depth: Adds `action_values` and `exact`, as `evaluate` gives them at this
                depth, and the `regret` of each move played. By default nothing is evaluated.
            chunk_size: Make the arrays so many rows at a time, to save memory. The last chunk may
                be shorter, and a game may span two. By default they are made whole.

        Returns:
            A `GameArrays`, with a row for each legal move, game after game. With `chunk_size`,
            an iterator of them.

        Raises:
            SparringError: If the teacher would take minutes for each game, or must solve a game
                that is too large for it.

        Examples:
            >>> games = sparring.play_games("reversegam", "random", "random", games=2)
            >>> arrays = games.arrays()
            >>> arrays.masks.shape == (sum(len(each.actions) for each in games), 65)
            True
            >>> chunks = games.arrays(teacher_depth=2, chunk_size=50)
            >>> next(chunks).action_values.shape
            (50, 65)
        """
        if chunk_size is not None:
            chunk_size = whole_number("chunk_size", chunk_size, 1)
        advice = "give their later positions to sparring.evaluate"
        teacher_depth = self._checked_depth(teacher_depth, advice)
        count = sum(len(each.played_actions) for each in self._records)
        if chunk_size is None:
            return next(self._chunks([count], teacher_depth))
        sizes = (min(chunk_size, count - first) for first in range(0, count, chunk_size))
        return self._chunks(sizes, teacher_depth)

    def turns(self, *, teacher_depth: int | None = 8) -> list[dict[str, Any]]:
        """Turn a language model's replies into rows to train it on.

        Args:
            teacher_depth: How deep `evaluate` looks to find each move's regret. With None, nothing
                is evaluated, and "regret" and "exact" are None.

        Returns:
            A dict of plain data for each reply, in order. Forced and dealt moves have none, nor do
            those of other agents. It holds the "prompt" and the "reply"; the `Reply`'s "reasoning",
            "verdict" and "ply"; the "game_number"; the "player", which is the seat, and its "name";
            the "outcome" for that player: 1, 0, -1, or None if there is no result; the "regret",
            which is the best move's value minus this one's, or the greatest possible for a bad
            reply; and whether that is "exact".

        Raises:
            SparringError: If no language model played, or the teacher would take too long.

        Examples:
            >>> model = sparring.text_policy(lambda prompt: "<answer>1</answer>")
            >>> games = sparring.play_games("race-to-21:goal=4", model, model, games=2)
            >>> [(it["player"], it["outcome"], it["regret"]) for it in games[:1].turns()]
            [(0, -1.0, 0.0), (1, 1.0, 0.0), (0, -1.0, 2.0)]
        """
        depth = self._checked_depth(teacher_depth, "give teacher_depth=None")
        return turns_of(self.game, self._records, depth)

    def _checked_depth(self, depth: int | None, advice: str) -> int | None:
        if depth is not None:
            depth = whole_number("teacher_depth", depth, 1, 10_000)
            written = dict.fromkeys(each.start for each in self._records if each.played_actions)
            starts = replay.starts(self.game.notation, list(written))
            Upward.MOVE_VALUES.load().check_teacher(self.game, starts, depth, advice)
        return depth

    def _chunks(self, sizes: Iterable[int], depth: int | None) -> Iterator[GameArrays]:
        """Yield arrays of these sizes, replaying one batch of games at a time to save memory."""
        batches = (self._records[first : first + _BATCH] for first in range(0, len(self), _BATCH))
        moves = _moves(self.game, [])
        empty = _columns(self.game, moves, depth)
        for size in sizes:
            columns = {
                name: np.empty((size, *column.shape[1:]), column.dtype)
                for name, column in empty.items()
            }
            filled = 0
            while filled < size:
                if not len(moves["actions"]):
                    moves = _moves(self.game, next(batches))
                taken = {name: column[: size - filled] for name, column in moves.items()}
                moves = {name: column[size - filled :] for name, column in moves.items()}
                for name, part in _columns(self.game, taken, depth).items():
                    columns[name][filled : filled + len(part)] = part
                filled += len(taken["actions"])
            yield GameArrays(*map(columns.pop, GameArrays._fields))._replace(**columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the games to a file that `read_games` reads, or to a page that steps through them.

        Args:
            path: The file. A name that ends in .pgn or .ggf gets that format. One that ends in
                .html gets the viewer, with the first 2,000 games. Any other gets transcripts,
                with a game on each line.

        Raises:
            SparringError: If the name ends as another format's do, such as .csv or .gif; if a
                file of another kind is there; or if the format cannot hold this game.

        Examples:
            >>> games = sparring.play_games("reversegam", "random", "random", games=2)
            >>> games.save("games.pgn")
            >>> sparring.read_games("reversegam", "games.pgn") == games
            True
            >>> games.save("games.html")
        """
        target = file_path("path", path)
        if target.suffix.lower() in Upward.VIEWER.load().SUFFIXES:
            self._page().save(target)
            return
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
        return str(self._page().in_frame())

    def _page(self) -> Any:
        return Upward.VIEWER.load().page_of_games(self.game, self._records, self.illegal)

    def __repr__(self) -> str:
        faults = f", {self.illegal:,} more skipped for faults" if self.illegal else ""
        unfinished = sum(not each.finished for each in self._records)
        return f"<{len(self):,} games of {self.game.name}, {unfinished:,} unfinished{faults}>"


def collect(
    game: Game, records: list[GameRecord], skipped: tuple[str, ...] = (), illegal: int = 0
) -> GameCollection:
    """Make a collection of records whose moves have been checked."""
    games = object.__new__(GameCollection)
    vars(games).update(game=game, _records=records, skipped=skipped, illegal=illegal)
    return games


def _moves(game: Game, records: list[GameRecord]) -> dict[str, NDArray[Any]]:
    """A row for each move of these games, with its position still packed."""
    positions, actions, lengths = replay.plies_of(game.notation, records)
    movers = players(positions)
    outcomes = np.repeat(list(map(first_outcome, records)), lengths) * (1 - 2 * movers) + 0
    plies = np.arange(len(actions)) - np.repeat(lengths.cumsum() - lengths, lengths)
    return {
        "positions": positions,
        "actions": actions,
        "players": movers.astype(np.int64),
        "game_numbers": np.array([each.number for each in records], np.int64).repeat(lengths),
        "outcomes": outcomes.astype(np.float32),
        "dealt": plies < np.repeat([each.dealt for each in records], lengths),
    }


def _columns(
    game: Game, moves: dict[str, NDArray[Any]], depth: int | None
) -> dict[str, NDArray[Any]]:
    """The fields of `GameArrays` for these moves."""
    columns = moves.copy()
    seen = game.rules.observe(positions := columns.pop("positions"))
    columns.update(observations=seen.observations, masks=seen.masks.view(np.bool_))
    if depth is not None:
        evaluating = Upward.MOVE_VALUES.load()
        found = evaluating.evaluate(game, positions, depth)
        table = evaluating.MoveTable(found.action_values, game.rules.max_margin)
        columns |= vars(found) | {"regret": table.loss_of(moves["actions"])}
    return columns
