"""The Gymnasium adapter for language models: observations are prompts, and actions are replies."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from sparring.core.errors import IllegalMoveError, SparringError
from sparring.core.validation import brief
from sparring.envs.adapters.episodes import EnvState, Episodes
from sparring.envs.adapters.single import LearnerEnv
from sparring.envs.adapters.text_space import AnyText
from sparring.envs.arrays import RESIGN
from sparring.envs.messages import reply_text
from sparring.envs.prompts import PromptStyle
from sparring.envs.replies import UNREAD

BAD_REPLY = -2.0
"""Below all that a legal move can earn, or nothing would teach a weak model the format."""


class TextEnv(LearnerEnv):
    """A `LearnerEnv` whose observations are prompts and whose actions are replies.

    `make_text` makes one. Each prompt stands alone, with the rules and the whole position.
    """

    _INSIDES = (*LearnerEnv._INSIDES, "_style")

    def __init__(self, episodes: Episodes, style: PromptStyle) -> None:
        super().__init__(episodes)
        self.observation_space, self.action_space, self._style = AnyText(), AnyText(), style

    @property
    def prompt_version(self) -> str:
        """The version of the wording, with any options, as in "1:board=lists"."""
        return self._style.version

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the move that a reply names, and the opponent's answer to it.

        A reply that is unread or illegal earns -2, which is less than any loss, and forfeits the
        game. With the reward "regret", by default a random move is played, and the game goes on.

        Args:
            action: The model's whole reply, as text or a message, as `Game.read_replies` reads it.

        Returns:
            The next prompt, and the rest as from `LearnerEnv.step`. The info also has "move", the
            name of the move that was read or else "", and the booleans "unread" and "illegal".

        Raises:
            IllegalMoveError: For such a reply, if `on_illegal` is "raise". The game is unchanged.
        """
        game, state = self._episodes.game, self._unfinished
        if not isinstance(action, str | Mapping | None):
            raise SparringError(f"an action is the text of a reply, not {brief(action)}")
        move = game.reply_reader.read(reply_text(action))
        is_unread = move == UNREAD
        is_illegal = not is_unread and not state.step.masks[0, move]
        if is_unread and self.on_illegal == "raise":
            raise IllegalMoveError(f"the learner: {brief(action)} names no single move")
        # Bad replies are routine for a model, so they resign, which gives no warning.
        resigns = (is_unread or is_illegal) and self.on_illegal != "raise"
        prompt, reward, is_over, is_cut, info = self._play(state, RESIGN if resigns else move)
        name = "" if is_unread else game.action_names[move]
        info |= {"move": name, "unread": is_unread, "illegal": is_illegal}
        return prompt, BAD_REPLY if resigns else reward, is_over, is_cut, info

    def _snapshot(self) -> dict[str, Any]:
        return super()._snapshot() | {"kind": "text", "style": dataclasses.asdict(self._style)}

    def _show(self, state: EnvState) -> tuple[Any, dict[str, Any]]:
        _, info = super()._show(state)
        histories = self.game_state.histories if self._style.needs_history else None
        (prompt,) = self._style.write(self._episodes.game.wording, state.step.positions, histories)
        return prompt, info | {"move": "", "unread": False, "illegal": False}
