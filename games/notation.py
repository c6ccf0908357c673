"""How a game's moves and positions are written and read."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparring.core.errors import IllegalMoveError, PositionError, SparringError
from sparring.core.validation import brief, whole_number
from sparring.games.arrays import OVER, RESIGN, Position, Positions
from sparring.games.records import replay, text_lines
from sparring.games.records.record import Draft, GameRecord
from sparring.games.rules import PackedRules


class Notation(ABC):
    sides = ("first player", "second player")

    def __init__(self, rules: PackedRules) -> None:
        self.rules = rules

    @abstractmethod
    def action_name(self, action: int) -> str: ...

    @abstractmethod
    def read_action(self, text: str) -> int:
        """Return the action that a person typed, legal or not."""

    def read_actions(self, names: Sequence[str]) -> list[int]:
        return list(map(self.read_action, names))

    @abstractmethod
    def format(self, position: Position) -> str:
        """Write a set-up position, as one line that `scan` accepts."""

    @abstractmethod
    def transcript(self, actions: Sequence[int]) -> str:
        """Write moves from the start, as one line that `scan` accepts."""

    @abstractmethod
    def scan(self, text: str) -> Draft:
        """Read a transcript, a set-up position, or a position and then moves, legal or not.

        The text is a whole line of a file, so it may end in a result, "forfeit" or a comment.
        `text_lines.tidy` and `text_lines.split_ending` remove those.
        """

    @abstractmethod
    def set_up(self, formatted: str) -> Position:
        """Read a position that `format` wrote."""

    @abstractmethod
    def resembles_position(self, text: str) -> bool:
        """Whether a line is meant as a position, even a damaged one, rather than a title."""

    @functools.cached_property
    def usual_start(self) -> str:
        return self.format(self.rules.start()[0])

    def mentions_move(self, tidied: str) -> bool:
        """Whether the text holds a word that can only be a move, and so is not a name."""
        return False

    def lacks_side(self, text: str) -> bool:
        """Whether the text is a board that does not say who is to move."""
        return False

    def numbered_moves(self, tidied: str, *, is_cell: bool = False) -> list[int] | None:
        """Read a game that is written as a list of numbers. Return None for any other text."""
        return None

    def renumberer(self) -> Callable[[Sequence[Draft]], Sequence[Draft | PositionError]]:
        """Return a function that turns one file's `numbered_moves` into actions, in batches."""
        return list

    def with_boards_on_one_line(self, text: str) -> str:
        """Join the rows of each board in a file. Blank lines keep the line numbers unchanged."""
        return text

    def line(self, record: GameRecord) -> str:
        """Write a record's set-up position, if any, and its legal moves, as `scan` accepts them."""
        return " ".join(filter(None, [record.start, self.transcript(record.played_actions)]))

    def forfeit_in_words(self, record: GameRecord) -> str:
        if record.ended_unread:
            return "unread reply"
        last = record.actions[-1]
        return "resigned" if last == RESIGN else f"illegal move {self.action_name(last)}"

    def forfeit_from_words(self, words: str) -> int:
        with contextlib.suppress(SparringError):
            if words.startswith("illegal move "):
                return self.read_action(words.removeprefix("illegal move "))
        return RESIGN

    def record_of(self, given: object) -> GameRecord:
        """Check one position from a user: text, a sum, a list of actions or a record."""
        return self.check([given])[0][0]

    def check(self, given: Sequence[object], place: str = "") -> tuple[list[GameRecord], Positions]:
        """Check many positions from a user, and return their records and final positions.

        The first fault is raised. Its message begins with `place`, in which `{}` is the row.
        """
        records, finals = list[GameRecord](), self.rules.start(len(given))
        for first in range(0, len(given), replay.BATCH):
            batch, drafts, unreadable = given[first : first + replay.BATCH], [], []
            try:
                for each in batch:
                    drafts.append(self._draft_of(each))
            except SparringError as error:
                unreadable.append(error)
            numbers = [each.number if isinstance(each, GameRecord) else 1 for each in batch]
            followed = replay.follow(self, drafts)
            for found in *replay.judge(self, drafts, numbers[: len(drafts)], followed), *unreadable:
                if isinstance(found, SparringError):
                    raise PositionError(f"{place.format(len(records))}{found}")
                records.append(found)
            finals[first : len(records)] = followed.finals
        return records, finals

    def replay(self, record: GameRecord) -> Positions:
        """Return every position of a valid record, up to its end or its forfeit."""
        along = [self.rules.start() if record.start is None else self.set_up(record.start)[None]]
        for action in record.played_actions:
            along.append(self.rules.step(along[-1], np.array([action]), observe=False).positions)
        return np.concatenate(along)

    def parse(self, given: object) -> Position:
        last: Position = self.check([given])[1][0]
        return last

    def unfinished(self, given: object) -> GameRecord:
        """Check a position for an environment to reset to."""
        record = self.record_of(given)
        if record.finished:
            raise PositionError("cannot reset to a finished game")
        return record

    def after(self, position: Position, action: int) -> Position:
        """Return the position after one move, or raise if the move is illegal."""
        step = self.rules.step(position[None], np.array([action]), observe=False)
        if position[OVER] or step.forfeits[0]:
            raise IllegalMoveError(self.explain_illegal(position, action))
        after: Position = step.positions[0]
        return after

    def legal_names(self, position: Position) -> list[str]:
        legal = np.flatnonzero(self.rules.legal(position[None])).tolist()
        return list(map(self.action_name, legal))

    def explain_illegal(self, position: Position, action: int) -> str:
        if position[OVER]:
            return f"{self.action_name(action)} comes after the end of the game"
        return (
            f"{self.action_name(action)} (action {action}) is illegal in position "
            f"{self.format(position)!r}; legal: {', '.join(self.legal_names(position))}"
        )

    def _draft_of(self, given: object) -> Draft:
        if isinstance(given, GameRecord):
            return self._draft_of_record(given)
        if isinstance(given, np.ndarray) and given.ndim == 1:
            given = given.tolist()
        if isinstance(given, list | tuple):
            return Draft(self._as_actions(given), is_strict=True)
        if isinstance(given, bool) or not isinstance(given, str | int | np.integer):
            raise PositionError(
                f"a position is text, a sum or a list of actions, not {type(given).__name__}"
            )
        draft = self.scan(given if isinstance(given, str) else brief(int(given)))
        return draft._replace(result=None)  # A written result counts only in a file.

    def _draft_of_record(self, record: GameRecord) -> Draft:
        """Check every field, since users may build a record themselves."""
        if record.game not in ("", self.rules.name):
            raise PositionError(f"this is a game of {record.game}, not {self.rules.name}")
        if not (isinstance(record.actions, list | tuple) and isinstance(record.start, str | None)):
            raise PositionError("a record's actions are a tuple, and its start is text or None")
        if record.start is not None:
            self.set_up(record.start)
        return Draft(
            self._as_actions(record.played_actions),
            record.start,
            (RESIGN, *record.actions)[-1] if record.forfeit else None,
            record.players,
            None if record.awarded is None else text_lines.lead(record.awarded),
            is_strict=True,
            dealt=whole_number("dealt", record.dealt, 0),
            overrules=record.finished,
            replies=record.replies,
        )

    def _as_actions(self, moves: Sequence[Any]) -> Sequence[int]:
        last = self.rules.action_count - 1
        for number, move in enumerate(moves, 1):
            is_integer = isinstance(move, int | np.integer) and type(move) is not bool
            if not (is_integer and 0 <= move <= last):
                raise PositionError(
                    f"move {number}: {brief(move)} is not an action from 0 to {last}"
                )
        return moves
