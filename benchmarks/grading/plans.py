"""Choosing the positions of a grade, and cutting the work into chunks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.benchmarks.grading import moves
from sparring.benchmarks.grading.moves import GradedChunk
from sparring.benchmarks.solving.positions import UnsolvableGames, check_solvable
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.keys import numbered_keys
from sparring.core.validation import whole_number
from sparring.envs.arrays import OVER, Ints, Positions
from sparring.envs.histories import Histories, History, as_histories, rows_of, shortest_histories
from sparring.envs.openings import RandomOpenings
from sparring.envs.records import reading, replay
from sparring.envs.rules import repeat_error
from sparring.envs.spec import resolve
from sparring.envs.state import State, unwrap

USUAL_GAMES, USUAL_OPENING = 200, 6
_MAX_GAMES = 1_000_000
_ACTIONS_IN_CHUNK = 1 << 17


@dataclass(frozen=True)
class Plan:
    source: str  # Which positions, in words.
    chunks: Iterable[Callable[[float | None], GradedChunk]]  # Each takes a time limit.
    chunk_count: int
    settings: dict[str, Any]
    sampled: bool = True  # They are not all the positions, so the rate gets an interval.
    skipped: tuple[str, ...] = ()
    seeks_exploits: bool = True  # If the game is small enough.


def every_position(agent: Agent, seed: int, every: Positions, moves_left: int | None) -> Plan:
    if agent.rules.repeating_position() is not None:  # An agent that loops would seem perfect.
        raise repeat_error(agent.game.name)
    source, chosen = "every reachable position", every[:, OVER] == 0
    if moves_left is not None and agent.rules.moves_left(every[:1]) is not None:
        source += f" {agent.game.spec.in_endgame.format(moves_left)}"
        chosen &= moves.in_endgame(agent.game, every, moves_left)
    game_numbers = np.arange(chosen.sum())
    histories = (
        shortest_histories(agent.rules, every[chosen]) if agent.traits.needs_history else None
    )
    source += ", each with one history" * agent.traits.needs_history
    chunks = _listed_chunks(agent, seed, every[chosen], game_numbers, histories, None, 1024)
    return Plan(source, chunks, len(chunks), {"empties": moves_left}, sampled=False)


def own_games(
    agent: Agent, seed: int, moves_left: int, games: int | None, opening_moves: int | None
) -> Plan:
    if agent.rules.moves_left(agent.rules.start()) is None:
        raise SparringError(
            f"{agent.game.name} has too many positions to grade them all: give a file of late "
            "positions, or give its rules an empties method, so that its endgames can be found"
        )
    numbers = range(USUAL_GAMES if games is None else whole_number("games", games, 1, _MAX_GAMES))
    opening = RandomOpenings(agent.rules, USUAL_OPENING if opening_moves is None else opening_moves)
    job = SharedJob(agent)
    size = min(agent.traits.batch_size, max(1, _positions_in_chunk(moves_left) // 4))
    chunks = (
        job.chunk(moves.grade_own_games, numbers[first : first + size], seed, opening, moves_left)
        for first in numbers[::size]
    )
    endgames = agent.game.spec.in_endgame.format(moves_left)
    source = f"{len(numbers):,} games against itself, {endgames}"
    settings = {"games": len(numbers), "empties": moves_left, "opening_moves": opening.plies}
    return Plan(source, chunks, len(numbers[::size]), settings)


def from_file(agent: Agent, seed: int, file: reading.GameFile, moves_left: int) -> Plan:
    game, path = agent.game, file.path
    chosen, histories, unsolvable = [], list[History](), UnsolvableGames(game, file)
    for row, (record, along) in enumerate(replay.each_along(game.notation, file.records)):
        if file.is_whole_game(record):
            plies = np.flatnonzero(moves.in_endgame(game, along[: len(record.actions)], moves_left))
        else:
            plies = np.arange(len(record.actions), len(along) - unsolvable.skips(row, along[-1]))
        chosen.append(along[plies])
        if agent.traits.needs_history:
            histories += [None if record.start else record.actions[:ply] for ply in plies]
    counts, positions = list(map(len, chosen)), np.concatenate(chosen)
    skipped = (*file.skipped, *unsolvable.notes(any_left=bool(len(positions))))
    too_soon = game.spec.before_endgame.format(moves_left)
    if not len(positions):
        raise SparringError(f"{path} has nothing to grade: its games all end {too_soon}")
    if short := counts.count(0) - len(unsolvable.rows):
        skipped += (f"{short} games that end {too_soon}",)
    game_numbers, counted = np.repeat(file.places(), counts), game.rules.moves_left(positions)
    size = _positions_in_chunk(0 if counted is None else int(counted.max()))
    known = as_histories(histories) if agent.traits.needs_history else None
    chunks = _listed_chunks(agent, seed, positions, game_numbers, known, 1, size)
    settings = {"positions": str(path), "empties": moves_left}
    source = f"{len(file.records):,} {file.numbered_by}s of {path}"
    return Plan(source, chunks, len(chunks), settings, skipped=skipped, seeks_exploits=False)


def from_state(agent: Agent, seed: int, state: State, moves_left: int | None) -> Plan:
    game, positions = agent.game, unwrap(agent.game, state, "positions")
    chosen, within = positions[:, OVER] == 0, ""
    if moves_left:
        chosen &= moves.in_endgame(game, positions, moves_left)
        within = f", {game.spec.in_endgame.format(moves_left)}"
    if not len(rows := np.flatnonzero(chosen)):
        raise SparringError(f"the State has no unfinished position to grade{within}")
    size, counted = _positions_in_chunk(0), game.rules.moves_left(positions[rows])
    if counted is not None:
        check_solvable(game, positions[rows[counted.argmax()]])
        size = _positions_in_chunk(int(counted.max()))
    known = as_histories(state.histories)[rows] if agent.traits.needs_history else None
    chunks = _listed_chunks(agent, seed, positions[rows], rows, known, 1, size)
    source = f"{len(rows):,} given positions{within}"
    return Plan(source, chunks, len(chunks), {"empties": moves_left}, seeks_exploits=False)


def from_exam(agent: Agent, seed: int, moves_left: int | None) -> Plan:
    game, spec = agent.game, agent.game.spec
    if spec.exam is None:
        raise SparringError(f"{game.name} has no exam: grade without it, or on a file of positions")
    positions, histories, scores, version = resolve(spec.exam)(game)
    rows = np.flatnonzero(moves.in_endgame(game, positions, moves_left or game.rules.max_plies))
    if not len(rows):
        raise SparringError(
            f"the exam has no position with as few as {moves_left} {spec.moves_left_name}"
        )
    known = histories[rows] if agent.traits.needs_history else None
    size = 8 * agent.traits.batch_size
    chunks = _listed_chunks(agent, seed, positions[rows], rows, known, 1, size, scores[rows])
    source = f"exam {version}" + f", {spec.in_endgame.format(moves_left)}" * bool(moves_left)
    return Plan(source, chunks, len(chunks), {"exam": version, "empties": moves_left})


def _positions_in_chunk(moves_left: int) -> int:
    """About a second's work at most: each move left may double the cost of a solve."""
    return 1 << min(max(20 - moves_left, 0), 10)


def _listed_chunks(
    agent: Agent,
    seed: int,
    positions: Positions,
    game_numbers: Ints,
    histories: Histories | None,
    probes: int | None,
    size: int,
    scores: Ints | None = None,
) -> list[Callable[[float | None], GradedChunk]]:
    job, keys = SharedJob(agent), numbered_keys(seed, np.arange(len(positions)))
    size = min(size, _ACTIONS_IN_CHUNK // agent.rules.action_count)
    parts = [slice(first, first + size) for first in range(0, len(positions), size)]
    return [
        job.chunk(
            moves.grade_positions,
            positions[p],
            game_numbers[p],
            keys[p],
            rows_of(histories, p),
            probes,
            rows_of(scores, p),
        )
        for p in parts
    ]
