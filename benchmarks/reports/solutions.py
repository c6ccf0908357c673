"""The results of solving and evaluating: their fields, their tables and a plot."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from sparring.benchmarks.reports import display
from sparring.benchmarks.reports.charts import new_plot, shortened
from sparring.benchmarks.reports.display import Block, Board, Heading, Table, listing, outcome
from sparring.benchmarks.reports.result import Result, registered_game
from sparring.benchmarks.reports.rows import Row, as_row
from sparring.core.errors import SparringError
from sparring.envs import rendering
from sparring.envs.arrays import Flags, Floats
from sparring.envs.drawing import BLUE, GREY, ORANGE

_MOVES_PLOTTED = 40
_NO_PLOT = 'of solutions, only one with detail="all" has a plot'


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
        with contextlib.suppress(SparringError):  # Another game may have its name here.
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


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `sparring.evaluate` returns: the value of every legal move in `n` positions.

    Attributes:
        action_values: `(n, action_count)` final margins for the side to move, with NaN where an
            action is illegal.
        exact: `(n,)` booleans that say which rows were solved. The others are estimates.

    Examples:
        >>> game = sparring.make_game("race-to-21")
        >>> found = sparring.evaluate(game, game.parse([16, 20]))
        >>> found.action_values.tolist(), found.exact.tolist()
        ([[-1.0, 1.0], [1.0, nan]], [True, True])
    """

    action_values: Floats
    exact: Flags
