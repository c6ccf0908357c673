"""How solutions are shown."""

from collections.abc import Iterable

from sparring.benchmarks.reports.display import Block, Board, Heading, Table, listing
from sparring.benchmarks.results import Solution, SolvedFile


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
