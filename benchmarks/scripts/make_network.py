"""Make an evaluation network like the shipped ones, from nothing but its own games.

    python benchmarks/scripts/make_network.py 8 network-8x8.npz

A run that was stopped goes on from its checkpoint, which it keeps in a file beside the output.
"""

import argparse
from pathlib import Path

import numpy as np

import sparring
from sparring.agents.learning import saving
from sparring.core import files

GAMES = {8: ("reversegam", 2_000_000), 6: ("reversegam-6x6", 600_000)}


def build(game: str, games: int, out: Path) -> None:
    files.check_writable(out)
    checkpoint = out.with_suffix(".partial.npz")
    resume = checkpoint if checkpoint.exists() else None
    left = games - (saving.load_history(resume)[1].games if resume else 0)
    trained = sparring.train(
        game, learner="nnue", games=max(1, left), resume=resume, checkpoint=checkpoint
    )
    with files.replacing(out) as file:
        np.savez_compressed(file, **trained.agent.arrays())  # type: ignore[arg-type]
    checkpoint.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make an evaluation network.")
    parser.add_argument("side", type=int, choices=list(GAMES))
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    build(*GAMES[arguments.side], arguments.out)
