"""Positions that are too early in the game to solve."""

from sparring.core.errors import SparringError
from sparring.envs.arrays import OVER, Position, Positions
from sparring.envs.game import Game
from sparring.envs.records.reading import GameFile


def check_solvable(game: Game, positions: Positions) -> Positions:
    empties = game.rules.empties(positions[positions[:, OVER] == 0])
    if empties is not None and (most := empties.max(initial=0)) > game.spec.max_empties:
        raise SparringError(
            f"{most} empty squares are too many to solve (the limit is {game.spec.max_empties}): "
            "this early, estimate with sparring.evaluate, or play the agent expert or master"
        )
    return positions


class TooEarly:
    """A file's games that stop where there is too much to solve. They do not fail the file."""

    def __init__(self, game: Game, file: GameFile) -> None:
        self._game, self._file, self.rows = game, file, list[int]()
        self._error: SparringError | None = None

    def skips(self, row: int, last: Position) -> bool:
        try:
            check_solvable(self._game, last[None])
        except SparringError as error:
            self._error = self._error or self._file.error(row, error)
            if not self._file.records[row].actions:  # A set-up position is meant to be solved.
                raise self._file.error(row, error) from None
            self.rows.append(row)
            return True
        return False

    def notes(self, any_left: bool) -> list[str]:
        if self._error and not any_left:
            raise self._error
        most = self._game.spec.max_empties
        return self._file.note(self.rows, f"stopping with over {most} empty squares")
