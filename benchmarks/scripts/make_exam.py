"""Rebuild one of Reversegam's exams, which are kept in games/reversegam/.

    python benchmarks/scripts/make_exam.py reversegam exam-1-reversegam.txt

Each position is from a game of its own, between players of varied strength. It is one where a move
seems to matter: the mover is about level or somewhat ahead, and has a move that loses. The command
adds the lines that a file lacks, so a run that was stopped goes on where it was.
"""

import argparse
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import sparring
from sparring.benchmarks.solve import values_by_name
from sparring.benchmarks.workers.pool import Workers
from sparring.games.arrays import identities
from sparring.games.exam import VERSION
from sparring.games.game import Game
from sparring.games.state import unwrap

POSITIONS, FEWEST_EMPTIES = 2000, 7
MOST_EMPTIES = {"reversegam": 22, "reversegam-6x6": 26}
PLAYERS = (
    "random",
    "corner-best",
    "mcts:simulations=30",
    "search:depth=1,epsilon=0.1",
    "search:depth=2,epsilon=0.03",
    "search:depth=4",
)
_GAMES_TRIED, _OPENING_MOVES, _LEAD = 600, 8, (-2, 16)
_NEVER_EMPTY = 5  # Five actions are never an empty square: the four in the centre, and the pass.


def questions(game: Game, empties: int, count: int) -> list[tuple[int, ...]]:
    """The histories of positions with so many empty squares, from each player's games in turn."""
    each = [_candidates(game, player, empties) for player in PLAYERS]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*each))
    return list(dict(filter(None, in_turn)).values())[:count]


def _candidates(game: Game, player: str, empties: int) -> list[tuple[bytes, tuple[int, ...]]]:
    games = sparring.play_games(
        game, player, player, games=_GAMES_TRIED, seed=empties, opening_moves=_OPENING_MOVES
    )
    moves, histories = game.action_count - _NEVER_EMPTY - empties, []
    for record in games:
        plies = [ply for ply, a in enumerate(record.actions) if a != game.rules.pass_action]
        histories += [record.actions[: plies[moves]]] if len(plies) > moves else []
    state = game.parse(histories)
    values = sparring.evaluate(game, state, depth=4).action_values
    best, worst = np.nanmax(values, axis=1), np.nanmin(values, axis=1)
    matters = (_LEAD[0] <= best) & (best <= _LEAD[1]) & (worst < np.minimum(best, 0))
    return list(
        itertools.compress(zip(identities(unwrap(game, state)), histories, strict=True), matters)
    )


def answered(game: Game, history: tuple[int, ...]) -> str:
    (values,) = sparring.evaluate(
        game, game.parse([history]), depth=game.action_count
    ).action_values
    scores = " ".join(f"{move}:{value:+}" for move, value in values_by_name(game, values).items())
    return f"{game.notation.transcript(history)} # {scores}"


def _histories(game: Game, done: int) -> Iterator[tuple[int, ...]]:
    """Yield the histories of the exam's positions, leaving out the first `done`."""
    levels = range(FEWEST_EMPTIES, MOST_EMPTIES[game.name] + 1)
    shares = np.minimum(np.arange(len(levels), 0, -1), 4)  # The slowest levels get fewer.
    ends = (POSITIONS * shares.cumsum() // shares.sum()).tolist()
    for empties, (first, end) in zip(levels, itertools.pairwise([0, *ends]), strict=True):
        if done < end:
            yield from questions(game, empties, end - first)[max(0, done - first) :]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild an exam.")
    parser.add_argument("game", type=sparring.make_game)
    parser.add_argument("out", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    game, out, count = vars(parser.parse_args()).values()
    with out.open("a+", encoding="ascii") as file:
        file.seek(0)
        if not (lines := len(file.readlines())):
            print(f"# Sparring's exam {VERSION} for {game.name}", file=file, flush=True)
        chunks = (functools.partial(answered, game, h) for h in _histories(game, max(0, lines - 1)))
        with Workers(count, None, False).run(chunks, lambda: None, threads=True) as answers:
            for line in answers:
                print(line, file=file, flush=True)
