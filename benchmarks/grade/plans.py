"""Choosing the positions of a grade, and cutting the work into chunks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.search.move_values import most_moves_left
from sparring.benchmarks.grade import moves
from sparring.benchmarks.grade.moves import GradedChunk
from sparring.benchmarks.solve import UnsolvableGames, check_solvable
from sparring.benchmarks.workers.tasks import SharedJob
from sparring.core.errors import SparringError
from sparring.core.random_keys import numbered_keys
from sparring.core.validation import whole_number
from sparring.games.arrays import OVER, Flags, Ints, Positions
from sparring.games.exam import Exam, shipped_exam
from sparring.games.game import Game
from sparring.games.histories import Histories, as_histories, rows_of, shortest_histories
from sparring.games.openings import RandomOpenings
from sparring.games.records import reading, replay
from sparring.games.rules import repeat_error
from sparring.games.state import State, unwrap

USUAL_GAMES, USUAL_OPENING = 200, 6
_MAX_GAMES = 1_000_000
_POSITIONS_IN_CHUNK, _ACTIONS_IN_CHUNK = 1 << 10, 1 << 17
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Plan:
    source: str  # Which positions, in words.
    chunks: Iterable[Callable[[float | None], GradedChunk]]  # Each takes a time limit.
    chunk_count: int
    settings: dict[str, Any]
    sampled: bool = True  # The positions are only a sample, so the rate gets an interval.
    skipped: tuple[str, ...] = ()
    seeks_exploits: bool = True  # Look for a best response too, if the game is small enough.
    is_complete: bool = False  # The agent is asked for every move that it could ever play.


class _Listed(NamedTuple):
    """Positions that are chosen before the agent plays."""

    positions: Positions
    numbers: Ints  # The game, line or question that each position comes from.
    histories: Callable[[], Histories]  # Called only for an agent that needs them.
    scores: Ints | None = None  # Each action's value, if the positions need no solving.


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


def every_position(agent: Agent, seed: int, every: Positions, moves_left: int | None) -> Plan:
    game, rules, needs_history = agent.game, agent.rules, agent.traits.needs_history
    if rules.repeating_position() is not None:  # An agent that loops would seem perfect.
        raise repeat_error(game.name)
    chosen = every[_are_gradable(game, every, moves_left)]
    listed = _Listed(chosen, np.arange(len(chosen)), lambda: shortest_histories(rules, chosen))
    source = "every reachable position"
    if rules.moves_left(every[:1]) is not None:
        source += _within(game, moves_left).removeprefix(",")
    source += ", each with one history" * needs_history
    is_complete = len(chosen) == (every[:, OVER] == 0).sum() and not needs_history
    settings = {"empties": moves_left}
    return _plan(agent, seed, listed, source, settings, sampled=False, is_complete=is_complete)


def from_file(agent: Agent, seed: int, file: reading.GameFile, moves_left: int) -> Plan:
    game, path = agent.game, file.path
    chosen, chosen_plies, unsolvable = [], [], UnsolvableGames(game, file)
    for row, (record, along) in enumerate(replay.with_positions(game.notation, file.records)):
        if file.is_whole_game(record):
            plies = np.flatnonzero(moves.in_endgame(game, along[: len(record.actions)], moves_left))
        else:
            plies = np.arange(len(record.actions), len(along) - unsolvable.skips(row, along[-1]))
        chosen.append(along[plies])
        chosen_plies.append(plies)
    counts, positions = list(map(len, chosen)), np.concatenate(chosen)
    skipped = (*file.skipped, *unsolvable.notes(any_left=bool(len(positions))))
    too_soon = game.spec.before_endgame.format(moves_left)
    if not len(positions):
        raise SparringError(f"{path} has nothing to grade: its games all end {too_soon}")
    if short := counts.count(0) - len(unsolvable.rows):
        skipped += (f"{short} games that end {too_soon}",)
    histories = (
        None if record.start else record.actions[:ply]
        for record, plies in zip(file.records, chosen_plies, strict=True)
        for ply in plies
    )
    listed = _Listed(positions, np.repeat(file.places(), counts), lambda: as_histories(histories))
    source = f"{len(file.records):,} {file.numbered_by}s of {path}"
    settings = {"positions": str(path), "empties": moves_left}
    return _plan(agent, seed, listed, source, settings, skipped=skipped, seeks_exploits=False)


def from_state(agent: Agent, seed: int, state: State, moves_left: int | None) -> Plan:
    game, positions = agent.game, unwrap(agent.game, state, "positions")
    rows = np.flatnonzero(_are_gradable(game, positions, moves_left))
    within = _within(game, moves_left)
    if not len(rows):
        raise SparringError(f"the State has no unfinished position to grade{within}")
    listed = _Listed(positions[rows], rows, lambda: as_histories(state.histories)[rows])
    if (counted := game.rules.moves_left(listed.positions)) is not None:
        check_solvable(game, listed.positions[counted.argmax()])
    source = f"{len(rows):,} given positions{within}"
    return _plan(agent, seed, listed, source, {"empties": moves_left}, seeks_exploits=False)


def from_exam(agent: Agent, seed: int, moves_left: int | None, questions: int | None) -> Plan:
    exam, rows = exam_rows(agent.game, moves_left, questions)
    # A language model's run is often stopped early, so it keeps the order that samples fairly.
    if questions is None and not agent.traits.is_language_model:
        rows.sort()
    listed = _Listed(exam.positions[rows], rows, lambda: exam.histories[rows], exam.scores[rows])
    source = f"exam {exam.version}{_within(agent.game, moves_left)}"
    settings = {"exam": exam.version, "empties": moves_left}
    if questions is not None:
        source += f", its first {len(rows):,} questions"
        settings["questions"] = len(rows)
    return _plan(agent, seed, listed, source, settings)


def exam_rows(game: Game, moves_left: int | None, questions: int | None) -> tuple[Exam, Ints]:
    """Return a game's exam, and the rows of its first `questions` questions.

    The file goes from easy to hard. The questions are put in an order that mixes the levels evenly
    from the beginning, so that a short exam estimates the whole.
    """
    if game.spec.exam is None:
        raise SparringError(f"{game.name} has no exam: grade without it, or on a file of positions")
    exam = shipped_exam(game)
    is_asked = moves.in_endgame(game, exam.positions, moves_left)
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


def _are_gradable(game: Game, positions: Positions, moves_left: int | None) -> Flags:
    return np.asarray((positions[:, OVER] == 0) & moves.in_endgame(game, positions, moves_left))


def _within(game: Game, moves_left: int | None) -> str:
    """The clause that tells a report's reader of the limit on moves left, if there is one."""
    return "" if moves_left is None else f", {game.spec.in_endgame.format(moves_left)}"


