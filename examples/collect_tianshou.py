"""Collect masked episodes with Tianshou, through both interfaces. Needs the `tianshou` extra.

Train on the Gymnasium environment. Tianshou's self-play DQN bootstraps from the opponent's
position without flipping the sign, so over the PettingZoo one it learns the wrong values.
"""

import gymnasium
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net

import sparring

# Games open with random moves. From the one start position, a learner learns a few lines by heart.
KEYWORDS = {"opening_moves": 6, "on_illegal": "raise"}


def two_players():
    return PettingZooEnv(sparring.make_aec("reversegam", **KEYWORDS))


def one_learner():
    return gymnasium.make("sparring/Reversegam-v0", dict_keys=("obs", "mask"), **KEYWORDS)


def dqn():
    network = Net(state_shape=(8, 8, 2), action_shape=65, hidden_sizes=[128])
    policy = DiscreteQLearningPolicy(
        model=network, action_space=gymnasium.spaces.Discrete(65), eps_inference=0.5
    )
    return DQN(policy=policy, optim=AdamOptimizerFactory())


both = MultiAgentOffPolicyAlgorithm(algorithms=[dqn(), dqn()], env=two_players())
for algorithm, make in ((both, two_players), (dqn(), one_learner)):
    buffer = VectorReplayBuffer(4000, 4)
    collector = Collector(algorithm, DummyVectorEnv([make] * 4), buffer, exploration_noise=True)
    stats = collector.collect(n_episode=20, reset_before_collect=True)
    print(
        f"{make.__name__}: {stats.n_collected_episodes} episodes, {stats.n_collected_steps} steps"
    )
