"""A whole game by tool calls, in the form that TRL's `environment_factory` takes."""

import weakref
from typing import Any

from sparring.core.public import public_type
from sparring.envs.text_env import TextEnv

_ENDINGS = {1: "You won.", 0: "It is a draw.", -1: "You lost."}


# TRL offers the model every public method but `reset` and `get_reward`, with its docstring.
@public_type
class ToolEnvironment:
    """One game at a time, which a language model plays by calling `play`.

    The factory that `tool_environment` returns makes one.
    """

    def __init__(self, env: TextEnv, introduction: str) -> None:
        self._env, self._introduction = env, introduction
        self._earned, self._is_over = 0.0, False
        weakref.finalize(self, env.close)  # A method to close it would become a tool.

    def reset(self, *, seed: int | None = None, position: Any = None, **columns: Any) -> str:
        """Begin a game. TRL calls this with a row of the dataset.

        Args:
            seed: Decides the seat, the opening and the opponent's random choices.
            position: Where the game begins, in any form that `Game.parse` reads.
            **columns: The rest of the row, which is ignored.

        Returns:
            The rules, how to play, and the position.
        """
        prompt, _ = self._env.reset(seed=seed, options={"position": position})
        self._earned, self._is_over = 0.0, False
        return f"{self._introduction}{prompt}"

    def play(self, move: str) -> str:
        """Make your move in the game, and see the position after your opponent's answer.

        Args:
            move: One legal move.
        """
        if self._is_over:
            return "The game is over."
        prompt, info = self._step(str(move))  # A model may send a number, whatever the schema says.
        fault = "That is not a legal move. " * (info["unread"] or info["illegal"])
        if self._is_over:
            result = (info["margin"] > 0) - (info["margin"] < 0)
            return f"{fault}The game is over. {_ENDINGS[result]}"
        return f"{fault}A random one was played for you.\n\n{prompt}" if fault else prompt

    def get_reward(self) -> float:
        """End the game, and return the sum of its rewards.

        Each move that the model left unplayed counts as an unread reply, so it never pays to stop.
        """
        while not self._is_over:
            self._step("")
        return self._earned

    def _step(self, reply: str) -> tuple[str, dict[str, Any]]:
        prompt, reward, self._is_over, _, info = self._env.step(reply)
        self._earned += reward
        return prompt, info
