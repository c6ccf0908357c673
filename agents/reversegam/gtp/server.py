"""Any agent as a GTP engine."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.reversegam.gtp.client import COLOURS, board_size
from sparring.core.errors import IllegalMoveError, SparringError
from sparring.core.keys import Purpose, derive, numbered_keys
from sparring.envs.arrays import OVER, move_keys
from sparring.envs.histories import as_histories


class Server:
    """A forced pass may be sent, asked for, or left out. Each command is a method, `_do_NAME`."""

    def __init__(self, agent: Agent, seed: int, version: str) -> None:
        self._agent, self._game, self._size = agent, agent.game, board_size(agent.game)
        self._key, self._version = numbered_keys(seed, np.zeros(1, np.int64)), version
        self._line, self._actions = [self._game.rules.start()[0]], list[int]()
        self._undone_to = list[int]()  # The count of actions before each command that played.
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
            self._undone_to.append(before)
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
        self._undone_to.clear()
        self._key = derive(self._key, Purpose.NEXT_GAME)

    def _do_komi(self, *_: str) -> None:
        """It means nothing here, and an agent's budget is never time, but GUIs send all these."""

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
        if not self._undone_to:
            raise SparringError("cannot undo")
        self._go_back(self._undone_to.pop())

    def _do_showboard(self) -> str:
        return "\n" + self._game.renderer.text(self._line[-1])

    def _do_final_score(self) -> str:
        if not self._line[-1][OVER]:
            raise SparringError("cannot score")
        lead = self._game.rules.margins(self._line[-1][None])[0] * (-1) ** len(self._actions)
        return "0" if lead == 0 else f"{'B' if lead > 0 else 'W'}+{abs(lead)}"

    def _is_turn_of(self, colour: str) -> bool:
        """Having played a forced pass that was left out."""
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
