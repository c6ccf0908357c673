"""An outside engine as an agent.

The whole game is sent before each move, so one process serves any number of games. Passes are never
sent nor asked for: GRhino refuses them, and it, Edax and Egaroucid all infer them from the colours.
"""

import contextlib
import os
import re
import shlex
import threading
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.external.gtp.connection import Connection, EngineError
from sparring.core.errors import PolicyError, PositionError, SparringError
from sparring.core.keys import Keys
from sparring.core.validation import brief, positive_seconds
from sparring.envs.arrays import RESIGN, Actions, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories
from sparring.envs.reversegam.rules import Reversegam

COLOURS = ("black", "white")
_IDLE_SECONDS = 2.0


def board_size(game: Game) -> int:
    if not isinstance(game.rules, Reversegam) or game.rules.rows != game.rules.columns:
        raise SparringError(f"GTP is for Reversegam on a square board, not for {game.name}")
    return game.rules.rows


class Engine(Agent):
    needs_history, batch_size, usual_games = True, 4, 100

    def __init__(
        self, game: Game, command: str, time_limit: float = 60, *, is_copy: bool = False
    ) -> None:
        super().__init__(game)
        self.name, self.command, self._size = f"gtp:{command}", command, board_size(game)
        self.time_limit = positive_seconds("time_limit", time_limit)
        try:
            self._arguments = shlex.split(command)
        except ValueError as error:
            raise SparringError(f"cannot read the command {brief(command)}: {error}") from None
        if not self._arguments:
            raise SparringError("name the engine's command, as in gtp:gtp-rhino --level=3")
        self._arguments[0] = os.path.expanduser(self._arguments[0])  # noqa: PTH111
        self._lock, self._is_copy = threading.RLock(), is_copy
        self._connection: Connection | None = None
        self._idle: threading.Timer | None = None

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        must_pass = self.rules.legal(positions)[:, -1]
        games = zip(self._known(positions, histories), must_pass, strict=True)
        with self._lock:
            if self._idle:
                self._idle.cancel()
            try:
                actions = [
                    self._size**2 if passes else self._move(history) for history, passes in games
                ]
            except EngineError as error:
                connection = self._connection
                self.close()
                said = connection.last_words() if connection else ""
                raise PolicyError(
                    f"{self.name} {error}" + f"; its stderr ends: {said}" * bool(said)
                ) from None
            except BaseException:  # An answer may still be on its way.
                self.close()
                raise
            if self._is_copy:  # A worker is never told that the run is over.
                self._idle = threading.Timer(_IDLE_SECONDS, self.close)
                self._idle.daemon = True
                self._idle.start()
        return np.array(actions, np.int64)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def __reduce__(self) -> Any:
        return (
            _copy,
            (self.game, self.command, self.time_limit),
            {"name": self.name, "identity": self.identity},
        )

    def _move(self, history: tuple[int, ...]) -> int:
        if self._connection is None or self._connection.parent != os.getpid():
            self._connection = Connection(self._arguments, self.time_limit)
            self._connection.ask(f"boardsize {self._size}")
        ask, notation = self._connection.ask, self.game.notation
        ask("clear_board")
        for ply, action in enumerate(history):
            if action != self.rules.pass_action:
                ask(f"play {COLOURS[ply % 2]} {notation.action_name(action)}")
        answer = ask(f"genmove {COLOURS[len(history) % 2]}").lower()
        if answer == "resign":
            return RESIGN
        with contextlib.suppress(PositionError):
            if re.fullmatch(r"[a-z]\d|pass", answer):
                return notation.read_action(answer)
        raise EngineError(f"answered genmove with {brief(answer)}, which is no move on this board")


def _copy(game: Game, command: str, time_limit: float) -> Engine:
    return Engine(game, command, time_limit, is_copy=True)
