"""A game as the page holds it: a row for the list, and all the rest compressed.

So the page opens as soon as its list is read, and unpacks a game only to show it.
"""

import base64
import itertools
import json
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sparring.benchmarks.viewer.analysis import Analysis
from sparring.games.arrays import RESIGN, Flags, Ints, Positions, players
from sparring.games.game import Game
from sparring.games.records import replay
from sparring.games.records.record import GameRecord

_FORFEITS = {
    "unread": "by forfeit (an unread reply)",
    "illegal": "by forfeit (an illegal move)",
    "resigns": "by resignation",
}
_BATCH = 100  # Games that are replayed together. A page may be full after a few long ones.


class Entry(NamedTuple):
    """A game of the page, or a mistake, which is a game of one move."""

    record: GameRecord  # Its moves must have been checked.
    analysis: Analysis | None = None
    summary: tuple[str, ...] = ()  # The lines of a mistake's row, in place of the players.


def as_data(game: Game, entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    """Convert each entry, lazily, to the `Entry` of static/types.d.ts."""
    waiting = iter(entries)
    while batch := list(itertools.islice(waiting, _BATCH)):
        replayed = replay.with_positions(game.notation, [each.record for each in batch])
        for entry, (_, positions) in zip(batch, replayed, strict=True):
            yield _entry(game, entry, positions)


def _entry(game: Game, entry: Entry, positions: Positions) -> dict[str, Any]:
    (record, analysis, summary), rules = entry, game.rules
    margin = abs(record.awarded or int(rules.final_margins(positions[-1:])[0]))
    if record.forfeit:  # A forfeit is a move of its own, which leaves the board as it was.
        positions = np.concatenate([positions, positions[-1:]])
    legal, movers = rules.legal(positions), players(positions)
    movers[-1] ^= record.forfeit
    legal[-1] &= not record.forfeit
    detail = _detail(game, record, positions, legal) | {"movers": movers.tolist()}
    if analysis:
        side = int(movers[0]) if summary else 0  # A grade speaks for its agent, in either seat.
        detail["analysis"] = analysis.as_data(
            record.actions, legal, movers, side, game.spec.clear_lead
        )
    written = json.dumps(detail, separators=(",", ":"), allow_nan=False)
    return {
        "number": record.number,
        "players": [n or side for n, side in zip(record.players, game.notation.sides, strict=True)],
        "winner": record.winner,
        "ending": _ending(record),
        "counts": record.discs,
        "margin": margin,
        "length": len(record.actions),
        "worst": analysis and analysis.worst(movers),
        "summary": summary,
        "packed": base64.b64encode(zlib.compress(written.encode())).decode(),
    }


def _detail(game: Game, record: GameRecord, positions: Positions, legal: Flags) -> dict[str, Any]:
    scene, counts = game.renderer.scene(positions), game.rules.piece_counts(positions)
    targets = np.full(legal.shape, -1) if scene.targets is None else scene.targets
    actions = [each if 0 <= each < game.action_count else None for each in record.actions]
    return {
        "scene": {
            "kind": scene.kind,
            "frames": scene.frames,
            "columns": scene.columns,
            "columnNames": scene.column_names,
            "rowNames": scene.row_names,
            "numberedFrom": scene.numbered_from,
            "captions": scene.captions,
            "movesInWords": scene.moves_in_words,
        },
        "actions": actions,
        "playedCells": [-1 if a is None else int(targets[n, a]) for n, a in enumerate(actions)],
        "legal": _by_position(legal.nonzero()[1], legal),
        "legalCells": _by_position(targets[legal], legal),
        "counts": None if counts is None else counts.tolist(),
        "start": record.start,
        "dealt": record.dealt,
        "forfeit": _forfeit(record) if record.forfeit else None,
        "replies": [
            {
                name: getattr(reply, name)
                for name in ("ply", "verdict", "replaced", "text", "reasoning", "refusal")
            }
            for reply in record.replies
        ],
    }


def _by_position(values: Ints, legal: Flags) -> list[list[int]]:
    """Split values, one for each legal action, into a list for each position."""
    listed, ends = values.tolist(), legal.sum(axis=1).cumsum().tolist()
    return [listed[first:end] for first, end in itertools.pairwise([0, *ends])]


def _forfeit(record: GameRecord) -> str:
    if record.ended_unread:
        return "unread"
    return "resigns" if record.actions[-1] == RESIGN else "illegal"


def _ending(record: GameRecord) -> str:
    """Say how the game ended, unless it was played out on the board."""
    if record.forfeit:
        return _FORFEITS[_forfeit(record)]
    if record.awarded is not None:
        return "as its file says"
    return "" if record.finished else "unfinished"
