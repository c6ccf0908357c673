"""Rebuild the balanced openings: random lines that the search finds nearly even.

    python benchmarks/scripts/make_openings.py games/reversegam/balanced.txt

No two end in the same position, even turned or mirrored.
"""

import argparse
from pathlib import Path

import numpy as np

from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.core import files
from sparring.core.random_keys import numbered_keys
from sparring.games.arrays import Ints, Positions
from sparring.games.openings import RandomOpenings
from sparring.games.reversegam.notation import ReversegamNotation
from sparring.games.reversegam.rules import Reversegam

COUNT, PLIES, BATCH = 4096, 8, 1024
FILTERS = ((2, 4.0), (6, 3.0), (12, 2.0))
"""Depths, each with the most discs by which a line may then favour either side."""

RULES = Reversegam()


def canonical(positions: Positions) -> list[bytes]:
    """Give each position a key that all its symmetric images share."""
    seen = RULES.observe(positions)
    images = [boards for boards, _ in RULES.symmetric_copies(seen.observations, seen.masks)]
    return [min(boards[row].tobytes() for boards in images) for row in range(len(positions))]


def find(count: int = COUNT) -> Ints:
    """The moves of each opening, `(count, PLIES)`."""
    searcher, openings = Searcher(RULES, 1), RandomOpenings(RULES, PLIES)
    seen, found, tried = set[bytes](), list[Ints](), 0
    while len(found) < count:
        opened = openings.draw(numbered_keys(0, tried + np.arange(size := min(BATCH, 4 * count))))
        fresh = {
            name: row for row, name in enumerate(canonical(opened.positions)) if name not in seen
        }
        seen.update(fresh)
        opened, tried = opened.take(list(fresh.values())), tried + size
        for depth, discs in FILTERS:
            opened = opened.take(abs(searcher.estimate(opened.positions, depth)) <= discs)
        found.extend(opened.moves)
    return np.array(found[:count])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild the balanced openings.")
    parser.add_argument("out", type=Path)
    out, name = parser.parse_args().out, ReversegamNotation(RULES).action_name
    files.check_writable(out)
    lines = [" ".join(map(name, moves)) for moves in find().tolist()]
    with files.replacing(out, text=True) as file:
        print("# Made by benchmarks/scripts/make_openings.py", *lines, sep="\n", file=file)
