"""Measure the levels of `rated:elo=N`, and print the table for the game's agents.

    python benchmarks/scripts/make_rated.py reversegam

The levels' sharpness, depth and epsilon are chosen. Their ratings are measured.
"""

import argparse

import sparring
from sparring.agents import connect4
from sparring.agents.rated import Level
from sparring.agents.reversegam import rated as reversegam
from sparring.benchmarks.league import ratings
from sparring.games.game import Game

LEVELS = reversegam.LEVELS | {"connect4": connect4.LEVELS}
SEED = 100  # Not the default, with which users will check the result.
PRECISION_BY_DEPTH = {1: 12, 2: 15, 3: 25}
# Strong players have little style, so one long match measures them. These rungs would take hours.
DEEP_GAMES, TOO_SLOW = 500, ("expert", "master", "optimal", "search:depth=12")


def measure(game: Game, level: Level) -> float:
    agent = (connect4 if game.name == "connect4" else reversegam).Softmax(game, level, level, 0)
    if level.depth in PRECISION_BY_DEPTH or game.name == "connect4":  # Its rungs are all quick.
        precision = PRECISION_BY_DEPTH.get(level.depth, 25)
        return sparring.rate(game, agent, precision=precision, seed=SEED).elo
    rungs = [rung for rung in ratings.stored(game.name).values() if rung.agent not in TOO_SLOW]
    nearest = min(rungs, key=lambda rung: abs(rung.elo - level.elo)).agent
    placed = sparring.bench(
        game, agent, opponents=nearest, ladder=True, games=DEEP_GAMES, seed=SEED
    )
    return next(rating.elo for rating in placed.ratings if not rating.stored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the levels of rated:elo=N.")
    parser.add_argument("game", choices=LEVELS)
    parser.add_argument("levels", type=int, nargs="*", help="their places in the table; or all")
    arguments = parser.parse_args()
    game, levels = sparring.make_game(arguments.game), LEVELS[arguments.game]
    for level in [levels[place] for place in arguments.levels] or levels:
        print(f"Level{(round(measure(game, level)), *level[1:])},", flush=True)
