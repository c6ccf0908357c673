"""The one loop that plays games between agents, and the random openings that they start from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.keys import Keys, Purpose, derive, numbered_keys
from sparring.core.validation import whole_number
from sparring.envs.arrays import (
    OVER,
    PLY,
    WAIT,
    Actions,
    Flags,
    Ints,
    Moves,
    Positions,
    Step,
    move_keys,
)
from sparring.envs.records.record import GameRecord
from sparring.envs.rules import PackedRules

MAX_DRAWS = 1000
"""How often a game that ends before it is handed over is drawn again."""
TRIAL_GAMES, TRIAL_SURVIVORS = 256, 16
"""Settings are refused if fewer trial games survive, so that `MAX_DRAWS` is never too few."""
_MAX_OPENING = 10_000


class Player(Protocol):
    """What the loop needs of an agent."""

    name: str

    def act(self, positions: Positions, keys: Keys) -> Actions: ...


class Ply(NamedTuple):
    """One move in each game of a batch that was still going."""

    rows: Ints  # Which games those are.
    player: int
    positions: Positions
    actions: Actions
    step: Step


def play_out(
    rules: PackedRules, agents: Sequence[Player], positions: Positions, keys: Keys
) -> Iterator[Ply]:
    """Play to the end from unfinished positions that all have the same side to move."""
    rows = np.arange(len(positions))
    while len(rows):
        player = int(positions[0, PLY]) % 2
        actions = agents[player].act(positions, move_keys(keys, positions))
        step = rules.step(positions, actions, observe=False)
        yield Ply(rows, player, positions, actions, step)
        positions = step.positions
        if step.over.any():
            going = np.flatnonzero(~step.over)
            rows, positions, keys = rows[going], positions.take(going, axis=0), keys[going]


class Played(NamedTuple):
    """A batch of finished games."""

    moves: Moves
    finals: Positions
    results: Ints  # For the first player: -1, 0 or 1.
    forfeits: Flags

    def records(
        self, rules: PackedRules, names: tuple[str, str], numbers: Ints
    ) -> Iterator[GameRecord]:
        discs, lengths = rules.discs(self.finals), (self.moves != WAIT).sum(axis=1)
        for row, number in enumerate(numbers.tolist()):
            yield GameRecord(
                number=number,
                players=names,
                actions=tuple(self.moves[row, : lengths[row]].tolist()),
                winner={1: 0, 0: None, -1: 1}[self.results[row]],
                forfeit=bool(self.forfeits[row]),
                discs=None if discs is None else tuple(discs[row].tolist()),
            )


def play_games(
    rules: PackedRules, agents: Sequence[Player], positions: Positions, opening: Ints, keys: Keys
) -> Played:
    """`play_out`, from the positions that the `opening` moves led to, keeping what happened."""
    count, plies = opening.shape
    moves = np.empty((rules.max_plies + 1, count), np.int16)
    moves[:plies] = opening.T
    finals, results, forfeits = (
        positions.copy(),
        np.zeros(count, np.int64),
        np.zeros(count, np.bool_),
    )
    for ply in play_out(rules, agents, positions, keys):
        if len(ply.rows) == count:
            moves[plies] = ply.actions
        else:
            moves[plies] = WAIT
            moves[plies, ply.rows] = ply.actions
        plies += 1
        if len(over := ply.step.over.nonzero()[0]):
            ended = ply.rows[over]
            results[ended] = ply.step.rewards[over] * (1 - 2 * ply.player)
            finals[ended], forfeits[ended] = (
                ply.step.positions.take(over, axis=0),
                ply.step.forfeits[over],
            )
    return Played(moves[:plies].T, finals, results, forfeits)


def play_randomly(rules: PackedRules, keys: Keys, plies: int) -> tuple[Positions, Ints]:
    """Where random moves from the start lead, and the moves, `(n, plies)`. Games may finish."""
    positions, keys = rules.start(len(keys)), derive(keys, Purpose.OPENING)
    moves = np.zeros((len(keys), plies), np.int64)
    for ply in range(plies):
        moves[:, ply] = actions = rules.random_actions(positions, derive(keys, ply))
        positions = rules.step(positions, actions, observe=False).positions
    return positions, moves


def random_openings(rules: PackedRules, keys: Keys, plies: int) -> tuple[Positions, Ints]:
    """Like `play_randomly`, but no game is finished. `plies` must pass `check_opening`."""
    positions, moves = play_randomly(rules, keys, plies)
    while len(finished := np.flatnonzero(positions[:, OVER])):
        keys = derive(keys, Purpose.REDRAW)
        positions[finished], moves[finished] = play_randomly(rules, keys[finished], plies)
    return positions, moves


def trial_keys() -> Keys:
    return numbered_keys(0, np.arange(TRIAL_GAMES))


def check_opening(rules: PackedRules, opening_moves: object) -> int:
    plies = whole_number("opening_moves", opening_moves, 0, _MAX_OPENING)
    if (
        plies
        and (play_randomly(rules, trial_keys(), plies)[0][:, OVER] == 0).sum() < TRIAL_SURVIVORS
    ):
        raise SparringError(
            f"{rules.name} is nearly always over after {plies} opening moves: ask for fewer"
        )
    return plies
