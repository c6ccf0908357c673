"""Masked PPO in one file, in CleanRL's manner, with or without the teacher.

`--method` says what it learns from: "result" is plain PPO; "regret" is paid for each move by the
teacher; and "values" also learns what the teacher thinks of the moves that were not played. Each
has settings of its own, which the other options change. Needs the `torch` extra.

Run: python examples/ppo.py [--method result] [--game reversegam] [--steps N] [--out policy.pt2]
"""

import argparse
import dataclasses
from collections import deque
from collections.abc import Iterator

import gymnasium
import numpy as np
import torch
from torch import nn

import sparring

IDS = {
    "reversegam": "sparring/Reversegam-v0",
    "reversegam-6x6": "sparring/Reversegam6x6-v0",
    "connect4": "sparring/Connect4-v0",
}


@dataclasses.dataclass
class Settings:
    game: str = "reversegam-6x6"
    steps: int = 100_000
    """Moves to learn from, over all games."""
    reward: str = "result"
    discount: float = 1.0
    teacher_depth: int = 0
    """How far the teacher looks ahead. With 0 there is none."""
    imitation: float = 0.0
    """The weight of the loss on every move's value."""
    temperature: float = 4.0
    """In that loss, a move that is so many discs worse is e times less likely."""
    curriculum: float = 0.0
    """The share of the training in which episodes begin in the endgame, and ever earlier."""
    num_envs: int = 64
    """Games played side by side."""
    rollout: int = 16
    """Moves in each game between updates."""
    epochs: int = 6
    """Passes over each rollout, in all its symmetries."""
    minibatch: int = 256
    learning_rate: float = 1e-3
    gae_lambda: float = 0.7
    clip: float = 0.1
    entropy_bonus: float = 0.06
    opponent: str = "rated:elo=400"
    snapshots: int = 0
    """How many of its own latest snapshots join that opponent."""
    snapshot_every: int = 10
    """Updates between those."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.game not in IDS:
            raise ValueError(f"the game must be one of {', '.join(IDS)}")
        if self.imitation and not self.teacher_depth:
            raise ValueError("imitation needs a teacher_depth")


# Regret already says all that a move has cost, and later rewards would only add noise to it.
TAUGHT = Settings(reward="regret", discount=0, teacher_depth=2)
METHODS = {
    "result": Settings(),
    "regret": dataclasses.replace(
        TAUGHT,
        steps=30_000,
        num_envs=32,
        epochs=4,
        minibatch=128,
        clip=0.3,
        opponent="rated:elo=200",
    ),
    "values": dataclasses.replace(
        TAUGHT,
        steps=10_000,
        imitation=100,
        rollout=2,
        epochs=8,
        learning_rate=1.5e-3,
        clip=0.2,
        entropy_bonus=0.01,
    ),
}


class ActorCritic(nn.Module):
    observation_layout = "channels_last"

    def __init__(self, game: sparring.Game) -> None:
        super().__init__()
        inputs = np.prod(game.observation_shape)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(128, game.action_count), nn.Linear(128, 1)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor):
        """The logarithm of each move's probability, and the position's value."""
        hidden = self.body(observations.float())
        logits = self.actor(hidden).masked_fill(masks == 0, -1e9)
        return logits.log_softmax(dim=1), self.critic(hidden).squeeze(1)


def train(settings: Settings) -> Iterator[tuple[int, ActorCritic]]:
    """After each update, yield the steps so far and the network."""
    torch.manual_seed(settings.seed)
    game = sparring.make_game(settings.game)
    envs = gymnasium.make_vec(
        IDS[settings.game],
        settings.num_envs,
        opponent=settings.opponent,
        opening_moves=6,  # From the one start position, it would learn a few lines by heart.
        autoreset_mode="SameStep",  # Every step is then a real move, and can be learned from.
        reward=settings.reward,
        teacher_depth=settings.teacher_depth or None,
    )
    network, snapshots = ActorCritic(game), deque(maxlen=settings.snapshots)
    lessons = deque(maxlen=1000)  # The teacher's values never go out of date, so they are kept.
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, eps=1e-5, fused=True)
    envs.set_attr("empties", curriculum_stage(game, settings, 0))
    observations, infos = envs.reset(seed=settings.seed)

    size = settings.num_envs * settings.rollout
    for update in range(1, max(1, settings.steps // size) + 1):
        steps = []
        for _ in range(settings.rollout):
            masks = infos["action_mask"]
            with torch.no_grad():
                policy, values = network(torch.from_numpy(observations), torch.from_numpy(masks))
            drawn = policy.exp().multinomial(1)
            actions, log_probs = drawn.numpy()[:, 0], policy.gather(1, drawn).numpy()[:, 0]
            if settings.imitation:
                lessons.append(game.augment(observations, infos["action_values"].astype("float32")))
            before = observations, masks, actions, log_probs, values.numpy()
            observations, rewards, over, _, infos = envs.step(actions)
            steps.append((*before, rewards, over))
        seen, masks, actions, log_probs, values, rewards, over = map(
            np.stack, zip(*steps, strict=True)
        )

        with torch.no_grad():
            later = network(*map(torch.from_numpy, (observations, infos["action_mask"])))[1].numpy()
        advantages, running = np.zeros_like(values), 0
        for t in reversed(range(settings.rollout)):
            carried = settings.discount * ~over[t]
            error = rewards[t] + carried * later - values[t]
            advantages[t] = running = error + settings.gae_lambda * carried * running
            later = values[t]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # Each step is learned under every symmetry of the board.
        played = np.eye(game.action_count, dtype=np.float32)[actions]
        boards, masks = game.augment(np.concatenate(seen), np.concatenate(masks))
        played = game.augment(np.concatenate(seen), np.concatenate(played))[1]
        copies = [np.resize(each, len(boards)) for each in (log_probs, advantages, returns)]
        learn(network, optimiser, settings, [boards, masks, played, *copies], lessons)

        if settings.curriculum:
            envs.set_attr("empties", curriculum_stage(game, settings, update * size))
        if settings.snapshots and update % settings.snapshot_every == 0:
            snapshots.append(sparring.torch_policy(network, temperature=1, copy=True))
            envs.set_opponent([settings.opponent, *snapshots], when="next_episode")
        yield update * size, network


def learn(network: ActorCritic, optimiser, settings: Settings, batch: list, lessons: deque) -> None:
    seen, masks, played, log_probs, advantages, returns = map(torch.from_numpy, batch)
    taught = [torch.from_numpy(np.concatenate(each)) for each in zip(*lessons, strict=True)]
    for _ in range(settings.epochs):
        for rows in torch.randperm(len(seen)).split(settings.minibatch):
            policy, values = network(seen[rows], masks[rows])
            ratio = ((policy * played[rows]).sum(dim=1) - log_probs[rows]).exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            loss = -torch.min(ratio * advantages[rows], clipped * advantages[rows])
            loss += 0.5 * (values - returns[rows]).square()
            loss += settings.entropy_bonus * (policy.exp() * policy).sum(dim=1)
            if taught:
                drawn = torch.randint(len(taught[0]), rows.shape)
                boards, action_values = (each[drawn] for each in taught)
                loss += settings.imitation * divergence(network, boards, action_values, settings)
            optimiser.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()


def divergence(network: ActorCritic, boards, action_values, settings: Settings) -> torch.Tensor:
    """How far the policy is from the softmax of the teacher's values, but for a constant.

    It is a policy gradient that needs no sample, since it knows what every move would have earned.
    """
    policy = network(boards, ~action_values.isnan())[0]  # An illegal move's value is NaN.
    return (policy.exp() * (policy - action_values.nan_to_num() / settings.temperature)).sum(dim=1)


def curriculum_stage(game: sparring.Game, settings: Settings, steps: int) -> tuple[int, int] | None:
    """How many squares are empty when an episode begins. None is the start of the game."""
    if steps >= settings.curriculum * settings.steps:
        return None
    squares = np.prod(game.observation_shape[:2])
    most = 4 + int((squares - 12) * steps / (settings.curriculum * settings.steps))
    return most - 3, most


def save(network: ActorCritic, game: sparring.Game, path: str) -> None:
    policy, boards = nn.Sequential(network.body, network.actor), game.init(2).observation
    example, any_batch = (torch.tensor(boards).float(),), ({0: torch.export.Dim("batch")},)
    torch.export.save(torch.export.export(policy, example, dynamic_shapes=any_batch), path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--method", choices=METHODS, default="values")
    parser.add_argument("--out", default="", help="a .pt2 file, which commands take as an agent")
    for field in dataclasses.fields(Settings):
        parser.add_argument(f"--{field.name.replace('_', '-')}", type=field.type)
    given = vars(parser.parse_args())
    method, out = given.pop("method"), given.pop("out")
    settings = dataclasses.replace(METHODS[method], **given)

    *_, (steps, network) = train(settings)
    if out:
        save(network, sparring.make_game(settings.game), out)
    print(f"After {steps:,} steps:\n{sparring.rate(settings.game, network)}")
