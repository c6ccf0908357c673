"""The vector environment in Stable-Baselines3's own interface, since it rejects Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from sparring.core.errors import SparringError
from sparring.core.public import public_type
from sparring.envs.attributes import Forwarded
from sparring.envs.teacher import Lesson
from sparring.envs.vector_env import LearnerVectorEnv

_FINAL_INFO_KEYS = ("forfeit", "margin", "opponent", "regret", "illegal")


@public_type
class LearnerVecEnv(VecEnv):
    """Wraps a vector environment that resets in the same step, as Stable-Baselines3 expects."""

    empties, openings, opponent, weights, game_state = (Forwarded("_envs") for _ in range(5))

    def __init__(self, envs: LearnerVectorEnv) -> None:
        self._envs = envs
        self._masks: Any = None  # Kept from the last step, which saves observing again.
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata

    def reset(self) -> Any:
        options = self._options[0]
        if any(each != options for each in self._options):
            if any(each.keys() != {"position"} for each in self._options):
                raise SparringError("give all games the same options, or each a position alone")
            options = {"positions": [each["position"] for each in self._options]}
        observations, infos = self._envs.reset(seed=self._seeds, options=options)
        self._masks, self.reset_infos = infos["action_mask"], self._step_infos(infos)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, batched = self._envs.step(self._actions)
        over = terminated | truncated
        self._masks = batched["action_mask"]
        infos = self._step_infos(batched)
        for row in over.nonzero()[0].tolist():
            final, ending = batched["final_obs"], batched["final_info"]
            infos[row] |= {
                "terminal_observation": (
                    {key: final[key][row] for key in final}
                    if isinstance(final, dict)
                    else final[row]
                ),
                "TimeLimit.truncated": not terminated[row],
                "is_success": bool(ending["margin"][row] > 0),
            } | {name: ending[name].item(row) for name in _FINAL_INFO_KEYS if name in ending}
        return observations, rewards.astype(np.float32), over, infos

    def action_masks(self) -> Any:
        return self._envs.action_masks() if self._masks is None else self._masks.astype(np.bool_)

    def set_opponent(self, opponent: object, **options: Any) -> None:
        self._envs.set_opponent(opponent, **options)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call the method once: one with a result for each game has that result split up."""
        if method_name == "action_masks":
            results = list(self.action_masks())
        elif method_name == "set_wrapper_attr":  # As a single environment behind a Monitor needs.
            self.set_attr(args[0], args[1], indices)
            results = [True] * self.num_envs
        else:
            if method_name != "render":
                self._refuse_a_subset(method_name, indices)
            results = list(self._envs.call(method_name, *args, **kwargs))
        return results if indices is None else [results[i] for i in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value, rows = getattr(self._envs, attr_name), self._get_indices(indices)
        return [value[row] if attr_name == "game_state" else value for row in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._refuse_a_subset(attr_name, indices)
        setattr(self._envs, attr_name, value)

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return self._envs.render()

    def close(self) -> None:
        self._envs.close()

    def _step_infos(self, infos: dict[str, Any]) -> list[dict[str, Any]]:
        """An info for each game, with the teacher's entries and "illegal", if there are any."""
        names = [name for name in (*Lesson._fields, "illegal") if name in infos]
        if not names:
            return [{} for _ in range(self.num_envs)]
        columns = [infos[name] if infos[name].ndim > 1 else infos[name].tolist() for name in names]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def _refuse_a_subset(self, name: str, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise SparringError(f"{name} applies to all the games at once, so leave out indices")
