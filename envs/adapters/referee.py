"""What every adapter does alike: check actions, rule on illegal moves, and render."""

import operator
import warnings
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sparring.core.errors import IllegalMoveError, SparringError, brief, one_of
from sparring.envs.rules import Game, Position

Frame: TypeAlias = str | NDArray[np.uint8] | None

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def binary_box(*shape: int) -> spaces.Box:
    return spaces.Box(0, 1, shape, np.int8)


def as_action(game: Game, action: Any) -> int:
    """`action` as an int, if it is in the action space."""
    try:
        number = operator.index(action)
    except TypeError:
        number = -1
    if 0 <= number < game.action_count and action is not True and action is not False:
        return number
    raise SparringError(
        f"an action must be an integer from 0 to {game.action_count - 1}, not {brief(action)}"
    )


class Referee:
    def __init__(self, game: Game, on_illegal: str, render_mode: str | None) -> None:
        self._game = game
        self._raises = one_of("on_illegal", on_illegal, ("forfeit", "raise")) == "raise"
        self._warned = False
        self.render_mode = render_mode and one_of("render_mode", render_mode, RENDER_MODES)

    def object_to(self, position: Position, action: int, offender: str) -> None:
        """Raise for an illegal move, or let it forfeit, with a warning the first time."""
        if self._warned:
            return
        complaint = f"{offender}: {self._game.explain_illegal(position, action)}"
        if self._raises:
            raise IllegalMoveError(complaint)
        warnings.warn(
            f"{complaint}. An illegal move forfeits the game, so choose with the action mask. "
            'This warning is given once; on_illegal="raise" makes it an error.',
            stacklevel=3,
        )
        self._warned = True

    def render(self, position: Position, last_action: int) -> Frame:
        if self.render_mode == "rgb_array":
            return np.array(self._game.picture(position, last_action))
        if self.render_mode == "ansi":
            return self._game.text(position)
        if self.render_mode == "human":
            print(self._game.text(position), end="\n\n")
        else:
            warnings.warn("render() draws nothing: no render_mode was given", stacklevel=3)
        return None
