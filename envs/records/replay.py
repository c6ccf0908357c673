"""Replaying many written games side by side: to check them, and to get their positions."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.core.errors import SparringError
from sparring.envs.arrays import OVER, RESIGN, Actions, Flags, Ints, Positions, players
from sparring.envs.notation import Notation
from sparring.envs.records.record import Draft, GameRecord

BATCH = 4096
"""So many games at once keep the arrays small, and NumPy's overhead slight."""


class Plies(NamedTuple):
    """Every move of some games, game after game."""

    positions: Positions  # Before the move.
    actions: Actions
    lengths: Ints  # For each game.


class _Followed(NamedTuple):
    plies: Plies
    finals: Positions
    stuck: Flags  # Which games have a move that cannot be played.


def plies_of(notation: Notation, records: Sequence[GameRecord]) -> Plies:
    """The legal moves of sound records."""
    return _follow(notation, _as_drafts(records)).plies


def each_along(
    notation: Notation, records: Sequence[GameRecord]
) -> Iterator[tuple[GameRecord, Positions]]:
    """Each record, with what `Notation.replay` gives for it."""
    for first in range(0, len(records), BATCH):
        batch = records[first : first + BATCH]
        plies, finals, _ = _follow(notation, _as_drafts(batch))
        along = np.insert(plies.positions, plies.lengths.cumsum(), finals, axis=0)
        yield from zip(batch, np.split(along, (plies.lengths + 1).cumsum()[:-1]), strict=True)


def legal_lengths(notation: Notation, drafts: Sequence[Draft]) -> Ints:
    """How many plies of each can be played."""
    return _follow(notation, drafts).plies.lengths


def check(
    notation: Notation, drafts: Sequence[Draft], numbers: Sequence[int]
) -> list[GameRecord | SparringError]:
    """Each draft as a record with its passes put in, or else what is wrong with it."""
    rules, (plies, finals, stuck) = notation.rules, _follow(notation, drafts)
    over, discs = finals[:, OVER] == 1, rules.piece_counts(finals)
    leads = np.zeros(len(drafts), np.int64)
    leads[over] = rules.margins(finals[over]) * (1 - 2 * players(finals[over]))
    must_pass = np.zeros(len(drafts), np.bool_)
    if rules.pass_action is not None:
        must_pass = rules.legal(finals)[:, rules.pass_action] & (plies.lengths > 0)

    checked, remaining = list[GameRecord | SparringError](), iter(plies.actions.tolist())
    counts = [None] * len(drafts) if discs is None else map(tuple, discs.tolist())
    facts = (each.tolist() for each in (plies.lengths, stuck, over, leads, must_pass))
    for draft, number, count, length, is_stuck, finished, lead, passes, mover in zip(
        drafts, numbers, counts, *facts, players(finals).tolist(), strict=True
    ):
        actions, awarded = tuple(itertools.islice(remaining, length)), None
        if is_stuck or (finished and draft.forfeit is not None):
            checked.append(_complaint(notation, draft))
            continue
        if draft.forfeit is not None:
            is_legal = passes and draft.forfeit == rules.pass_action
            actions, lead = (*actions, RESIGN if is_legal else draft.forfeit), 2 * mover - 1
        elif not finished:
            # One that stops before a forced pass means the same as one that writes it.
            actions += (rules.pass_action,) if passes else ()
            awarded = draft.awarded(count)
            lead = awarded or 0
        checked.append(
            GameRecord(
                game=rules.name,
                actions=actions,
                start=draft.start,
                finished=finished or draft.forfeit is not None,
                winner=None if lead == 0 else int(lead < 0),
                forfeit=draft.forfeit is not None,
                discs=count,
                players=draft.players,
                number=number,
                awarded=awarded,
            )
        )
    return checked


def _as_drafts(records: Sequence[GameRecord]) -> list[Draft]:
    return [Draft(each.played_actions, each.start) for each in records]


def _complaint(notation: Notation, draft: Draft) -> SparringError:
    try:
        notation.record_from(draft)
    except SparringError as error:
        return error.with_traceback(None)
    raise AssertionError("a game that is stuck in a batch is stuck alone too")


def _follow(notation: Notation, drafts: Sequence[Draft]) -> _Followed:
    rules, counts = notation.rules, np.array([len(draft.moves) for draft in drafts], np.int64)
    written = np.fromiter(itertools.chain.from_iterable(draft.moves for draft in drafts), np.int64)
    finals, stuck, ends = rules.start(len(drafts)), np.zeros(len(drafts), np.bool_), counts.cumsum()
    for row, draft in enumerate(drafts):
        if draft.start is not None:
            finals[row] = notation.set_up(draft.start)

    cursors, rows, played = ends - counts, np.flatnonzero(counts), []
    while len(rows):
        before, actions = finals.take(rows, axis=0), written[cursors[rows]]
        step, is_read = rules.step(before, actions, observe=False), np.ones(len(rows), np.bool_)
        if rules.pass_action is not None and step.forfeits.any():  # Perhaps a pass was left out.
            is_read = ~step.forfeits
            actions = np.where(is_read, actions, rules.pass_action)
            step = rules.step(before, actions, observe=False)
        was_over = before[:, OVER] == 1  # Some programs close a game with passes.
        stuck[rows] = step.forfeits | (was_over & (actions != rules.pass_action))
        moved = np.flatnonzero(~was_over & ~step.forfeits)
        played.append((rows[moved], before.take(moved, axis=0), actions[moved]))
        finals[rows[moved]] = step.positions.take(moved, axis=0)
        cursors[rows] += is_read
        rows = rows[(cursors[rows] < ends[rows]) & ~stuck[rows]]

    lengths = np.zeros(len(drafts), np.int64)
    for rows, _, _ in played:
        lengths[rows] += 1
    plies = Plies(rules.start(lengths.sum()), np.empty(lengths.sum(), np.int64), lengths)
    firsts = lengths.cumsum() - lengths
    for ply, (rows, positions, actions) in enumerate(played):
        plies.positions[firsts[rows] + ply], plies.actions[firsts[rows] + ply] = positions, actions
    return _Followed(plies, finals, stuck)
