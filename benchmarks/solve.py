"""`solve` and `solve_file`: the value, best moves and principal line of positions, as reports."""

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.agents.search.solver import (
    DEFAULT_MEMORY_MB,
    MAX_THREADS,
    Solver,
    new_solver,
    thread_solver,
)
from sparring.benchmarks.report import display
from sparring.benchmarks.report.charts import new_plot, shortened
from sparring.benchmarks.report.display import Block, Board, Heading, Table, listing, outcome
from sparring.benchmarks.report.plain_data import Row, as_row
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.report.result import Result, registered_game
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError, TimeLimitError
from sparring.core.interrupts import keep_partial_result
from sparring.core.public import public
from sparring.core.validation import one_of, positive_seconds, whole_number
from sparring.games import rendering
from sparring.games.arrays import OVER, Floats, Ints, Position, Positions, for_movers, players
from sparring.games.game import Game
from sparring.games.records import replay
from sparring.games.records.reading import GameFile
from sparring.games.rendering import BLUE, GREY, ORANGE

DETAILS = ("value", "best", "all")
_ALL_SCORES_MOVES_LEFT = 20
_MAX_MEMORY_MB = 1 << 17
_MOVES_PLOTTED = 40
_NO_PLOT = 'of solutions, only one with detail="all" has a plot'


@public
@dataclass(frozen=True, repr=False)
class Solution(Result):
    """What `sparring.solve` returns: a position's exact value. It prints as a report.

    A value is the final margin for the side to move, if both sides play perfectly. In a game that
    is only won, drawn or lost, it is 1, 0 or -1.

    Attributes:
        game: The game's name, with its options.
        position: The position as one line, which `Game.parse` reads.
        board: The position as a terminal shows it.
        mover: The name of the side to move.
        ending: "finished" or "forfeit" if the game is already over, and otherwise None.
        value: The position's value.
        best_actions: Every action that keeps the value. It is None with `detail="value"`.
        best_moves: The names of those actions, or None.
        line: The names of the moves of one perfect game from here, or None.
        scores: Each legal move's value by its name, best first. It is None unless `detail="all"`.
        winning_sums: In Race, the sums that win for whoever reaches one; else None.
        nodes: How many positions were searched.
        seconds: How long the search took.
        unit: What a margin counts. It is None in a game that is only won, drawn or lost.
        action_values: `scores` as an array, `(action_count,)`, with NaN for an illegal action.

    Examples:
        >>> solution = sparring.solve("race-to-21", 16)
        >>> solution.value, solution.best_moves, solution.scores
        (1, ('2',), {'2': 1, '1': -1})
    """

    game: str
    position: str
    board: str
    mover: str
    ending: str | None
    value: int
    best_actions: tuple[int, ...] | None
    best_moves: tuple[str, ...] | None
    line: tuple[str, ...] | None
    scores: dict[str, int] | None
    winning_sums: tuple[int, ...] | None
    nodes: int
    seconds: float = field(compare=False)
    unit: str | None
    action_values: Floats | None = field(compare=False)

    def _more_tables(self) -> dict[str, list[Row]]:
        return {"scores": [{"move": move, "score": it} for move, it in (self.scores or {}).items()]}

    def _reloaded(self) -> dict[str, Any]:
        best_first = sorted((self.scores or {}).items(), key=lambda each: -each[1])
        return {"scores": self.scores and dict(best_first)}

    def _blocks(self) -> list[Block]:
        value = outcome(self.value, self.unit)
        blocks: list[Block] = [Heading(f"{self.game}: {self.position}"), Board(self.board)]
        if self.ending:
            how = " by forfeit" if self.ending == "forfeit" else ""
            return [*blocks, f"The game is over{how}. For {self.mover}: {value}."]
        blocks.append(f"Value for {self.mover}, to move: {value}")
        if self.best_moves:
            blocks.append(f"Best moves: {', '.join(self.best_moves)}")
        if self.scores:
            rows = [[move, outcome(score, self.unit)] for move, score in self.scores.items()]
            blocks.append(Table(["move", "score"], rows))
        if self.line:
            blocks.append(f"Principal line: {listing(self.line)}")
        if self.winning_sums is not None:
            return [*blocks, f"Winning sums (reach one and you win): {listing(self.winning_sums)}"]
        return [*blocks, f"Searched {self.nodes:,} nodes in {self.seconds:.2f} s."]

    def _repr_html_(self) -> str:
        """The report, with a picture in place of the board."""
        with contextlib.suppress(SparringError):  # A different game may be registered by that name.
            if game := registered_game(self.game):
                picture = game.show(game.parse(self.position), heat=self.action_values).picture()
                heading, _, *rest = self._blocks()
                board = rendering.as_html("", [(picture, "")])
                return display.as_html([heading]) + board + display.as_html(rest)
        return super()._repr_html_()

    def plot(self) -> Any:
        """Draw a bar for the value of each move, up to the best 40.

        Returns:
            A Matplotlib figure, which shows itself in a notebook and has `savefig`.

        Raises:
            SparringError: If the solution has no `scores`.
        """
        if self.scores is None:
            raise SparringError(_NO_PLOT)
        moves, scores = [*self.scores][:_MOVES_PLOTTED], [*self.scores.values()][:_MOVES_PLOTTED]
        with new_plot(6, 1.3 + 0.3 * len(moves)) as figure:
            axes = figure.subplots()
            bars = axes.barh(moves, scores, color=[BLUE if s >= 0 else ORANGE for s in scores])
            axes.bar_label(bars, fmt="{:+.0f}", padding=3)
            axes.axvline(0, color=GREY, linewidth=1)
            axes.set(title=f"Each move's exact value for {shortened(self.mover)}", xlabel=self.unit)
            axes.invert_yaxis()
            axes.use_sticky_edges = False
            axes.margins(x=0.12)
        return figure


