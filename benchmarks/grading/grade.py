"""Grading an agent: choosing the positions, and summing up the marks."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.benchmarks.grading import marking
from sparring.benchmarks.grading.exploitability import Exploit, Varies, exploit
from sparring.benchmarks.grading.marking import Marks, Mistake, Sheet
from sparring.benchmarks.intervals import Interval, clustered_interval
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports import grades as grade_reports
from sparring.benchmarks.reports.display import Block, Report
from sparring.benchmarks.solving.positions import MAX_EMPTIES, check_solvable, solver_for
from sparring.benchmarks.workers import Crew, Portable
from sparring.core.errors import Interrupted, SparringError, whole_number
from sparring.core.keys import numbered_keys
from sparring.envs.playout import check_opening
from sparring.envs.records import transcripts as position_files
from sparring.envs.rules import OVER, Agent, Flags, Game, Ints, Positions, identities

USUAL_EMPTIES, USUAL_GAMES, USUAL_OPENING = 14, 200, 6
_MAX_GAMES = 1_000_000
_WHOLE_GAME_EMPTIES = 20
"""A game that starts with no more is graded from its first move, and its exploitability found."""


@dataclass(frozen=True)
class Accuracy:
    """Rates are NaN where no position was decisive. Discs are None in Race."""

    positions: int
    decisive: int
    kept: float
    optimal_rate: float
    random_rate: float
    discs_lost: float | None
    random_discs_lost: float | None


@dataclass(frozen=True, repr=False)
class Grade(Report, Accuracy):
    game: str
    agent: str
    source: str  # Which positions were graded, in words.
    interval: Interval | None  # For `optimal_rate`; None if every position was graded.
    illegal: int  # Positions in which it played an illegal move.
    early_illegal: int  # Illegal moves in its own games before the part that was graded.
    by_empties: dict[int, Accuracy]
    choices: dict[str, dict[str, float]]  # Race only: the chance of each move at each sum.
    mistakes: tuple[Mistake, ...]  # Worst first, each position once.
    exploits: tuple[Exploit, ...]  # One for each seat; none on large boards, or if it varies.
    assumed_deterministic: bool
    varies: bool
    skipped: tuple[str, ...]
    settings: dict[str, Any]
    partial: bool

    def _blocks(self) -> list[Block]:
        return grade_reports.grade_blocks(self)


@dataclass(frozen=True)
class _Plan:
    source: str
    chunks: Sequence[Callable[[], Sheet]]
    settings: dict[str, Any]
    sampled: bool = True
    skipped: tuple[str, ...] = ()


def grade(
    agent: Agent,
    crew: Crew,
    *,
    path: Path | None,
    games: int | None,
    empties: int | None,
    opening_moves: int | None,
    seed: int,
) -> Grade:
    game, job, seed = agent.game, Portable(agent), whole_number("seed", seed, 0)
    at_start = game.empties(game.start())
    is_small = at_start is None or at_start[0] <= _WHOLE_GAME_EMPTIES
    usual_empties = _WHOLE_GAME_EMPTIES if is_small else USUAL_EMPTIES
    window = usual_empties if empties is None else whole_number("empties", empties, 1, MAX_EMPTIES)
    if path is not None:
        _refuse_unused("positions come from a file", games=games, opening_moves=opening_moves)
        plan = _plan_file(job, seed, path, window)
    elif (every := game.reachable()) is not None:
        _refuse_unused(
            f"every position of {game.name} is graded", games=games, opening_moves=opening_moves
        )
        every = every[(every[:, OVER] == 0) & marking.is_late(game, every, window)]
        source = "every reachable position" + (
            f" from {window} empty squares down" if empties and at_start else ""
        )
        chunks = _listed_chunks(job, seed, every, np.arange(len(every)), None, 1024)
        plan = _Plan(source, chunks, {"empties": empties}, sampled=False)
    else:
        plan = _plan_own_games(job, seed, window, games, opening_moves)

    sheets, exploits, varies, interrupted = list[Sheet](), list[Exploit](), False, False
    try:
        with progress_bar(crew.progress) as update:
            with crew.run(plan.chunks, functools.partial(_warm_up, agent)) as results:
                for sheet in results:
                    sheets.append(sheet)
                    update(len(sheets) / len(plan.chunks), "solving positions")
            varies = any(sheet.marks.varied.any() for sheet in sheets)
            if is_small and path is None and not varies:
                update(0.99, "finding the best response")
                exploits = [exploit(agent, seat, seed) for seat in (0, 1)]
    except Varies:
        varies = True
    except KeyboardInterrupt:
        if not sheets:
            raise
        interrupted = True
    result = _sum_up(agent, plan, sheets, exploits, varies, interrupted, seed)
    if interrupted:
        raise Interrupted(result)
    return result


def _refuse_unused(reason: str, **options: int | None) -> None:
    for name, value in options.items():
        if value is not None:
            raise SparringError(f"{name} does not apply, since {reason}")


def _plan_own_games(
    job: Portable[Agent], seed: int, empties: int, games: int | None, opening_moves: int | None
) -> _Plan:
    numbers = range(USUAL_GAMES if games is None else whole_number("games", games, 1, _MAX_GAMES))
    opening = check_opening(job.job.game, USUAL_OPENING if opening_moves is None else opening_moves)
    size = min(job.job.batch_size, max(1, _positions_in_chunk(empties) // 4))
    chunks = [
        functools.partial(_mark_games, job, numbers[first : first + size], seed, opening, empties)
        for first in numbers[::size]
    ]
    source = f"{len(numbers):,} games against itself, from {empties} empty squares down"
    return _Plan(
        source, chunks, {"games": len(numbers), "empties": empties, "opening_moves": opening}
    )


def _plan_file(job: Portable[Agent], seed: int, path: Path, empties: int) -> _Plan:
    game = job.job.game

    def keep(along: Positions) -> Positions:
        if not along[-1, OVER]:
            return check_solvable(game, along[-1:].copy())
        played = along[:-1]
        return played[marking.is_late(game, played, empties)]

    file = position_files.read(game, path, keep)
    positions = np.concatenate([kept for _, kept in file.lines])
    if not len(positions):
        raise SparringError(
            f"{path} has nothing to grade: its games all end before {empties} empty squares"
        )
    groups = np.repeat([number for number, _ in file.lines], [len(kept) for _, kept in file.lines])
    counted = game.empties(positions)
    size = _positions_in_chunk(0 if counted is None else int(counted.max()))
    chunks = _listed_chunks(job, seed, positions, groups, 1, size)
    short = sum(not len(kept) for _, kept in file.lines)
    skipped = file.skipped
    if short:
        skipped += (f"{short} games that end before {empties} empty squares",)
    settings = {"positions": str(path), "empties": empties}
    return _Plan(f"{len(file.lines):,} lines of {path}", chunks, settings, skipped=skipped)


def _positions_in_chunk(empties: int) -> int:
    """About a second's work at most: each empty square more than doubles the cost of a solve."""
    return 1 << min(max(20 - empties, 0), 10)


