"""The one checker of moves. It replays many written games side by side."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sparring.core.errors import PositionError
from sparring.games.arrays import (
    OVER,
    RESIGN,
    Actions,
    Ints,
    Position,
    Positions,
    any_true,
    players,
)
from sparring.games.records.record import Draft, GameRecord
from sparring.games.rules import PackedRules

BATCH = 4096
"""Games are replayed this many at a time, which keeps arrays small and NumPy's overhead slight."""


class _Notation(Protocol):
    @property
    def rules(self) -> PackedRules: ...

    def set_up(self, formatted: str) -> Position: ...

    def explain_illegal(self, position: Position, action: int) -> str: ...


class Plies(NamedTuple):
    """Every move of some games, game after game."""

    positions: Positions  # Before the move.
    actions: Actions
    lengths: Ints  # For each game.


class Followed(NamedTuple):
    """Games that were played as far as they are legal."""

    plies: Plies
    finals: Positions
    used: Ints  # How many of each game's written moves were played.


def plies_of(notation: _Notation, records: Sequence[GameRecord]) -> Plies:
    """Replay valid records, and return all their moves but forfeits."""
    return follow(notation, _as_drafts(records), along=True).plies


def with_positions(
    notation: _Notation, records: Sequence[GameRecord]
) -> Iterator[tuple[GameRecord, Positions]]:
    """Yield each record with its positions, as `Notation.replay` gives them, but in batches."""
    for first in range(0, len(records), BATCH):
        batch = records[first : first + BATCH]
        plies, finals, _ = follow(notation, _as_drafts(batch), along=True)
        along = np.insert(plies.positions, plies.lengths.cumsum(), finals, axis=0)
        yield from zip(batch, np.split(along, (plies.lengths + 1).cumsum()[:-1]), strict=True)


def check(
    notation: _Notation, drafts: Sequence[Draft], numbers: Sequence[int]
) -> list[GameRecord | PositionError]:
    """Check a file's games. A game that stops before a forced pass gets that pass."""
    rules, followed = notation.rules, follow(notation, drafts)
    last_passes = None
    if rules.pass_action is not None:
        must_pass = rules.legal(followed.finals)[:, rules.pass_action]
        last_passes = (must_pass & (followed.used > 0)).tolist()
    return list(judge(notation, drafts, numbers, followed, last_passes))


def judge(
    notation: _Notation,
    drafts: Sequence[Draft],
    numbers: Sequence[int],
    followed: Followed,
    last_passes: Sequence[bool] | None = None,
) -> Iterator[GameRecord | PositionError]:
    """Yield each draft as a record with its passes put in, or else as an error."""
    rules, (plies, finals, used) = notation.rules, followed
    over, pieces = finals[:, OVER] == 1, rules.piece_counts(finals)
    margins = rules.final_margins(finals)
    counts = [None] * len(drafts) if pieces is None else map(tuple, pieces.tolist())
    facts = (each.tolist() for each in (plies.lengths, used, over, margins, players(finals)))
    every, end = plies.actions.tolist(), 0
    shared = functools.cache(lambda pair: pair)  # Sharing equal pairs saves a fifth of the memory.
    for row, (draft, number, count, length, played, is_over, margin, mover) in enumerate(
        zip(drafts, numbers, counts, *facts, strict=True)
    ):
        actions, awarded, end = tuple(every[end : end + length]), None, end + length
        if played < len(draft.moves) and (fault := _fault(notation, draft, played, finals[row])):
            yield fault
            continue
        if is_over and draft.forfeit is not None:
            yield PositionError("a forfeit comes after the end of the game")
            continue
        passes, lead = last_passes and last_passes[row], margin * (1 - 2 * mover)
        if draft.forfeit is not None:
            is_legal = passes and draft.forfeit == rules.pass_action
            actions, lead = (*actions, RESIGN if is_legal else draft.forfeit), 2 * mover - 1
        elif not is_over:
            actions += (rules.pass_action,) if passes else ()
            awarded = draft.awarded(count)
            lead = awarded or 0
        elif draft.overrules and draft.result:
            given = draft.result[0] - draft.result[1]
            awarded, lead = (None, lead) if np.sign(given) == np.sign(lead) else (given, given)
        yield GameRecord(
            game=rules.name,
            actions=actions,
            start=draft.start,
            finished=is_over or draft.forfeit is not None,
            winner=None if lead == 0 else int(lead < 0),
            forfeit=draft.forfeit is not None,
            discs=shared(count),
            players=shared(draft.players),
            number=number,
            awarded=awarded,
            dealt=min(draft.dealt, len(actions) - (draft.forfeit is not None)),
            replies=draft.replies,
        )


