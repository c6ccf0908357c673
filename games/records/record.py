"""The one record of a game, whether it was played here or read from text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from sparring.core.public import public, public_type
from sparring.core.upward_calls import Upward

Verdict: TypeAlias = Literal["legal", "illegal", "unread"]


@public_type
@dataclass(frozen=True, kw_only=True)
class Reply:
    """What a language model said when it was asked for a move.

    Attributes:
        ply: The index of that move in its game's `actions`.
        seat: The seat that was asked.
        attempt: 1 for the first reply for that move, and more for those to retries.
        verdict: "legal" or "illegal", for the move that it named; or "unread", if it was cut off
            or refused, or named no single move.
        replaced: Whether it was the last try, and a random move was played in its place.
        input_tokens: The tokens of the prompt; 0 if the model does not report them.
        output_tokens: The tokens of the reply; 0 if the model does not report them.
        prompt_version: The version of the prompt's wording, with any options.
        prompt: What it was asked. It is empty in a file that was saved before prompts were kept.
        text: The whole reply, with any tool calls written into it.
        reasoning: Its thinking, if that came apart from the reply.
        refusal: Why the model or its server declined to answer, if either did.

    Examples:
        >>> model = sparring.text_policy(lambda prompt: "Final answer: 2")
        >>> reply = sparring.play_games("race-to-21", model, "random", games=2)[1].replies[0]
        >>> reply.ply, reply.seat, reply.verdict, reply.text
        (1, 1, 'legal', 'Final answer: 2')
    """

    ply: int = 0
    seat: int = 0
    attempt: int = 1
    verdict: Verdict = "legal"
    replaced: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    prompt_version: str = ""
    prompt: str = field(default="", repr=False)
    text: str = ""
    reasoning: str = ""
    refusal: str = ""


Replies: TypeAlias = tuple[Reply, ...]


@public
@dataclass(frozen=True, kw_only=True)
class GameRecord:
    """One game, as it was played here or read from a file.

    A seat is 0 for the first player and 1 for the second.

    Attributes:
        actions: Every action in order, passes included. After a forfeit the last is the illegal
            action, or -2 for a resignation or an unread reply.
        start: The set-up position in which it began, as `Game.format` writes it; None for the
            game's usual start.
        finished: Whether it was played to its end or forfeited.
        winner: The winner's seat; None for a draw, or if there is no result.
        forfeit: Whether it ended with an illegal action or a resignation.
        discs: Each seat's count of pieces at the end; None in a game that keeps no count.
        players: Each seat's name; empty if it is not known.
        number: Its place in its match or file, from 1.
        awarded: The first player's margin as a file gives it, where the board does not decide:
            the game stops early, or komi or the clock made another winner. It is 1 or -1 if only
            the winner is known, and None in any other game.
        dealt: How many of its first actions were an opening that neither player chose. It plays
            no part when records are compared.
        game: The game's name.
        replies: Each `Reply` of a player that is a language model, in order. They play no part
            when records are compared.

    Examples:
        >>> record = sparring.play_games("race-to-21", "optimal", "random", games=2)[1]
        >>> record.players, record.winner, record.finished
        (('random', 'optimal'), 1, True)
    """

    actions: tuple[int, ...]
    start: str | None = None
    finished: bool = True
    winner: int | None = None
    forfeit: bool = False
    discs: tuple[int, int] | None = None
    players: tuple[str, str] = ("", "")
    number: int = 1
    awarded: int | None = None
    dealt: int = field(default=0, compare=False)
    game: str = field(default="", compare=False, repr=False)
    replies: Replies = field(default=(), compare=False, repr=False)

    @property
    def played_actions(self) -> tuple[int, ...]:
        """The actions that changed the board: all but a forfeit."""
        return self.actions[:-1] if self.forfeit else self.actions

    @property
    def ended_unread(self) -> bool:
        """Whether it was forfeited by a language model's reply that could not be read."""
        last = self.replies[-1] if self.forfeit and self.replies else None
        return bool(last and last.verdict == "unread" and last.ply == len(self.actions) - 1)

    def _repr_html_(self) -> str | None:
        frame: str | None = Upward.VIEWER.load().record_in_frame(self)
        return frame


def first_outcome(record: GameRecord) -> float:
    """The first player's result: 1, 0 or -1, or NaN if the game has none."""
    if record.winner is None:
        return 0.0 if record.finished or record.awarded == 0 else math.nan
    return 1.0 - 2 * record.winner


class Draft(NamedTuple):
    """A game as it is written, not yet checked against the rules. Passes may be left out."""

    moves: Sequence[int]
    start: str | None = None
    forfeit: int | None = None  # The action that forfeited the game, after the moves.
    players: tuple[str, str] = ("", "")
    result: tuple[int, int] | None = None  # Each side's score, or else 0 and the winner's lead.
    numbered: bool = False  # The moves are in a numbering that is yet to be found.
    is_strict: bool = False  # No pass may be left out, as in a list of actions.
    dealt: int = 0
    overrules: bool = False  # The result holds even if the board has another winner.
    result_cell: str = ""  # A table's result, whose meaning only the whole column tells.
    replies: Replies = ()

    def awarded(self, pieces: tuple[int, ...] | None) -> int | None:
        """Return the first player's margin, unless the result only counts the `pieces` so far."""
        return None if not self.result or self.result == pieces else self.result[0] - self.result[1]
