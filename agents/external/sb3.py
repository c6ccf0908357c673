"""Stable-Baselines3 models as agents: deterministic, in batches, and always masked."""

import math
import sys
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import spaces

from sparring.agents.agent import Agent
from sparring.core.errors import SparringError
from sparring.core.keys import Keys
from sparring.core.validation import brief
from sparring.envs.arrays import Actions, Positions
from sparring.envs.game import Game

INSTALL_HINT = 'Stable-Baselines3 is not installed: run pip install ".[sb3]" in Sparring\'s folder'


def is_model(candidate: object) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(candidate, base.BaseAlgorithm)


class Model(Agent):
    """Plays the legal action with the highest logit or Q-value under the live `policy`."""

    batch_size = 512

    def __init__(self, game: Game, policy: Any, name: str) -> None:
        super().__init__(game)
        self.name, self.policy = name, policy
        space = policy.observation_space
        parts = space.values() if isinstance(space, spaces.Dict) else [space]
        board = math.prod(game.observation_shape)
        sizes = {math.prod(part.shape or ()) for part in parts}
        actions = getattr(policy.action_space, "n", None)
        if actions != game.action_count or not {board} <= sizes <= {board, game.action_count}:
            raise SparringError(
                f"{name} was not trained on {game.name}: it sees {brief(space)} "
                f"and plays {policy.action_space}"
            )
        if hasattr(policy, "lstm_actor"):
            raise SparringError(f"{name} is recurrent, but an agent sees one position at a time")

    def act(self, positions: Positions, keys: Keys) -> Actions:
        import torch

        seen, policy = self.rules.observe(positions), self.policy

        def part_for(space: Any) -> Any:
            is_board = math.prod(space.shape) == seen.observations[0].size
            return (seen.observations if is_board else seen.masks).reshape(-1, *space.shape)

        space = policy.observation_space
        is_dict = isinstance(space, spaces.Dict)
        given = {key: part_for(space[key]) for key in space} if is_dict else part_for(space)
        inputs, _ = policy.obs_to_tensor(given)
        was_training = policy.training
        policy.set_training_mode(False)
        with torch.no_grad():
            if hasattr(policy, "q_net"):
                scores = policy.q_net(inputs)
            elif hasattr(policy, "quantile_net"):
                scores = policy.quantile_net(inputs).mean(dim=1)
            else:
                scores = policy.get_distribution(inputs).distribution.logits
        policy.set_training_mode(was_training)
        actions: Actions = np.where(seen.masks, scores.cpu().numpy(), -np.inf).argmax(axis=1)
        return actions

    def dumps(self) -> bytes:
        """As bytes, since a policy that has been trained holds tensors that deepcopy refuses."""
        return bytes(cloudpickle.dumps(self.policy))

    def __reduce__(self) -> Any:
        return loads, (self.game, self.dumps(), self.name), {"identity": self.identity}


def loads(game: Game, dumped: bytes, name: str) -> Model:
    return Model(game, cloudpickle.loads(dumped), name)


def load(game: Game, path: Path) -> Model:
    """Load the policy of any algorithm's `.zip`. This runs code that is stored in the file."""
    if not zipfile.is_zipfile(path):
        raise SparringError(f"{path} is not a Stable-Baselines3 model: it is not a whole zip file")
    try:
        import torch
        from stable_baselines3.common.save_util import load_from_zip_file
    except ImportError:
        raise SparringError(INSTALL_HINT) from None
    try:
        data: Any
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        with torch.random.fork_rng(devices=[]):  # Building a network draws random weights.
            policy = data["policy_class"](
                data["observation_space"],
                data["action_space"],
                lambda _: 0.0,
                **data["policy_kwargs"],
            )
        policy.load_state_dict(parameters["policy"])
    except Exception as error:
        raise SparringError(f"{path} is not a Stable-Baselines3 model: {brief(error)}") from error
    return Model(game, policy, str(path))
