"""The rules' interface inside Sparring. It trusts its input: `Game` is the checked shell."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import PositionError, SparringError
from sparring.core.keys import Keys, pick
from sparring.games.arrays import (
    OVER,
    RESIGN,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Ints,
    Position,
    Positions,
    Step,
    any_true,
    identities,
)

MOST_REACHABLE = 250_000
MOST_SOLVED = 24
"""In a game whose solver estimates, every move of a position with more left takes too long."""
_REMEDY = "keep a count of the moves in the board, and let is_over end the game by it"


def repeat_error(name: str, where: str = "") -> SparringError:
    return SparringError(
        f"{name}: {f'the position {where!r}' if where else 'a position'} can repeat, so a game "
        f"need never end, and cannot be solved or graded: {_REMEDY}"
    )


def max_plies_error(name: str, max_plies: int) -> SparringError:
    return SparringError(
        f"{name}: a game outlasts max_plies, {max_plies:,}: raise that or, if a position can "
        f"repeat, {_REMEDY}"
    )


class PackedRules(ABC):
    """Pure functions over arrays of positions, each packed into a row of integers."""

    name: str
    action_count: int
    observation_shape: tuple[int, ...]
    max_plies: int
    is_compiled = False
    """Whether it, and its solver, spend their time outside the GIL."""
    max_margin = 1
    pass_action: int | None = None

    @abstractmethod
    def start(self, count: int = 1) -> Positions: ...

    @abstractmethod
    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        """Check, play and score each action; observe and mask too, unless `out` has no room.

        An illegal action forfeits. A finished game ignores its action. Both leave the board as
        it was and hand the turn over; only `WAIT` keeps the turn.
        """

    @abstractmethod
    def from_observations(self, observations: Bytes) -> Positions:
        """The positions seen. For an impossible observation, any that looks different."""

    @abstractmethod
    def margins(self, finished: Positions) -> Ints:
        """By how much the side to move has won games that were played to their end."""

    def final_margins(self, positions: Positions) -> Ints:
        """`margins` of those that are finished, and 0 for the rest."""
        margins, over = np.zeros(len(positions), np.int64), positions[:, OVER].nonzero()[0]
        margins[over] = self.margins(positions[over])
        return margins

    def rewarded_margins(self, step: Step) -> Ints:
        """The final margins of whoever gets the rewards, and 0 elsewhere. A forfeit costs all."""
        margins = np.zeros(len(step.over), np.int64)
        if not any_true(step.over):
            return margins
        rows = step.rewards.nonzero()[0]
        margins[rows] = self.max_margin
        if self.max_margin > 1 and len(played := rows[~step.forfeits[rows]]):
            margins[played] = abs(self.margins(step.positions[played]))
        margins[rows] *= step.rewards[rows].astype(np.int64)
        return margins

    def check_invertible(self) -> None:  # noqa: B027
        """Refuse if the positions of `from_observations` may play on unlike those observed."""

    def can_arise(self, positions: Positions) -> Flags:
        """False for any that plainly cannot come about in a game from the start."""
        return np.ones(len(positions), np.bool_)

    def piece_counts(self, positions: Positions) -> Ints | None:
        """Each player's count, `(n, 2)`, in a game that keeps one."""
        return None

    def moves_left(self, positions: Positions) -> Ints | None:
        """At most how many moves are left, passes aside, in a game that can tell."""
        return None

    def symmetric_copies(
        self, observations: NDArray[Any], policies: NDArray[Any]
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Both under each of the board's symmetries, beginning with the one that moves nothing."""
        yield observations, policies

    def step(self, positions: Positions, actions: Actions, *, observe: bool = True) -> Step:
        count = len(positions)
        out = Step(
            np.empty(positions.shape, np.uint64),
            np.empty(count),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            *(self._room_to_observe(count) if observe else self._no_room),
        )
        self._advance(positions, actions, out)
        return out

    def _room_to_observe(self, count: int) -> tuple[Bytes, Bytes]:
        observations = np.empty((count, *self.observation_shape), np.int8)
        return observations, np.empty((count, self.action_count), np.int8)

    @functools.cached_property
    def _no_room(self) -> tuple[Bytes, Bytes]:
        return self._room_to_observe(0)

    def play(self, positions: Positions, actions: Actions) -> Positions:
        """The positions after actions that are known to be legal, for searches."""
        return self.step(positions, actions, observe=False).positions

    def observe(self, positions: Positions) -> Step:
        (waits := np.empty(len(positions), np.int64)).fill(WAIT)  # Quicker than `np.full`.
        return self.step(positions, waits)

    def recognise(self, observations: NDArray[Any]) -> Step:
        """The positions that were observed, or an error if none looks so."""
        seen = self.observe(self.from_observations(observations.astype(np.bool_).view(np.int8)))
        if any_true(wrong := seen.observations != observations):
            row = wrong.nonzero()[0][0]
            raise PositionError(f"row {row}: no position of {self.name} has this observation")
        return seen

    def observe_off_turn(self, positions: Positions) -> Bytes:
        """What the side that is not to move sees."""
        stopped = positions.copy()
        stopped[:, OVER] = 1
        return self.step(stopped, np.zeros(len(positions), np.int64)).observations

    def legal(self, positions: Positions) -> Flags:
        """Which actions are legal, `(n, action_count)`: none in a finished game."""
        seen = self.observe(positions)
        return seen.masks.view(np.bool_) & ~seen.over[:, None]

    def forced_pass(self, position: Position) -> int | None:
        """The action that passes, if the side to move must."""
        passing = self.pass_action
        return passing if passing is not None and self.legal(position[None])[0, passing] else None

    def without_resignations(self, positions: Positions, actions: Actions) -> Actions:
        """For where only actions will do: an illegal one loses just the same."""
        if not any_true(actions == RESIGN):
            return actions
        return np.where(actions == RESIGN, self.legal(positions).argmin(axis=1), actions)

    def random_actions(self, positions: Positions, keys: Keys) -> Actions:
        return pick(self.legal(positions), keys)

    @functools.cached_property
    def reachable(self) -> Positions | None:
        """Every position that can arise, breadth first, in a game small enough to list them."""
        levels, seen = [self.start()], set(identities(self.start()))
        while len(levels[-1]):
            legal = self.legal(levels[-1])
            if len(seen) > MOST_REACHABLE or legal.sum() > 4 * MOST_REACHABLE:
                return None
            reached = self.successors(levels[-1], legal)[2].positions
            rows = {name: row for row, name in enumerate(identities(reached)) if name not in seen}
            seen.update(rows)
            levels.append(reached[list(rows.values())])
        return np.concatenate(levels)

    def repeating_position(self) -> Position | None:
        """One that can come again in the same game, if `reachable` lists any."""
        return None

    @property
    def has_endgames(self) -> bool:
        """Whether positions that are small enough to solve can be told, as grading needs."""
        return self.moves_left(self.start()) is not None or self.reachable is not None

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which can be large."""
        cached = (
            n
            for n in vars(self)
            if isinstance(getattr(type(self), n, None), functools.cached_property)
        )
        return {name: vars(self)[name] for name in vars(self).keys() - set(cached)}

    def successors(self, positions: Positions, allowed: Flags) -> tuple[Ints, Actions, Step]:
        """Play every allowed action: each one's row in `positions`, the actions, the results."""
        rows, actions = np.divmod(np.flatnonzero(allowed), allowed.shape[1])
        return rows, actions, self.step(positions.take(rows, axis=0), actions, observe=False)

    def codes(self, positions: Positions) -> NDArray[np.uint64]:
        """A number for each position as its mover sees it, in a game that `reachable` lists.

        Saved tables are keyed by it, so it never changes. By default it packs the game's first
        two columns, which must then fit in 32 bits each.
        """
        own = positions[:, OVER + 1 : OVER + 3]
        codes: NDArray[np.uint64] = own @ np.array([1, 1 << 32], np.uint64)[: own.shape[1]]
        return codes
