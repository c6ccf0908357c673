"""Rebuild an evaluation network from nothing but its own games.

    python benchmarks/scripts/make_network.py 8 agents/reversegam/engine/network-8x8.npz

Each generation plays games with the network so far, which then learns from the latest of them. A
run that was stopped goes on from its last generation, which it keeps in a file beside the output.
"""

import argparse
import functools
import pickle
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparring.agents.reversegam.engine.network import EvaluationNetwork
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.benchmarks.scripts import self_play
from sparring.benchmarks.scripts.network_regression import Regression
from sparring.core import files
from sparring.envs.reversegam.rules import Reversegam


class Generation(NamedTuple):
    games: int
    depth: int
    decay: float  # Near 1, it learns the opening sooner; further from it, with less noise.
    remembered: int = 1  # How many generations' games it learns from, its own included.
    epochs: float = 1


_FIRST = (Generation(20_000, 2, 0.97),) * 6 + (Generation(60_000, 2, 0.9),) * 3
GENERATIONS = {
    8: (
        *_FIRST,
        Generation(200_000, 2, 0.9, 2),
        Generation(800_000, 2, 0.85, 1, 1.5),
        Generation(600_000, 4, 0.8, 2, 3),
    ),
    6: (*_FIRST, Generation(300_000, 4, 0.8, 2, 3)),
}


def build(side: int, generations: tuple[Generation, ...], progress: Path) -> EvaluationNetwork:
    rules = Reversegam(side, side)
    done, regression, played = (
        pickle.loads(progress.read_bytes()) if progress.exists() else (0, Regression(rules), [])
    )
    for number, (games, depth, decay, remembered, epochs) in list(enumerate(generations))[done:]:
        began = time.monotonic()
        new_searcher = functools.partial(Searcher, rules, 4, network=regression.quantised())
        search = functools.partial(Searcher.deepen, depth=depth)
        played = [*played, self_play.play(new_searcher, search, games, decay, number)][-remembered:]
        error = regression.fit(np.concatenate(played), epochs)
        with files.replacing(progress) as file:
            pickle.dump((number + 1, regression, played), file)
        seconds = time.monotonic() - began
        print(f"{games:,} games at depth {depth}: error {error:.2f}, {seconds:.0f} s", flush=True)
    network: EvaluationNetwork = regression.quantised()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild an evaluation network.")
    parser.add_argument("side", type=int, choices=list(GENERATIONS))
    parser.add_argument("out", type=Path)
    side, out = vars(parser.parse_args()).values()
    files.check_writable(out)
    network = build(side, GENERATIONS[side], progress := out.with_suffix(".progress"))
    with files.replacing(out) as file:
        np.savez_compressed(file, **network._asdict())
    progress.unlink()
