"""Train Stable-Baselines3's MaskablePPO against corner-best, then benchmark it.

Needs the `sb3` extra. Run: python examples/maskable_ppo.py [--steps N] [--seed N] [--out model.zip]
"""

import argparse

from sb3_contrib import MaskablePPO

import sparring

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_500_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", help="save the model here")
args = parser.parse_args()

# Games open with random moves. From the one start position, it would learn a few lines by heart.
env = sparring.make_sb3_vec("reversegam", num_envs=512, opponent="corner-best", opening_moves=6)
model = MaskablePPO(
    "MlpPolicy",
    env,
    n_steps=32,
    batch_size=1024,
    n_epochs=4,
    learning_rate=1e-3,
    gamma=1.0,
    seed=args.seed,
    policy_kwargs={"net_arch": [128, 128]},
)
model.learn(args.steps)
print(sparring.bench("reversegam", [model], opening_moves=6))

if args.out:
    model.save(args.out)
