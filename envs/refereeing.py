"""What every environment does alike: it rules on illegal moves, and renders the board."""

import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.core.errors import IllegalMoveError, SparringError
from sparring.core.random_keys import Keys, Purpose, derive
from sparring.core.validation import brief, one_of
from sparring.games.arrays import (
    OVER,
    RESIGN,
    Actions,
    Flags,
    Position,
    Positions,
    Step,
    any_true,
    move_keys,
)
from sparring.games.game import Game

Frame: TypeAlias = str | NDArray[np.uint8] | None

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def reset_options(options: object) -> Mapping[str, Any]:
    if options is None or isinstance(options, Mapping):
        return options or {}
    raise SparringError(f"options must be a dict, not {brief(options)}")


class Referee:
    def __init__(
        self, game: Game, on_illegal: str | None, render_mode: str | None, reward: object
    ) -> None:
        self._game = game
        if on_illegal is None:  # Every step may cost regret, so it could pay to forfeit at once.
            on_illegal = "random" if isinstance(reward, str) and reward == "regret" else "forfeit"
        self.on_illegal = one_of("on_illegal", on_illegal, ("forfeit", "random", "raise"))
        self.warned = False
        self.render_mode = (
            None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES)
        )

    def settings(self) -> dict[str, Any]:
        return {"on_illegal": self.on_illegal, "render_mode": self.render_mode}

    def play(self, positions: Positions, actions: Actions, who: str, observe: bool) -> Step:
        step = self._game.rules.step(positions, actions, observe=observe)
        if any_true(step.forfeits):
            for row in np.flatnonzero(step.forfeits & (actions != RESIGN))[:1]:
                self.report_illegal(positions[row], int(actions[row]), who)
        return step

    def replace_illegal(
        self, positions: Positions, actions: NDArray[np.integer], keys: Keys, who: str
    ) -> tuple[Actions, Flags]:
        """Replace each illegal action with a random legal one, and flag the rows where it did."""
        rules, played = self._game.rules, actions.astype(np.int64)
        illegal = (positions[:, OVER] == 0) & rules.step(positions, played, observe=False).forfeits
        if len(rows := illegal.nonzero()[0]):
            for row in rows[played[rows] != RESIGN][:1]:
                self.report_illegal(
                    positions[row], int(played[row]), who, "is replaced by a random one"
                )
            keys = derive(move_keys(keys[rows], positions[rows]), Purpose.EXPLORATION)
            played[rows] = rules.random_actions(positions[rows], keys)
        return played, illegal

    def report_illegal(
        self, position: Position, action: int, offender: str, ruling: str = "forfeits the game"
    ) -> None:
        """Raise for an illegal move, or let the ruling stand, with a warning the first time."""
        if self.warned:
            return
        complaint = f"{offender}: {self._game.notation.explain_illegal(position, action)}"
        if self.on_illegal == "raise":
            raise IllegalMoveError(complaint)
        warnings.warn(
            f"{complaint}. An illegal move {ruling}, so choose with the action mask. "
            'This warning is given once; on_illegal="raise" makes it an error.',
            stacklevel=3,
        )
        self.warned = True

    def render(self, mode: str | None, position: Position, last_action: int) -> Frame:
        if mode is None:
            warnings.warn("render() draws nothing: no render_mode was given", stacklevel=3)
            return None
        if one_of("render_mode", mode, RENDER_MODES) == "rgb_array":
            return np.array(self._game.renderer.picture(position, last_action))
        if mode == "ansi":
            return self._game.renderer.text(position)
        print(self._game.renderer.text(position), end="\n\n")
        return None
