"""Rate the rungs that the stored ladders lack, and leave the others' ratings as they are.

    python benchmarks/scripts/extend_ladder.py

A new rung plays the two below it and the two above. Each game is saved as it is finished.
"""

import argparse
import itertools
import json
from pathlib import Path

from sparring.agents.agent import Agent
from sparring.benchmarks.matches import ratings
from sparring.benchmarks.matches.league import League, anchor_among
from sparring.benchmarks.matches.playing import Match, make_match
from sparring.benchmarks.reports.leagues import BenchResult, plot_ladder
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files
from sparring.envs.game import Game
from sparring.envs.openings import RandomOpenings
from sparring.registry.agents import ladder
from sparring.registry.game_table import BUILT_IN
from sparring.registry.games import make_game
from sparring.registry.lineups import find_agents

NEIGHBOURS, FEWEST_GAMES = 2, 100


def rate_new_rungs(game: Game, workers: Workers) -> BenchResult | None:
    names, stored = ladder(game), ratings.stored(game.name)
    pairings = [
        (upper, lower)
        for lower, upper in itertools.combinations(range(len(names)), 2)
        if upper - lower <= NEIGHBOURS and not {names[lower], names[upper]} <= stored.keys()
    ]
    if not pairings:
        return None
    rungs, openings = find_agents(game, names), RandomOpenings(game.rules, game.spec.ladder_opening)

    def new_match(agent: Agent, opponent: Agent) -> Match:
        usual = make_match(agent, opponent, None, 0, openings)
        return make_match(agent, opponent, max(usual.games, FEWEST_GAMES), 0, openings)

    league = League(rungs, pairings, new_match)
    league.play(workers)
    rated = league.rate(stored, anchor_among(rungs))
    return BenchResult(game.name, league.results(), rated, league.settings(None), False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rate the ladders' new rungs.")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="where to draw the ladder of 8×8")
    arguments = parser.parse_args()
    document = json.loads(ratings.LADDER.read_text("utf-8"))
    for spec in BUILT_IN:
        if result := rate_new_rungs(make_game(spec.name), Workers(arguments.workers, None, True)):
            print(result)
            document["results"].append(result.to_dict())
            with files.replacing(ratings.LADDER, text=True) as file:
                print(json.dumps(document, indent=1), file=file)
    if arguments.plot:
        plot_ladder("reversegam", [*ratings.stored("reversegam").values()]).save(arguments.plot)
