"""Distil the teacher into a small convolutional network, which then plays with no search.

The network learns from the value of every move. For comparison, `--target move` shows it the same
positions with only the move that the teacher would play. Needs PyTorch.

Run: python examples/distil.py [--target move] [--seed N] [--save FILE]
"""

import argparse

import numpy as np
import torch
from torch import nn

import sparring

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", choices=["reversegam-6x6", "reversegam"], default="reversegam-6x6")
parser.add_argument("--positions", type=int, default=100_000)
parser.add_argument("--depth", type=int, default=4, help="how far the teacher looks ahead")
parser.add_argument("--target", choices=["values", "move"], default="values")
parser.add_argument("--epochs", type=int, default=1)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--save", help="a file for the network's state_dict")
parser.add_argument("--games", type=int, default=2000, help="the most to rate it by; 0 for none")
arguments = parser.parse_args()
CHANNELS, BLOCKS, BATCH = 32, 2, 128
TEMPERATURE = 3.0  # A move that is so many discs worse is e times less likely.

# 1. Label some positions. None is in the exam. Each is then copied under every symmetry.
game = sparring.make_game(arguments.game)
state = sparring.sample_positions(game, arguments.positions, seed=arguments.seed)
state = state[state.legal_action_mask.sum(axis=1) > 1]  # A forced move teaches nothing.
values = sparring.evaluate(game, state, depth=arguments.depth).action_values
regrets = np.nan_to_num(np.nanmax(values, axis=1, keepdims=True) - values, nan=np.inf)
boards, regrets = map(torch.from_numpy, game.augment(state.observation, regrets.astype(np.float32)))


# 2. A small residual network scores each square.
class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = self.layer(3), nn.Conv2d(CHANNELS, 1, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(self.layer(CHANNELS), nn.ReLU(), self.layer(CHANNELS))
            for _ in range(BLOCKS)
        )

    @staticmethod
    def layer(inputs):
        convolution = nn.Conv2d(inputs, CHANNELS, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(CHANNELS))

    def forward(self, boards, legal):
        """Logits. It sees both sides' discs, and which squares are empty."""
        planes = torch.cat([boards, 1 - boards.sum(dim=3, keepdim=True)], dim=3)
        hidden = self.first(planes.float().permute(0, 3, 1, 2)).relu()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu()
        logits = nn.functional.pad(self.last(hidden).flatten(1), (0, 1))  # The last action passes.
        return logits.masked_fill(~legal, -1e9)


# 3. Train it. An illegal move has an infinite regret.
torch.manual_seed(arguments.seed)
network = Network()
batches = [
    rows for _ in range(arguments.epochs) for rows in torch.randperm(len(boards)).split(BATCH)
]
optimiser = torch.optim.AdamW(network.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, len(batches))
losses = []
for step, rows in enumerate(batches, 1):
    if arguments.target == "values":
        targets = (-regrets[rows] / TEMPERATURE).softmax(dim=1)
    else:
        targets = torch.multinomial((regrets[rows] == 0).float(), 1).flatten()
    logits = network(boards[rows], regrets[rows].isfinite())
    optimiser.zero_grad()
    nn.functional.cross_entropy(logits, targets).backward()
    optimiser.step()
    schedule.step()
    losses.append(regrets[rows, logits.argmax(dim=1)].mean().item())
    if step % 1000 == 0 or step == len(batches):
        print(f"step {step:,} of {len(batches):,}: mean regret {np.mean(losses[-200:]):.2f} discs")
network.eval()
if arguments.save:
    torch.save(network.state_dict(), arguments.save)


# 4. Measure it.
@sparring.batched
@torch.no_grad()
def student(observations, masks):
    return network(torch.tensor(observations), torch.tensor(masks) != 0).argmax(dim=1).numpy()


exam = sparring.grade(game, student, exam=True)
print(f"exam: optimal rate {exam.optimal_rate:.1%}, {exam.discs_lost:.2f} discs lost per move")
if arguments.games:
    print(sparring.rate(game, student, games=arguments.games))
