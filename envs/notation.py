"""How a game's moves and positions are written and read."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sparring.core.errors import IllegalMoveError, PositionError
from sparring.core.validation import brief
from sparring.envs.arrays import OVER, PLY, RESIGN, Position, Positions
from sparring.envs.records.record import Draft, GameRecord
from sparring.envs.rules import PackedRules


class Notation(ABC):
    sides = ("first player", "second player")

    def __init__(self, rules: PackedRules) -> None:
        self.rules = rules

    @abstractmethod
    def action_name(self, action: int) -> str: ...

    @abstractmethod
    def read_action(self, text: str) -> int:
        """The action that a person typed, legal or not."""

    def read_actions(self, names: Sequence[str]) -> list[int]:
        return list(map(self.read_action, names))

    @abstractmethod
    def format(self, position: Position) -> str:
        """A set-up position, as one line that `read` accepts."""

    @abstractmethod
    def transcript(self, actions: Sequence[int]) -> str:
        """Moves from the start, as one line that `read` accepts."""

    @abstractmethod
    def scan(self, text: str) -> Draft:
        """A transcript, a set-up position, or such a position and then moves: legal or not."""

    @abstractmethod
    def set_up(self, formatted: str) -> Position:
        """The inverse of `format`."""

    @abstractmethod
    def resembles_position(self, text: str) -> bool:
        """Whether a line of a file is meant as a position, even a damaged one, or is a title."""

    @functools.cached_property
    def usual_start(self) -> str:
        return self.format(self.rules.start()[0])

    def with_boards_on_one_line(self, text: str) -> str:
        """A file's text, with blank lines in place of those that were joined."""
        return text

    def read(self, text: str) -> GameRecord:
        return self.record_from(self.scan(text))

    def record_from(self, draft: Draft) -> GameRecord:
        forfeit = draft.forfeit is not None
        return self.record(draft.moves, draft.start, forfeit=forfeit, infer_passes=True)

    def line(self, record: GameRecord) -> str:
        """Its set-up position, if it has one, and its legal moves, as `read` accepts them."""
        return " ".join(filter(None, [record.start, self.transcript(record.played_actions)]))

    def record_of(self, given: object) -> GameRecord:
        """Whatever a user gave as a position: text, a sum, a list of actions or a record."""
        if isinstance(given, GameRecord):
            if given.game not in ("", self.rules.name):
                raise PositionError(f"this is a game of {given.game}, not {self.rules.name}")
            if not (
                isinstance(given.actions, list | tuple) and isinstance(given.start, str | None)
            ):
                raise PositionError("a record's actions are a tuple, and its start is text or None")
            record = self.record(given.played_actions, given.start, forfeit=given.forfeit)
            kept: dict[str, Any] = {"players": given.players, "number": given.number}
            if given.forfeit and given.actions:
                kept["actions"] = (*record.played_actions, given.actions[-1])
            elif not record.finished and given.awarded is not None:
                kept |= {"awarded": given.awarded, "winner": given.winner}
            return dataclasses.replace(record, **kept)
        if isinstance(given, np.ndarray) and given.ndim == 1:
            given = given.tolist()
        if isinstance(given, list | tuple):
            return self.record(given)
        if isinstance(given, bool) or not isinstance(given, str | int | np.integer):
            raise PositionError(
                f"a position is text, a sum or a list of actions, not {type(given).__name__}"
            )
        return self.read(given if isinstance(given, str) else brief(int(given)))

    def record(
        self,
        moves: Iterable[object],
        start: str | None = None,
        *,
        forfeit: bool = False,
        infer_passes: bool = False,
    ) -> GameRecord:
        """Check each move, and find how the game stands. A forfeit comes after the moves."""
        rules, actions = self.rules, list[int]()
        position = rules.start()[0] if start is None else self.set_up(start)
        for number, move in enumerate(moves, 1):
            if infer_passes and move == rules.pass_action and position[OVER]:
                continue  # Some programs close a game with passes.
            implied = rules.forced_pass(position) if infer_passes else None
            try:
                for action in [move] if implied is None or implied == move else [implied, move]:
                    actions.append(self._checked(action))
                    position = self.after(position, actions[-1])
            except IllegalMoveError as error:
                raise PositionError(f"move {number}: {error}") from None
        if forfeit and position[OVER]:
            raise PositionError("a forfeit comes after the end of the game")
        finished, mover = forfeit or bool(position[OVER]), int(position[PLY]) % 2
        margin = -1 if forfeit else rules.margins(position[None])[0] if finished else 0
        discs = rules.piece_counts(position[None])
        return GameRecord(
            game=rules.name,
            actions=(*actions, RESIGN) if forfeit else tuple(actions),
            start=start,
            finished=finished,
            winner=None if margin == 0 else mover if margin > 0 else 1 - mover,
            forfeit=forfeit,
            discs=None if discs is None else tuple(discs[0].tolist()),
        )

    def replay(self, record: GameRecord) -> Positions:
        """Every position of a sound record, up to the last or the one that was forfeited."""
        along = [self.rules.start() if record.start is None else self.set_up(record.start)[None]]
        for action in record.played_actions:
            along.append(self.rules.step(along[-1], np.array([action]), observe=False).positions)
        return np.concatenate(along)

    def parse(self, given: object) -> Position:
        last: Position = self.replay(self.record_of(given))[-1]
        return last

    def unfinished(self, given: object) -> GameRecord:
        """A position for an environment to reset to."""
        record = self.record_of(given)
        if record.finished:
            raise PositionError("cannot reset to a finished game")
        return record

    def after(self, position: Position, action: int) -> Position:
        """The position after one move, which must be legal."""
        if position[OVER]:
            raise IllegalMoveError(f"{self.action_name(action)} comes after the end of the game")
        step = self.rules.step(position[None], np.array([action]), observe=False)
        if step.forfeits[0]:
            raise IllegalMoveError(self.explain_illegal(position, action))
        after: Position = step.positions[0]
        return after

    def legal_names(self, position: Position) -> list[str]:
        legal = np.flatnonzero(self.rules.legal(position[None])).tolist()
        return list(map(self.action_name, legal))

    def explain_illegal(self, position: Position, action: int) -> str:
        return (
            f"{self.action_name(action)} (action {action}) is illegal in position "
            f"{self.format(position)!r}; legal: {', '.join(self.legal_names(position))}"
        )

    def _checked(self, action: object) -> int:
        count = self.rules.action_count
        if (
            isinstance(action, int | np.integer)
            and type(action) is not bool
            and 0 <= action < count
        ):
            return int(action)
        raise IllegalMoveError(f"{brief(action)} is not an action from 0 to {count - 1}")
