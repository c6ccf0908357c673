"""How many positions a second `evaluate` values on one core, over whole 8×8 games.

With `--against`, it takes turns with another checkout of Sparring, and compares their values too.

python benchmarks/scripts/evaluation_speed.py [--against FOLDER] [--rounds N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np

import sparring

PLAYER = "search:depth=1,epsilon=0.25"
# Each job's depth, its number of positions, how many go in one call, and whether they are shuffled.
JOBS = (
    (1, 600, 1, False),
    (4, 600, 1, False),
    (1, 60_000, 60_000, False),
    (4, 3000, 3000, False),
    (4, 3000, 3000, True),
    (8, 120, 120, False),
)


def serve() -> None:
    """Time the job that each line of input names, on games that no earlier round has had."""
    game = sparring.make_game("reversegam")
    for line in sys.stdin:
        job, seed = map(int, line.split())
        depth, count, at_once, is_shuffled = JOBS[job]
        games = count // (3 if is_shuffled else 30)  # More than enough.
        played = sparring.play_games(game, PLAYER, PLAYER, games=games, seed=seed, opening_moves=4)
        boards = played.arrays().observations
        boards = np.random.default_rng(seed).permutation(boards) if is_shuffled else boards
        calls = list(map(game.from_observations, np.split(boards[:count], count // at_once)))
        began = time.process_time()
        found = [sparring.evaluate(game, each, depth=depth).action_values for each in calls]
        seconds = time.process_time() - began
        print(count / seconds, zlib.crc32(np.concatenate(found).tobytes()), flush=True)


def start(checkout: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def ask(server: subprocess.Popen[str], job: int, seed: int) -> tuple[float, str]:
    assert server.stdin
    assert server.stdout
    print(job, seed, file=server.stdin, flush=True)
    rate, checksum = server.stdout.readline().split()
    return float(rate), checksum


def compare(checkouts: list[Path], rounds: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    servers = list(map(start, checkouts))
    for job, (depth, _, at_once, is_shuffled) in enumerate(JOBS):
        # The first round may have to compile.
        turns = [[ask(each, job, seed) for each in servers] for seed in range(rounds + 1)][1:]
        rates = (statistics.median(rate for rate, _ in each) for each in zip(*turns, strict=True))
        report = " against ".join(f"{rate:,.0f}" for rate in rates) + " a second"
        if len(servers) == 2:
            ratios = sorted(ours[0] / theirs[0] for ours, theirs in turns)
            is_same = all(ours[1] == theirs[1] for ours, theirs in turns)
            report += f": {statistics.median(ratios):.2f} times ({ratios[0]:.2f} to "
            report += f"{ratios[-1]:.2f}), with {'the same' if is_same else 'OTHER'} values"
        print(f"depth {depth}, {at_once:,} at a time{', shuffled' * is_shuffled}: {report}")
    for server in servers:
        server.communicate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout's top folder")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.against and not (arguments.against / "sparring/__init__.py").is_file():
        parser.error(f"{arguments.against} is not a checkout of Sparring")
    if arguments.serve:
        serve()
    else:
        ours = Path(__file__).resolve().parents[2]
        compare([ours, *filter(None, [arguments.against])], arguments.rounds)
