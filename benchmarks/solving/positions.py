"""Solving positions for people: the value, the best moves, each move's score and the line."""

import dataclasses
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparring.agents.race import RaceSolver, winning_sums
from sparring.agents.search.searcher import DEFAULT_MEMORY_MB, Searcher
from sparring.agents.solver import Solver
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.reports import solutions as solve_reports
from sparring.benchmarks.reports.display import Block, Report
from sparring.benchmarks.workers import Crew
from sparring.core.errors import (
    Interrupted,
    SparringError,
    TimeLimitError,
    one_of,
    positive_seconds,
    whole_number,
)
from sparring.envs.notation import ends_in_forfeit
from sparring.envs.race.rules import Race
from sparring.envs.records import transcripts as position_files
from sparring.envs.reversegam.rules import Reversegam
from sparring.envs.rules import OVER, Game, Ints, Positions, players

MAX_EMPTIES = 36
DETAILS = ("value", "best", "all")
_ALL_SCORES_UP_TO_EMPTIES = 20
_MAX_MEMORY_MB = 1 << 17


@dataclass(frozen=True, repr=False)
class Solution(Report):
    """Values are final margins for the side to move; in Race, 1 is a win and -1 a loss."""

    game: str
    position: str
    board: str
    mover: str
    ending: str | None  # "finished" or "forfeit" if there is nothing left to play.
    value: int
    best_actions: tuple[int, ...] | None  # None, like the next three, if not asked for.
    best_moves: tuple[str, ...] | None
    line: tuple[str, ...] | None
    scores: dict[str, int] | None
    winning_sums: tuple[int, ...] | None  # Race only.
    nodes: int
    seconds: float = dataclasses.field(compare=False)

    def _blocks(self) -> list[Block]:
        return solve_reports.solution_blocks(self)


@dataclass(frozen=True, repr=False)
class SolvedFile(Report):
    game: str
    path: str
    solutions: dict[int, Solution]  # By line number.
    unsolved: dict[int, str]  # The lines that ran out of time.
    skipped: tuple[str, ...]
    partial: bool

    def _blocks(self) -> list[Block]:
        return solve_reports.file_blocks(self)


def solver_for(game: Game, memory_mb: int | None = None) -> Solver:
    """With no size, a solver that may remember this thread's earlier work."""
    if isinstance(game, Reversegam):
        return Searcher.kept(game) if memory_mb is None else Searcher(game, memory_mb)
    return RaceSolver(game) if isinstance(game, Race) else Solver(game)


def check_solvable(game: Game, positions: Positions) -> Positions:
    empties = game.empties(positions[positions[:, OVER] == 0])
    if empties is not None and (most := empties.max(initial=0)) > MAX_EMPTIES:
        raise SparringError(
            f"{most} empty squares are too many to solve (the limit is {MAX_EMPTIES}): "
            "for strong play this early, use the agent expert"
        )
    return positions


