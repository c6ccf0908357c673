"""Collect masked episodes with TorchRL, through both interfaces. Needs the `torchrl` extra."""

import gymnasium
from torchrl.envs import ActionMask, GymWrapper, PettingZooWrapper, TransformedEnv

import sparring

two_players = PettingZooWrapper(
    sparring.make_aec("reversegam", on_illegal="raise"), use_mask=True, categorical_actions=True
)
one_learner = TransformedEnv(
    GymWrapper(
        gymnasium.make(
            "sparring/Reversegam-v0", dict_keys=("observation", "action_mask"), on_illegal="raise"
        ),
        categorical_action_encoding=True,
    ),
    ActionMask(),
)
for name, env in (("two_players", two_players), ("one_learner", one_learner)):
    episodes = [env.rollout(max_steps=200) for _ in range(20)]
    finished = sum(bool(episode["next", "done"][-1]) for episode in episodes)
    print(f"{name}: {finished} episodes, {sum(map(len, episodes))} steps")
