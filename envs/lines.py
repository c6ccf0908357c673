"""What lines of text share in every game: comments, trailing results and forfeits."""

import re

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


def words(text: str) -> list[str]:
    return re.findall(rf"[^{SEPARATORS}]+", text)
