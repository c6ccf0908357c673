"""PettingZoo's parallel interface, turn by turn: only the mover's action counts."""

from typing import Any

from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from sparring.core.errors import ResetNeededError, SparringError
from sparring.core.validation import brief
from sparring.envs.adapters.attributes import Forwarded

_NO_MOVE = {"regret": 0.0, "illegal": False}


class TurnBasedEnv(turn_based_aec_to_parallel_wrapper):  # type: ignore[type-arg]
    """PettingZoo's wrapper, but every info names the mover, from the reset on, and is fresh."""

    empties, openings, game_state = (Forwarded("aec_env") for _ in range(3))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = super().reset(seed, options)  # type: ignore[no-untyped-call]
        return observations, self._with_mover(infos)

    def step(self, actions: Any) -> Any:
        if not self.aec_env.agents:
            raise ResetNeededError("no game is in progress: call reset() before step()")
        if not isinstance(actions, dict) or self.aec_env.agent_selection not in actions:
            mover = self.aec_env.agent_selection
            raise SparringError(
                f"actions must be a dict with one for {mover}, not {brief(actions)}"
            )
        mover = self.aec_env.agent_selection
        *results, infos = super().step(actions)  # type: ignore[no-untyped-call]
        infos = self._with_mover(infos)
        for player, info in infos.items():
            if player != mover:  # What it has is of an earlier step.
                info |= {name: none for name, none in _NO_MOVE.items() if name in info}
        return *results, infos

    def _with_mover(self, infos: dict[str, Any]) -> dict[str, Any]:
        mover = {"active_agent": self.aec_env.agent_selection}
        return {player: info | mover for player, info in infos.items()}
