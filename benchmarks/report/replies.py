"""The counts of a language model's replies, which results carry, and their table."""

from collections.abc import Iterable
from dataclasses import dataclass

from sparring.benchmarks.report.display import Block, Table, percent
from sparring.core.public import public_type
from sparring.games.records.record import Reply

COUNTED = (
    "moves",
    "total",
    "unread",
    "illegal",
    "replaced",
    "input_tokens",
    "output_tokens",
    "uncounted",
)
_COLUMNS = [
    "moves",
    "replies",
    "unread %",
    "illegal %",
    "replaced",
    "tokens in",
    "tokens out",
    "prompt",
]


@public_type
@dataclass(frozen=True)
class ReplyCounts:
    """How a language model answered, in a match or a grade.

    A reply that was used again, or came from a cache, counts each time that it was used.

    Attributes:
        moves: For how many moves it was asked. It is not asked for a forced one.
        total: How many replies it gave, with those to retries.
        unread: How many of them were cut off or refused, or named no single move.
        illegal: How many named an illegal move.
        replaced: How many moves were played at random for it, after bad replies.
        input_tokens: The tokens of the prompts, as far as they were reported.
        output_tokens: The tokens of the replies and their reasoning, likewise.
        prompt_version: The version of the prompts' wording, with any options.
        unread_rate: `unread / total`.
        illegal_rate: `illegal / total`.
        uncounted: How many replies came without their counts of tokens. If any did, the two sums
            are only lower bounds, and reports mark them so.

    Examples:
        >>> model = sparring.text_policy(lambda prompt: "Hmm.", retries=1)
        >>> counts = sparring.match("race-to-21", model, "random", games=2).replies
        >>> counts.moves, counts.total, counts.unread_rate, counts.prompt_version
        (2, 4, 1.0, '1')
    """

    moves: int
    total: int
    unread: int
    illegal: int
    replaced: int
    input_tokens: int
    output_tokens: int
    prompt_version: str
    unread_rate: float = 0.0
    illegal_rate: float = 0.0
    uncounted: int = 0

    def __post_init__(self) -> None:
        total = max(self.total, 1)
        vars(self).update(unread_rate=self.unread / total, illegal_rate=self.illegal / total)


def count_replies(replies: Iterable[Reply]) -> ReplyCounts | None:
    """Count one agent's replies, or return None if there are none."""
    return summed(
        ReplyCounts(
            moves=each.attempt == 1,
            total=1,
            unread=each.verdict == "unread",
            illegal=each.verdict == "illegal",
            replaced=each.replaced,
            input_tokens=each.input_tokens,
            output_tokens=each.output_tokens,
            prompt_version=each.prompt_version,
            uncounted=not (each.input_tokens and (each.output_tokens or not each.text)),
        )
        for each in replies
    )


def summed(parts: Iterable[ReplyCounts | None]) -> ReplyCounts | None:
    """Add up one agent's counts, or return None if there are none."""
    if not (listed := list(filter(None, parts))):
        return None
    totals = {name: sum(getattr(each, name) for each in listed) for name in COUNTED}
    return ReplyCounts(**totals, prompt_version=listed[0].prompt_version)


def reply_blocks(counts: Iterable[tuple[str, ReplyCounts | None]]) -> list[Block]:
    """Make a table with the totals of each agent that has any replies."""
    totals = dict[str, ReplyCounts]()
    for name, each in counts:
        if total := summed([totals.get(name), each]):
            totals[name] = total
    if len(totals) == 1:  # A model's name is long, and would push its figures off the screen.
        ((name, total),) = totals.items()
        return ["", f"The replies of {name}:", Table(_COLUMNS, [_cells(total)], words=())]
    rows = [[name, *_cells(each)] for name, each in totals.items()]
    return ["", Table(["replies of", *_COLUMNS], rows)] if rows else []


def _cells(counts: ReplyCounts) -> list[str]:
    tokens, at_least = (counts.input_tokens, counts.output_tokens), "≥" * bool(counts.uncounted)
    return [
        f"{counts.moves:,}",
        f"{counts.total:,}",
        percent(counts.unread_rate),
        percent(counts.illegal_rate),
        f"{counts.replaced:,}",
        *(f"{at_least}{n:,}" if n else "-" for n in tokens),
        counts.prompt_version,
    ]
