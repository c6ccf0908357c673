"""The result of grading: its fields, its tables and its plot."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.reports.display import (
    Block,
    Board,
    Heading,
    Table,
    listing,
    new_plot,
    percent,
    shortened,
)
from sparring.benchmarks.reports.result import Result
from sparring.benchmarks.reports.solutions import outcome, skipped_notes
from sparring.envs.arrays import RESIGN
from sparring.envs.drawing import BLUE, GREY, ORANGE

MOST_MISTAKES = 20_000


_MISTAKES_SHOWN = 3


_SUMS_PLOTTED = 42


@dataclass(frozen=True)
class Mistake:
    """A move that gave up a win or a draw, or was illegal. Scores are margins for the mover."""

    position: str
    board: str
    mover: str
    action: int
    move: str
    illegal: bool
    chance: float  # That the agent makes a mistake here: below 1 if it breaks ties at random.
    best_actions: tuple[int, ...]
    best_moves: tuple[str, ...]
    best_score: int
    score: int
    cost: int

    _JSON_KEYS = """position board mover action move illegal chance best_actions best_moves
        best_score score cost"""


@dataclass(frozen=True)
class Exploit:
    """What a best-responding opponent does to the agent in one seat. Margins are the agent's."""

    seat: str
    forced: int
    perfect: int
    refutation: str  # A transcript of the game that forces it.
    forfeit: bool  # That game ends in an illegal move.
    proven: bool  # False if the search was cut off, so that worse may be possible.

    _JSON_KEYS = "seat forced perfect refutation forfeit proven"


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

    _JSON_KEYS = "positions decisive kept optimal_rate random_rate discs_lost random_discs_lost"


@dataclass(frozen=True, repr=False)
class Grade(Result, Accuracy):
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
    scores: dict[str, dict[str, int]]  # Each legal move's value, in the positions of `choices`.
    unit: str | None  # What `discs_lost` and the scores count; None if there are only results.

    _JSON_KEYS = """positions decisive kept optimal_rate random_rate discs_lost random_discs_lost
        game agent source interval illegal early_illegal by_empties choices mistakes exploits
        assumed_deterministic varies skipped settings partial"""

    def _blocks(self) -> list[Block]:
        return grade_blocks(self)

    def plot(self) -> Any:
        """The Matplotlib figure that `--plot` saves."""
        return plot_grade(self)


def grade_blocks(grade: Grade) -> list[Block]:
    blocks = summary_blocks(grade)
    if grade.by_empties:
        columns = ["empties", "decisive", "optimal %", "random %", f"{grade.unit} lost", "random"]
        rows = [[str(empties), *_level_cells(level)] for empties, level in grade.by_empties.items()]
        shown = None if grade.unit else -2
        table = Table(columns[:shown], [row[:shown] for row in rows], words=())
        blocks += [Heading("By empty squares"), table]
    if grade.mistakes:
        worst = grade.mistakes[:_MISTAKES_SHOWN]
        or_more = " or more" if len(grade.mistakes) == MOST_MISTAKES else ""
        blocks.append(
            Heading(f"The worst {len(worst)} of {len(grade.mistakes):,}{or_more} mistakes")
        )
        for mistake in worst:
            blocks += [*mistake_blocks(mistake, grade.unit), ""]
        blocks.pop()
    blocks += _exploit_blocks(grade)
    if grade.partial:
        blocks.append("PARTIAL: stopped early; only the finished part is graded.")
    return blocks


def summary_blocks(grade: Grade) -> list[Block]:
    rows = [
        ["optimal rate %", percent(grade.optimal_rate, grade.interval), percent(grade.random_rate)]
    ]
    if grade.discs_lost is not None:
        rows.append(
            [
                f"{grade.unit} lost per move",
                _discs(grade.discs_lost),
                _discs(grade.random_discs_lost),
            ]
        )
    kept = f"{grade.kept:,.1f}".removesuffix(".0")
    blocks: list[Block] = [
        Heading(f"{grade.game}: {grade.agent} against perfect play"),
        f"Graded {grade.positions:,} positions: {grade.source}.",
        f"It kept the result in {kept} of {grade.decisive:,} decisive positions."
        if grade.decisive
        else "No position was decisive, so there is no optimal rate.",
        Table(["", "this agent", "a random mover"], rows),
        *skipped_notes(grade.skipped),
    ]
    too = " or resignations" * any(each.action == RESIGN for each in grade.mistakes)
    if grade.illegal:
        blocks.append(
            f"Illegal moves{too}: {grade.illegal:,}. Each is a mistake, and the worst loss."
        )
    if grade.early_illegal:
        blocks.append(
            f"It also made {grade.early_illegal:,} illegal moves{too} earlier in its games, each "
            "of which would forfeit; random moves took their place."
        )
    return blocks


def mistake_blocks(mistake: Mistake, unit: str | None, exact: bool = True) -> list[Block]:
    played, best = (
        outcome(score, unit) if exact else f"~{score:+}"
        for score in (mistake.score, mistake.best_score)
    )
    played = "illegal" if mistake.illegal else played
    who = f"{mistake.mover} played" if unit else "Played"
    verdict = "Resigned." if mistake.action == RESIGN else f"{who} {mistake.move}: {played}."
    verdict += f" Best: {', '.join(mistake.best_moves)}: {best}."
    if unit:
        verdict += (
            f" Cost: {mistake.cost} {unit}."
            if exact
            else f" Estimated cost: {mistake.cost} {unit}."
        )
    if mistake.chance < 0.995:
        verdict += f" It errs here {percent(mistake.chance)}% of the time."
    return [Board(mistake.board), verdict]


