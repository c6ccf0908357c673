"""The results of solving and evaluating: their fields, their tables and a plot."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sparring.benchmarks.reports import display
from sparring.benchmarks.reports.display import (
    Block,
    Board,
    Heading,
    Table,
    listing,
    new_plot,
    shortened,
)
from sparring.benchmarks.reports.result import Result
from sparring.core.errors import SparringError
from sparring.envs import rendering
from sparring.envs.arrays import Flags, Floats
from sparring.envs.drawing import BLUE, GREY, ORANGE
from sparring.envs.spec import resolve

_MOVES_PLOTTED = 40


@dataclass(frozen=True, repr=False)
class Solution(Result):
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
    unit: str | None  # What the values count; None if a game is only won, drawn or lost.
    action_values: Floats | None = dataclasses.field(compare=False)
    """`scores`, indexed by action, with NaN where that is illegal."""

    _JSON_KEYS = """game position board mover ending value best_actions best_moves line scores
        winning_sums nodes seconds"""

    def _blocks(self) -> list[Block]:
        return solution_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return super().plot() if self.scores is None else plot_scores(self)

    def _repr_html_(self) -> str:
        heading, _, *rest = every = self._blocks()
        try:
            game = resolve("sparring:make_game")(self.game)
            picture = game.show(game.parse(self.position), heat=self.action_values).picture()
        except SparringError:  # Its game is not registered here.
            return display.as_html(every)
        return (
            display.as_html([heading])
            + rendering.as_html("", [(picture, "")])
            + display.as_html(rest)
        )


@dataclass(frozen=True, repr=False)
class SolvedFile(Result):
    game: str
    path: str
    solutions: dict[int, Solution]  # By line number.
    unsolved: dict[int, str]  # The lines that ran out of time.
    skipped: tuple[str, ...]
    partial: bool
    numbered_by: str = "line"  # Or "game", in a format that does not go by lines.

    _JSON_KEYS = "game path solutions unsolved skipped partial"

    def _blocks(self) -> list[Block]:
        return file_blocks(self)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Values are final margins for the side to move, as in a `Solution`."""

    action_values: Floats  # (n, action_count), with NaN where an action is illegal.
    exact: Flags  # (n,): whether the row was solved, not estimated.


def outcome(margin: int, unit: str | None) -> str:
    result = "win" if margin > 0 else "loss" if margin < 0 else "draw"
    return f"{margin:+} ({result})" if unit else result


def skipped_notes(skipped: Iterable[str]) -> list[Block]:
    return [f"Skipped {what}." for what in skipped]


def solution_blocks(solution: Solution) -> list[Block]:
    value = outcome(solution.value, solution.unit)
    blocks: list[Block] = [Heading(f"{solution.game}: {solution.position}"), Board(solution.board)]
    if solution.ending:
        how = " by forfeit" if solution.ending == "forfeit" else ""
        return [*blocks, f"The game is over{how}. For {solution.mover}: {value}."]
    blocks.append(f"Value for {solution.mover}, to move: {value}")
    if solution.best_moves:
        blocks.append(f"Best moves: {', '.join(solution.best_moves)}")
    if solution.scores:
        rows = [[move, outcome(score, solution.unit)] for move, score in solution.scores.items()]
        blocks.append(Table(["move", "score"], rows))
    if solution.line:
        blocks.append(f"Principal line: {listing(solution.line)}")
    if solution.winning_sums is not None:
        return [*blocks, f"Winning sums (reach one and you win): {listing(solution.winning_sums)}"]
    return [*blocks, f"Searched {solution.nodes:,} nodes in {solution.seconds:.2f} s."]


def file_blocks(solved: SolvedFile) -> list[Block]:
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
        for number, each in solved.solutions.items()
    ]
    columns = [solved.numbered_by, "to move", "value", "best", "nodes", "seconds", "scores"]
    shown = None if any(row[-1] for row in rows) else -1
    blocks: list[Block] = [
        Heading(f"{solved.game}: {solved.path}"),
        Table(columns[:shown], [row[:shown] for row in rows], words=(1, 3, 6)),
        *(
            f"{solved.numbered_by.capitalize()} {number}: {why}."
            for number, why in solved.unsolved.items()
        ),
        *skipped_notes(solved.skipped),
    ]
    if solved.partial:
        blocks.append("PARTIAL: stopped before the end of the file.")
    return blocks


def plot_scores(solution: Solution) -> Any:
    scores = dict(list((solution.scores or {}).items())[:_MOVES_PLOTTED])
    with new_plot(6, 1.3 + 0.3 * len(scores)) as figure:
        axes, colours = figure.subplots(), [BLUE if s >= 0 else ORANGE for s in scores.values()]
        axes.bar_label(
            axes.barh([*scores], [*scores.values()], color=colours), fmt="{:+.0f}", padding=3
        )
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set(
            title=f"Each move's exact value for {shortened(solution.mover)}", xlabel=solution.unit
        )
        axes.invert_yaxis()
        axes.use_sticky_edges = False
        axes.margins(x=0.12)
    return figure
