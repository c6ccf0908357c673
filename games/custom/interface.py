"""`CompiledRules` and `Rules`: what a user writes to add a game."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike, NDArray

from sparring.core.public import public

if TYPE_CHECKING:  # Importing Sparring imports this module, and should not wait for Pillow.
    from PIL.Image import Image

Array: TypeAlias = NDArray[Any]


class BaseRules(ABC):
    """What the two ways to write rules share. All of it is ordinary Python."""

    action_count: int
    max_plies = 1000
    max_margin = 1
    observation_range: tuple[int, int] | None = None
    sides = ("first player", "second player")
    empties_name = "moves left"

    @abstractmethod
    def start(self) -> ArrayLike:
        """Give the board on which every game begins.

        Returns:
            One board, of integers. All boards are kept in its shape and dtype, so a small dtype
            such as `np.int8` lets the solver hold more of them.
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
            `(n,)` integers: at most how many more moves each game can last. With an `empties_name`
            it may be any count that never rises, and is above 0 until the game ends. The default,
            None, means that the rules cannot tell.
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


@public
class CompiledRules(BaseRules):
    """The rules of your own game, for one board, which Sparring compiles. See `register_game`.

    The game has two players, no chance and nothing hidden. A board is an array of integers, of any
    one shape, and holds all that the rules need apart from whose turn it is. No position may repeat
    within a game: if pieces can move back, keep a count of the moves in the board, and end the game
    by it.

    You must write `start`, `is_legal`, `play`, `is_over`, `result` and `observe`. All but `start`
    are compiled by Numba, as are the solver's hooks, `bounds` and `priorities`. Write them in plain
    loops. They may call each other and your own functions, and read the numbers, tuples and arrays
    that the class or `__init__` has set. The keywords of your `__init__` are the game's options,
    and need defaults. The other methods are ordinary Python, and are the same as in `Rules`.

    Attributes:
        action_count: How many actions there are. They are numbered from 0. It is required.
        observation_shape: The shape of the array that `observe` fills. It is required.
        max_plies: The most moves that a game can last, counting both players'. By default 1,000.
        max_margin: The best `result` that there can be. By default 1.
        observation_range: The least and the greatest number in an observation. By default it is
            found from some random games: 0 to 1 if they show no more, or else 0 or -128 to 127.
        sides: The names of player 0, who moves first, and of player 1.
        empties_name: What `empties` counts, for reports. By default "moves left".

    Examples:
        >>> class Pile(sparring.CompiledRules):  # Take 1 or 2 of 4 stones. The last to take wins.
        ...     action_count, observation_shape = 2, (5,)
        ...     def start(self): return [4]
        ...     def is_legal(self, board, player, action): return board[0] > action
        ...     def play(self, board, player, action):
        ...         board[0] -= action + 1
        ...         return 1 - player
        ...     def is_over(self, board, player): return board[0] == 0
        ...     def result(self, board, player): return -1
        ...     def observe(self, board, player, out): out[board[0]] = 1
        >>> sparring.register_game("pile", Pile)
        >>> sparring.solve("pile").best_actions
        (0,)
    """

    observation_shape: tuple[int, ...]

    @abstractmethod
    def is_legal(self, board: Array, player: int, action: int) -> bool:
        """Say whether an action may be played. In every unfinished game, one must be.

        Args:
            board: The board of an unfinished game. It is read-only, as everywhere but in `play`.
            player: Who is to move: 0 or 1.
            action: From 0 to `action_count - 1`.
        """

    @abstractmethod
    def play(self, board: Array, player: int, action: int) -> int:
        """Make a move, by changing the board in place.

        Args:
            board: The board of an unfinished game.
            player: Who moves: 0 or 1.
            action: A legal action.

        Returns:
            Who moves next: `1 - player`, or `player` to move again.
        """

    @abstractmethod
    def is_over(self, board: Array, player: int) -> bool:
        """Say whether the game has ended.

        Args:
            board: Any board.
            player: Who would move next: 0 or 1.
        """

    @abstractmethod
    def result(self, board: Array, player: int) -> int:
        """Score a finished game, for the player who would move next.

        Args:
            board: The board of a finished game.
            player: Who would move next: 0 or 1.

        Returns:
            An integer from `-max_margin` to `max_margin`: above 0 if that player has won, 0 for a
            draw, and below 0 if it has lost.
        """

    @abstractmethod
    def observe(self, board: Array, player: int, out: Array) -> None:
        """Show the board as a player sees it. This is what policies get.

        Args:
            board: Any board.
            player: Who is looking: 0 or 1. PettingZoo, and a finished game, ask for the other too.
            out: The int8 array to fill, of `observation_shape`. It arrives as zeros.
        """

    def bounds(self, board: Array, player: int) -> tuple[int, int]:
        """Tell the solver what is already certain. The closer the bounds, the less it searches.

        Args:
            board: The board of an unfinished game.
            player: Who is to move: 0 or 1.

        Returns:
            The least and the most that the player's result can be, if both sides play perfectly.
            By default they are `-max_margin` and `max_margin`.
        """
        return -self.max_margin, self.max_margin

    def priorities(self, board: Array, player: int, out: Array) -> None:
        """Tell the solver which moves to try first, and which not at all.

        It is not asked about a position whose `bounds` are equal.

        Args:
            board: The board of an unfinished game.
            player: Who is to move: 0 or 1.
            out: The `(action_count,)` int32 array to fill. It arrives as zeros. Moves with higher
                numbers are tried first. One with a negative number is never tried, so leave at
                least one of the best moves at 0 or more. Illegal actions' numbers are ignored.
        """


@public
class Rules(BaseRules):
    """The rules of your own game, in NumPy on batches of boards. See `register_game`.

    Use it for rules that cannot be compiled, as `CompiledRules` are: those are many times as fast.
    The game must be of the same kind, and its boards too.

    Most methods take `n` boards at once, and may change the arrays that they get. You must write
    `start`, `legal_actions`, `play`, `is_over`, `result` and `observe`. The keywords of your
    `__init__` are the game's options, and need defaults.

    Attributes:
        action_count: How many actions there are. They are numbered from 0. It is required.
        max_plies: The most moves that a game can last, counting both players'. By default 1,000.
        max_margin: The best `result` that there can be. By default 1.
        observation_range: The least and the greatest number in an observation. By default it is
            found from some random games: 0 to 1 if they show no more, or else 0 or -128 to 127.
        sides: The names of player 0, who moves first, and of player 1.
        empties_name: What `empties` counts, for reports. By default "moves left".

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
    def play(
        self, boards: Array, players: Array, actions: Array
    ) -> ArrayLike | tuple[ArrayLike, ArrayLike]:
        """Make one move on each board.

        Args:
            boards: `(n, ...)` boards of unfinished games.
            players: `(n,)`, who moves on each: 0 or 1.
            actions: `(n,)` actions, which are legal.

        Returns:
            The `(n, ...)` boards after the moves. If a player can move again, return a pair: the
            boards, and `(n,)` who moves next on each.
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
            `(n, ...)` integers from -128 to 127, in any one shape.
        """
