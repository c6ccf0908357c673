"""PPO with RLlib's action-masking module. Needs `pip install "ray[rllib]"` and PyTorch.

Run: python examples/train_rllib.py [--iterations N]
"""

import argparse

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import sparring

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--iterations", type=int, default=30)
iterations = parser.parse_args().iterations

# The module wants a flat float32 board, under these two keys.
keywords = {"dtype": "float32", "layout": "flat", "dict_keys": ("observations", "action_mask")}
keywords["opening_moves"] = 6  # From the one start position, it would learn a few lines by heart.
algorithm = (
    PPOConfig()
    .environment(
        "sparring:sparring/Reversegam-v0",
        env_config=keywords | {"opponent": "random", "on_illegal": "raise"},
        disable_env_checking=True,  # The check plays a move without looking at the mask.
    )
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
    .training(train_batch_size_per_learner=2048, minibatch_size=256, num_epochs=4, lr=5e-4)
    .rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule))
    .debugging(seed=0)
    .build_algo()
)
for iteration in range(1, iterations + 1):
    result = algorithm.train()["env_runners"]["episode_return_mean"]
    print(f"iteration {iteration}: mean result {result:+.2f}")
module = algorithm.get_module()


@sparring.batched
def rllib(observations, masks):
    boards = torch.from_numpy(observations).flatten(1).float()
    seen = {"observations": boards, "action_mask": torch.from_numpy(masks).float()}
    return module.forward_inference({"obs": seen})["action_dist_inputs"].argmax(dim=1)


print(sparring.bench("reversegam", [rllib], games=200, opening_moves=6))
algorithm.stop()
