"""Choosing the positions of a grade, and cutting the work into chunks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.benchmarks.grading import exam, marking
from sparring.benchmarks.grading.marking import GradedChunk
from sparring.benchmarks.solving.positions import TooEarly
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.keys import numbered_keys
from sparring.core.validation import whole_number
from sparring.envs.arrays import OVER, Ints, Positions
from sparring.envs.histories import Histories, History, as_histories, rows_of, shortest_histories
from sparring.envs.openings import RandomOpenings
from sparring.envs.records import reading, replay

USUAL_GAMES, USUAL_OPENING = 200, 6
_MAX_GAMES = 1_000_000
_ACTIONS_IN_CHUNK = 1 << 17


@dataclass(frozen=True)
class Plan:
    source: str
    chunks: Iterable[Callable[[float | None], GradedChunk]]  # Each takes a time limit.
    chunk_count: int
    settings: dict[str, Any]
    sampled: bool = True
    skipped: tuple[str, ...] = ()


def every_position(agent: Agent, seed: int, every: Positions, empties: int | None) -> Plan:
    source, chosen = "every reachable position", every[:, OVER] == 0
    if empties is not None and agent.rules.moves_left(every[:1]) is not None:
        source += f" from {empties} empty squares down"
        chosen &= marking.is_late(agent.game, every, empties)
    groups = np.arange(chosen.sum())
    histories = (
        shortest_histories(agent.rules, every[chosen]) if agent.traits.needs_history else None
    )
    source += ", each with one history" * agent.traits.needs_history
    chunks = _listed_chunks(agent, seed, every[chosen], groups, histories, None, 1024)
    return Plan(source, chunks, len(chunks), {"empties": empties}, sampled=False)


def own_games(
    agent: Agent, seed: int, empties: int, games: int | None, opening_moves: int | None
) -> Plan:
    if agent.rules.moves_left(agent.rules.start()) is None:
        raise SparringError(
            f"{agent.game.name} has too many positions to grade them all: give a file of late "
            "positions, or give its rules an empties method, so that its endgames can be found"
        )
    numbers = range(USUAL_GAMES if games is None else whole_number("games", games, 1, _MAX_GAMES))
    opening = RandomOpenings(agent.rules, USUAL_OPENING if opening_moves is None else opening_moves)
    job, size = (
        SharedJob(agent),
        min(agent.traits.batch_size, max(1, _positions_in_chunk(empties) // 4)),
    )
    chunks = (
        job.chunk(marking.mark_own_games, numbers[first : first + size], seed, opening, empties)
        for first in numbers[::size]
    )
    source = f"{len(numbers):,} games against itself, from {empties} empty squares down"
    settings = {"games": len(numbers), "empties": empties, "opening_moves": opening.plies}
    return Plan(source, chunks, len(numbers[::size]), settings)


def from_file(agent: Agent, seed: int, path: Path, empties: int, skip_illegal: bool) -> Plan:
    game, file = agent.game, reading.read(agent.game.notation, path, skip_illegal=skip_illegal)
    chosen, histories, too_early = [], list[History](), TooEarly(game, file)
    for row, (record, along) in enumerate(replay.each_along(game.notation, file.records)):
        if file.is_whole_game(record):
            plies = np.flatnonzero(marking.is_late(game, along[: len(record.actions)], empties))
        else:
            plies = np.arange(len(record.actions), len(along) - too_early.skips(row, along[-1]))
        chosen.append(along[plies])
        if agent.traits.needs_history:
            histories += [None if record.start else record.actions[:ply] for ply in plies]
    counts, positions = list(map(len, chosen)), np.concatenate(chosen)
    skipped = (*file.skipped, *too_early.notes(any_left=bool(len(positions))))
    if not len(positions):
        raise SparringError(
            f"{path} has nothing to grade: its games all end before {empties} empty squares"
        )
    if short := counts.count(0) - len(too_early.rows):
        skipped += (f"{short} games that end before {empties} empty squares",)
    groups, counted = np.repeat(file.places(), counts), game.rules.moves_left(positions)
    size = _positions_in_chunk(0 if counted is None else int(counted.max()))
    known = as_histories(histories) if agent.traits.needs_history else None
    chunks = _listed_chunks(agent, seed, positions, groups, known, 1, size)
    settings = {"positions": str(path), "empties": empties}
    source = f"{len(file.records):,} {file.numbered_by}s of {path}"
    return Plan(source, chunks, len(chunks), settings, True, skipped)


def from_exam(agent: Agent, seed: int, empties: int | None) -> Plan:
    positions, histories, scores = exam.shipped_exam(agent.game)
    rows = np.flatnonzero(marking.is_late(agent.game, positions, empties or agent.rules.max_plies))
    if not len(rows):
        raise SparringError(f"the exam has no position with as few as {empties} empty squares")
    known, size = (
        histories[rows] if agent.traits.needs_history else None,
        8 * agent.traits.batch_size,
    )
    chunks = _listed_chunks(agent, seed, positions[rows], rows, known, 1, size, scores[rows])
    source = f"exam {exam.VERSION}" + f", from {empties} empty squares down" * bool(empties)
    return Plan(source, chunks, len(chunks), {"exam": exam.VERSION, "empties": empties})


def _positions_in_chunk(empties: int) -> int:
    """About a second's work at most: each empty square more than doubles the cost of a solve."""
    return 1 << min(max(20 - empties, 0), 10)


def _listed_chunks(
    agent: Agent,
    seed: int,
    positions: Positions,
    groups: Ints,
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
            marking.mark_agent,
            positions[p],
            groups[p],
            keys[p],
            rows_of(histories, p),
            probes,
            rows_of(scores, p),
        )
        for p in parts
    ]
