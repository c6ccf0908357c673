"""Where games begin: at the start, after random moves, or at listed positions."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import SparringError
from sparring.core.keys import Keys, Purpose, derive, numbered_keys, uniform
from sparring.core.validation import whole_number
from sparring.envs.arrays import OVER, WAIT, Ints, Positions
from sparring.envs.histories import Histories, as_histories
from sparring.envs.notation import Notation
from sparring.envs.records.record import GameRecord
from sparring.envs.rules import PackedRules

MAX_DRAWS = 1000
"""How often a game that ends before it is handed over is drawn again."""
TRIAL_GAMES, TRIAL_SURVIVORS = 256, 16
"""Settings are refused if fewer trial games survive, so that `MAX_DRAWS` is never too few."""
_MAX_OPENING = 10_000


class Opened(NamedTuple):
    """Unfinished games, ready to be handed over."""

    positions: Positions
    moves: Ints  # (n, plies): how each came about, padded with WAIT.
    starts: NDArray[Any] | None = None  # `GameRecord.start` for each, if any has one.

    def histories(self) -> Histories:
        starts = [None] * len(self.moves) if self.starts is None else self.starts
        return as_histories(
            tuple(action for action in moves if action != WAIT) if start is None else None
            for moves, start in zip(self.moves.tolist(), starts, strict=True)
        )

    def take(self, rows: Any) -> "Opened":
        return Opened(
            self.positions[rows],
            self.moves[rows],
            None if self.starts is None else self.starts[rows],
        )


def at_start(rules: PackedRules, count: int) -> Opened:
    return Opened(rules.start(count), np.empty((count, 0), np.int64))


class Openings(ABC):
    plies = 0
    """How many random moves they are, or how many were asked for from each game of a file."""
    label: str | list[str] | None = None
    """How to ask for them again, if they are listed."""
    count: int | None = None
    """How many there are, where that is known."""

    @abstractmethod
    def draw(self, keys: Keys) -> Opened:
        """An opening for each key, in fresh arrays."""

    def for_pairs(self, seed: int, numbers: Ints) -> Opened:
        """The openings of these pairs of a match."""
        # Keys 3n, 3n + 1 and 3n + 2 are pair n's two games and its opening.
        return self.draw(numbered_keys(seed, 3 * numbers + 2))


class RandomOpenings(Openings):
    def __init__(self, rules: PackedRules, opening_moves: object) -> None:
        self.rules = rules
        self.plies = whole_number("opening_moves", opening_moves, 0, _MAX_OPENING)
        self.count = None if self.plies else 1
        if (
            self.plies
            and (play_randomly(rules, trial_keys(), self.plies)[0][:, OVER] == 0).sum()
            < TRIAL_SURVIVORS
        ):
            raise SparringError(
                f"{rules.name} is nearly always over after {self.plies} opening moves: "
                "ask for fewer"
            )

    def draw(self, keys: Keys) -> Opened:
        if not self.plies:
            return at_start(self.rules, len(keys))
        positions, moves = play_randomly(self.rules, keys, self.plies)
        while len(finished := np.flatnonzero(positions[:, OVER])):
            keys = derive(keys, Purpose.REDRAW)
            positions[finished], moves[finished] = play_randomly(
                self.rules, keys[finished], self.plies
            )
        return Opened(positions, moves)


class ListedOpenings(Openings):
    def __init__(
        self,
        notation: Notation,
        records: Sequence[GameRecord],
        label: str | list[str] | None = None,
    ) -> None:
        """The records must be sound and unfinished."""
        self.records, self.label, self.count = records, label, len(records)
        rules, starts = notation.rules, np.array([record.start for record in records], object)
        moves = np.full((len(records), max(len(record.actions) for record in records)), WAIT)
        positions = rules.start(len(records))
        for row, record in enumerate(records):
            moves[row, : len(record.actions)] = record.actions
            if record.start is not None:
                positions[row] = notation.set_up(record.start)
        for actions in moves.T:
            positions = rules.step(positions, actions.copy(), observe=False).positions
        self.all = Opened(positions, moves, starts if any(starts) else None)

    def draw(self, keys: Keys) -> Opened:
        return self.all.take(
            (uniform(keys, Purpose.OPENING) * len(self.all.moves)).astype(np.int64)
        )

    def for_pairs(self, seed: int, numbers: Ints) -> Opened:
        """In a shuffled order, so that none comes twice before all have come once."""
        return self.all.take(_shuffled(seed, len(self.records))[numbers % len(self.records)])


@functools.lru_cache(maxsize=4)
def _shuffled(seed: int, count: int) -> Ints:
    return numbered_keys(seed, 3 * np.arange(count) + 2).argsort()


def play_randomly(rules: PackedRules, keys: Keys, plies: int) -> tuple[Positions, Ints]:
    """Where random moves from the start lead, and the moves, `(n, plies)`. Games may finish."""
    positions, keys = rules.start(len(keys)), derive(keys, Purpose.OPENING)
    moves = np.zeros((len(keys), plies), np.int64)
    for ply in range(plies):
        moves[:, ply] = actions = rules.random_actions(positions, derive(keys, ply))
        positions = rules.step(positions, actions, observe=False).positions
    return positions, moves


def trial_keys() -> Keys:
    return numbered_keys(0, np.arange(TRIAL_GAMES))
