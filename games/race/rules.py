"""Race to 21: players add to a sum in turn, and whoever makes the last possible move wins."""

import functools
import itertools
from collections.abc import Iterable

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.intrinsics import signed
from sparring.core.jit import kernel
from sparring.core.validation import brief, whole_number
from sparring.games.arrays import (
    OVER,
    PLY,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Floats,
    Ints,
    Positions,
    Step,
)
from sparring.games.rules import PackedRules

SUM = 2
MAX_GOAL = 10_000


@kernel
def _advance(
    moves: Ints,
    goal: int,
    before: Positions,
    actions: Actions,
    after: Positions,
    rewards: Floats,
    over: Flags,
    forfeits: Flags,
    observations: Bytes,
    masks: Bytes,
) -> None:
    for i in range(len(before)):
        total, action = signed(before[i, SUM]), actions[i]
        over[i], rewards[i], forfeits[i] = bool(before[i, OVER]), 0, False
        if action != WAIT and not over[i]:
            if 0 <= action < len(moves) and total + moves[action] <= goal:
                total += moves[action]
                rewards[i] = over[i] = total + moves[0] > goal
            else:
                over[i], rewards[i], forfeits[i] = True, -1, True
        after[i, PLY] = before[i, PLY] + np.uint64(action != WAIT)
        after[i, OVER], after[i, SUM] = over[i], total
        if len(observations):
            for other_total in range(goal + 1):
                observations[i, other_total] = other_total == total
            for move in range(len(moves)):
                masks[i, move] = over[i] or total + moves[move] <= goal


class Race(PackedRules):
    """Positions are `(PLY, OVER, SUM)`. Action `i` adds `moves[i]`."""

    def __init__(self, *, goal: int = 21, moves: Iterable[int] | int = (1, 2)) -> None:
        self.goal = whole_number("goal", goal, 1, MAX_GOAL)
        listed = itertools.islice(moves, MAX_GOAL + 1) if np.iterable(moves) else [moves]
        self.moves = tuple(sorted(whole_number("a move", move, 1, MAX_GOAL) for move in listed))
        if len(set(self.moves)) < len(self.moves):
            raise SparringError(f"moves must all differ, not {brief(self.moves)}")
        if not self.moves or self.moves[0] > self.goal:
            raise SparringError(f"moves must include one of {self.goal} (the goal) or less")
        self._moves = np.array(self.moves, np.int64)
        self.action_count = len(self.moves)
        self.observation_shape = (self.goal + 1,)
        self.max_plies = self.goal // self.moves[0]
        options = [] if self.goal == 21 else [f"goal={self.goal}"]
        if self.moves != (1, 2):
            options.append("moves=" + "+".join(map(str, self.moves)))
        self.name = f"race-to-21:{','.join(options)}".rstrip(":")

    def at(self, sums: Ints) -> Positions:
        """Return the positions with these sums, and player 0 to move."""
        positions = np.zeros((len(sums), 3), np.uint64)
        positions[:, SUM] = sums
        positions[:, OVER] = sums + self.moves[0] > self.goal
        return positions

    def start(self, count: int = 1) -> Positions:
        return np.zeros((count, 3), np.uint64)

    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        _advance(self._moves, self.goal, positions, actions, *out)

    def from_observations(self, observations: Bytes) -> Positions:
        return self.at(observations.argmax(axis=1))

    def margins(self, finished: Positions) -> Ints:
        return np.full(len(finished), -1)

    def legal(self, positions: Positions) -> Flags:
        """Skip the observations, which in a long race are far larger than the masks."""
        room = self.goal - positions[:, SUM].astype(np.int64)
        legal: Flags = (self._moves <= room[:, None]) & (positions[:, OVER, None] == 0)
        return legal

    @functools.cached_property
    def reachable(self) -> Positions:
        """There is one position for each sum, since who is to move makes no difference."""
        reached = np.zeros(self.goal + self.moves[-1] + 1, np.bool_)
        reached[0] = True
        for total in range(self.goal):
            reached[total + self._moves] |= reached[total]
        return self.at(np.flatnonzero(reached[: self.goal + 1]))
