"""The Gymnasium environment: one learner against an opponent, or against itself."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from sparring.core.errors import ResetNeededError
from sparring.core.pickling import Snapshot
from sparring.core.public import public_type
from sparring.core.random_keys import seed_keys
from sparring.envs.attributes import LearnerAttributes
from sparring.envs.episode_batch import EnvState, Episodes, last_move, next_keys
from sparring.envs.refereeing import RENDER_FPS, RENDER_MODES, reset_options
from sparring.envs.starts import given_positions
from sparring.games.arrays import Flags
from sparring.games.game import as_action


@public_type
class LearnerEnv(LearnerAttributes, gymnasium.Env[Any, Any]):
    """A Gymnasium environment in which one learner plays an opponent, or itself.

    `gymnasium.make` makes one from a game's id, and takes the game's options and these keywords.

    Args:
        opponent: Any agent; a list or a dict of them, from which each episode draws one; or
            "self", with which the learner plays both sides. By default, the game's usual one.
        weights: How often each of several opponents is drawn. By default, equally.
        seat: "first", "second", "random", or "to_move" for whichever side is to move after the
            opening. By default, the game's usual one, even with `openings`. With `empties` the
            learner is always the side to move.
        dict_keys: Two names, to make the observation a dict of the board and the mask.
        opening_moves: How many random moves are played before an episode begins.
        openings: Instead, where episodes begin: "balanced", a file, a `State` or a list of
            positions. It can be assigned to between episodes.
        empties: Instead, episodes begin at realistic positions with so many moves left: a number,
            or a pair `(fewest, most)`. It can be assigned to as well.
        teacher_depth: Adds "action_values" and "exact" to the infos, as `evaluate` gives them at
            this depth, and "regret": the best move's value minus that of the move just made.
        teacher_threads: How many threads share the teacher's work. It changes no value.
        reward: "result" pays 1, 0 or -1 at the end. "margin" pays the final margin, from -1 to 1.
            "regret" pays minus each move's regret, from -1 to 0, and needs a `teacher_depth`.
        on_illegal: With "forfeit" an illegal move loses the game. With "random" a random legal move
            is played for it, and the info says "illegal". With "raise" it is an error. The default
            is "forfeit", but "random" with the reward "regret", where giving up could pay.
        render_mode: "ansi" returns text, "human" prints each move, and "rgb_array" draws.
        layout: Of observations: "channels_last", "channels_first", "flat" or "flat_channels_first".
        dtype: Of observations, such as "float32".

    Examples:
        >>> import gymnasium
        >>> env = gymnasium.make("sparring/RaceTo21-v0", opponent="optimal", seat="first")
        >>> observation, info = env.reset(options={"position": 19})
        >>> observation, reward, terminated, truncated, info = env.step(1)
        >>> reward, terminated
        (1.0, True)
    """

    _INSIDES: ClassVar[tuple[str, ...]] = ("_episodes", "_state", "_is_reseeded")
    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, episodes: Episodes) -> None:
        self.observation_space = episodes.observation_space()
        self.action_space = spaces.Discrete(episodes.game.action_count)
        self.render_mode = episodes.referee.render_mode
        self._episodes = episodes
        self._state: EnvState | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin a game, with the learner to move.

        Args:
            seed: It decides every random choice of this game and the later ones.
            options: `{"position": ...}` begins at a position: a `State` of one, or any form that
                `Game.parse` reads.

        Returns:
            The observation, and the info, as `step` gives them.
        """
        if seed is not None:
            keys = seed_keys([seed])
        elif self._state is None or self._is_reseeded:
            keys = seed_keys([int(self.np_random.integers(2**63))])
        else:
            keys = next_keys(self._state.keys)
        given = given_positions(self._episodes.game, reset_options(options))
        state = self._episodes.begin(keys, given)
        self._is_reseeded = False
        super().reset(seed=None if seed is None else int(seed))
        return self._show(state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the learner's move, and the opponent's reply.

        Args:
            action: An integer in the action space.

        Returns:
            The observation; the reward, by default 1, 0 or -1 at the end; whether the game is over;
            False, for truncation; and the info: "action_mask", "player" (who is to move),
            "forfeit", "margin", the name of any "opponent", and what a teacher adds.
        """
        return self._play(self._unfinished, as_action(self._episodes.game, action))

    def action_masks(self) -> Flags:
        """`(action_count,)` booleans: the legal actions, or all of them once the game is over."""
        mask: Flags = self._current.step.masks[0].astype(np.bool_)
        return mask

    def render(self) -> Any:
        """The board as text or as a `(height, width, 3)` picture, as `render_mode` says."""
        state = self._current
        return self._episodes.referee.render(
            self.render_mode, state.step.positions[0], last_move(state, 0)
        )

    def close(self) -> None:
        """End any engine that an opponent has started."""
        self._episodes.opponents.close()

    @property
    def _unfinished(self) -> EnvState:
        if (state := self._current).step.over.item():
            raise ResetNeededError("the game is over: call reset() before step()")
        return state

    def _play(self, before: EnvState, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        state = self._episodes.advance(before, np.array([action]), is_checked=True)
        observation, info = self._show(state)
        reward = self._episodes.teacher.rewards(state.step, state.lesson).item()
        return observation, reward, state.step.over.item(), False, info

    def _restore(self, snapshot: Snapshot) -> None:
        LearnerEnv.__init__(self, Episodes.from_snapshot(snapshot))
        self._resume(snapshot)

    def _show(self, state: EnvState) -> tuple[Any, dict[str, Any]]:
        self._state, step = state, state.step
        if self.render_mode == "human":
            self.render()
        observation = self._episodes.package(step.observations[0], step.masks[0])
        return observation, self._episodes.info(state)