@dataclass(frozen=True)
class Request:
    """How to solve."""

    game: Game
    detail: str | None = None
    time_limit: float | None = None
    memory_mb: int = DEFAULT_MEMORY_MB

    def __post_init__(self) -> None:
        whole_number("memory_mb", self.memory_mb, 1, _MAX_MEMORY_MB)
        if self.detail is not None:
            one_of("detail", self.detail, DETAILS)
        if self.time_limit is not None:
            positive_seconds("time_limit", self.time_limit)

    def solve(self, along: Positions) -> Solution:
        """Solve the last of the positions along a line."""
        game, root = self.game, check_solvable(self.game, along[-1:])
        try:
            solver = solver_for(game, self.memory_mb)
        except MemoryError:
            raise SparringError(f"this machine cannot spare {self.memory_mb:,} MB") from None
        solver.compile()
        ending = ("forfeit" if ends_in_forfeit(along) else "finished") if root[0, OVER] else None
        began, found = time.monotonic(), _Findings()
        if ending:
            found.value = -game.max_margin if ending == "forfeit" else int(game.margins(root)[0])
            found.best = found.line = ()
        else:
            try:
                solver.run(lambda: found.search(solver, root, self._detail(root)), self.time_limit)
            except TimeLimitError as error:
                raise TimeLimitError(f"{error}: {found.so_far(solver)}") from None
        assert found.value is not None
        return Solution(
            game=game.name,
            position=game.format(root[0]),
            board=game.text(root[0]),
            mover=game.sides[players(root)[0]],
            ending=ending,
            value=found.value,
            best_actions=found.best,
            best_moves=_names(game, found.best),
            line=_names(game, found.line),
            scores=found.scores,
            winning_sums=_winning_sums(game),
            nodes=solver.nodes,
            seconds=time.monotonic() - began,
        )

    def solve_file(self, path: Path, empties: int | None, crew: Crew) -> SolvedFile:
        """Solve where each line ends, or where it first has `empties` empty squares or fewer."""
        if empties is not None:
            whole_number("empties", empties, 0, MAX_EMPTIES)

        def keep(along: Positions) -> Positions:
            counted = self.game.empties(along)
            if empties is not None and counted is not None and counted[-1] <= empties:
                along = along[: np.argmax(counted <= empties) + 1]
            check_solvable(self.game, along[-1:])
            return along[-2:].copy()

        file = position_files.read(self.game, path, keep)
        chunks = (functools.partial(self._solve_or_explain, along) for _, along in file.lines)
        answers, interrupted = dict[int, Solution | str](), False
        try:
            with (
                progress_bar(crew.progress) as update,
                crew.run(chunks, solver_for(self.game).compile) as results,
            ):
                for (number, _), answer in zip(file.lines, results, strict=True):
                    answers[number] = answer
                    update(len(answers) / len(file.lines), f"line {number}")
        except KeyboardInterrupt:
            interrupted = True
        solved = SolvedFile(
            game=self.game.name,
            path=str(path),
            solutions={n: answer for n, answer in answers.items() if isinstance(answer, Solution)},
            unsolved={n: answer for n, answer in answers.items() if isinstance(answer, str)},
            skipped=file.skipped,
            partial=interrupted,
        )
        if interrupted:
            raise Interrupted(solved)
        return solved

    def _detail(self, root: Positions) -> str:
        counted = self.game.empties(root)
        is_short = counted is None or counted[0] <= _ALL_SCORES_UP_TO_EMPTIES
        return self.detail or ("all" if is_short else "best")

    def _solve_or_explain(self, along: Positions) -> Solution | str:
        try:
            return self.solve(along)
        except TimeLimitError as error:
            return str(error)


@dataclass
class _Findings:
    """Filled in as the search goes, so that one that is stopped can say how far it got."""

    value: int | None = None
    scores: dict[str, int] | None = None
    best: tuple[int, ...] | None = None
    line: tuple[int, ...] | None = None

    def search(self, solver: Solver, root: Positions, detail: str) -> None:
        game, values = solver.game, solver.values(root)
        self.value = int(values[0])
        if detail == "all":
            scores = solver.scores(root)[0]
            actions = sorted(np.flatnonzero(game.legal(root)).tolist(), key=lambda a: -scores[a])
            self.scores = {game.action_name(action): int(scores[action]) for action in actions}
        if detail != "value":
            self.best = tuple(np.flatnonzero(solver.best_moves(root, values)).tolist())
            self.line = tuple(_principal_line(solver, root, values))

    def so_far(self, solver: Solver) -> str:
        if self.value is not None:
            return f"the value is {self.value:+}, but the moves were not finished"
        if solver.bounds is None or not len(solver.bounds[0]):
            return "nothing was proved"
        return "the value lies between {:+} and {:+}".format(*(bound[0] for bound in solver.bounds))


def _principal_line(solver: Solver, position: Positions, values: Ints) -> Iterator[int]:
    while not position[0, OVER]:
        yield (action := int(solver.best_moves(position, values).argmax()))
        position, values = solver.game.after(position[0], action)[None], -values


def _names(game: Game, actions: tuple[int, ...] | None) -> tuple[str, ...] | None:
    return None if actions is None else tuple(map(game.action_name, actions))


def _winning_sums(game: Game) -> tuple[int, ...] | None:
    if not isinstance(game, Race):
        return None
    return tuple(np.flatnonzero(winning_sums(game.goal, game.moves)).tolist())