def _listed_chunks(
    job: Portable[Agent],
    seed: int,
    positions: Positions,
    groups: Ints,
    probes: int | None,
    size: int,
) -> list[Callable[[], Sheet]]:
    keys = numbered_keys(seed, np.arange(len(positions)))
    parts = [slice(first, first + size) for first in range(0, len(positions), size)]
    return [
        functools.partial(_mark_listed, job, positions[p], groups[p], keys[p], probes)
        for p in parts
    ]


def _mark_listed(agent: Portable[Agent], *arguments: Any) -> Sheet:
    return marking.mark(agent.job, *arguments)


def _mark_games(agent: Portable[Agent], *arguments: Any) -> Sheet:
    return marking.mark_own_games(agent.job, *arguments)


def _warm_up(agent: Agent) -> None:
    solver_for(agent.game).compile()
    agent.act(agent.game.start(), numbered_keys(0, np.arange(1)))


def _accuracy(game: Game, marks: Marks, chosen: Flags) -> Accuracy:
    def mean(values: np.ndarray, among: Flags) -> float:
        return math.fsum(values[among]) / int(among.sum()) if among.any() else math.nan

    decisive, open_choices = chosen & marks.decisive, chosen & marks.has_choice
    has_discs = game.max_margin > 1
    return Accuracy(
        positions=int(chosen.sum()),
        decisive=int(decisive.sum()),
        kept=math.fsum(marks.kept[decisive]),
        optimal_rate=mean(marks.kept, decisive),
        random_rate=mean(marks.random_kept, decisive),
        discs_lost=mean(marks.lost, open_choices) if has_discs else None,
        random_discs_lost=mean(marks.random_lost, open_choices) if has_discs else None,
    )


def _sum_up(
    agent: Agent,
    plan: _Plan,
    sheets: list[Sheet],
    exploits: list[Exploit],
    varies: bool,
    partial: bool,
    seed: int,
) -> Grade:
    game = agent.game
    marks = Marks._make(map(np.concatenate, zip(*(sheet.marks for sheet in sheets), strict=True)))
    interval = None
    if plan.sampled and marks.decisive.any():
        interval = clustered_interval(*_by_distinct_game(marks))
    empties = game.empties(marks.positions)
    mistakes = {mistake.position: mistake for sheet in sheets for mistake in sheet.mistakes}
    return Grade(
        **vars(_accuracy(game, marks, np.ones(len(marks.kept), np.bool_))),
        game=game.name,
        agent=agent.name,
        source=plan.source,
        interval=interval,
        illegal=int((marks.illegal > 0).sum()),
        early_illegal=sum(sheet.early_illegal for sheet in sheets),
        by_empties={}
        if empties is None
        else {n: _accuracy(game, marks, empties == n) for n in np.unique(empties)[::-1].tolist()},
        choices={
            game.format(position): {game.action_name(a): float(odds[a]) for a in odds.nonzero()[0]}
            for position, odds in zip(marks.positions, marks.odds, strict=True)
            if len(odds)
        },
        mistakes=tuple(sorted(mistakes.values(), key=lambda each: (-each.cost, -each.chance))),
        exploits=tuple(exploits),
        assumed_deterministic=bool(exploits) and agent.odds(game.start()) is None,
        varies=varies,
        skipped=plan.skipped,
        settings={"seed": seed, **plan.settings},
        partial=partial,
    )


def _by_distinct_game(marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Decisive positions kept and met in each game. A repeat of a game is no new evidence."""
    games = defaultdict[int, list[tuple[bytes, float]]](list)
    names = identities(marks.positions[marks.decisive])
    for group, name, chance in zip(
        marks.groups[marks.decisive], names, marks.kept[marks.decisive], strict=True
    ):
        games[group].append((name, chance))
    repeats = Counter(map(tuple, games.values()))
    kept = np.array([count * sum(kept for _, kept in game) for game, count in repeats.items()])
    return kept, np.array([float(count * len(game)) for game, count in repeats.items()])