@public
@dataclass(frozen=True, repr=False)
class SolvedFile(Result):
    """What `sparring.solve_file` returns: a solution for each entry. It prints as a table.

    Attributes:
        game: The game's name, with its options.
        path: The file that was read.
        solutions: Each `Solution`, by the number of its line or game, from 1.
        unsolved: For each entry that ran out of time, by its number, what had been proved.
        skipped: What the file held that was passed over, in words.
        partial: Whether it was stopped before the end of the file.
        numbered_by: "line", or "game" for a format that does not go by lines.

    Examples:
        >>> sparring.play_games("reversegam-4x4", "optimal", "optimal", games=2).save("games.txt")
        >>> solved = sparring.solve_file("reversegam-4x4", "games.txt", empties=12)
        >>> [solution.value for solution in solved.solutions.values()]
        [-10, -10]
    """

    game: str
    path: str
    solutions: dict[int, Solution]
    unsolved: dict[int, str]
    skipped: tuple[str, ...]
    partial: bool
    numbered_by: str = "line"

    _MAIN_TABLE = "solutions"

    def _more_tables(self) -> dict[str, list[Row]]:
        return {
            "solutions": [{"number": n} | as_row(each) for n, each in self.solutions.items()],
            "scores": [
                {"number": number} | row
                for number, each in self.solutions.items()
                for row in each._more_tables()["scores"]
            ],
            "unsolved": [{"number": n, "proved": what} for n, what in self.unsolved.items()],
        }

    def _reloaded(self) -> dict[str, Any]:
        return {name: dict(sorted(vars(self)[name].items())) for name in ("solutions", "unsolved")}

    def _blocks(self) -> list[Block]:
        rows = [
            [
                str(number),
                each.mover,
                outcome(each.value, each.unit),
                each.ending or " ".join(each.best_moves or ()),
                f"{each.nodes:,}",
                f"{each.seconds:.2f}",
                " ".join(f"{move}:{score:+}" for move, score in (each.scores or {}).items()),
            ]
            for number, each in self.solutions.items()
        ]
        columns = [self.numbered_by, "to move", "value", "best", "nodes", "seconds", "scores"]
        shown = None if any(row[-1] for row in rows) else -1
        return [
            Heading(f"{self.game}: {self.path}"),
            Table(columns[:shown], [row[:shown] for row in rows], words=(1, 3, 6)),
            *(f"{self.numbered_by.capitalize()} {n}: {why}." for n, why in self.unsolved.items()),
            *display.skipped_notes(self.skipped),
            *["PARTIAL: stopped before the end of the file."] * self.partial,
        ]

    def plot(self) -> Any:
        """Refuse, because a file has no plot: plot one of its `solutions` instead.

        Raises:
            SparringError: Always.
        """
        raise SparringError(_NO_PLOT)