def _positions_in_chunk(moves_left: int) -> int:
    """How many positions take at most about a second to solve. Each move left may double that."""
    return min(1 << max(20 - moves_left, 0), _POSITIONS_IN_CHUNK)


def _plan(
    agent: Agent,
    seed: int,
    listed: _Listed,
    source: str,
    settings: dict[str, Any],
    sampled: bool = True,
    **fields: Any,
) -> Plan:
    """Cut listed positions into chunks. The arguments after `listed` are fields of the plan."""
    positions, numbers, find_histories, scores = listed
    histories = find_histories() if agent.traits.needs_history else None
    if scores is None:
        keys = numbered_keys(seed, np.arange(len(positions)))
        size = _positions_in_chunk(most_moves_left(agent.game, positions) if sampled else 0)
    else:
        # A question has the same key in a short exam as in the whole, so that a cache serves both.
        keys, size = numbered_keys(seed, numbers), 8 * agent.traits.batch_size
    size = min(size, _ACTIONS_IN_CHUNK // agent.rules.action_count)
    if agent.traits.is_language_model:  # A server's failure then loses few answers.
        size = min(size, 2 * agent.traits.batch_size)
    # A grade of every position asks several times in each, to find out whether the policy varies.
    job, probes = SharedJob(agent), 1 if sampled else None
    parts = [slice(first, first + size) for first in range(0, len(positions), size)]
    chunks = [
        job.chunk(
            moves.grade_positions,
            positions[part],
            numbers[part],
            keys[part],
            rows_of(histories, part),
            probes,
            rows_of(scores, part),
        )
        for part in parts
    ]
    return Plan(source, chunks, len(chunks), settings, sampled, **fields)
