"""What a pool of six snapshots costs a small network's training on 6×6, on one core.

    python benchmarks/scripts/pool_speed.py [--against FOLDER] [--rounds N]

The pool's cost is the difference from the same training against a random mover.
"""

import copy
import time
from functools import partial
from typing import Any

import gymnasium
import torch
from torch import nn

import sparring

GAMES, STEPS, EPOCHS, MINIBATCH = 256, 64, 4, 1024


def snapshot(network: nn.Module) -> Any:
    if hasattr(sparring, "torch_policy"):
        return sparring.torch_policy(network, layout="channels_last", copy=True)
    return copy.deepcopy(network)  # As one had to in 0.3.0.


def training(snapshots: int, seed: int) -> tuple[float, int]:
    """It does the work of an update of PPO, with a loss that is only a stand-in."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    hidden = nn.Linear(72, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
    network = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(128, 37))
    optimiser, pool = torch.optim.Adam(network.parameters()), map(snapshot, [network] * snapshots)
    keywords: Any = {"opponent": list(pool) or "random", "autoreset_mode": "SameStep"}
    envs = gymnasium.make_vec("sparring/Reversegam6x6-v0", GAMES, opening_moves=6, **keywords)
    (observations, infos), seen, began = envs.reset(seed=seed), [], time.process_time()
    for _ in range(STEPS):
        seen.append(torch.from_numpy(observations).float())
        with torch.no_grad():
            chances = network(seen[-1]).softmax(1) * torch.from_numpy(infos["action_mask"])
        observations, *_, infos = envs.step(chances.multinomial(1).numpy()[:, 0])
    for boards in torch.split(torch.cat(seen), MINIBATCH) * EPOCHS:
        optimiser.zero_grad()
        network(boards).log_softmax(1).mean().backward()
        optimiser.step()
    return GAMES * STEPS / (time.process_time() - began), int(observations.sum())


JOBS = {f"steps with {count} snapshots": partial(training, count) for count in (0, 6)}

if __name__ == "__main__":
    import checkouts  # The other checkout may lack it.

    checkouts.main(__file__, __doc__, JOBS)
