"""Masked PPO in one file, in CleanRL's manner, on the native vector environment.

It trains against baselines and its own past checkpoints, and meets most often those that it loses
to (prioritised self-play). Needs the `torch` extra.
Run: python examples/ppo.py [--steps N] [--board 6] [--reward regret] [--curriculum 0.5]
"""

import argparse
import copy
import dataclasses

import gymnasium
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import sparring

BOARDS = {
    8: ("reversegam", "sparring/Reversegam-v0"),
    6: ("reversegam-6x6", "sparring/Reversegam6x6-v0"),
}


@dataclasses.dataclass
class Settings:
    board: int = 8
    """Its width: 8 or 6."""
    reward: str = "result"
    """Or "margin", or "regret", with which the teacher rewards every move."""
    teacher_depth: int = 4
    curriculum: float = 0.0
    """The share of the training in which episodes begin in the endgame, and ever earlier."""
    steps: int = 3_000_000
    """Moves to learn from, over all games."""
    num_envs: int = 512
    """Games played side by side."""
    rollout: int = 32
    """Moves in each game between updates."""
    epochs: int = 3
    """Passes over each rollout."""
    minibatch: int = 1024
    learning_rate: float = 1e-3
    """Falls in a straight line to zero."""
    gae_lambda: float = 0.9
    """There is no discount."""
    clip: float = 0.2
    entropy_bonus: float = 0.01
    checkpoint_every: int = 20
    """Updates between the checkpoints that join the opponents."""
    seed: int = 0
    out: str = ""
    """A .pt2 file to save the policy in, which Sparring's commands take as an agent."""


class ActorCritic(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(128, actions), nn.Linear(128, 1)

    def forward(
        self, observations: torch.Tensor, masks: torch.Tensor
    ) -> tuple[Categorical, torch.Tensor]:
        hidden = self.body(observations.float())
        logits = self.actor(hidden).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden).squeeze(-1)


def curriculum_stage(settings: Settings, progress: float) -> tuple[int, int] | None:
    """How many squares are empty when an episode begins. None is the start of the game."""
    if progress >= settings.curriculum:
        return None
    most = 4 + int((settings.board**2 - 8) * progress / settings.curriculum)
    return most - 3, most


def save(network: ActorCritic, board: int, path: str) -> None:
    policy, boards = nn.Sequential(network.body, network.actor), torch.zeros(2, board, board, 2)
    any_batch = ({0: torch.export.Dim("batch")},)
    torch.export.save(torch.export.export(policy, (boards,), dynamic_shapes=any_batch), path)


def as_policy(network: ActorCritic):
    """Its best move, as the network is now."""
    frozen = copy.deepcopy(network)

    @sparring.batched
    @torch.no_grad()
    def ppo(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        choice, _ = frozen(torch.from_numpy(observations), torch.from_numpy(masks))
        return choice.logits.argmax(dim=1)

    return ppo


def train(settings: Settings) -> ActorCritic:
    torch.manual_seed(settings.seed)
    pool = {name: name for name in ("random", "corner-best", "corner-side-best")}
    scores = dict.fromkeys(pool, 0.5)  # Running means, against each.
    # With same-step resets every step is a real move, so none has to be left out of the loss.
    envs = gymnasium.make_vec(
        BOARDS[settings.board][1],
        settings.num_envs,
        opponent=pool,
        autoreset_mode="SameStep",
        reward=settings.reward,
        teacher_depth=settings.teacher_depth if settings.reward == "regret" else None,
        empties=curriculum_stage(settings, 0),
    )
    observations, infos = envs.reset(seed=settings.seed)
    network = ActorCritic(observations[0].size, infos["action_mask"].shape[1])
    optimiser = torch.optim.Adam(network.parameters(), eps=1e-5)

    updates = max(1, settings.steps // (settings.num_envs * settings.rollout))
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - update / updates)
        envs.set_attr("empties", curriculum_stage(settings, update / updates))

        steps, results = [], []
        with torch.no_grad():
            for _ in range(settings.rollout):
                seen, masks = torch.from_numpy(observations), torch.from_numpy(infos["action_mask"])
                choice, values = network(seen, masks)
                actions = choice.sample()
                observations, rewards, over, _, infos = envs.step(actions.numpy())
                for row in over.nonzero()[0]:
                    name = infos["final_info"]["opponent"][row]
                    results.append(np.sign(infos["final_info"]["margin"][row]))
                    scores[name] += 0.02 * ((results[-1] + 1) / 2 - scores[name])
                outcome = torch.from_numpy(rewards).float(), torch.from_numpy(over)
                steps.append((seen, masks, actions, choice.log_prob(actions), values, *outcome))
            _, next_values = network(
                torch.from_numpy(observations), torch.from_numpy(infos["action_mask"])
            )
        seen, masks, actions, log_probs, values, rewards, over = map(
            torch.stack, zip(*steps, strict=True)
        )

        advantages, running = torch.zeros_like(values), torch.zeros(settings.num_envs)
        for t in reversed(range(settings.rollout)):
            error = rewards[t] + ~over[t] * next_values - values[t]
            advantages[t] = running = error + settings.gae_lambda * ~over[t] * running
            next_values = values[t]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        batch = [
            each.flatten(0, 1) for each in (seen, masks, actions, log_probs, advantages, returns)
        ]
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(batch[0])).split(settings.minibatch):
                seen, masks, actions, log_probs, advantages, returns = (
                    each[rows] for each in batch
                )
                choice, values = network(seen, masks)
                ratio = (choice.log_prob(actions) - log_probs).exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                gain = torch.min(ratio * advantages, clipped * advantages).mean()
                bonus = settings.entropy_bonus * choice.entropy().mean()
                optimiser.zero_grad()
                (0.5 * (values - returns).square().mean() - gain - bonus).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimiser.step()

        if (update + 1) % settings.checkpoint_every == 0:
            pool[f"update {update}"], scores[f"update {update}"] = as_policy(network), 0.5
        weights = [(1 - scores[name]) ** 2 + 0.01 for name in pool]
        envs.set_opponent(pool, weights=weights, when="next_episode")
        if update % 20 == 0:
            print(f"update {update} of {updates}: mean result {np.mean(results):+.2f}")
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for field in dataclasses.fields(Settings):
        parser.add_argument(
            f"--{field.name.replace('_', '-')}", type=field.type, default=field.default
        )
    settings = Settings(**vars(parser.parse_args()))
    network = train(settings)
    if settings.out:
        save(network, settings.board, settings.out)
    print(sparring.bench(BOARDS[settings.board][0], [as_policy(network)]))
