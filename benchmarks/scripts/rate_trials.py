"""How well `rate` works, in simulation and with real agents.

    python benchmarks/scripts/rate_trials.py [--trials N] [--seeds N]

A real agent's true rating is the one that it gets from long matches with the whole ladder.
"""

import argparse
import time

import numpy as np

import sparring
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.matches.placement import Placement
from sparring.benchmarks.matches.rate import USUAL_PRECISION
from sparring.envs.arrays import Floats
from sparring.registry.agents import ladder
from sparring.registry.game_table import BUILT_IN
from sparring.registry.lineups import find_agents

BEYOND = 200  # Simulated strengths reach so far past the ladder's ends.
REAL_AGENTS = {
    "reversegam": [
        "weighted:epsilon=0.3",
        "mcts:simulations=15",
        "search:depth=1,epsilon=0.25",
        "search:depth=2,epsilon=0.05",
        "search:depth=3,epsilon=0.02",
        "master:depth=2",
    ],
    "reversegam-6x6": [
        "corner-best:epsilon=0.3",
        "mcts:simulations=60",
        "search:depth=2,epsilon=0.1",
    ],
}


def simulate(game: str, strengths: Floats, games: int = 2000) -> list[Placement]:
    """Place agents whose every game is won with the chance that their true ratings give."""
    names, stored = ladder(found := sparring.make_game(game)), ratings.stored(game)
    rungs, rng, placements = [stored[name] for name in names], np.random.default_rng(0), []
    are_quick = [rung.traits.is_quick for rung in find_agents(found, names)]
    for truth in strengths:
        placements.append(placement := Placement(rungs, are_quick, USUAL_PRECISION, games))
        for wanted in placement.rounds():
            for n, pairs in wanted.items():
                chance = 1 / (1 + 10 ** ((rungs[n].elo - truth) / 400))
                placement.points[n] += rng.binomial(2 * (pairs - placement.pairs[n]), chance)
                placement.pairs[n] = pairs
    return placements


def coverage(placements: list[Placement], strengths: Floats) -> float:
    """The share of the intervals, or bounds, that hold the truth."""
    low, high = np.array([placement.rating()[1] for placement in placements]).T
    return float(np.mean((low <= strengths) & (strengths <= high)))


def report_simulation(game: str, trials: int) -> None:
    elo = [rating.elo for rating in ratings.stored(game).values()]
    cases = {
        "anywhere": (np.linspace(min(elo) - BEYOND, max(elo) + BEYOND, trials), 2000),
        "at the ends": (np.resize([min(elo), max(elo)], trials), 2000),
        "in 40 games": (np.linspace(min(elo), max(elo), trials), 40),
    }
    for name, (strengths, most) in cases.items():
        placed = simulate(game, strengths, most)
        games, alarms = [2 * p.pairs.sum() for p in placed], [p.rungs_disagree() for p in placed]
        print(
            f"{game}, {name}: {coverage(placed, strengths):.1%} hold the truth, "
            f"{np.mean(alarms):.1%} disagree, {np.median(games):.0f} games, at most {max(games)}"
        )


def report_real_agent(game: str, agent: str, seeds: int) -> None:
    rungs = find_agents(found := sparring.make_game(game), ladder(found))
    # The slow rungs, all far above these agents, would add time and next to no evidence.
    quick = [rung.name for rung in rungs if rung.traits.is_quick]
    whole = sparring.bench(game, agent, opponents=quick, ladder=True, games=2000, seed=seeds)
    truth, rated, seconds = next(r.elo for r in whole.ratings if not r.stored), [], []
    for seed in range(seeds):
        began = time.process_time()
        rated.append(sparring.rate(game, agent, seed=seed))
        seconds.append(time.process_time() - began)
    print(
        f"{game}, {agent}: {truth:.0f} on the whole ladder, {np.mean([r.elo for r in rated]):.0f} "
        f"by rate, held by {sum(r.interval.low <= truth <= r.interval.high for r in rated)} of "
        f"{seeds}; at most {max(r.games for r in rated)} games and {max(seconds):.1f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure how right and how quick rate is.")
    parser.add_argument("--trials", type=int, default=1000, help="of each simulated case")
    parser.add_argument("--seeds", type=int, default=20, help="for each real agent")
    arguments = parser.parse_args()
    for spec in BUILT_IN if arguments.trials else ():
        report_simulation(spec.name, arguments.trials)
    for game, agents in REAL_AGENTS.items() if arguments.seeds else ():
        for agent in agents:
            report_real_agent(game, agent, arguments.seeds)
