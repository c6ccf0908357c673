"""What the notations of all games share: comments, trailing results and forfeits."""

import re

import numpy as np

from sparring.core.errors import IllegalMoveError, PositionError
from sparring.envs.rules import OVER, PLY, Game, Position, Positions

LONGEST_LINE = 4096
FORFEIT = "forfeit"
"""Ends a transcript whose side to move then played an illegal move."""

COMMENT = re.compile(r"#|%|//")
SEPARATORS = " \t,;|\"'"

_RESULT = re.compile(
    r"""[\s,;|"(\[]+ (?:
        \d+ \s*[-:]\s* \d+ | 1/2-1/2 | ½-½ | [bwxo]?[+-]\d+(?:\.\d+)? | [*=] | draw | tie
        | (?:black|white|first\ player|second\ player|[xo]) \s+ (?:wins|won) (?:\s+by\s+\d+)?
        | (?:result|score):?
    ) [)\]]? $""",
    re.VERBOSE,
)


def tidy(text: str) -> str:
    """Lower-case a line and drop its comment, and the marks that editors put in."""
    plain = text.translate({0xFEFF: "", 0x200B: "", 0x2013: "-", 0x2212: "-"})
    return " ".join(COMMENT.split(plain, maxsplit=1)[0].lower().split()).strip(SEPARATORS)


def split_ending(text: str) -> tuple[str, bool]:
    """A tidy transcript's moves without trailing results, and whether it ends in a forfeit."""
    # A result is short, and a search of the whole of a long line would be quadratic.
    while result := _RESULT.search(text, max(0, len(text) - 40)):
        text = text[: result.start()].rstrip(SEPARATORS)
    return text.removesuffix(FORFEIT).rstrip(SEPARATORS), text.endswith(FORFEIT)


def play_written(game: Game, line: list[Position], action: int, number: int) -> None:
    """Extend `line` with the move that a transcript has as its move `number`."""
    try:
        line.append(game.after(line[-1], action))
    except IllegalMoveError as error:
        raise PositionError(f"move {number}: {error}") from None


def finish(line: list[Position], forfeited: bool) -> Positions:
    """The line as an array. A forfeit ends it, with the offender still to move."""
    if forfeited and line[-1][OVER]:
        raise PositionError("a forfeit comes after the end of the game")
    if not forfeited:
        return np.array(line)
    positions = np.array([*line, line[-1]])
    positions[-1, OVER] = 1
    return positions


def ends_in_forfeit(line: Positions) -> bool:
    return len(line) > 1 and bool(line[-1, PLY] == line[-2, PLY])
