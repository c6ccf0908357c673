"""Games written as lists of square numbers. The rules tell which numbering a file uses."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sparring.core.errors import PositionError
from sparring.envs import lines
from sparring.envs.notation import Notation
from sparring.envs.records import replay
from sparring.envs.records.record import Draft
from sparring.envs.reversegam.notation import ReversegamNotation

_GAP = f"[{lines.SEPARATORS}]"
_LIST = re.compile(rf"[\[(]? ?(-?\d{{1,3}}+(?:{_GAP}++-?\d{{1,3}}+){{2,}}+){_GAP}*+[\])]?")
_RUN = re.compile(r"(?:[1-8][1-8]){5,}+")  # Two digits to a move, with nothing between.
_COMMAS = str.maketrans(dict.fromkeys(lines.SEPARATORS, " "))
_SAMPLE = 200


def scan(notation: Notation, tidied: str) -> list[int] | None:
    """The numbers, if that is all that the text holds."""
    if not isinstance(notation, ReversegamNotation):
        return None
    if found := _LIST.fullmatch(tidied):
        return list(map(int, found[1].translate(_COMMAS).split()))
    return list(map(int, re.findall("..", tidied))) if _RUN.fullmatch(tidied) else None


class Numbering(NamedTuple):
    name: str
    actions: dict[int, int]
    doubt: str = ""  # Why it cannot be used, if so.

    def apply(self, draft: Draft) -> Draft:
        if self.doubt:
            raise PositionError(self.doubt)
        try:
            moves = list(map(self.actions.__getitem__, draft.moves))
        except KeyError as stranger:
            raise PositionError(
                f"move {list(draft.moves).index(stranger.args[0]) + 1}: {stranger} is no square, "
                f"if they are numbered {self.name}"
            ) from None
        return draft._replace(moves=moves, numbered=False)


def _numberings(notation: ReversegamNotation) -> list[Numbering]:
    rules = notation.rules
    every = range(rules.cells)
    playable = [a for a in every if notation.cells(rules.start()[0])[a] == "-"]
    two_digits = {10 * (a // rules.columns) + a % rules.columns: a for a in every}
    numberings = {
        "along the rows from 0": dict(enumerate([*every, rules.pass_action])),
        "along the rows from 1": dict(enumerate([rules.pass_action, *every, rules.pass_action])),
        "by row and column from 11": {0: rules.pass_action}
        | {n + 11: a for n, a in two_digits.items()},
        "by row and column from 00": two_digits,
        "from 0 without the centre": dict(enumerate([*playable, rules.pass_action])),
        "from 1 without the centre": dict(enumerate([rules.pass_action, *playable])),
    }
    return [Numbering(name, {-1: rules.pass_action} | each) for name, each in numberings.items()]


def find_numbering(notation: Notation, drafts: Sequence[Draft]) -> Numbering:
    """The one under which most of the first games' moves are legal."""
    assert isinstance(notation, ReversegamNotation)
    tried, no_square = [], notation.rules.action_count
    for numbering in _numberings(notation):
        games = [
            Draft([numbering.actions.get(number, no_square) for number in draft.moves])
            for draft in drafts[:_SAMPLE]
        ]
        lengths = replay.follow(notation, games).plies.lengths
        is_whole = all(n >= len(game.moves) for n, game in zip(lengths, games, strict=True))
        tried.append((int(lengths.sum()), is_whole, games, numbering))
    most, is_whole, games, best = max(tried, key=lambda each: each[0])
    if not most:
        return best._replace(
            doubt="no numbering of the squares makes the first number a legal move"
        )
    for _, is_rival, other_games, rival in tried:
        if is_whole and is_rival and other_games != games:
            return best._replace(
                doubt=f"the squares may be numbered {best.name} or {rival.name}, and the games are "
                "legal either way: write them as in f5d6"
            )
    return best
