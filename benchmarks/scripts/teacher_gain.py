"""Measure what the teacher gains PPO, with the three methods of examples/ppo.py and five seeds.

    OMP_NUM_THREADS=1 python benchmarks/scripts/teacher_gain.py --picture docs/teacher.png
    OMP_NUM_THREADS=1 python benchmarks/scripts/teacher_gain.py --curriculum

Seconds are processor time, the teacher's included, and without the compiler's or the ratings'.
"""

import argparse
import dataclasses
import runpy
import time
from pathlib import Path
from typing import Any

import numpy as np

import sparring

PPO = runpy.run_path(str(Path(__file__).parents[2] / "examples/ppo.py"))
LABELS = {
    "result": "PPO on wins and losses",
    "regret": "PPO on the teacher's regret",
    "values": "and on every move's value",
}
SEEDS, GOAL, GROWTH = range(5), 500, 1.3
CURRICULUM_TRIALS = (
    ("reversegam-6x6", "result", 30_000),
    ("reversegam-6x6", "values", 5_000),
    ("reversegam", "result", 30_000),
    ("reversegam", "values", 5_000),
    ("connect4", "result", 60_000),
)

Point = tuple[int, float, sparring.RatingResult]
"""Steps, seconds, and the rating then."""


def settings(method: str, **changes: Any) -> Any:
    return dataclasses.replace(PPO["METHODS"][method], **changes)


def rate(game: str, network: object, seed: int) -> sparring.RatingResult:
    return sparring.rate(game, network, precision=20, seed=seed, progress=False)


def curve(chosen: Any) -> list[Point]:
    points, began = list[Point](), time.process_time()
    for steps, network in PPO["train"](chosen):
        if not points or steps >= GROWTH * points[-1][0]:
            seconds = time.process_time() - began
            points.append((steps, seconds, rate(chosen.game, network, steps + chosen.seed)))
            began = time.process_time() - seconds
    return points


def crossing(spent: Any, elos: Any) -> float:
    """What had been spent when the rating first reached the goal."""
    after = int(np.argmax(elos >= GOAL))
    between = slice(max(0, after - 1), after + 1)
    return float(np.interp(GOAL, elos[between], spent[between])) if max(elos) >= GOAL else np.inf


def compare_methods(picture: Path | None) -> None:
    curves = {}
    for method, label in LABELS.items():
        next(PPO["train"](settings(method)))  # To compile.
        runs = [curve(settings(method, seed=seed)) for seed in SEEDS]
        curves[label] = [[(steps, rating) for steps, _, rating in run] for run in runs]
        table = np.array([[(*spent, rating.elo) for *spent, rating in run] for run in runs])
        for column, unit in enumerate(("steps", "seconds")):
            mean, *each = (crossing(run[:, column], run[:, 2]) for run in (table.mean(0), *table))
            print(f"{method}: {GOAL} Elo after {mean:,.1f} {unit}; by seed {np.round(each, 1)}")
    print(summary := sparring.summarize(curves))
    if picture:
        figure = summary.plot()
        figure.suptitle("One network on 6×6 Othello: means of five seeds, with 95% intervals")
        figure.axes[0].set_xscale("log")
        figure.axes[0].set_xlim(100, 100_000)
        figure.axes[0].xaxis.set_major_formatter("{x:,.0f}")
        figure.axes[0].axhline(GOAL, color="grey", linewidth=0.8, linestyle=":")
        figure.savefig(picture)


def compare_curricula() -> None:
    for game, method, steps in CURRICULUM_TRIALS:
        ratings = dict[str, list[sparring.RatingResult]]()
        for share, seed in ((share, seed) for share in (0, 0.5) for seed in SEEDS):
            chosen = settings(method, game=game, steps=steps, curriculum=share, seed=seed)
            *_, (_, network) = PPO["train"](chosen)
            ratings.setdefault(f"{method}, curriculum {share}", []).append(
                rate(game, network, seed)
            )
        print(sparring.summarize(ratings), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure what the teacher gains PPO.")
    parser.add_argument("--picture", type=Path)
    parser.add_argument("--curriculum", action="store_true", help="try that instead")
    arguments = parser.parse_args()
    compare_curricula() if arguments.curriculum else compare_methods(arguments.picture)