def _exploit_blocks(grade: Grade) -> list[Block]:
    heading = Heading("Exploitability: what a best-responding opponent forces")
    if grade.varies:
        return [
            heading,
            "Not shown: the policy gave different moves in the same position, so no one line "
            "of play can prove anything about it. The figures above are from sampled moves.",
        ]
    if not grade.exploits:
        return []
    rows = [
        [
            f"as {exploit.seat}",
            outcome(exploit.forced, grade.unit) + ("" if exploit.proven else " or worse"),
            outcome(exploit.perfect, grade.unit),
        ]
        for exploit in grade.exploits
    ]
    blocks: list[Block] = [heading, Table(["", "forced", "perfect play"], rows)]
    for exploit in grade.exploits:
        if exploit.forced < exploit.perfect or exploit.forfeit:
            ending = " (its last move is illegal)" if exploit.forfeit else ""
            game = listing(exploit.refutation.split())
            blocks.append(f"As {exploit.seat}, it is held to that by: {game}{ending}")
    if not all(exploit.proven for exploit in grade.exploits):
        blocks.append("The search was cut off at its limit, so this is no proof.")
    elif len(blocks) == 2:
        blocks.append("Unexploitable: no opponent gets more from it than from perfect play.")
    if grade.assumed_deterministic:
        blocks.append(
            "Assumed deterministic: it gave the same move whenever a position was probed."
        )
    return blocks


def _level_cells(level: Accuracy) -> list[str]:
    return [
        f"{level.decisive:,}",
        percent(level.optimal_rate),
        percent(level.random_rate),
        _discs(level.discs_lost),
        _discs(level.random_discs_lost),
    ]


def _discs(mean: float | None) -> str:
    return "-" if mean is None or math.isnan(mean) else f"{mean:.2f}"


def plot_grade(grade: Grade) -> Any:
    with new_plot(10, 3.6) as figure:
        partial = " (partial)" if grade.partial else ""
        figure.suptitle(f"{shortened(grade.agent)} against perfect play on {grade.game}{partial}")
        if grade.choices:
            _choices(figure.subplots(), grade)
        elif grade.by_empties:
            _by_empties(figure, grade)
        else:
            axes, rates = figure.subplots(), [grade.optimal_rate, grade.random_rate]
            axes.barh(["this agent", "a random mover"], rates, color=[BLUE, GREY])
            axes.set(xlabel="Decisive positions in which the result is kept", xlim=(0, 1))
            axes.xaxis.set_major_formatter("{x:.0%}")
    return figure


def _by_empties(figure: Any, grade: Grade) -> None:
    empties, levels = list(grade.by_empties), grade.by_empties.values()
    panels: dict[str, list[tuple[float | None, float | None]]] = {
        "Mistakes in decisive positions %": [
            (100 * (1 - x.optimal_rate), 100 * (1 - x.random_rate)) for x in levels
        ]
    }
    if grade.unit:
        lost = [(x.discs_lost, x.random_discs_lost) for x in levels]
        panels[f"{grade.unit.capitalize()} lost per move"] = lost
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (label, points) in zip(row, panels.items(), strict=True):
        own, chance = zip(*points, strict=True)
        axes.plot(empties, own, "o-", color=BLUE, label="this agent", clip_on=False)
        axes.plot(empties, chance, "s--", color=GREY, label="a random mover")
        axes.set(xlabel="Empty squares", ylabel=label, ylim=(0, None))
        axes.locator_params("x", integer=True)
        axes.invert_xaxis()
    row[0].legend(frameon=False)


def _choices(axes: Any, grade: Grade) -> None:
    """The agent's move at each sum, over squares that mark the moves to a winning sum."""
    sums = sorted(map(int, grade.choices))[-_SUMS_PLOTTED:]
    scores = {s: {int(m): score for m, score in grade.scores[str(s)].items()} for s in sums}
    moves = sorted({m for s in sums for m in [*scores[s], *map(int, grade.choices[str(s)])]})
    winning = {(s, m) for s in sums for m, score in scores[s].items() if score > 0}
    can_win, size = {s for s, _ in winning}, min(500, 11_000 / len(sums) ** 1.1)
    kinds = {
        "played, and wins": (BLUE, "o", list[tuple[int, int, float]]()),
        "played: a mistake": (ORANGE, "X", []),
        "played when lost anyway": (GREY, "D", []),
    }
    right, wrong, lost = (points for *_, points in kinds.values())
    for s in sums:
        for name, chance in grade.choices[str(s)].items():
            move = int(name)
            is_mistake = s in can_win or move not in scores[s]
            (right if (s, move) in winning else wrong if is_mistake else lost).append(
                (s, move, chance)
            )
    x, y = np.array(sorted(winning)).reshape(-1, 2).T
    axes.scatter(x, y, size, "#cfe6f5", marker="s", label="reaches a winning sum")
    for label, (colour, marker, points) in kinds.items():
        if points:
            x, y, chances = np.array(points).T
            axes.scatter(x, y, 0.3 * size * chances, colour, marker=marker, label=label)
    axes.set(xlabel="The sum that it faces", ylabel="Adds", ylim=(0.4, moves[-1] + 0.6))
    axes.set_xticks(
        sums, fontsize=8, labels=list(map(str, sums)), rotation=90 if sums[-1] > 99 else 0
    )
    axes.set_yticks(moves)
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, markerscale=0.7
    )