def check_solvable(game: Game, position: Position) -> None:
    spec, moves_left = game.spec, game.rules.moves_left(position[None])
    if moves_left is not None and not position[OVER] and moves_left[0] > spec.max_moves_left:
        raise SparringError(
            f"{moves_left[0]} {spec.moves_left_name} are too many to solve "
            f"(the limit is {spec.max_moves_left}): {spec.unsolvable_advice}"
        )


class UnsolvableGames:
    """The games of a file that stop too early to be solved, and are skipped with a note."""

    def __init__(self, game: Game, file: GameFile) -> None:
        self._game, self._file, self.rows = game, file, list[int]()
        self._error: SparringError | None = None

    def skips(self, row: int, last: Position) -> bool:
        """Skip the game in this row if `last`, where it stops, is too early to solve."""
        try:
            check_solvable(self._game, last)
        except SparringError as error:
            self._error = self._error or self._file.error(row, error)
            if not self._file.records[row].actions:  # A set-up position is meant to be solved.
                raise self._file.error(row, error) from None
            self.rows.append(row)
            return True
        return False

    def notes(self, any_left: bool) -> list[str]:
        """Describe the skipped games, or raise the first one's error if no game is left."""
        if self._error and not any_left:
            raise self._error
        spec = self._game.spec
        why = f"stopping with over {spec.max_moves_left} {spec.moves_left_name}"
        return self._file.note(self.rows, why)


