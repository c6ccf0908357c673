"""The rules' interface inside Sparring. It trusts its input: `Game` is the checked shell."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import PositionError, SparringError
from sparring.core.random_keys import Keys, pick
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

BINARY = (0, 1)
MOST_REACHABLE = 250_000
MOST_SOLVED = 24
"""With more moves left, solving every move is too slow, so a solver that can estimate does so."""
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
    """Whether the rules and their solver spend their time outside the GIL."""
    alternates = False
    """Whether it is known that no player ever moves twice running, which saves some checks."""
    max_margin = 1
    pass_action: int | None = None

    @functools.cached_property
    def observation_range(self) -> tuple[int, int]:
        """The least and the greatest number that an observation can hold."""
        return BINARY

    @property
    def identity(self) -> object:
        """What tells these rules from others of the same name and class, for the keys of caches."""
        return None

    @abstractmethod
    def start(self, count: int = 1) -> Positions: ...

    @abstractmethod
    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        """Check, play and score each action. Fill in observations and masks unless they are empty.

        An illegal action forfeits. A finished game ignores its action. Both leave the board as it
        was and hand the turn over; only `WAIT` keeps the turn.
        """

    @abstractmethod
    def from_observations(self, observations: Bytes) -> Positions:
        """Invert `observe`. An impossible observation must give a position that looks different."""

    @abstractmethod
    def margins(self, finished: Positions) -> Ints:
        """Return the lead of the side to move, in games that were played to their end."""

    def final_margins(self, positions: Positions) -> Ints:
        """Return `margins` for finished games, and 0 for the rest."""
        margins, over = np.zeros(len(positions), np.int64), positions[:, OVER].nonzero()[0]
        margins[over] = self.margins(positions[over])
        return margins

    def rewarded_margins(self, step: Step) -> Ints:
        """Return the mover's margin where the step ended a game, or 0. A forfeit costs the most."""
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
        """Raise if positions from `from_observations` may play differently from the originals."""

    def can_arise(self, positions: Positions) -> Flags:
        """Return False for each position that plainly cannot be reached from the start."""
        return np.ones(len(positions), np.bool_)

    def piece_counts(self, positions: Positions) -> Ints | None:
        """Count each player's pieces, `(n, 2)`. Return None if the game keeps no count."""
        return None

    def moves_left(self, positions: Positions) -> Ints | None:
        """Bound the number of moves left, passes aside. Return None if the game cannot tell."""
        return None

    def symmetric_copies(
        self, observations: NDArray[Any], policies: NDArray[Any]
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Yield the observations and policies under each symmetry, beginning with the identity."""
        yield observations, policies

    def step(self, positions: Positions, actions: Actions, *, observe: bool = True) -> Step:
        self._advance(positions, actions, out := self.new_step(positions, observe))
        return out

    def new_step(self, positions: Positions, observe: bool) -> Step:
        """Allocate what a step from these positions fills in."""
        count = len(positions)
        return Step(
            np.empty(positions.shape, np.uint64),
            np.empty(count),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            *(self._observation_buffers(count) if observe else self._empty_buffers),
        )

    def _observation_buffers(self, count: int) -> tuple[Bytes, Bytes]:
        observations = np.empty((count, *self.observation_shape), np.int8)
        return observations, np.empty((count, self.action_count), np.int8)

    @functools.cached_property
    def _empty_buffers(self) -> tuple[Bytes, Bytes]:
        return self._observation_buffers(0)

    def play(self, positions: Positions, actions: Actions) -> Positions:
        """Return the positions after actions that are known to be legal."""
        return self.step(positions, actions, observe=False).positions

    def observe(self, positions: Positions) -> Step:
        waits = np.empty(len(positions), np.int64)
        waits.fill(WAIT)  # This is quicker than `np.full`.
        return self.step(positions, waits)

    def recognise(self, observations: NDArray[Any]) -> Step:
        """Find the positions that were observed, or raise if an observation is impossible."""
        if self.observation_range == BINARY:
            nearest = observations.astype(np.bool_, copy=False).view(np.int8)
        else:
            nearest = (
                np.nan_to_num(observations + 0.0).clip(*self.observation_range).astype(np.int8)
            )
        seen = self.observe(self.from_observations(nearest))
        if any_true(wrong := seen.observations != observations):
            row = wrong.nonzero()[0][0]
            raise PositionError(f"row {row}: no position of {self.name} has this observation")
        return seen

    def observe_off_turn(self, positions: Positions) -> Bytes:
        """Return the observations of the side that is not to move."""
        stopped = positions.copy()
        stopped[:, OVER] = 1
        return self.step(stopped, np.zeros(len(positions), np.int64)).observations

    def legal(self, positions: Positions) -> Flags:
        """Return the legal actions, `(n, action_count)`. A finished game has none."""
        seen = self.observe(positions)
        return seen.masks.view(np.bool_) & ~seen.over[:, None]

    def forced_pass(self, position: Position) -> int | None:
        """Return the pass action if the side to move must pass, and otherwise None."""
        passing = self.pass_action
        return passing if passing is not None and self.legal(position[None])[0, passing] else None

    def without_resignations(self, positions: Positions, actions: Actions) -> Actions:
        """Replace each `RESIGN` with an illegal action in the action space, which also loses."""
        if not any_true(actions == RESIGN):
            return actions
        return np.where(actions == RESIGN, self.legal(positions).argmin(axis=1), actions)

    def random_actions(self, positions: Positions, keys: Keys) -> Actions:
        return pick(self.legal(positions), keys)

    @functools.cached_property
    def reachable(self) -> Positions | None:
        """Every reachable position, breadth first. It is None if there are too many to list."""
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
        """Find a position in `reachable` that can occur twice in one game."""
        return None

    @property
    def has_endgames(self) -> bool:
        """Whether Sparring can tell which positions are small enough to solve, as grading needs."""
        return self.moves_left(self.start()) is not None or self.reachable is not None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached properties, which can be large."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }

    def successors(self, positions: Positions, allowed: Flags) -> tuple[Ints, Actions, Step]:
        """Play every allowed action. Return the parents' rows, the actions and the step."""
        rows, actions = np.divmod(np.flatnonzero(allowed), allowed.shape[1])
        return rows, actions, self.step(positions.take(rows, axis=0), actions, observe=False)

    def codes(self, positions: Positions) -> NDArray[np.uint64]:
        """Number each position as its mover sees it, in a game that `reachable` lists.

        Saved tables are keyed by these numbers, so they must never change. By default they pack the
        game's first two columns, which must then fit in 32 bits each.
        """
        own = positions[:, OVER + 1 : OVER + 3]
        codes: NDArray[np.uint64] = own @ np.array([1, 1 << 32], np.uint64)[: own.shape[1]]
        return codes
