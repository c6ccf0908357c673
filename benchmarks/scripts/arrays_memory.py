"""The most memory that a file of 8×8 games needs, from reading it to its last chunk of arrays.

The file repeats some random games. A fresh process reads it, so that only that work is measured.

python benchmarks/scripts/arrays_memory.py [--games N] [--format pgn] [--teacher-depth N]
"""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sparring

DISTINCT_GAMES, CHUNK_SIZE = 10_000, 65_536


def write(path: Path, games: int) -> None:
    distinct = math.gcd(games, DISTINCT_GAMES)
    sparring.play_games("reversegam", "random", "random", games=2 * distinct)[:distinct].save(path)
    text = path.read_bytes()
    with path.open("wb") as file:
        file.writelines([text] * (games // distinct))


def measure(path: Path, teacher_depth: int | None) -> None:
    began = time.process_time()
    games = sparring.read_games("reversegam", path)
    read = time.process_time()
    chunks = games.arrays(teacher_depth=teacher_depth, chunk_size=CHUNK_SIZE)
    moves = sum(len(each.actions) for each in chunks)
    unit = 1 if sys.platform == "darwin" else 1024
    print(
        f"{len(games):,} games ({path.stat().st_size / 1e6:.0f} MB) read in {read - began:.0f} s, "
        f"and {moves:,} moves made into chunks in {time.process_time() - read:.0f} s, with a peak "
        f"of {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["txt", "pgn", "ggf"], default="txt")
    parser.add_argument("--teacher-depth", type=int)
    parser.add_argument("--file", type=Path, help="measure this file instead")
    arguments = parser.parse_args()
    if arguments.file:
        measure(arguments.file, arguments.teacher_depth)
    else:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, f"games.{arguments.format}"), arguments.games)
            subprocess.run([sys.executable, *sys.argv, "--file", path], check=True)
