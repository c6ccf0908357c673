"""The native Gymnasium vector environment: every game advances in one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sparring.core.errors import ResetNeededError, SparringError
from sparring.core.pickling import Snapshot
from sparring.core.public import public_type
from sparring.core.random_keys import Keys, seed_keys
from sparring.core.validation import array, one_of, whole_number
from sparring.envs.attributes import LearnerAttributes
from sparring.envs.episode_batch import EnvState, Episodes, last_move, next_keys
from sparring.envs.refereeing import RENDER_FPS, RENDER_MODES, reset_options
from sparring.envs.starts import CHANGEABLE, given_positions
from sparring.envs.teacher import Lesson
from sparring.games.arrays import OVER, Flags, Floats, Ints, any_true
from sparring.games.game import check_count

_INFOS = ("action_mask", "player", "forfeit", "margin", "opponent", "illegal", *Lesson._fields)
_PRESENCE_KEYS = {name: f"_{name}" for name in _INFOS}
_FOR_EACH_GAME = ("action_masks", "render", "game_state")
_SPACES = ("observation_space", "action_space")


@public_type
class LearnerVectorEnv(LearnerAttributes, VectorEnv[Any, Any, Any]):
    """Many games of `LearnerEnv` at once. For the same seeds it equals `SyncVectorEnv`.

    `gymnasium.make_vec` makes one from a game's id, and takes `LearnerEnv`'s keywords and these.

    Args:
        num_envs: How many games.
        autoreset_mode: When a finished game begins anew: "NextStep", "SameStep" or "Disabled".
        max_episode_steps: After so many steps an episode is truncated. By default, never.

    Examples:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("sparring/Reversegam-v0", 256, opponent="random")
        >>> observations, infos = envs.reset(seed=0)
        >>> observations, rewards, *_ = envs.step(infos["action_mask"].argmax(axis=1))
        >>> observations.shape, rewards.shape
        ((256, 8, 8, 2), (256,))
    """

    _INSIDES = ("_episodes", "_state", "_is_reseeded", "_all", "_elapsed", "_step_limit")

    def __init__(
        self,
        episodes: Episodes,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        game = episodes.game
        self.num_envs = check_count(game, "num_envs", num_envs, 1)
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
        episodes.set_count(self.num_envs)
        self._episodes = episodes
        self._state: EnvState | None = None
        self._all = np.ones(self.num_envs, np.bool_)
        self._elapsed = np.zeros(
            self.num_envs, np.int64
        )  # Steps are counted only if there is a limit.
        self.max_episode_steps = max_episode_steps

    @property
    def max_episode_steps(self) -> int | None:
        """After so many steps an episode is truncated; None for never. It can be assigned to."""
        return self._step_limit

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        is_none = steps is None or (isinstance(steps, int) and steps == -1)  # As in Gymnasium.
        self._step_limit = None if is_none else whole_number("max_episode_steps", steps, 1, 2**62)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Begin games, with the learner to move.

        Args:
            seed: Game `i` is seeded with `seed + i`. Or a list, with a seed or None for each.
            options: A "position" at which all begin, or "positions": a `State` or a list with one
                for each game. A "reset_mask" of `(num_envs,)` booleans resets only those games.

        Returns:
            The observations, and the infos, as `step` gives them.
        """
        given = reset_options(options)
        keys, game = self._keys_for(seed), self._episodes.game
        if "reset_mask" in given:
            chosen = array("reset_mask", given["reset_mask"], (self.num_envs,), "b")
            if not chosen.any():
                raise SparringError("reset_mask must not be all false")
            rows = chosen.nonzero()[0]
            opened = given_positions(game, given, self.num_envs, rows)
            state = self._episodes.restart(
                self._current, rows, keys[rows], opened, seed is not None
            )
            infos, self._elapsed[rows] = self._infos_of(state, rows), 0
        else:
            state = self._episodes.begin(keys, given_positions(game, given, self.num_envs))
            infos, self._elapsed[:] = self._infos(state), 0
        self._is_reseeded = False
        if isinstance(seed, int):
            super().reset(seed=seed)
        return self._show(state), infos

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        """Play the learner's move and the reply in every game.

        Args:
            actions: `(num_envs,)` integers.

        Returns:
            What `LearnerEnv.step` does, with a row for each game. The infos are a dict of arrays.
        """
        before = self._current if self._step_limit is None else self._with_truncations()
        if self.autoreset_mode is AutoresetMode.DISABLED and any_true(before.step.over):
            raise ResetNeededError(
                f"game {before.step.over.argmax()} is over and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated}) first'
            )
        state = self._episodes.advance(before, array("actions", actions, (self.num_envs,), "iu"))
        played, infos = state.step, {}
        rewards = self._episodes.teacher.rewards(played, state.lesson)
        truncations, ended = np.zeros(self.num_envs, np.bool_), played.over
        if self._step_limit is not None:
            self._elapsed = np.where(before.step.over, 0, self._elapsed + 1)
            truncations = self._elapsed >= self._step_limit
            ended = ended | truncations
        if self.autoreset_mode is AutoresetMode.SAME_STEP and any_true(ended):
            rows = ended.nonzero()[0]
            infos = {
                "final_obs": self._episodes.package(played.observations, played.masks),
                "_final_obs": ended.copy(),
                "final_info": self._infos_of(state, rows),
                "_final_info": ended.copy(),
            }
            state = self._episodes.restart(state, rows, next_keys(state.keys[rows]))
            self._elapsed[rows] = 0
        infos.update(self._infos(state))
        return self._show(state), rewards, played.over.copy(), truncations, infos

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Call a method, once for all the games, or read an attribute.

        Args:
            name: Its name.
            *arguments: Passed on to the method.
            **keywords: Passed on too.

        Returns:
            A result for each game, as in `SyncVectorEnv`.
        """
        found = getattr(self, f"single_{name}" if name in _SPACES else name)
        result = found(*arguments, **keywords) if callable(found) else found
        return tuple(result) if name in _FOR_EACH_GAME else (result,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read an attribute, with a copy of its value for each game.

        Args:
            name: Its name.
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute, such as "opponent" or "empties", for all the games.

        Args:
            name: Its name.
            values: One value, or a list with the same value for each game. A pair of `empties`
                or a list of `openings` is one value.
        """
        is_listed = isinstance(values, list | tuple)
        if is_listed and name in CHANGEABLE:
            try:
                return setattr(self, name, values)
            except SparringError:
                if not self._is_one_for_each(values):
                    raise
        if is_listed and not self._is_one_for_each(values):
            raise SparringError(f"all the games share {name}: give one value")
        return setattr(self, name, values[0] if is_listed else values)

    def action_masks(self) -> Flags:
        """Which actions are legal, `(num_envs, actions)`; all of them in a finished game."""
        return self._episodes.game.rules.observe(self._current.step.positions).masks.view(np.bool_)

    def render(self) -> tuple[Any, ...]:
        """A picture or a text for each game, as `render_mode` says."""
        state = self._current
        return tuple(
            self._episodes.referee.render(self.render_mode, position, last_move(state, row))
            for row, position in enumerate(state.step.positions)
        )

    def close_extras(self, **_: Any) -> None:
        """End any engine that an opponent has started."""
        if hasattr(self, "_episodes"):  # Some versions close even one that was refused.
            self._episodes.opponents.close()

    def _snapshot(self) -> Snapshot:
        return super()._snapshot() | {
            "vector": (self.num_envs, self.autoreset_mode.value, self._step_limit),
            "elapsed": self._elapsed,
        }

    def _restore(self, snapshot: Snapshot) -> None:
        LearnerVectorEnv.__init__(self, Episodes.from_snapshot(snapshot), *snapshot["vector"])
        self._resume(snapshot)
        self._elapsed[:] = snapshot["elapsed"]

    def _is_one_for_each(self, values: Sequence[Any]) -> bool:
        return len(values) == self.num_envs and all(np.all(each == values[0]) for each in values)

    def _keys_for(self, seed: int | Sequence[int | None] | None) -> Keys:
        """As in `SyncVectorEnv`, game `i` is seeded with `seed + i`, and `None` carries on."""
        if self._state is None or self._is_reseeded:
            keys = self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64)
        else:
            keys = next_keys(self._state.keys)
        if seed is None:
            return keys
        if not (isinstance(seed, Sequence | np.ndarray) and np.iterable(seed)):
            first = whole_number("seed", seed, 0)
            return seed_keys(list(range(first, first + self.num_envs)))
        if len(seed) != self.num_envs:
            raise SparringError(f"a list of seeds must have {self.num_envs}, not {len(seed)}")
        given = {row: each for row, each in enumerate(seed) if each is not None}
        keys[list(given)] = seed_keys(list(given.values()))
        return keys

    def _with_truncations(self) -> EnvState:
        """The games, with those that have reached the limit of steps marked as over."""
        state = self._current
        over = state.step.over | (self._elapsed >= (self.max_episode_steps or 0))
        positions = state.step.positions.copy()
        positions[:, OVER] = over
        return state._replace(step=state.step._replace(positions=positions, over=over))

    def _infos(self, state: EnvState) -> dict[str, Any]:
        infos = self._episodes.infos(state)
        for name in tuple(infos):
            infos[_PRESENCE_KEYS[name]] = self._all.copy()
        return infos

    def _infos_of(self, state: EnvState, rows: Ints) -> dict[str, Any]:
        """The infos of some rows. The other rows hold zeros or None, as in Gymnasium."""
        infos = {}
        for name, values in self._infos(state).items():
            infos[name] = (np.empty if values.dtype == object else np.zeros)(
                values.shape, values.dtype
            )
            infos[name][rows] = values[rows]
        return infos

    def _show(self, state: EnvState) -> Any:
        self._state = state
        if self.render_mode == "human":
            self.render()
        return self._episodes.package(state.step.observations, state.step.masks)
