"""Learn to predict the moves of recorded games, and play what is predicted. Needs PyTorch.

Run: python examples/predict_moves.py [FILE] [--epochs N]
"""

import argparse

import torch
from torch import nn

import sparring

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?", help="an archive; by default, games of search:depth=2")
parser.add_argument("--games", type=int, default=10_000, help="how many, with no file")
parser.add_argument("--epochs", type=int, default=1)
arguments = parser.parse_args()

game, teacher = sparring.make_game("reversegam"), "search:depth=2,epsilon=0.05"
games = (
    sparring.read_games(game, arguments.file)
    if arguments.file
    else sparring.play_games(game, teacher, teacher, games=arguments.games, opening_moves=4)
)
# Whole games are held out, since one game's positions are much alike.
test, training = games[: len(games) // 10].arrays(), games[len(games) // 10 :].arrays()

torch.manual_seed(0)
network = nn.Sequential(
    nn.Flatten(), nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 65)
)
optimiser = torch.optim.Adam(network.parameters(), 2e-3)


def logits(observations, masks):
    return network(torch.tensor(observations).float()).masked_fill(torch.tensor(masks) == 0, -1e9)


@sparring.batched
@torch.no_grad()
def predictor(observations, masks):
    return logits(observations, masks).argmax(dim=1).numpy()


for epoch in range(1, arguments.epochs + 1):
    for batch in torch.randperm(len(training.actions)).split(128):
        rows = batch.numpy()
        played = nn.functional.one_hot(torch.tensor(training.actions[rows]), 65)
        boards, targets = game.augment(training.observations[rows], played)
        masks = game.augment(training.observations[rows], training.masks[rows])[1]
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits(boards, masks), torch.tensor(targets).float()).backward()
        optimiser.step()
    right = (predictor(test.observations, test.masks) == test.actions).mean()
    print(f"epoch {epoch}: it predicts {right:.1%} of the moves of games that it has not seen")
print(sparring.bench(game, [predictor]))
