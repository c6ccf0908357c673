"""`Rules`: what a user writes to add a game."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeAlias

from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

Array: TypeAlias = NDArray[Any]


class Rules(ABC):
    """A game for two players who take turns, with no chance and nothing hidden.

    A board is an array of integers, of any one shape. Methods take `n` boards at once, and
    `players`, `(n,)`, which says who is to move on each: 0 or 1. Turns alternate strictly, so
    make a pass an action. The arrays that a method gets are its own to change. Keywords of
    `__init__` are the game's options, and need defaults.
    """

    action_count: int
    """Actions are numbered from 0."""
    max_plies = 1000
    """No game lasts longer."""
    max_margin = 1
    """The best `result` that there can be."""
    sides = ("first player", "second player")

    @abstractmethod
    def start(self) -> ArrayLike:
        """One board. All boards are kept in its dtype."""

    @abstractmethod
    def legal_actions(self, boards: Array, players: Array) -> ArrayLike:
        """`(n, action_count)` booleans, for unfinished games. Each row needs one that is true."""

    @abstractmethod
    def play(self, boards: Array, players: Array, actions: Array) -> ArrayLike:
        """The boards after these actions, which are legal."""

    @abstractmethod
    def is_over(self, boards: Array, players: Array) -> ArrayLike:
        """`(n,)` booleans."""

    @abstractmethod
    def result(self, boards: Array, players: Array) -> ArrayLike:
        """`(n,)` integers, for finished games: 1 if the player to move has won, 0, or -1."""

    @abstractmethod
    def observe(self, boards: Array, players: Array) -> ArrayLike:
        """Each board as its player sees it: `(n, ...)` zeros and ones."""

    # The rest are optional.

    def from_observations(self, observations: Array) -> ArrayLike | None:
        """The boards on which player 0 sees these. A small game's are looked up without it."""
        return None

    def empties(self, boards: Array) -> ArrayLike | None:
        """`(n,)`: at most how many moves are left. A large game needs it to be graded."""
        return None

    def symmetries(self, observations: Array, policies: Array) -> Iterable[tuple[Array, Array]]:
        """Both under each way to turn or mirror the board, other than leaving it."""
        return ()

    def action_name(self, action: int) -> str:
        """One word, by which people read and type the action."""
        return str(action)

    def text(self, board: Array, player: int) -> str:
        """One board, for a terminal."""
        return str(board)

    def picture(self, board: Array, player: int) -> Image | None:
        """One board, for notebooks and videos. Without it, the text is drawn."""
        return None
