"""What a second thread gains the teacher of 8×8, with the two taking turns.

python benchmarks/scripts/teacher_threads.py
"""

import statistics
import time

from teacher_speed import stepping


def rate(games: int, depth: int, threads: int, seed: int) -> float:
    keywords = {"teacher_depth": depth, "teacher_threads": threads}
    return stepping(keywords, seed, games, time.perf_counter)[0]


if __name__ == "__main__":
    for games, depth in (256, 2), (2048, 2), (256, 4):
        ratios = [rate(games, depth, 2, seed) / rate(games, depth, 1, seed) for seed in range(8)][
            1:
        ]
        print(f"{games:,} games, depth {depth}: {statistics.median(ratios):.2f} times as fast")
