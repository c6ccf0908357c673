"""The one record of a game, whether it was played here or read from text."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sparring.core.errors import SparringError
from sparring.envs.spec import resolve


@dataclass(frozen=True, kw_only=True)
class GameRecord:
    actions: tuple[int, ...]  # Passes included.
    start: str | None = None  # A set-up position; None for the game's own start.
    finished: bool = True
    winner: int | None = None  # A seat; None for a draw, or if there is no result.
    forfeit: bool = False  # The last action was illegal, or (-2) a resignation.
    discs: tuple[int, int] | None = None  # At the end, in seat order, as are the players.
    players: tuple[str, str] = ("", "")
    number: int = 1  # In its match or file, from 1.
    awarded: int | None = None
    """The first player's margin, as a file gives it for a game that stops before its end. It is 1
    or -1 if only the winner is known."""
    dealt: int = 0
    """How many of its first actions were an opening that neither player chose."""
    game: str = field(default="", compare=False, repr=False)  # Its name, to draw it by.

    @property
    def played_actions(self) -> tuple[int, ...]:
        """The actions that changed the board: all but a forfeit."""
        return self.actions[:-1] if self.forfeit else self.actions

    def _repr_html_(self) -> str | None:
        with contextlib.suppress(SparringError):  # Made by hand, or its game is not registered.
            game = resolve("sparring:make_game")(self.game)
            return str(game.renderer.html_of_games("", [self]))
        return None


class Draft(NamedTuple):
    """A game as it is written, before the rules have seen it. Passes may be left out."""

    moves: Sequence[int]
    start: str | None = None
    forfeit: int | None = None  # The action that lost it, after the moves.
    players: tuple[str, str] = ("", "")
    result: tuple[int, int] | None = None  # Each side's score, or else 0 and the winner's lead.
    numbered: bool = False  # The moves are squares in a numbering that is yet to be found.

    def awarded(self, discs: tuple[int, ...] | None) -> int | None:
        """The first player's margin, if it stops with these discs. A count of them is no result."""
        return None if not self.result or self.result == discs else self.result[0] - self.result[1]
