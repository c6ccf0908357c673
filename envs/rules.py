"""The two interfaces that everything else is written against: `Game` and `Agent`.

A position is a row of uint64. Its first two columns, `PLY` and `OVER`, mean the same in every
game; the rest belong to the game. Turns alternate strictly, so the player to move is `PLY % 2`.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import IllegalMoveError, PositionError
from sparring.core.keys import Keys, derive, pick

if TYPE_CHECKING:
    from PIL.Image import Image

Position: TypeAlias = NDArray[np.uint64]  # (width,)
Positions: TypeAlias = NDArray[np.uint64]  # (n, width)
Actions: TypeAlias = NDArray[np.int64]  # (n,)
Ints: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]

PLY, OVER = 0, 1
WAIT = -1
"""Not a move: the position stays as it is, and is only observed."""


class Step(NamedTuple):
    """What one ply did to a batch of `n` games."""

    positions: Positions
    rewards: Floats  # (n,), to the side that moved
    over: Flags  # (n,)
    forfeits: Flags  # (n,)
    observations: Bytes  # (n, *observation_shape), for the side now to move
    masks: Bytes  # (n, action_count); all ones in a finished game, which ignores its action


class Game(ABC):
    """Pure functions over arrays of positions, and a notation and a drawing for one position."""

    name: str
    action_count: int
    observation_shape: tuple[int, ...]
    sides = ("first player", "second player")
    default_opponent = "random"
    default_seat = "random"
    max_margin = 1
    pass_action: int | None = None

    # Rules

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
        """The positions seen, with `player_0` to move."""

    def margins(self, finished: Positions) -> Ints:
        """By how much the side to move has won games that were played to their end."""
        return np.full(len(finished), -1)

    def discs(self, positions: Positions) -> Ints | None:
        """Each player's count, `(n, 2)`, in a game that keeps one."""
        return None

    def empties(self, positions: Positions) -> Ints | None:
        """How many squares are empty, in a game that fills a board."""
        return None

    def step(self, positions: Positions, actions: Actions, *, observe: bool = True) -> Step:
        count = len(positions)
        seen = count if observe else 0
        out = Step(
            np.empty(positions.shape, np.uint64),
            np.empty(count),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            np.empty((seen, *self.observation_shape), np.int8),
            np.empty((seen, self.action_count), np.int8),
        )
        self._advance(positions, actions, out)
        return out

    def observe(self, positions: Positions) -> Step:
        return self.step(positions, np.full(len(positions), WAIT))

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

    def random_actions(self, positions: Positions, keys: Keys) -> Actions:
        return pick(self.legal(positions), keys)

    def after(self, position: Position, action: int) -> Position:
        """The position after one move, which must be legal."""
        step = self.step(position[None], np.array([action]), observe=False)
        if position[OVER]:
            raise IllegalMoveError(f"{self.action_name(action)} comes after the end of the game")
        if step.forfeits[0]:
            raise IllegalMoveError(self.explain_illegal(position, action))
        after: Position = step.positions[0]
        return after

    def reachable(self) -> Positions | None:
        """Every position that can arise, in a game small enough to list them."""
        return None

    def codes(self, positions: Positions) -> NDArray[np.uint64]:
        """A number for each position as its mover sees it, in a game that `reachable` lists.

        Saved tables are keyed by it, so it never changes. By default it packs the game's first
        two columns, which must then fit in 32 bits each.
        """
        own = positions[:, OVER + 1 : OVER + 3]
        codes: NDArray[np.uint64] = own @ np.array([1, 1 << 32], np.uint64)[: own.shape[1]]
        return codes

    # Notation

    @abstractmethod
    def read(self, text: str) -> Positions:
        """Every position along a transcript, or the one position that `text` sets up."""

    @abstractmethod
    def resembles_position(self, text: str) -> bool:
        """Whether a line of a file is meant as a position, even a damaged one, or is a title."""

    @abstractmethod
    def format(self, position: Position) -> str:
        """One line that `read` accepts."""

    @abstractmethod
    def transcript(self, actions: list[int]) -> str:
        """One line that `read` accepts."""

    @abstractmethod
    def action_name(self, action: int) -> str: ...

    @abstractmethod
    def read_action(self, text: str) -> int:
        """The action that a person typed, legal or not."""

    def line_to(self, position: object) -> Positions:
        """`read`, for whatever a user gave as a position."""
        if isinstance(position, bool) or not isinstance(position, str | int | np.integer):
            raise PositionError(f"a position is text or a sum, not {type(position).__name__}")
        return self.read(str(position))

    def parse(self, position: object) -> Position:
        last: Position = self.line_to(position)[-1]
        return last

    def start_from(self, position: object) -> Positions:
        """A written position as a batch of one, for an environment to reset to."""
        positions = self.parse(position)[None]
        if positions[0, OVER]:
            raise PositionError("cannot reset to a finished game")
        return positions

    def legal_names(self, position: Position) -> list[str]:
        return list(map(self.action_name, np.flatnonzero(self.legal(position[None])).tolist()))

    def explain_illegal(self, position: Position, action: int) -> str:
        legal = ", ".join(self.legal_names(position))
        return (
            f"{self.action_name(action)} (action {action}) is illegal in position "
            f"{self.format(position)!r}; legal: {legal}"
        )

    # Drawing

    @abstractmethod
    def text(self, position: Position, *, hints: bool = False) -> str: ...

    @abstractmethod
    def picture(self, position: Position, last_action: int = WAIT) -> "Image": ...


class Agent(ABC):
    """Chooses a move in each of a batch of unfinished positions. Agents keep no state."""

    game: Game
    name = ""
    batch_size = 2048
    """How many games to play at once: few enough that a batch takes a second at most."""

    @abstractmethod
    def act(self, positions: Positions, keys: Keys) -> Actions:
        """One action for each position, drawing any randomness from that position's key."""

    def odds(self, positions: Positions) -> Floats | None:
        """The chance of each action, `(n, action_count)`, if the agent can tell."""
        return None


def evenly(candidates: Flags) -> Floats:
    """The odds of a uniform choice among each row's candidates."""
    odds: Floats = candidates / candidates.sum(axis=1, keepdims=True)
    return odds


def players(positions: Positions) -> Ints:
    """Who is to move in each position: 0 or 1."""
    return positions.view(np.int64)[:, PLY] & 1


def move_keys(game_keys: Keys, positions: Positions) -> Keys:
    return derive(game_keys, positions.view(np.int64)[:, PLY])


def identities(positions: Positions) -> list[bytes]:
    """A hashable value for each position, equal however many plies it took to get there."""
    rows = positions.copy()
    rows[:, PLY] &= 1
    as_bytes: list[bytes] = rows.view(f"V{rows.shape[1] * 8}").ravel().tolist()
    return as_bytes


def successors(game: Game, positions: Positions, allowed: Flags) -> tuple[Ints, Actions, Step]:
    """Play every allowed action: each one's row in `positions`, the actions, and the results."""
    rows, actions = map(np.ascontiguousarray, np.nonzero(allowed))
    return rows, actions, game.step(positions[rows], actions, observe=False)


def explore(game: Game) -> Positions:
    """Every position that can arise from the start, breadth first."""
    levels, seen = [game.start()], set[bytes]()
    while len(levels[-1]):
        reached = successors(game, levels[-1], game.legal(levels[-1]))[2].positions
        rows = {name: row for row, name in enumerate(identities(reached)) if name not in seen}
        seen.update(rows)
        levels.append(reached[list(rows.values())])
    return np.concatenate(levels)
