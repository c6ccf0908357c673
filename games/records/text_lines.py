"""What lines of text share in every game: comments, trailing results and forfeits."""

import operator
import re
import unicodedata
from collections.abc import Iterator

LONGEST_LINE = 4096
FORFEIT = "forfeit"
"""This word ends a transcript if the side to move then played an illegal move."""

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
_SCORE = re.compile(r"(\d{1,9}) ?[-:] ?(\d{1,9})")
_LEAD = re.compile(r"([bwxo]?)([+-]\d{1,9}(?:\.\d+)?)")
_WINNER = re.compile(
    r"(black|white|first player|second player|[xo]) (?:wins|won)(?: by (\d{1,9}))?"
)
_DRAWS = ("1/2-1/2", "½-½", "draw", "tie", "=")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_EDITORS_MARKS = str.maketrans(
    {"\ufeff": "", "\u200b": "", "\u2013": "-", "\u2212": "-", "½": "1/2"}
)


def split(text: str) -> Iterator[str]:
    """Yield the lines one at a time, with their endings."""
    return (line[0] for line in _LINE.finditer(text))


def tidy(text: str) -> str:
    """Lower-case a line and drop its comment, and the marks that editors put in."""
    if not text.isascii():  # Full-width letters become plain ones too.
        text = unicodedata.normalize("NFKC", text.translate(_EDITORS_MARKS))
    return " ".join(COMMENT.split(text, maxsplit=1)[0].lower().split()).strip(SEPARATORS)


def split_ending(text: str) -> tuple[str, bool]:
    """Strip any result and "forfeit" from a tidy transcript, and say whether it was forfeited."""
    # A result is short, and a search of the whole of a long line would be quadratic.
    while result := _RESULT.search(text, max(0, len(text) - 40)):
        text = text[: result.start()].rstrip(SEPARATORS)
    return text.removesuffix(FORFEIT).rstrip(SEPARATORS), text.endswith(FORFEIT)


def read_result(text: str) -> tuple[int, int] | None:
    """Read two scores from a tidy result such as `33-31`, `w+4` or `draw`, or return None."""
    text = text.strip(f"{SEPARATORS}()[]")
    if text in _DRAWS:
        return 0, 0
    if found := _SCORE.fullmatch(text):
        return int(found[1]), int(found[2])
    if found := _LEAD.fullmatch(text):
        return lead(whole(float(found[2])) * (-1 if found[1] in ("w", "o") else 1))
    if found := _WINNER.fullmatch(text):
        return lead(int(found[2] or 1) * (-1 if found[1][0] in "wos" else 1))
    return None


def lead(margin: int) -> tuple[int, int]:
    """Return two scores that differ by the first player's margin."""
    return max(margin, 0), max(-margin, 0)


def whole(margin: float) -> int:
    """Drop the fraction that komi leaves in a margin. A win by half a point becomes a win by 1."""
    return int(margin) or (margin > 0) - (margin < 0)


def with_passes(moves: list[str], sides: str, first: str = "B") -> list[str]:
    """Insert a pass wherever B or W moves twice in a row. The rules check it later."""
    sides = ("W" if first == "B" else "B") + sides
    if "BB" not in sides and "WW" not in sides:
        return moves
    turns = zip(map(operator.eq, sides, sides[1:]), moves, strict=True)
    return [each for is_repeat, move in turns for each in ["pass"] * is_repeat + [move]]


def words(text: str) -> list[str]:
    return re.findall(rf"[^{SEPARATORS}]+", text)