def follow(notation: _Notation, drafts: Sequence[Draft], *, along: bool = False) -> Followed:
    """Play each game until it ends, runs out of moves, or comes to one that is illegal.

    The position before each move is kept only if `along` is true.
    """
    rules, counts = notation.rules, np.array([len(draft.moves) for draft in drafts], np.int64)
    written = np.fromiter(itertools.chain.from_iterable(draft.moves for draft in drafts), np.int64)
    may_skip_passes = np.array([not draft.is_strict for draft in drafts], np.bool_)
    finals = starts(notation, [draft.start for draft in drafts])
    ends, unplayed = counts.cumsum(), counts.copy()

    rows = ((counts > 0) & (finals[:, OVER] == 0)).nonzero()[0]
    positions, cursors, ends = finals[rows], (ends - counts)[rows], ends[rows]
    played = [(rows[:0], positions[:0], written[:0])]
    while len(rows):
        actions = written[cursors]
        step = rules.step(positions, actions, observe=False)
        cursors += 1
        if any_true(step.forfeits):
            cursors -= step.forfeits
            if rules.pass_action is not None:  # Perhaps a pass was left out.
                actions[step.forfeits & may_skip_passes[rows]] = rules.pass_action
                step = rules.step(positions, actions, observe=False)
            step.positions[step.forfeits] = positions[step.forfeits]
            moved = (~step.forfeits).nonzero()[0]
            played.append((rows[moved], positions.take(moved, axis=0), actions[moved]))
        else:
            played.append((rows, positions, actions))
        positions = step.positions
        if any_true(stops := step.over | (cursors == ends)):
            finals[rows[stops]], unplayed[rows[stops]] = positions[stops], (ends - cursors)[stops]
            going = (~stops).nonzero()[0]
            rows, cursors, ends = rows[going], cursors[going], ends[going]
            positions = positions.take(going, axis=0)

    row_sets, befores, moves = zip(*played, strict=True)
    games, actions = np.concatenate(row_sets), np.concatenate(moves)
    order, lengths = games.argsort(kind="stable"), np.bincount(games, minlength=len(drafts))
    positions = np.concatenate(befores).take(order, axis=0) if along else befores[0]
    return Followed(Plies(positions, actions[order], lengths), finals, counts - unplayed)


def starts(notation: _Notation, written: Sequence[str | None]) -> Positions:
    """Turn each `GameRecord.start` into a position."""
    positions = notation.rules.start(len(written))
    for row, start in enumerate(written):
        if start is not None:
            positions[row] = notation.set_up(start)
    return positions


def _as_drafts(records: Sequence[GameRecord]) -> list[Draft]:
    return [Draft(each.played_actions, each.start) for each in records]


def _fault(notation: _Notation, draft: Draft, played: int, final: Position) -> PositionError | None:
    """Explain the first unplayed move, but allow the passes that some programs add at the end."""
    for number, move in enumerate(draft.moves[played:], played + 1):
        if draft.is_strict or not final[OVER] or move != notation.rules.pass_action:
            return PositionError(f"move {number}: {notation.explain_illegal(final, move)}")
    return None
