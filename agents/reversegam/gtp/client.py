"""An outside engine as an agent.

The whole game is sent before each move, so one process serves any number of games. Passes are never
sent nor asked for: GRhino refuses them, and it, Edax and Egaroucid all infer them from the colours.
"""

import contextlib
import os
import queue
import re
import shlex
import shutil
import subprocess
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparring.agents.agent import Agent, Traits
from sparring.core import subprocesses
from sparring.core.errors import PolicyError, PositionError, SparringError
from sparring.core.keys import Keys
from sparring.core.validation import brief, file_path, positive_seconds
from sparring.envs.arrays import RESIGN, Actions, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories
from sparring.envs.reversegam.rules import Reversegam

_LONGEST_LINE, _MOST_LINES = 4096, 1000
COLOURS = ("black", "white")
_IDLE_SECONDS = 2.0


class EngineError(Exception):
    """What the engine did wrong."""


class Connection:
    def __init__(self, arguments: list[str], time_limit: float, cwd: str | None) -> None:
        if cwd and not os.path.isdir(cwd):  # noqa: PTH112
            raise EngineError(f"cannot be started (there is no folder {cwd})")
        if cwd and not shutil.which(arguments[0]):  # A bare name may be in that folder too.
            arguments = [str(Path(cwd, arguments[0])), *arguments[1:]]
        try:
            pipe = subprocess.PIPE
            # In a session of its own, so that Ctrl-C reaches only us, and we end it in order.
            process = subprocess.Popen(
                arguments, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise EngineError(f"cannot be started ({getattr(error, 'strerror', error)})") from None
        self.parent = os.getpid()
        subprocesses.adopt(process)
        self._process, self._time_limit = process, time_limit
        self.close = weakref.finalize(self, subprocesses.end_if_ours, process)
        self._lines, self._errors = queue.SimpleQueue[str | None](), deque[str | None](maxlen=6)
        lines, self._has_answered = self._lines, False

        def hear(line: str | None) -> None:
            if line is None or lines.qsize() <= 2 * _MOST_LINES:  # A flood must not fill memory.
                lines.put(line)

        _listen(process.stdout, hear)
        self._listener = _listen(process.stderr, self._errors.append)

    def ask(self, command: str) -> str:
        """An answer runs from `=` to a blank line. A banner may come before the first."""
        assert self._process.stdin
        with contextlib.suppress(OSError):  # If it has died, reading says so.
            self._process.stdin.write(f"{command}\n".encode())
            self._process.stdin.flush()
        deadline, answer, noise = time.monotonic() + self._time_limit, list[str](), ""
        for _ in range(_MOST_LINES):
            try:
                line = self._lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                said = f", having said {brief(noise)}" if noise else ""
                raise EngineError(
                    f"did not answer {command!r} within {self._time_limit:g} s{said}"
                ) from None
            if line is None:
                self.close()
                raise EngineError(f"ended with status {self._process.returncode} at {command!r}")
            if answer and not line:
                if answer[0][0] == "?":
                    raise EngineError(f"refused {command!r}: {brief(' '.join(answer))}")
                self._has_answered = True
                return " ".join(answer)[1:].strip()
            if answer or line.startswith(("=", "?")):
                answer.append(line)
            elif line and self._has_answered:
                raise EngineError(f"answered {command!r} with {brief(line)}, which is not GTP")
            noise = line or noise
        raise EngineError(f"answered {command!r} with endless talk, such as {brief(noise)}")

    def last_words(self) -> str:
        """The end of its stderr, once it is closed."""
        self._listener.join(1)
        return " | ".join(filter(None, list(self._errors)))[-400:]


def _listen(pipe: IO[bytes] | None, hear: Callable[[str | None], object]) -> threading.Thread:
    def listen() -> None:
        assert pipe
        with pipe:
            while line := pipe.readline(_LONGEST_LINE):
                hear(line.decode(errors="replace").strip())
        hear(None)

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    return thread


def board_size(game: Game) -> int:
    if not isinstance(game.rules, Reversegam) or game.rules.rows != game.rules.columns:
        raise SparringError(f"GTP is for Reversegam on a square board, not for {game.name}")
    return game.rules.rows


class Engine(Agent):
    traits = Traits(needs_history=True, batch_size=4, match_games=100)

    def __init__(
        self,
        game: Game,
        command: str,
        is_copy: bool = False,
        *,
        time_limit: float = 60,
        cwd: object = None,
    ) -> None:
        super().__init__(game)
        self.name, self.command, self._size = f"gtp:{command}", command, board_size(game)
        self.time_limit = positive_seconds("time_limit", time_limit)
        self.cwd: str | None = None
        if cwd is not None:  # Absolute, since a worker or a pickle may have another current folder.
            self.cwd = os.path.realpath(os.path.expanduser(file_path("cwd", str(cwd))))  # noqa: PTH111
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
        games = zip(self.known_histories(positions, histories), must_pass, strict=True)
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
            (self.game, self.command, self.time_limit, self.cwd),
            {"name": self.name, "spec": self.spec},
        )

    def _move(self, history: tuple[int, ...]) -> int:
        if self._connection is None or self._connection.parent != os.getpid():
            self._connection = Connection(self._arguments, self.time_limit, self.cwd)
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


def _copy(game: Game, command: str, time_limit: float, cwd: str | None) -> Engine:
    return Engine(game, command, is_copy=True, time_limit=time_limit, cwd=cwd)
