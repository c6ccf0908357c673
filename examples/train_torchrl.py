"""TorchRL through all three interfaces, and REINFORCE on Race. Needs the `torchrl` extra."""

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ActionMask, GymEnv, GymWrapper, PettingZooWrapper, TransformedEnv
from torchrl.modules import MaskedCategorical, ProbabilisticActor

import sparring

KEYWORDS = {"dict_keys": ("observation", "action_mask"), "dtype": "float32", "on_illegal": "raise"}


def masked(env):
    return TransformedEnv(env, ActionMask())


two_players = PettingZooWrapper(
    sparring.make_aec("reversegam", on_illegal="raise"), use_mask=True, categorical_actions=True
)
one_learner = masked(GymEnv("sparring/Reversegam-v0", categorical_action_encoding=True, **KEYWORDS))
for name, env in (("two_players", two_players), ("one_learner", one_learner)):
    episodes = [env.rollout(max_steps=200) for _ in range(5)]
    finished = sum(bool(episode["next", "done"][-1]) for episode in episodes)
    print(f"{name}: {finished} episodes, {sum(map(len, episodes))} steps")

# TorchRL resets finished games itself, so the vector environment must not.
vector = gymnasium.make_vec(
    "sparring/RaceTo21-v0",
    64,
    opening_moves=1,  # From the one start position, it would learn a single line by heart.
    seat="to_move",
    autoreset_mode="Disabled",
    **KEYWORDS,
)
envs = GymWrapper(vector, categorical_action_encoding=True)
torch.manual_seed(0)
envs.set_seed(0)
network = torch.nn.Linear(22, 2)
actor = ProbabilisticActor(
    TensorDictModule(
        lambda seen, mask: (network(seen), mask > 0),
        ["observation", "action_mask"],
        ["logits", "mask"],
    ),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
)
optimiser = torch.optim.Adam(network.parameters(), 0.2)
for _ in range(30):
    with torch.no_grad():
        steps = envs.rollout(16, actor, break_when_any_done=False)
    rewards, over = steps["next", "reward"][..., 0], steps["next", "done"][..., 0]
    results = rewards.clone()
    for t in reversed(range(15)):
        results[:, t] += ~over[:, t] * results[:, t + 1]
    chosen = actor.get_dist(steps).log_prob(steps["action"])
    optimiser.zero_grad()
    (-(results - results.mean()) * chosen).mean().backward()
    optimiser.step()
print(f"vector: mean result {rewards[over].mean():+.2f}")
