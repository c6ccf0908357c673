"""How long games take to read and to turn into arrays, in each format that we write.

python benchmarks/scripts/reading_speed.py [--games N] [--formats txt pgn ggf]
"""

import argparse
import tempfile
import time
from pathlib import Path

import sparring

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100_000)
    parser.add_argument("--formats", nargs="+", default=["txt", "pgn", "ggf"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, f"games.{suffix}") for suffix in arguments.formats):
            sparring.play_games("reversegam", "random", "random", games=arguments.games).save(path)
            began = time.perf_counter()
            games = sparring.read_games("reversegam", path)
            read = time.perf_counter()
            moves = len(games.arrays().actions)
            print(
                f"{path.suffix}: {len(games):,} games read in {read - began:.1f} s, and "
                f"{moves:,} moves turned into arrays in {time.perf_counter() - read:.1f} s"
            )
