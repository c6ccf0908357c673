"""The recursive solver of Race, the agents that play by it, and their loaders."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sparring.agents.basic import Chooser
from sparring.agents.search.solver import Solver
from sparring.agents.spec import Loader
from sparring.core.public import public
from sparring.core.validation import whole_number
from sparring.games.arrays import Flags, Ints, Position, Positions
from sparring.games.game import Game
from sparring.games.race.rules import SUM, PackedRace, Race

_RACE = ("race-to-21",)


@public
def is_winning_sum(total: int, *, goal: int = 21, moves: Iterable[int] = (1, 2)) -> bool:
    """Say whether a player who brings the sum to `total` wins Race, with perfect play from there.

    Args:
        total: The sum, from 0 to `goal`.
        goal: The sum that ends the race.
        moves: The numbers that a player may add.

    Returns:
        True if the opponent, who moves next, loses whatever it does.

    Examples:
        >>> [total for total in range(10) if sparring.is_winning_sum(total)]
        [0, 3, 6, 9]
        >>> sparring.is_winning_sum(2, goal=30, moves=[1, 2, 3])
        True
    """
    rules = Race(goal=goal, moves=moves)
    total = whole_number("the sum", total, 0, rules.goal)
    return winning_sums(rules.goal, rules.moves)[total]


@functools.lru_cache(maxsize=32)
def winning_sums(goal: int, moves: tuple[int, ...]) -> tuple[bool, ...]:
    """For each sum from 0 to `goal`, whether reaching it wins."""

    @functools.cache
    def wins(total: int) -> bool:
        """Reaching a sum wins unless the opponent can go on to a sum that wins."""
        return not any(wins(total + move) for move in moves if total + move <= goal)

    # Asking from the goal downwards keeps the recursion one call deep, whatever the goal.
    return tuple(reversed([wins(total) for total in range(goal, -1, -1)]))


def _replies_tried(rules: Race, total: int) -> Iterator[int]:
    """The sums that a call asks about: it stops at the opponent's first winning reply."""
    wins = winning_sums(rules.goal, rules.moves)
    for move in rules.moves:
        if total + move <= rules.goal:
            yield total + move
            if wins[total + move]:
                return


def count_calls(rules: Race, start: int) -> int:
    """How many calls the recursion would make from `start` without its memo."""
    calls: dict[int, int] = {}
    for total in range(rules.goal, start - 1, -1):
        calls[total] = 1 + sum(calls[reply] for reply in _replies_tried(rules, total))
    return calls[start]


def trace(rules: Race, total: int, indent: str = "", last: bool | None = None) -> Iterator[str]:
    """The call tree of the recursion without its memo, a line for each call."""
    wins, replies = winning_sums(rules.goal, rules.moves), list(_replies_tried(rules, total))
    if not replies:
        why = "the opponent has no move"
    elif wins[total]:
        why = "no reply wins"
    else:
        untried = [str(total + m) for m in rules.moves if replies[-1] < total + m <= rules.goal]
        why = f"the opponent wins by reaching {replies[-1]}"
        why += f"; stops without trying {', '.join(untried)}" if untried else ""
    branch, stem = {None: ("", ""), False: ("|- ", "|  "), True: ("`- ", "   ")}[last]
    yield f"{indent}{branch}is_winning_sum({total}) = {wins[total]}: {why}"
    for reply in replies:
        yield from trace(rules, reply, indent + stem, reply == replies[-1])


class RaceSolver(Solver):
    rules: PackedRace

    def __init__(self, rules: PackedRace, memory_mb: int = 0, threads: int = 1) -> None:
        super().__init__(rules)
        wins = winning_sums(rules.own.goal, rules.own.moves)
        self._by_sum, self.nodes = np.where(wins, -1, 1), len(wins)

    def extra_fields(self) -> dict[str, Any]:
        return {"winning_sums": tuple(np.flatnonzero(self._by_sum < 0).tolist())}

    def trace(self, position: Position) -> tuple[int, Iterator[str]]:
        race, total = self.rules.own, int(position[SUM])
        return count_calls(race, total), trace(race, total)

    def values(self, positions: Positions) -> Ints:
        return self._by_sum[positions[:, SUM]]


class Optimal(Chooser):
    """Moves to a winning sum. With none, it moves at random or, to stall, adds the least."""

    rules: PackedRace

    def __init__(self, game: Game, stall: bool = False) -> None:
        super().__init__(game)
        rules = self.rules.own
        reached = np.arange(rules.goal + 1)[:, None] + rules.moves
        legal = reached <= rules.goal
        winning = legal & np.take(winning_sums(rules.goal, rules.moves), reached, mode="clip")
        fallback = np.arange(rules.action_count) == 0 if stall else legal
        self._by_sum: Flags = np.where(winning.any(axis=1, keepdims=True), winning, fallback)

    def candidates(self, positions: Positions) -> Flags:
        return self._by_sum.take(positions[:, SUM].astype(np.int64), axis=0)


LOADERS = (
    Loader(
        "optimal-stall",
        lambda game: Optimal(game, stall=True),
        "perfectly; the smallest move when lost",
        _RACE,
    ),
    Loader("optimal", Optimal, "perfectly; a random move when lost", _RACE),
)
