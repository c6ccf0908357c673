"""`Rules`: what a user writes to add a game."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike, NDArray

from sparring.core.public import public

if TYPE_CHECKING:  # Importing Sparring imports this module, and should not wait for Pillow.
    from PIL.Image import Image

Array: TypeAlias = NDArray[Any]


@public
class Rules(ABC):
    """The rules of your own game, in plain NumPy. Subclass it, then call `register_game`.

    The game has two players, no chance and nothing hidden. Turns alternate strictly, so make a
    pass an action. A board is an array of integers, of any one shape, and holds all that the rules
    need apart from whose turn it is. No position may repeat within a game: if pieces can move
    back, keep a count of the moves in the board, and end the game by it.

    Most methods take `n` boards at once, and may change the arrays that they get. You must write
    `start`, `legal_actions`, `play`, `is_over`, `result` and `observe`. The keywords of your
    `__init__` are the game's options, and need defaults.

    Attributes:
        action_count: How many actions there are. They are numbered from 0. It is required.
        max_plies: The most moves that a game can last, counting both players'. By default 1,000.
        max_margin: The best `result` that there can be. By default 1.
        sides: The names of player 0, who moves first, and of player 1.

    Examples:
        >>> class Pile(sparring.Rules):  # Take 1 or 2 of 4 stones. The last to take wins.
        ...     action_count = 2
        ...     def start(self): return [4]
        ...     def legal_actions(self, boards, players): return boards > [0, 1]
        ...     def play(self, boards, players, actions): return boards - 1 - actions[:, None]
        ...     def is_over(self, boards, players): return boards[:, 0] == 0
        ...     def result(self, boards, players): return np.full(len(boards), -1)
        ...     def observe(self, boards, players): return boards == np.arange(5)
        >>> sparring.register_game("pile", Pile)
        >>> sparring.solve("pile").best_actions
        (0,)
    """

    action_count: int
    max_plies = 1000
    max_margin = 1
    sides = ("first player", "second player")

    @abstractmethod
    def start(self) -> ArrayLike:
        """Give the board on which every game begins.

        Returns:
            One board, of integers. All boards are kept in its shape and dtype, so a small dtype
            such as `np.int8` lets the solver hold more of them.
        """

    @abstractmethod
    def legal_actions(self, boards: Array, players: Array) -> ArrayLike:
        """Say which actions may be played.

        Args:
            boards: `(n, ...)` boards of unfinished games.
            players: `(n,)`, who is to move on each: 0 or 1.

        Returns:
            `(n, action_count)` booleans, with at least one true in each row.
        """

    @abstractmethod
    def play(self, boards: Array, players: Array, actions: Array) -> ArrayLike:
        """Make one move on each board.

        Args:
            boards: `(n, ...)` boards of unfinished games.
            players: `(n,)`, who moves on each: 0 or 1.
            actions: `(n,)` actions, which are legal.

        Returns:
            The `(n, ...)` boards after the moves.
        """

    @abstractmethod
    def is_over(self, boards: Array, players: Array) -> ArrayLike:
        """Say which games have ended.

        Args:
            boards: `(n, ...)` boards.
            players: `(n,)`, who would move next on each: 0 or 1.

        Returns:
            `(n,)` booleans.
        """

    @abstractmethod
    def result(self, boards: Array, players: Array) -> ArrayLike:
        """Score finished games, for the player who would move next.

        Args:
            boards: `(n, ...)` boards of finished games.
            players: `(n,)`, who would move next on each: 0 or 1.

        Returns:
            `(n,)` integers from `-max_margin` to `max_margin`: above 0 if that player has won, 0
            for a draw, and below 0 if it has lost.
        """

    @abstractmethod
    def observe(self, boards: Array, players: Array) -> ArrayLike:
        """Show each board as the player to move sees it. This is what policies get.

        Args:
            boards: `(n, ...)` boards, finished or not.
            players: `(n,)`, who is to move on each: 0 or 1.

        Returns:
            `(n, ...)` zeros and ones, in any one shape.
        """

    def from_observations(
        self, observations: Array
    ) -> ArrayLike | tuple[ArrayLike, ArrayLike] | None:
        """Undo `observe`. A game of over 250,000 positions needs it for `make_policy`.

        Args:
            observations: `(n, ...)` observations.

        Returns:
            A pair: the `(n, ...)` boards, and `(n,)` who is to move on each. If both sides have
            the same rules, the boards on which player 0 sees them are enough. With the default,
            None, they are looked up among all the game's positions.
        """
        return None

    def empties(self, boards: Array) -> ArrayLike | None:
        """Count the moves that are left. A game of over 250,000 positions needs it for `grade`.

        Args:
            boards: `(n, ...)` boards.

        Returns:
            `(n,)` integers: at most how many more moves each game can last. The default, None,
            means that the rules cannot tell.
        """
        return None

    def symmetries(self, observations: Array, policies: Array) -> Iterable[tuple[Array, Array]]:
        """Turn or mirror the board, for `Game.augment` and AlphaZero.

        Args:
            observations: `(n, ...)` observations.
            policies: `(n, action_count)`, a number for each action.

        Returns:
            A pair `(observations, policies)` for each symmetry, other than the one that moves
            nothing. By default there are none.
        """
        return ()

    def action_name(self, action: int) -> str:
        """Name an action, for people to read and type.

        Args:
            action: The action's number.

        Returns:
            One word that no other action has. By default it is the number.
        """
        return str(action)

    def text(self, board: Array, player: int) -> str:
        """Draw a board for a terminal.

        Args:
            board: One board.
            player: Who is to move: 0 or 1.

        Returns:
            Any lines of text. By default it is the array as NumPy prints it.
        """
        return str(board)

    def rules_text(self) -> str | None:
        """Tell a language model the rules, in `Game.prompt`.

        Returns:
            A few sentences on how to read `text`, what the moves do, and who wins. With the
            default, None, a prompt gives the game's name, the class's docstring and the moves'
            names.
        """
        return None

    def picture(self, board: Array, player: int) -> Image | None:
        """Draw a board for notebooks and videos.

        Args:
            board: One board.
            player: Who is to move: 0 or 1.

        Returns:
            A Pillow image. With the default, None, the board's `text` is drawn.
        """
        return None
