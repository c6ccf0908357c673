"""The Go Text Protocol: `Engine` plays through an outside engine, and `Server` serves any agent.

`Engine` sends the whole game before each move, so one process serves any number of games. It never
sends or asks for a pass: GRhino refuses them, and it, Edax and Egaroucid all infer them.
"""

import contextlib
import inspect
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
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparring.agents.agent import Agent, Recipe, Traits
from sparring.agents.spec import AgentSpec
from sparring.core import subprocesses
from sparring.core.errors import IllegalMoveError, PolicyError, PositionError, SparringError
from sparring.core.random_keys import Keys, Purpose, derive, numbered_keys
from sparring.core.validation import brief, file_path, positive_seconds
from sparring.games.arrays import OVER, RESIGN, Actions, Positions, move_keys
from sparring.games.game import Game
from sparring.games.histories import Histories, as_histories
from sparring.games.reversegam.rules import Reversegam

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

        def on_line(line: str | None) -> None:
            if line is None or lines.qsize() <= 2 * _MOST_LINES:  # A flood must not fill memory.
                lines.put(line)

        _listen(process.stdout, on_line)
        self._listener = _listen(process.stderr, self._errors.append)

    def ask(self, command: str) -> str:
        """Send a command and read its answer, from `=` to a blank line. Skip any banner."""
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

    def stderr_tail(self) -> str:
        """Return the end of the engine's stderr. Call this after `close`."""
        self._listener.join(1)
        return " | ".join(filter(None, list(self._errors)))[-400:]


def _listen(pipe: IO[bytes] | None, on_line: Callable[[str | None], object]) -> threading.Thread:
    def listen() -> None:
        assert pipe
        with pipe:
            while line := pipe.readline(_LONGEST_LINE):
                on_line(line.decode(errors="replace").strip())
        on_line(None)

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
                said = connection.stderr_tail() if connection else ""
                note = f"; its stderr ends: {said}" if said else ""
                raise PolicyError(f"{self.name} {error}{note}") from None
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

    def recipe(self) -> Recipe:
        given = {"time_limit": self.time_limit, "cwd": self.cwd}
        return "spec", vars(AgentSpec("gtp", self.command, given))

    def __reduce__(self) -> Any:
        arguments = self.game, self.command, self.time_limit, self.cwd
        return _copy, arguments, {"name": self.name, "spec": self.spec}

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


class Server:
    """Answers each GTP command by a method `_do_NAME`. Forced passes may be sent or left out."""

    def __init__(self, agent: Agent, seed: int, version: str) -> None:
        self._agent, self._game, self._size = agent, agent.game, board_size(agent.game)
        self._key, self._version = numbered_keys(seed, np.zeros(1, np.int64)), version
        self._line, self._actions = [self._game.rules.start()[0]], list[int]()
        self._undo_points = list[int]()  # The count of actions before each command that played.
        self._commands: dict[str, Callable[..., object]] = {
            name.removeprefix("_do_"): getattr(self, name)
            for name in vars(Server)
            if name.startswith("_do_")
        }

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            words = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", line).partition("#")[0].lower().split()
            number = words.pop(0) if words and words[0].isdecimal() else ""
            if not words and not number:
                continue
            try:
                yield f"={number} {self._run(*words or [''])}".rstrip(" ") + "\n\n"
            except SparringError as error:
                yield f"?{number} {' '.join(str(error).split())}\n\n"
            if words[:1] == ["quit"]:
                return

    def _run(self, name: str, *arguments: str) -> object:
        if name not in self._commands:
            raise SparringError("unknown command")
        try:
            inspect.signature(self._commands[name]).bind(*arguments)
        except TypeError:
            raise SparringError("syntax error") from None
        before = len(self._actions)
        try:
            answer = self._commands[name](*arguments)
        except SparringError:
            self._go_back(before)
            raise
        if name in ("play", "genmove"):
            self._undo_points.append(before)
        return "" if answer is None else answer

    def _do_protocol_version(self) -> int:
        return 2

    def _do_name(self) -> str:
        return " ".join(f"Sparring {self._agent.name}".split())

    def _do_version(self) -> str:
        return self._version

    def _do_known_command(self, name: str) -> str:
        return "true" if name in self._commands else "false"

    def _do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def _do_list_games(self) -> str:
        return "Othello"

    def _do_set_game(self, name: str) -> None:
        if name not in ("othello", "reversi"):
            raise SparringError("unsupported game")

    def _do_boardsize(self, size: str) -> None:
        if size != str(self._size):
            raise SparringError("unacceptable size")
        self._do_clear_board()

    def _do_clear_board(self) -> None:
        self._go_back(0)
        self._undo_points.clear()
        self._key = derive(self._key, Purpose.NEXT_GAME)

    def _do_komi(self, *_: str) -> None:
        """Accept and ignore the command. GUIs send komi and time limits, which do not apply."""

    _do_time_settings = _do_time_left = _do_quit = _do_komi

    def _do_play(self, colour: str, move: str) -> None:
        action = self._game.notation.read_action(move)
        if self._is_turn_of(colour):
            self._play(action)
        elif action != self._game.rules.pass_action or not self._line[-1][OVER]:
            raise SparringError("illegal move")

    def _do_genmove(self, colour: str) -> str:
        if not self._is_turn_of(colour):
            if self._line[-1][OVER]:
                return "pass"
            raise SparringError("it is the other side's turn")
        now = self._line[-1][None]
        histories = as_histories([tuple(self._actions)])
        action = int(self._agent.act(now, move_keys(self._key, now), histories)[0])
        if action < 0 or not self._game.rules.legal(now)[0, action]:
            return "resign"  # An illegal move loses, as it does everywhere.
        self._play(action)
        name = self._game.notation.action_name(action)
        return name if name == "pass" else name.upper()

    def _do_reg_genmove(self, colour: str) -> str:
        before, move = len(self._actions), self._do_genmove(colour)
        self._go_back(before)
        return move

    def _do_undo(self) -> None:
        if not self._undo_points:
            raise SparringError("cannot undo")
        self._go_back(self._undo_points.pop())

    def _do_showboard(self) -> str:
        return "\n" + self._game.renderer.text(self._line[-1])

    def _do_final_score(self) -> str:
        if not self._line[-1][OVER]:
            raise SparringError("cannot score")
        lead = self._game.rules.margins(self._line[-1][None])[0] * (-1) ** len(self._actions)
        return "0" if lead == 0 else f"{'B' if lead > 0 else 'W'}+{abs(lead)}"

    def _is_turn_of(self, colour: str) -> bool:
        """Whether this colour is to move, after playing any forced pass that was left out."""
        player = next((n for n, name in enumerate(COLOURS) if colour in (name, name[0])), None)
        if player is None:
            raise SparringError("syntax error")
        passing = self._game.rules.forced_pass(self._line[-1])
        if player != len(self._actions) % 2 and passing is not None:
            self._play(passing)
        return player == len(self._actions) % 2 and not self._line[-1][OVER]

    def _play(self, action: int) -> None:
        try:
            self._line.append(self._game.notation.after(self._line[-1], action))
        except IllegalMoveError:
            raise SparringError("illegal move") from None
        self._actions.append(action)

    def _go_back(self, count: int) -> None:
        del self._actions[count:], self._line[count + 1 :]
