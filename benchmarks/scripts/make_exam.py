"""Rebuild one of the exams, which are kept in their games' folders.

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
from typing import NamedTuple

import numpy as np

import sparring
from sparring.agents.search.move_values import most_moves_left
from sparring.benchmarks.solve import values_by_name
from sparring.benchmarks.workers.pool import Workers
from sparring.games.arrays import identities
from sparring.games.exam import VERSION
from sparring.games.game import Game
from sparring.games.state import unwrap

POSITIONS, _GAMES_TRIED, _GAMES_AT_ONCE = 2000, 600, 20


class Plan(NamedTuple):
    empties: range
    players: tuple[str, ...]
    opening_moves: int
    lead: tuple[int, int]  # The least and the most that the mover's best move may be worth.
    ramp: int = 1  # Early positions may be slow, so the first levels get 1, 2, ... `ramp` shares.


_OTHELLO = (
    "random",
    "corner-best",
    "mcts:simulations=30",
    "search:depth=1,epsilon=0.1",
    "search:depth=2,epsilon=0.03",
    "search:depth=4",
)
_CONNECT_FOUR = (
    "win-block",
    "mcts:simulations=100",
    "mcts:simulations=300",
    "search:depth=2,epsilon=0.05",
    "search:depth=4,epsilon=0.03",
    "search:depth=6",
)
PLANS = {
    "reversegam": Plan(range(7, 23), _OTHELLO, 8, (-2, 16), 4),
    "reversegam-6x6": Plan(range(7, 27), _OTHELLO, 8, (-2, 16), 4),
    "connect4": Plan(range(5, 39), _CONNECT_FOUR, 4, (0, 18)),
}


def questions(game: Game, empties: int, count: int) -> list[tuple[int, ...]]:
    """The histories of positions with so many empty squares, from each player's games in turn."""
    each = [_candidates(game, player, empties) for player in PLANS[game.name].players]
    found = dict[bytes, tuple[int, ...]]()
    for name, history in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*each))):
        if len(found) == count:
            break
        found[name] = history
    return list(found.values())


def _candidates(game: Game, player: str, empties: int) -> Iterator[tuple[bytes, tuple[int, ...]]]:
    plan, rules = PLANS[game.name], game.rules
    games = sparring.play_games(
        game, player, player, games=_GAMES_TRIED, seed=empties, opening_moves=plan.opening_moves
    )
    moves, lines = most_moves_left(game, rules.start()) - empties, []
    for record in games:
        plies = [ply for ply, action in enumerate(record.actions) if action != rules.pass_action]
        lines += [record.actions[: plies[moves]]] if len(plies) > moves else []
    for first in range(0, len(lines), _GAMES_AT_ONCE):
        state = game.parse(histories := lines[first : first + _GAMES_AT_ONCE])
        values = sparring.evaluate(game, state, depth=4).action_values
        positions = unwrap(game, state)
        best, worst = np.nanmax(values, axis=1), np.nanmin(values, axis=1)
        matters = (plan.lead[0] <= best) & (best <= plan.lead[1]) & (worst < np.minimum(best, 0))
        if game.name == "connect4":  # There, most such positions would have a win in one move.
            rows, _, step = rules.successors(positions, rules.legal(positions))
            matters[rows[step.rewards > 0]] = False
        yield from itertools.compress(zip(identities(positions), histories, strict=True), matters)


def answered(game: Game, history: tuple[int, ...]) -> str:
    (values,) = sparring.evaluate(
        game, game.parse([history]), depth=game.action_count
    ).action_values
    scores = " ".join(f"{move}:{value:+}" for move, value in values_by_name(game, values).items())
    return f"{game.notation.transcript(history)} # {scores}"


def _histories(game: Game, done: int) -> Iterator[tuple[int, ...]]:
    """Yield the histories of the exam's positions, leaving out the first `done`."""
    levels = PLANS[game.name].empties
    shares = np.minimum(np.arange(len(levels), 0, -1), PLANS[game.name].ramp)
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
