"""Train each learner on 8×8 for a while, rate it on the way, and plot Elo against training time.

    OMP_NUM_THREADS=1 python benchmarks/scripts/race_learners.py FOLDER docs/learners.png

Time is processor time, without the compiler's. The agents and their ratings are kept in the
folder, so a stopped run loses only the training that was under way.
"""

import argparse
import itertools
import time
from pathlib import Path
from typing import Any, NamedTuple

import sparring
from sparring.benchmarks.league.ratings import stored
from sparring.benchmarks.league.result import Rating
from sparring.benchmarks.report.charts import STYLES, draw_band, new_plot
from sparring.benchmarks.report.result import write_json
from sparring.games.rendering import GREY


class Entrant(NamedTuple):
    learner: str
    plays_with: str
    seconds: tuple[int, ...]
    rungs: tuple[str, ...]
    games: int  # Against each rung. The small batches of `rate` would slow a network's search.

    @property
    def label(self) -> str:
        return f"{self.learner}, playing with {self.plays_with[1:] or 'no search'}"


def searches(*depths: int) -> tuple[str, ...]:
    return tuple(f"search:depth={depth}" for depth in depths)


GAME, SEEDS, SEARCHING = "reversegam", (0, 1), ":simulations=200"
ENTRANTS = {
    "nnue": Entrant(
        "nnue", ":depth=8", (10, 60, 300, 900), (*searches(4, 6), "master:depth=6"), 80
    ),
    "conv": Entrant("alphazero:network=conv", SEARCHING, (60, 600, 1800), searches(2, 3, 4), 64),
    "perceptron": Entrant("alphazero", SEARCHING, (20, 60, 300), searches(1, 2, 3), 56),
    "ntuple": Entrant("ntuple", "", (2, 10, 60), ("weighted", *searches(1, 2)), 400),
}

RUNGS = ("corner-best", "weighted", *searches(1, 2, 3, 4, 6), "expert", "master")
TICKS = {2: "2 s", 10: "10 s", 60: "1 min", 300: "5 min", 1800: "30 min"}


def train(folder: Path, name: str, seed: int) -> None:
    """Train an entrant, and save it shortly before each of its times."""
    entrant = ENTRANTS[name]
    due = list(entrant.seconds)
    if (folder / f"{name}-{seed}-{due[-1]}.npz").exists():
        return
    sparring.train(GAME, learner=entrant.learner, games=2, progress=False)  # To compile.
    began, last_round = time.process_time(), 0.0

    def keep(agent: sparring.TrainedAgent, _: object) -> bool:
        nonlocal began, last_round
        spent = time.process_time() - began
        if due and spent + 1.5 * (spent - last_round) > due[0]:
            agent.save(folder / f"{name}-{seed}-{due.pop(0)}.npz")
        began, last_round = time.process_time() - spent, spent
        return bool(due)

    sparring.train(GAME, learner=entrant.learner, games=2**60, seed=seed, callback=keep)


def rating(folder: Path, name: str, seed: int, seconds: int) -> Rating:
    path = folder / f"{name}-{seed}-{seconds}.json"
    if not path.exists():
        _, plays_with, _, rungs, games = ENTRANTS[name]
        agent = {"learner": f"{path.with_suffix('.npz')}{plays_with}"}
        played = sparring.bench(GAME, agent, opponents=list(rungs), games=games, ladder=True)
        write_json(path, "bench", [played])
    ratings: list[Rating] = sparring.load_result(path).ratings
    (rated,) = (each for each in ratings if each.agent == "learner")
    print(f"{path.stem}: {rated.elo:.0f} ({rated.interval.low:.0f} to {rated.interval.high:.0f})")
    return rated


def plot(folder: Path) -> Any:
    """Plot each entrant's ratings, taking the worse seed at each point."""
    with new_plot(8, 5) as figure:
        axes = figure.subplots()
        for (name, entrant), (color, marker) in zip(ENTRANTS.items(), STYLES, strict=False):
            points = []
            for seconds in entrant.seconds:
                rated = (rating(folder, name, seed, seconds) for seed in SEEDS)
                worst = min(rated, key=lambda each: each.elo)
                points.append((seconds, worst.elo, *worst.interval))
            draw_band(axes, points, color, marker=marker, label=entrant.label)
        ladder = stored(GAME)
        for rung in RUNGS:
            axes.axhline(ladder[rung].elo, color=GREY, linewidth=0.6, linestyle=":")
        axes.secondary_yaxis("right").set_yticks([ladder[rung].elo for rung in RUNGS], RUNGS)
        axes.set(xscale="log", xlabel="Training time on one processor core", ylabel="Elo")
        axes.set_xticks(list(TICKS), TICKS.values())
        axes.minorticks_off()
        axes.set_title("Learning 8×8 Reversegam from nothing")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Plot each learner's Elo against training time.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("picture", type=Path)
    folder, picture = vars(parser.parse_args()).values()
    folder.mkdir(parents=True, exist_ok=True)
    for name, seed in itertools.product(ENTRANTS, SEEDS):
        train(folder, name, seed)
    plot(folder).save(picture)
