"""How well `rate` works, in simulation and with real agents.

    python benchmarks/scripts/rate_trials.py [--trials N] [--seeds N]

A real agent's true rating is the one that it gets from long matches with every rung. Slow rungs
are left out once it has scored under 3%, since they would add time and next to no points.
"""

import argparse
import itertools
import time
from collections.abc import Iterable

import numpy as np

import sparring
from sparring.agents.agent import Traits, Wrapper
from sparring.agents.registry import find_agent, find_agents, ladder
from sparring.benchmarks.league import ratings
from sparring.benchmarks.league.ratings import expected_score
from sparring.benchmarks.rate.placement import Placement
from sparring.benchmarks.rate.playing import USUAL_PRECISION
from sparring.benchmarks.rate.strength import rung_shares, steady_elo
from sparring.core.random_keys import Keys, Purpose, uniform
from sparring.games.arrays import Actions, Floats, Positions, players
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.registry import BUILT_IN

BEYOND = 200  # Simulated strengths reach so far past the ladder's ends.
STEADY_AGENTS = {
    "reversegam": [
        "weighted:epsilon=0.3",
        "mcts:simulations=15",
        "search:depth=1,epsilon=0.25",
        "search:depth=2,epsilon=0.05",
        "search:depth=3,epsilon=0.02",
    ],
    "reversegam-6x6": [
        "corner-best:epsilon=0.3",
        "mcts:simulations=60",
        "search:depth=2,epsilon=0.1",
    ],
}


class Forfeiting(Wrapper):
    """An agent that makes 1.2% of its moves illegal, as a language model might."""

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        errs = uniform(keys, Purpose.EXPLORATION) < 0.012
        illegal = self.rules.legal(positions).argmin(axis=1)
        return np.where(errs, illegal, self.agent.act(positions, keys))


class RandomAsSecond(Wrapper):
    """An agent that has learned only the first seat, and plays at random in the second."""

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        at_random = self.rules.random_actions(positions, keys)
        return np.where(players(positions), at_random, self.agent.act(positions, keys))


def unsteady_agents(game: Game) -> dict[str, object]:
    search = find_agent(game, "search:depth=2")
    overfitted = sparring.train(game, opponent="weighted", games=20_000, progress=False)
    return {
        "forfeits": Forfeiting(search),
        "random as second": RandomAsSecond(search),
        "trained against weighted": overfitted,
    }


def rung_elo(game: str) -> Floats:
    """Return the rungs' stored ratings, in the ladder's order."""
    return np.array([ratings.stored(game)[name].elo for name in ladder(sparring.make_game(game))])


def simulate(
    game: str, scores: Iterable[Floats], games: int = 2000, forfeits: bool = False
) -> list[Placement]:
    """Place agents that win each game against each rung with the chance that is given."""
    names, stored = ladder(found := sparring.make_game(game)), ratings.stored(game)
    rungs, rng, placements = [stored[name] for name in names], np.random.default_rng(0), []
    traits = [rung.traits for rung in find_agents(found, names)]
    for chances in scores:
        placements.append(placement := Placement(Traits(), rungs, traits, USUAL_PRECISION, games))
        for wanted, _ in placement.rounds():
            for n in wanted.nonzero()[0].tolist():
                points = rng.binomial(2, chances[n], wanted[n])
                placement.count(n, [np.bincount(2 * points, minlength=5)], [forfeits])
    return placements


def coverage(placements: list[Placement], truth: Floats | float) -> float:
    """The share of the intervals, or bounds, that hold the truth."""
    low, high = np.array([placement.rating()[1] for placement in placements]).T
    return float(np.mean((low <= truth) & (truth <= high)))


def report_simulation(game: str, trials: int) -> None:
    elo = rung_elo(game)
    cases = {
        "anywhere": (np.linspace(min(elo) - BEYOND, max(elo) + BEYOND, trials), 2000),
        "at the ends": (np.resize([min(elo), max(elo)], trials), 2000),
        "in 40 games": (np.linspace(min(elo), max(elo), trials), 40),
    }
    for name, (strengths, most) in cases.items():
        placed = simulate(game, expected_score(strengths[:, None], elo), most)
        alarms = [p.rungs_disagree() or bool(p.upsets().any()) for p in placed]
        print(
            f"{game}, {name}: {coverage(placed, strengths):.1%} hold the truth, "
            f"{np.mean(alarms):.1%} false alarms, "
            f"{np.median([2 * p.pairs.sum() for p in placed]):.0f} games",
            flush=True,
        )


def report_lapses(game: str, trials: int) -> None:
    """Agents that throw away a share of all their games, with no forfeit to show it."""
    elo = rung_elo(game)
    for share, strength in itertools.product((0.02, 0.05, 0.1, 0.2), (700, 1100, 1600)):
        chances = (1 - share) * expected_score(strength, elo)
        truth = steady_elo(elo, float(chances @ rung_shares(elo)))
        held = coverage(simulate(game, [chances] * trials), truth)
        print(f"{game}, {strength} Elo less {share:.0%}: {held:.1%} hold the truth", flush=True)


def true_rating(game: Game, agent: object) -> float:
    rungs, scores = find_agents(game, ladder(game)), dict[float, float]()
    for seed, (rung, elo) in enumerate(zip(rungs, rung_elo(game.name), strict=True), 1000):
        is_far = scores and min(scores.values()) < 0.03
        if rung.traits.is_quick or not is_far:
            games, plies = min(2 * rung.traits.match_games, 2000), game.spec.ladder_opening
            match = sparring.match(
                game, agent, rung.name, games=games, opening_moves=plies, seed=seed
            )
            scores[elo] = match.score
    met, scored = np.array(list(scores.items())).T
    return steady_elo(met, float(scored @ rung_shares(met)))


def report_real_agent(game: Game, name: str, agent: object, seeds: int) -> None:
    truth, began = true_rating(game, agent), time.process_time()
    rated = [sparring.rate(game, agent, seed=seed) for seed in range(seeds)]
    print(
        f"{game.name}, {name}: {truth:.0f} on the whole ladder, "
        f"{np.mean([r.elo for r in rated]):.0f} by rate, "
        f"held by {sum(r.interval.low <= truth <= r.interval.high for r in rated)} of {seeds}; "
        f"upsets in {sum(bool(r.upsets) for r in rated)}; {np.mean([r.games for r in rated]):.0f} "
        f"games and {(time.process_time() - began) / seeds:.1f} s on average",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure how right and how quick rate is.")
    parser.add_argument("--trials", type=int, default=200, help="of each simulated case")
    parser.add_argument("--seeds", type=int, default=40, help="for each real agent")
    arguments = parser.parse_args()
    for spec in BUILT_IN if arguments.trials else ():
        report_simulation(spec.name, arguments.trials)
    if arguments.trials:
        report_lapses("reversegam", arguments.trials)
    for name, steady in STEADY_AGENTS.items() if arguments.seeds else ():
        game, agents = sparring.make_game(name), dict[str, object](zip(steady, steady, strict=True))
        agents |= unsteady_agents(game) if name == "reversegam" else {}
        for label, agent in agents.items():
            report_real_agent(game, label, agent, arguments.seeds)
    if seeds := arguments.seeds // 4:  # Each of its ratings takes some twenty seconds.
        report_real_agent(
            sparring.make_game("reversegam"), "master:depth=2", "master:depth=2", seeds
        )
