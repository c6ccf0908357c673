"""The Gymnasium environment for language models, whose observations and actions are text."""

import dataclasses
import multiprocessing
import string
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector import utils

from sparring.core.errors import IllegalMoveError, SparringError
from sparring.core.pickling import Snapshot
from sparring.core.public import public_type
from sparring.core.validation import brief
from sparring.envs.episode_batch import EnvState, Episodes
from sparring.envs.gymnasium_env import LearnerEnv
from sparring.games.arrays import RESIGN
from sparring.games.text.prompts import PromptStyle
from sparring.games.text.replies import UNREAD, reply_text

_MOST_BYTES, _LENGTH_BYTES = 1 << 18, 4


BAD_REPLY = -2.0
"""This is less than any legal move earns, so that even a weak model learns the format."""


@public_type
class AnyText(spaces.Text):
    """Holds every string. Its length and characters only shape what `sample` gives."""

    def __init__(self) -> None:
        super().__init__(4096, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        """Whether it is a string."""
        return isinstance(x, str)


class _SharedTexts(Sequence[Any]):
    """The prompts that `AsyncVectorEnv` passes between processes, decoded whenever they are read.

    Gymnasium reads shared memory once, and copies that object at each step. A tuple of strings
    would therefore never change.
    """

    def __init__(self, buffers: list[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        buffer = self._buffers[index]
        end = _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES])
        return buffer[_LENGTH_BYTES:end].decode(errors="surrogatepass")

    def __deepcopy__(self, _: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(AnyText)
def _create(_: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return [ctx.RawArray("c", _LENGTH_BYTES + _MOST_BYTES) for _ in range(n)]


@utils.read_from_shared_memory.register(AnyText)
def _read(_: AnyText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@utils.write_to_shared_memory.register(AnyText)
def _write(_: AnyText, index: int, value: str, shared_memory: Any) -> None:
    encoded = value.encode(errors="surrogatepass")
    if len(encoded) > _MOST_BYTES:
        raise SparringError(
            f"a prompt of over {_MOST_BYTES:,} bytes does not fit in shared memory: give "
            "AsyncVectorEnv shared_memory=False"
        )
    shared_memory[index].raw = len(encoded).to_bytes(_LENGTH_BYTES) + encoded


@public_type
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

    def _warm_up(self) -> None:
        """Play a move, so that all is compiled, unless an opponent's moves may be paid for."""
        if not any(agent.traits.is_language_model for agent in self._episodes.opponents.agents):
            _, info = self.reset()
            self._play(self._unfinished, int(info["action_mask"].argmax()))

    def _snapshot(self) -> Snapshot:
        return super()._snapshot() | {"style": dataclasses.asdict(self._style)}

    def _restore(self, snapshot: Snapshot) -> None:
        TextEnv.__init__(self, Episodes.from_snapshot(snapshot), PromptStyle(**snapshot["style"]))
        self._resume(snapshot)

    def _show(self, state: EnvState) -> tuple[Any, dict[str, Any]]:
        _, info = super()._show(state)
        histories = self.game_state.histories if self._style.needs_history else None
        (prompt,) = self._style.write(self._episodes.game.wording, state.step.positions, histories)
        return prompt, info | {"move": "", "unread": False, "illegal": False}