class SolveOptions:
    """The checked options of `sparring.solve`, which solve a position or a file."""

    def __init__(
        self,
        game: Game,
        detail: str | None = None,
        time_limit: float | None = None,
        memory_mb: int = DEFAULT_MEMORY_MB,
        threads: int = 1,
    ) -> None:
        self.game = game
        self.detail = None if detail is None else one_of("detail", detail, DETAILS)
        self.time_limit = None if time_limit is None else positive_seconds("time_limit", time_limit)
        self.memory_mb = whole_number("memory_mb", memory_mb, 1, _MAX_MEMORY_MB)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)

    def solve(self, position: Position, forfeited: bool = False) -> Solution:
        """Solve one position. If `forfeited`, the side to move has played an illegal move in it."""
        game, root, notation = self.game, position[None].copy(), self.game.notation
        if not forfeited:
            check_solvable(game, position)
        solver = new_solver(game, self.memory_mb, self.threads)
        solver.compile()
        ending = "forfeit" if forfeited else "finished" if root[0, OVER] else None
        began, found = time.monotonic(), _Findings()
        if ending:
            found.value = -game.rules.max_margin if forfeited else int(game.rules.margins(root)[0])
            found.best = found.line = ()
        else:
            try:
                solver.run(lambda: found.search(solver, root, self._detail(root)), self.time_limit)
            except TimeLimitError as error:
                raise TimeLimitError(f"{error}: {found.so_far(solver)}") from None
        assert found.value is not None
        values = found.action_values
        return Solution(
            game=game.name,
            position=notation.format(position),
            board=game.renderer.text(position),
            mover=notation.sides[players(root)[0]],
            ending=ending,
            value=found.value,
            best_actions=found.best,
            best_moves=_names(game, found.best),
            line=_names(game, found.line),
            scores=None if values is None else values_by_name(game, values),
            nodes=solver.nodes,
            seconds=time.monotonic() - began,
            unit=game.spec.unit,
            action_values=values,
            **{"winning_sums": None} | solver.extra_fields(),
        )

    def solve_file(self, file: GameFile, moves_left: int | None, workers: Workers) -> SolvedFile:
        """Solve where each game ends, or where it first has at most `moves_left`."""
        game = self.game
        chosen, skipped = self._choose(file, moves_left)
        chunks = (functools.partial(self._solve_or_explain, *each) for each in chosen.values())
        answers = dict[int, Solution | str]()

        def result(partial: bool) -> SolvedFile:
            return SolvedFile(
                game=game.name,
                path=str(file.path),
                solutions={n: each for n, each in answers.items() if isinstance(each, Solution)},
                unsolved={n: each for n, each in answers.items() if isinstance(each, str)},
                skipped=(*file.skipped, *skipped),
                partial=partial,
                numbered_by=file.numbered_by,
            )

        with (
            keep_partial_result(lambda: result(partial=True)),
            progress_bar(workers.progress) as update,
            workers.run(
                chunks, lambda: thread_solver(game).compile(), threads=game.rules.is_compiled
            ) as results,
        ):
            for number, answer in zip(chosen, results, strict=True):
                answers[number] = answer
                update(len(answers) / len(chosen), f"{file.numbered_by} {number}")
        return result(partial=False)

    def _choose(
        self, file: GameFile, moves_left: int | None
    ) -> tuple[dict[int, tuple[Position, bool]], list[str]]:
        """Each position to solve, whether it was forfeited, and notes of the games passed over."""
        game, places, chosen, short = self.game, file.places(), {}, []
        unsolvable = UnsolvableGames(game, file)
        for row, (record, along) in enumerate(replay.with_positions(game.notation, file.records)):
            counted = None if moves_left is None else game.rules.moves_left(along)
            if counted is not None and (reached := counted <= (moves_left or 0)).any():
                chosen[places[row]] = along[reached.argmax()].copy(), False
            elif counted is not None and record.actions and not record.finished:
                short.append(row)
            elif record.forfeit or not unsolvable.skips(row, along[-1]):
                chosen[places[row]] = along[-1].copy(), record.forfeit
        notes = unsolvable.notes(bool(chosen))
        too_soon = game.spec.before_endgame.format(moves_left)
        if not chosen:
            raise file.error(short[0], f"it stops {too_soon}, as all the games do")
        return chosen, notes + file.note(short, f"stopping {too_soon}")

    def _detail(self, root: Positions) -> str:
        counted = self.game.rules.moves_left(root)
        most = max(_ALL_SCORES_MOVES_LEFT, self.game.spec.graded_moves_left)
        is_short = counted is None or counted[0] <= most
        return self.detail or ("all" if is_short else "best")

    def _solve_or_explain(self, position: Position, forfeited: bool) -> Solution | str:
        try:
            return self.solve(position, forfeited)
        except TimeLimitError as error:
            return str(error)


@dataclass
class _Findings:
    """What a search has found so far, so that a search that is stopped can report it."""

    value: int | None = None
    action_values: Floats | None = None
    best: tuple[int, ...] | None = None
    line: tuple[int, ...] | None = None

    def search(self, solver: Solver, root: Positions, detail: str) -> None:
        values = solver.values(root)
        self.value = int(values[0])
        if detail == "all":
            self.action_values = np.where(solver.rules.legal(root), solver.scores(root), np.nan)[0]
            self.action_values.flags.writeable = False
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
        after = solver.rules.play(position, np.array([action]))
        position, values = after, for_movers(position, after, values)


def _names(game: Game, actions: tuple[int, ...] | None) -> tuple[str, ...] | None:
    return None if actions is None else tuple(map(game.notation.action_name, actions))


def values_by_name(game: Game, values: Floats) -> dict[str, int]:
    """The legal moves' values, best first."""
    actions = sorted(np.flatnonzero(~np.isnan(values)).tolist(), key=lambda action: -values[action])
    return {game.notation.action_name(action): int(values[action]) for action in actions}
