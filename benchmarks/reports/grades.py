"""How grades are shown."""

import math

from sparring.benchmarks.reports.display import Block, Board, Heading, Table, listing, percent
from sparring.benchmarks.reports.solutions import outcome, skipped_notes
from sparring.benchmarks.results import MOST_MISTAKES, Accuracy, Grade, Mistake
from sparring.envs.arrays import RESIGN

_MISTAKES_SHOWN = 3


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
