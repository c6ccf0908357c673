"""Games written as lists of square numbers. The rules tell which numbering a file uses."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sparring.core.errors import PositionError
from sparring.games.arrays import OVER
from sparring.games.notation import Notation
from sparring.games.records import replay, text_lines
from sparring.games.records.record import Draft
from sparring.games.reversegam.rules import Reversegam
from sparring.games.rules import PackedRules

_GAP = f"[{text_lines.SEPARATORS}]"
_NUMBER = r"-?\d{1,3}+(?:\.0++)?"
_LIST = re.compile(rf"[\[(]? ?({_NUMBER}(?:{_GAP}++{_NUMBER}){{2,}}+){_GAP}*+[\])]?")
_SHORT_LIST = re.compile(rf"\[({_NUMBER}(?:{_GAP}++{_NUMBER})?)\]")
_RUN = re.compile(r"(?:[1-8][1-8]){5,}+")  # Two digits to a move, with nothing between.
_COMMAS = str.maketrans(dict.fromkeys(text_lines.SEPARATORS, " "))
_SAMPLE = 200
_LAST_ZERO = "move {}: 0 may be padding or the square a1, which is legal there: pad with -1 instead"


def scan(tidied: str, is_cell: bool) -> list[int] | None:
    """Read text that holds only numbers. One or two count as a game only in a table's cell."""
    if found := _LIST.fullmatch(tidied) or (is_cell and _SHORT_LIST.fullmatch(tidied)):
        return list(map(int, re.sub(r"\.0+", "", found[1]).translate(_COMMAS).split()))
    return list(map(int, re.findall("..", tidied))) if _RUN.fullmatch(tidied) else None


class _Numbering(NamedTuple):
    name: str
    actions: dict[int, int]
    problem: str = ""  # Why the numbering cannot be used, or "" if it can.


class Renumberer:
    """Turns a file's numbers into actions, batch by batch, by the numbering that first fits."""

    def __init__(self, notation: Notation) -> None:
        self._notation, self._numbering = notation, _Numbering("", {}, "none is found yet")
        self._pads_with_zeros = False

    def __call__(self, drafts: Sequence[Draft]) -> list[Draft | PositionError]:
        if self._numbering.problem:
            self._numbering = _find_numbering(self._notation, drafts)
        self._pads_with_zeros |= any(draft.moves[-2:] == [0, 0] for draft in drafts)
        found = list(map(self._in_actions, drafts))

        # Where 0 is a square, the first of a row's last zeros may be its last move.
        rules, zero = self._notation.rules, self._numbering.actions.get(0)
        longer = {
            row: each._replace(moves=[*each.moves, zero])
            for row, (each, draft) in enumerate(zip(found, drafts, strict=True))
            if isinstance(each, Draft) and draft.moves[-1] == 0 and draft.forfeit is None
            if zero is not None and zero != rules.pass_action
        }
        _, finals, used = replay.follow(self._notation, list(longer.values()))
        for (row, draft), final, played in zip(longer.items(), finals, used, strict=True):
            if played == len(draft.moves):
                is_a_move = final[OVER] or not self._pads_with_zeros
                found[row] = draft if is_a_move else PositionError(_LAST_ZERO.format(played))
        return found

    def _in_actions(self, draft: Draft) -> Draft | PositionError:
        name, actions, problem = self._numbering
        if problem:
            return PositionError(problem)
        written = _unpadded(draft)
        try:
            return draft._replace(moves=list(map(actions.__getitem__, written)), numbered=False)
        except KeyError as unknown:
            return PositionError(
                f"move {written.index(unknown.args[0]) + 1}: {unknown} is no square, "
                f"if they are numbered {name}"
            )


def _unpadded(draft: Draft) -> Sequence[int]:
    """Strip a run of zeros, or of one negative number, from each end of the moves."""
    moves, first, end = draft.moves, 0, len(draft.moves)
    while end and draft.forfeit is None and moves[end - 1] == moves[-1] <= 0:
        end -= 1
    while first < end and moves[first] == moves[0] <= 0:
        first += 1
    return moves[first:end]


def _numberings(rules: PackedRules) -> list[_Numbering]:
    assert isinstance(rules, Reversegam)
    every, is_taken = range(rules.cells), rules.observe(rules.start()).observations.any(axis=-1)
    playable = [action for action in every if not is_taken.flat[action]]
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
    return [_Numbering(name, {-1: rules.pass_action} | each) for name, each in numberings.items()]


def _find_numbering(notation: Notation, drafts: Sequence[Draft]) -> _Numbering:
    """Find the numbering under which most moves of the first games are legal."""
    tried, no_square = [], notation.rules.action_count
    for numbering in _numberings(notation.rules):
        games = [
            Draft([numbering.actions.get(number, no_square) for number in _unpadded(draft)])
            for draft in drafts[:_SAMPLE]
        ]
        lengths = replay.follow(notation, games).plies.lengths
        is_whole = all(n >= len(game.moves) for n, game in zip(lengths, games, strict=True))
        tried.append((int(lengths.sum()), is_whole, games, numbering))
    most, is_whole, games, best = max(tried, key=lambda each: each[0])
    if not most:
        return best._replace(
            problem="no numbering of the squares makes the first number a legal move"
        )
    for _, is_rival, other_games, rival in tried:
        if is_whole and is_rival and other_games != games:
            return best._replace(
                problem=f"the squares may be numbered {best.name} or {rival.name}, and the games "
                "are legal either way: write them as in f5d6"
            )
    return best
