"""The native Gymnasium vector environment: every game advances in one compiled call."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from sparring.core.errors import ResetNeededError, SparringError, one_of, whole_number
from sparring.core.keys import Keys, seed_keys
from sparring.envs.adapters.episodes import Episodes, Tables, last_move, next_keys
from sparring.envs.adapters.referee import RENDER_FPS, RENDER_MODES
from sparring.envs.rules import Flags, Floats, Ints, Step, players

MAX_OBSERVATION_BYTES = 1 << 30


class LearnerVectorEnv(VectorEnv[Any, Any, Any]):
    def __init__(
        self,
        episodes: Episodes,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        game = episodes.game
        self.num_envs = whole_number("num_envs", num_envs, 1)
        most = MAX_OBSERVATION_BYTES // math.prod(game.observation_shape)
        if self.num_envs > most:
            raise SparringError(
                f"num_envs={num_envs:,} is over 1 GiB of observations a step: the most is {most:,}"
            )
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, names))
        self.autoreset_mode = autoreset_mode
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "autoreset_mode": autoreset_mode,
        }
        self.render_mode = episodes.referee.render_mode
        self.single_observation_space = episodes.observation_space()
        self.single_action_space = spaces.Discrete(game.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._episodes = episodes
        self._tables: Tables | None = None
        self._all = np.ones(self.num_envs, np.bool_)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        options = options or {}
        keys, position = self._keys_for(seed), options.get("position")
        if "reset_mask" in options:
            chosen = np.asarray(options["reset_mask"])
            if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,) or not chosen.any():
                raise SparringError(f"reset_mask must be {self.num_envs} booleans, not all false")
            rows = chosen.nonzero()[0]
            tables = self._episodes.restart(self._current, rows, keys[rows], position)
            infos = self._infos_of(tables.step, rows)
        else:
            tables = self._episodes.begin(keys, position)
            infos = self._infos(tables.step)
        if isinstance(seed, int):
            super().reset(seed=seed)
        return self._show(tables), infos

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        tables = self._current
        if self.autoreset_mode is AutoresetMode.DISABLED and tables.step.over.any():
            raise ResetNeededError(
                f"game {tables.step.over.argmax()} is over and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated}) first'
            )
        tables = self._episodes.advance(tables, self._checked(actions))
        played, infos = tables.step, {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and played.over.any():
            rows = played.over.nonzero()[0]
            tables = self._episodes.restart(tables, rows, next_keys(tables.keys[rows]))
            infos = {
                "final_obs": self._episodes.package(played.observations, played.masks),
                "_final_obs": played.over.copy(),
                "final_info": self._infos_of(played, rows),
                "_final_info": played.over.copy(),
            }
        infos.update(self._infos(tables.step))
        truncations = np.zeros(self.num_envs, np.bool_)
        return self._show(tables), played.rewards, played.over.copy(), truncations, infos

    def action_masks(self) -> Flags:
        """Which actions are legal, `(num_envs, actions)`; all of them in a finished game."""
        return self._episodes.game.observe(self._current.step.positions).masks.view(np.bool_)

    def set_opponent(self, opponent: object) -> None:
        """Change every game's opponent, from its next move on."""
        self._episodes.set_opponent(opponent)

    def render(self) -> tuple[Any, ...]:
        tables = self._current
        return tuple(
            self._episodes.referee.render(position, last_move(tables, row))
            for row, position in enumerate(tables.step.positions)
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"spec": self._episodes.copyable(self.spec)}

    def _keys_for(self, seed: int | Sequence[int | None] | None) -> Keys:
        """As in `SyncVectorEnv`, game `i` is seeded with `seed + i`, and `None` carries on."""
        if self._tables is None:
            keys = self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64)
        else:
            keys = next_keys(self._tables.keys)
        if seed is None:
            return keys
        if not isinstance(seed, Sequence | np.ndarray):
            first = whole_number("seed", seed, 0)
            return seed_keys(list(range(first, first + self.num_envs)))
        if len(seed) != self.num_envs:
            raise SparringError(f"a list of seeds must have {self.num_envs}, not {len(seed)}")
        given = {row: each for row, each in enumerate(seed) if each is not None}
        keys[list(given)] = seed_keys(list(given.values()))
        return keys

    def _checked(self, actions: Any) -> NDArray[np.integer]:
        try:
            given = np.asarray(actions)
        except ValueError:
            raise SparringError(
                f"actions must be {self.num_envs} integers, not a ragged list"
            ) from None
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise SparringError(
                f"actions must be integers of shape ({self.num_envs},), "
                f"not {given.dtype} of shape {given.shape}"
            )
        return given

    def _infos(self, step: Step) -> dict[str, Any]:
        return {
            "action_mask": step.masks,
            "_action_mask": self._all.copy(),
            "player": players(step.positions),
            "_player": self._all.copy(),
            "forfeit": step.forfeits.copy(),
            "_forfeit": self._all.copy(),
        }

    def _infos_of(self, step: Step, rows: Ints) -> dict[str, Any]:
        """Infos for some games only: Gymnasium has zeros for the rest."""
        infos = {}
        for name, values in self._infos(step).items():
            infos[name] = np.zeros(values.shape, values.dtype)
            infos[name][rows] = values[rows]
        return infos

    def _show(self, tables: Tables) -> Any:
        self._tables = tables
        if self.render_mode == "human":
            self.render()
        return self._episodes.package(tables.step.observations, tables.step.masks)

    @property
    def _current(self) -> Tables:
        if self._tables is None:
            raise ResetNeededError("no game is in progress: call reset() first")
        return self._tables
