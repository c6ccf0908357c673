"""Rate the rungs that the stored ladders lack or, with `--anew GAME`, all of one game's.

    python benchmarks/scripts/extend_ladder.py --resume progress.json

Each rung plays the two below it and the two above, and quick rungs reach further. Rating anew
changes stored ratings, so it raises the ladder's version.
"""

import argparse
import itertools
import json
from dataclasses import replace
from pathlib import Path

from sparring.agents.agent import Agent
from sparring.agents.registry import find_agents, ladder
from sparring.benchmarks.league import ratings
from sparring.benchmarks.league.playing import League, anchor_among
from sparring.benchmarks.league.result import BenchResult, Rating, plot_ladders
from sparring.benchmarks.match.playing import Match, MatchSettings, make_match
from sparring.benchmarks.match.resuming import Checkpoint
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files
from sparring.games.game import Game, make_game
from sparring.games.openings import RandomOpenings
from sparring.games.registry import BUILT_IN

NEIGHBOURS, QUICK_NEIGHBOURS = 2, 5
TIMES_THE_USUAL_GAMES, FEWEST_GAMES = 4, 300
DRAWN = ("reversegam", "reversegam-6x6")
SEED = 1  # Not the default, so that a user's `bench --ladder` plays other games than these.


class LongMatches(MatchSettings):
    def match(self, agent: Agent, opponent: Agent) -> Match:
        games = TIMES_THE_USUAL_GAMES * super().match(agent, opponent).games
        return make_match(agent, opponent, max(games, FEWEST_GAMES), self.seed, self.openings)


def rate_rungs(
    game: Game, stored: dict[str, Rating], workers: Workers, checkpoint: Checkpoint
) -> BenchResult | None:
    rungs = find_agents(game, ladder(game))
    openings = RandomOpenings(game.rules, game.spec.ladder_opening)
    seed = SEED + len(stored)  # So that a new rung's matches share none with the stored ones.

    def meet(upper: int, lower: int) -> bool:
        pair = rungs[upper], rungs[lower]
        reach = QUICK_NEIGHBOURS if all(rung.traits.is_quick for rung in pair) else NEIGHBOURS
        return upper - lower <= reach and any(rung.name not in stored for rung in pair)

    pairings = [(b, a) for a, b in itertools.combinations(range(len(rungs)), 2) if meet(b, a)]
    if not pairings:
        return None
    league = League(rungs, pairings, LongMatches(None, seed, openings), stored, anchor_among(rungs))
    rated = league.run("bench", BenchResult, {}, workers, checkpoint)
    return replace(rated, ladder_version=None)  # The file has one version for all its results.


def store(rated: BenchResult, is_anew: bool) -> None:
    document = json.loads(ratings.LADDER.read_text("utf-8"))
    kept = [each for each in document["results"] if not is_anew or each["game"] != rated.game]
    document["results"] = [*kept, rated.to_dict()]
    document["ladder_version"] += is_anew
    with files.replacing(ratings.LADDER, text=True) as file:
        print(json.dumps(document, indent=1), file=file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rate the ladders' new rungs.")
    parser.add_argument("--anew", metavar="GAME", help="rate every rung of this game again")
    parser.add_argument("--resume", type=Path, help="where to keep the progress")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="where to draw the ladders of 8×8 and 6×6")
    arguments = parser.parse_args()
    workers, checkpoint = Workers(arguments.workers, None, True), Checkpoint(arguments.resume)
    drawn = {name: [*ratings.stored(name).values()] for name in DRAWN}
    for name in [arguments.anew] if arguments.anew else [spec.name for spec in BUILT_IN]:
        game = make_game(name)
        stored = {} if arguments.anew else ratings.stored(game.name)
        if rated := rate_rungs(game, stored, workers, checkpoint):
            print(rated)
            store(rated, bool(arguments.anew))
            drawn[game.name] = [*rated.ratings]
    if arguments.plot:
        plot_ladders({name: drawn[name] for name in DRAWN}).save(arguments.plot)
