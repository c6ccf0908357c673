"""The one loop that plays games between agents, and the random openings that they start from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.core.errors import SparringError, whole_number
from sparring.core.keys import Keys, Purpose, derive, numbered_keys
from sparring.envs.rules import OVER, PLY, Actions, Agent, Game, Ints, Positions, Step, move_keys

MAX_DRAWS = 1000
"""How often a game that ends before it is handed over is drawn again."""
TRIAL_GAMES, TRIAL_SURVIVORS = 256, 16
"""Settings are refused if fewer trial games survive, so that `MAX_DRAWS` is never too few."""
_MAX_OPENING = 10_000


class Ply(NamedTuple):
    """One move in each game of a batch that was still going."""

    rows: Ints  # Which games those are.
    player: int
    positions: Positions
    actions: Actions
    step: Step


def play_out(
    game: Game, agents: Sequence[Agent], positions: Positions, keys: Keys
) -> Iterator[Ply]:
    """Play to the end from unfinished positions that all have the same side to move."""
    rows = np.arange(len(positions))
    while len(rows):
        player = int(positions[0, PLY]) % 2
        actions = agents[player].act(positions, move_keys(keys, positions))
        step = game.step(positions, actions, observe=False)
        yield Ply(rows, player, positions, actions, step)
        positions = step.positions
        if step.over.any():
            going = np.flatnonzero(~step.over)
            rows, positions, keys = rows[going], positions.take(going, axis=0), keys[going]


def play_randomly(game: Game, keys: Keys, plies: int) -> tuple[Positions, Ints]:
    """Where random moves from the start lead, and the moves, `(n, plies)`. Games may finish."""
    positions, keys = game.start(len(keys)), derive(keys, Purpose.OPENING)
    moves = np.zeros((len(keys), plies), np.int64)
    for ply in range(plies):
        moves[:, ply] = actions = game.random_actions(positions, derive(keys, ply))
        positions = game.step(positions, actions, observe=False).positions
    return positions, moves


def random_openings(game: Game, keys: Keys, plies: int) -> tuple[Positions, Ints]:
    """Like `play_randomly`, but no game is finished. `plies` must pass `check_opening`."""
    positions, moves = play_randomly(game, keys, plies)
    while len(finished := np.flatnonzero(positions[:, OVER])):
        keys = derive(keys, Purpose.REDRAW)
        positions[finished], moves[finished] = play_randomly(game, keys[finished], plies)
    return positions, moves


def trial_keys() -> Keys:
    return numbered_keys(0, np.arange(TRIAL_GAMES))


def check_opening(game: Game, opening_moves: object) -> int:
    plies = whole_number("opening_moves", opening_moves, 0, _MAX_OPENING)
    if (
        plies
        and (play_randomly(game, trial_keys(), plies)[0][:, OVER] == 0).sum() < TRIAL_SURVIVORS
    ):
        raise SparringError(
            f"{game.name} is nearly always over after {plies} opening moves: ask for fewer"
        )
    return plies
