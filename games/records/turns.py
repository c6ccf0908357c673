"""A language model's replies in recorded games, as rows to train it on."""

import math
from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.upward_calls import Upward
from sparring.games.arrays import Position
from sparring.games.game import Game
from sparring.games.records import replay
from sparring.games.records.record import GameRecord, Reply, first_outcome


def turns_of(game: Game, records: list[GameRecord], depth: int | None) -> list[dict[str, Any]]:
    """Make the rows that `GameCollection.turns` describes."""
    rows: list[dict[str, Any]] = []
    moves: list[tuple[dict[str, Any], Position, int]] = []  # One for each legal reply.
    for record, positions in replay.with_positions(game.notation, records):
        for reply in record.replies:
            rows.append(row := _row(record, reply))
            if reply.verdict == "legal":
                moves.append((row, positions[reply.ply], record.actions[reply.ply]))
            elif depth is not None:
                row |= {"regret": 2.0 * game.rules.max_margin, "exact": True}
    if records and not rows:
        raise SparringError(
            "these games hold no replies of a language model: for other agents' moves, use arrays()"
        )
    if moves and depth is not None:
        legal, before, actions = zip(*moves, strict=True)
        evaluating = Upward.MOVE_VALUES.load()
        found = evaluating.evaluate(game, np.array(before), depth)
        table = evaluating.MoveTable(found.action_values, game.rules.max_margin)
        regrets = table.loss_of(np.array(actions))
        for row, regret, is_exact in zip(legal, regrets, found.exact, strict=True):
            row |= {"regret": float(regret), "exact": bool(is_exact)}
    return rows


def _row(record: GameRecord, reply: Reply) -> dict[str, Any]:
    moves = record.played_actions if reply.verdict == "legal" else record.actions
    if not (0 <= reply.ply < len(moves) and reply.seat in (0, 1)):
        raise SparringError(f"game {record.number} has a reply that belongs to none of its moves")
    if not reply.prompt:
        raise SparringError(
            f"game {record.number} was saved without its prompts: play it again, with the same "
            "seed and cache"
        )
    outcome = first_outcome(record) * (1 - 2 * reply.seat) + 0  # `+ 0` avoids -0.0.
    return {
        "prompt": reply.prompt,
        "reply": reply.text,
        "reasoning": reply.reasoning,
        "verdict": reply.verdict,
        "game_number": record.number,
        "ply": reply.ply,
        "player": reply.seat,
        "name": record.players[reply.seat],
        "outcome": None if math.isnan(outcome) else outcome,
        "regret": None,
        "exact": None,
    }
