"""How many games balanced openings save `compare`, between two strong agents.

python benchmarks/scripts/opening_savings.py [NEW OLD] [--runs N]
"""

import argparse
import statistics

import sparring

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("new", nargs="?", default="search:depth=5")
    parser.add_argument("old", nargs="?", default="search:depth=4")
    parser.add_argument("--runs", type=int, default=10)
    given = parser.parse_args()
    for name, moves, listed in (("8 random moves", 8, None), ("balanced", None, "balanced")):
        runs = [
            sparring.compare(
                "reversegam", given.new, given.old, opening_moves=moves, openings=listed, seed=seed
            )
            for seed in range(given.runs)
        ]
        games, elo = [run.games for run in runs], statistics.mean(run.elo for run in runs)
        error = statistics.stdev(games) / len(games) ** 0.5
        print(f"{name}: {statistics.mean(games):.0f} ± {error:.0f} games, {elo:+.0f} Elo")
