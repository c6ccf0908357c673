"""AlphaZero (Silver et al., 2018) with Gumbel search, for any network, on a laptop or a GPU.

Each round plays games against itself, keeps their positions in a replay buffer, and fits the
network to the search's policies and to the games' returns, under random symmetries.

This folder uses only public names, so copy it and change what you like. This trains:

    trainer = Trainer(sparring.make_game("reversegam-6x6"), Settings(), seed=0, device="cpu")
    for _ in range(100):
        trainer.learn([job() for job in trainer.self_play_jobs(512)])
    agent = sparring.TreeSearch(trainer.average)
"""

from .devices import Snapshot, choose_device, precision
from .networks import ConvNetwork, Network
from .playing import self_play
from .replay import Samples
from .settings import Settings, TrainerSettings
from .trainer import Trainer

__all__ = [
    "ConvNetwork",
    "Network",
    "Samples",
    "Settings",
    "Snapshot",
    "Trainer",
    "TrainerSettings",
    "choose_device",
    "precision",
    "self_play",
]
