"""Masked DQN with AgileRL, on the vector environment. Needs `pip install agilerl peft`.

Run: python examples/train_agilerl.py [--steps N]
"""

import argparse

import gymnasium
from agilerl.algorithms import DQN
from agilerl.components.data import Transition
from agilerl.components.replay_buffer import ReplayBuffer

import sparring

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2000, help="of 32 games each")
steps = parser.parse_args().steps

envs = gymnasium.make_vec(
    "sparring/RaceTo21-v0",
    32,
    opening_moves=1,  # From the one start position, it would learn a single line by heart.
    seat="to_move",
    dtype="float32",
    autoreset_mode="SameStep",
    on_illegal="raise",
)
agent = DQN(envs.single_observation_space, envs.single_action_space, lr=1e-3, tau=0.05)
memory = ReplayBuffer(10_000)
observations, infos = envs.reset(seed=0)
for _ in range(steps):
    actions = agent.get_action(observations, epsilon=0.2, action_mask=infos["action_mask"])
    before, (observations, rewards, over, _, infos) = observations, envs.step(actions)
    step = Transition(obs=before, action=actions, reward=rewards, next_obs=observations, done=over)
    memory.add(step.to_tensordict().auto_batch_size_(1))
    if len(memory) >= agent.batch_size:
        agent.learn(memory.sample(agent.batch_size))


@sparring.batched
def dqn(observations, masks):
    return agent.get_action(observations.astype("float32"), action_mask=masks)


print(sparring.grade("race-to-21", dqn))
