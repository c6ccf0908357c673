"""Race to 21: players add to a sum in turn, and whoever makes the last possible move wins."""

import functools
import itertools
from collections.abc import Iterable

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import brief, whole_number
from sparring.games.arrays import OVER, Ints, Positions
from sparring.games.custom.compiled import JittedRules
from sparring.games.custom.interface import Array, CompiledRules
from sparring.games.custom.rules import BOARD

SUM = BOARD
MAX_GOAL = 10_000


class Race(CompiledRules):
    """The board is the sum. Action `i` adds `moves[i]`."""

    observation_range = (0, 1)

    def __init__(self, *, goal: int = 21, moves: Iterable[int] | int = (1, 2)) -> None:
        self.goal = whole_number("goal", goal, 1, MAX_GOAL)
        listed = itertools.islice(moves, MAX_GOAL + 1) if np.iterable(moves) else [moves]
        self.moves = tuple(sorted(whole_number("a move", move, 1, MAX_GOAL) for move in listed))
        if len(set(self.moves)) < len(self.moves):
            raise SparringError(f"moves must all differ, not {brief(self.moves)}")
        if not self.moves or self.moves[0] > self.goal:
            raise SparringError(f"moves must include one of {self.goal} (the goal) or less")
        self.steps = np.array(self.moves)  # A tuple would be compiled anew for each length.
        self.action_count, self.observation_shape = len(self.moves), (self.goal + 1,)
        self.max_plies = self.goal // self.moves[0]

    def start(self) -> Array:
        return np.zeros(1, np.int64)

    def is_legal(self, board: Array, player: int, action: int) -> bool:
        return bool(board[0] + self.steps[action] <= self.goal)

    def play(self, board: Array, player: int, action: int) -> int:
        board[0] += self.steps[action]
        return 1 - player

    def is_over(self, board: Array, player: int) -> bool:
        return bool(board[0] + self.steps[0] > self.goal)

    def result(self, board: Array, player: int) -> int:
        return -1

    def observe(self, board: Array, player: int, out: Array) -> None:
        out[board[0]] = 1

    def from_observations(self, observations: Array) -> Array:
        return np.asarray(observations.argmax(axis=1)[:, None])


class PackedRace(JittedRules):
    """Who is to move makes no difference in Race, so tables and grades have a row for each sum."""

    own: Race
    alternates, identity = True, None
    variables = ("goal", "steps", "action_count", "observation_shape", "max_plies")

    def with_sums(self, sums: Ints) -> Positions:
        """Return the positions with these sums, and player 0 to move."""
        positions = np.zeros((len(sums), SUM + 1), np.uint64)
        positions[:, SUM], positions[:, OVER] = sums, sums + self.own.moves[0] > self.own.goal
        return positions

    @functools.cached_property
    def _start(self) -> Positions:
        return self.with_sums(np.zeros(1, np.int64))

    @functools.cached_property
    def reachable(self) -> Positions:
        goal, steps = self.own.goal, self.own.steps
        reached = np.zeros(goal + steps[-1] + 1, np.bool_)
        reached[0] = True
        for total in range(goal):
            reached[total + steps] |= reached[total]
        return self.with_sums(np.flatnonzero(reached[: goal + 1]))

    def codes(self, positions: Positions) -> Positions:
        return positions[:, SUM].copy()

    def repeating_position(self) -> None:
        """The sum only grows."""

    def check_invertible(self) -> None:
        """An observation is the sum."""
