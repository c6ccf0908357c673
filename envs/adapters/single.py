"""The Gymnasium adapter: one learner against an opponent, or against itself."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from sparring.core.errors import ResetNeededError
from sparring.core.keys import seed_keys
from sparring.envs.adapters.attributes import LearnerAttributes
from sparring.envs.adapters.episodes import EnvState, Episodes, last_move, next_keys
from sparring.envs.adapters.referee import RENDER_FPS, RENDER_MODES, as_action, reset_options
from sparring.envs.arrays import Flags


class LearnerEnv(LearnerAttributes, gymnasium.Env[Any, Any]):
    _INSIDES = ("_episodes", "_state", "_is_reseeded")  # Pickled by `_snapshot`.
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
        if seed is not None:
            keys = seed_keys([seed])
        elif self._state is None or self._is_reseeded:
            keys = seed_keys([int(self.np_random.integers(2**63))])
        else:
            keys = next_keys(self._state.keys)
        state = self._episodes.begin(keys, reset_options(options).get("position"))
        self._is_reseeded = False
        super().reset(seed=None if seed is None else int(seed))
        return self._show(state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._current.step.over[0]:
            raise ResetNeededError("the game is over: call reset() before step()")
        actions = np.array([as_action(self._episodes.game, action)])
        state = self._episodes.advance(self._current, actions)
        observation, info = self._show(state)
        return observation, float(state.step.rewards[0]), bool(state.step.over[0]), False, info

    def action_masks(self) -> Flags:
        """Which actions are legal; all of them once the game is over."""
        mask: Flags = self._current.step.masks[0].astype(np.bool_)
        return mask

    def render(self) -> Any:
        state = self._current
        return self._episodes.referee.render(
            self.render_mode, state.step.positions[0], last_move(state, 0)
        )

    def close(self) -> None:
        self._episodes.opponents.close()

    def _snapshot(self) -> dict[str, Any]:
        return super()._snapshot() | {"kind": "single"}

    def _show(self, state: EnvState) -> tuple[Any, dict[str, Any]]:
        self._state, step = state, state.step
        if self.render_mode == "human":
            self.render()
        infos = self._episodes.infos(state)
        info = {name: each.item() for name, each in infos.items() if each.ndim == 1}
        info["action_mask"] = step.masks[0].copy()
        return self._episodes.package(step.observations[0], step.masks[0]), info

    @property
    def _current(self) -> EnvState:
        if self._state is None:
            raise ResetNeededError("no game is in progress: call reset() first")
        return self._state
