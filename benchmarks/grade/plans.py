"""Choosing the positions of a grade, and cutting the work into chunks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.benchmarks.grade import moves
from sparring.benchmarks.grade.moves import GradedChunk
from sparring.benchmarks.solve import UnsolvableGames, check_solvable
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.keys import numbered_keys
from sparring.core.validation import whole_number
from sparring.games.arrays import OVER, Ints, Positions
from sparring.games.exam import shipped_exam
from sparring.games.game import Game
from sparring.games.histories import Histories, History, as_histories, rows_of, shortest_histories
from sparring.games.openings import RandomOpenings
from sparring.games.records import reading, replay
from sparring.games.rules import repeat_error
from sparring.games.state import State, unwrap

USUAL_GAMES, USUAL_OPENING = 200, 6
_MAX_GAMES = 1_000_000
_ACTIONS_IN_CHUNK = 1 << 17
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Plan:
    source: str  # Which positions, in words.
    chunks: Iterable[Callable[[float | None], GradedChunk]]  # Each takes a time limit.
    chunk_count: int
    settings: dict[str, Any]
    sampled: bool = True  # They are not all the positions, so the rate gets an interval.
    skipped: tuple[str, ...] = ()
    seeks_exploits: bool = True  # If the game is small enough.
    is_complete: bool = False  # The agent's moves in these positions are all that it could play.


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
    is_complete = chosen.sum() == (every[:, OVER] == 0).sum() and not agent.traits.needs_history
    settings = {"empties": moves_left}
    return Plan(source, chunks, len(chunks), settings, sampled=False, is_complete=is_complete)


def own_games(
    agent: Agent, seed: int, moves_left: int, games: int | None, opening_moves: int | None
) -> Plan:
    if agent.rules.moves_left(agent.rules.start()) is None:
        raise SparringError(
            f"{agent.game.name} has too many positions to grade them all: give a file of late "
            "positions, or give its rules an empties method, so that its endgames can be found"
        )
    usual = agent.traits.match_games if agent.traits.is_language_model else USUAL_GAMES
    numbers = range(usual if games is None else whole_number("games", games, 1, _MAX_GAMES))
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


def from_exam(agent: Agent, seed: int, moves_left: int | None, questions: int | None) -> Plan:
    (positions, histories, scores, version), rows = exam_rows(agent.game, moves_left, questions)
    if questions is None and not agent.traits.is_language_model:
        rows.sort()  # As in the file. A model's run is often stopped, and its part should be fair.
    known = histories[rows] if agent.traits.needs_history else None
    size = 8 * agent.traits.batch_size
    # A question has the same key in a short exam as in the whole, so that a cache serves both.
    chunks = _listed_chunks(agent, seed, positions[rows], rows, known, 1, size, scores[rows], rows)
    within = f", {agent.game.spec.in_endgame.format(moves_left)}" if moves_left else ""
    source = f"exam {version}{within}"
    settings = {"exam": version, "empties": moves_left}
    if questions is not None:
        source, settings["questions"] = f"{source}, its first {len(rows):,} questions", len(rows)
    return Plan(source, chunks, len(chunks), settings)


def exam_rows(game: Game, moves_left: int | None, questions: int | None) -> tuple[Any, Ints]:
    """A game's exam, and the rows of its first so many questions.

    Its file goes from easy to hard. The questions are numbered in an order that keeps its mix of
    the two from the beginning, so that a short exam estimates the whole.
    """
    if game.spec.exam is None:
        raise SparringError(f"{game.name} has no exam: grade without it, or on a file of positions")
    exam = shipped_exam(game)
    is_asked = moves.in_endgame(game, exam.positions, moves_left or game.rules.max_plies)
    if not is_asked.any():
        raise SparringError(
            f"the exam has no position with as few as {moves_left} {game.spec.moves_left_name}"
        )
    # Multiples of the golden ratio fall evenly over a circle, however many of them are taken.
    order = np.argsort(np.arange(1, len(is_asked) + 1) * _GOLDEN_RATIO % 1)
    rows = order[is_asked[order]]
    if questions is not None:
        rows = rows[: whole_number("questions", questions, 1, len(rows))]
    return exam, rows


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
    key_numbers: Ints | None = None,
) -> list[Callable[[float | None], GradedChunk]]:
    job = SharedJob(agent)
    keys = numbered_keys(seed, np.arange(len(positions)) if key_numbers is None else key_numbers)
    size = min(size, _ACTIONS_IN_CHUNK // agent.rules.action_count)
    if agent.traits.is_language_model:  # So that a server's failure loses few answers.
        size = min(size, 2 * agent.traits.batch_size)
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
