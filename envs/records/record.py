"""The one record of a game, whether it was played here or read from text."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class GameRecord:
    actions: tuple[int, ...]  # Passes included.
    start: str | None = None  # A set-up position; None for the game's own start.
    finished: bool = True
    winner: int | None = None  # A seat; None for a draw, or if it is not finished.
    forfeit: bool = False  # The last action was illegal, or (-2) a resignation.
    discs: tuple[int, int] | None = None  # At the end, in seat order, as are the players.
    players: tuple[str, str] = ("", "")
    number: int = 1  # In its match or file, from 1.

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The actions that changed the board: all but a forfeit."""
        return self.actions[:-1] if self.forfeit else self.actions
