"""The fields of results that releases left out of their JSON, or that 0.1.0 did not have."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparring.benchmarks.reports.grades import Grade
from sparring.benchmarks.reports.result import registered_game, spec_of
from sparring.benchmarks.reports.reviews import GameReview, Review
from sparring.benchmarks.reports.solutions import Solution
from sparring.envs.arrays import Floats
from sparring.envs.game import Game
from sparring.perfect_play import evaluate


def with_fields_since_added(kind: type, old: dict[str, Any]) -> dict[str, Any]:
    """They are worked out again from the game. One that is not registered here leaves gaps."""
    if kind not in (Grade, Review, Solution) or "game" not in old:
        return old
    game, unit = registered_game(old["game"]), spec_of(old["game"]).unit
    if not game and (old.get("discs_lost") is not None or abs(old.get("value", 0)) > 1):
        unit = "points"
    if kind is Grade:
        return {"unit": unit, "scores": _scores(game, list(old.get("choices", ())))} | old
    if kind is Solution:
        return {"unit": unit, "action_values": _action_values(game, old.get("scores"))} | old
    if game and "games" in old:
        old = old | {"games": tuple(_with_forfeit(game, each) for each in old["games"])}
    return {"unit": unit} | old


def _with_forfeit(game: Game, review: GameReview) -> GameReview:
    """Only the count of pieces tells a forfeit from a game that began in a set-up position."""
    if review.discs is None or review.winner is None or review._record(game):
        return review
    forfeited = replace(review, forfeit=True)
    return forfeited if forfeited._record(game) else review


def _scores(game: Game | None, positions: list[str]) -> dict[str, dict[str, int]]:
    if not (game and positions and game.spec.tabulates_choices):
        return {}
    values = evaluate(game, game.parse(positions)).action_values
    return {
        position: {game.notation.action_name(a): int(v) for a, v in enumerate(row) if ~np.isnan(v)}
        for position, row in zip(positions, values, strict=True)
    }


def _action_values(game: Game | None, scores: dict[str, int] | None) -> Floats | None:
    if not game or scores is None:
        return None
    values = np.full(game.action_count, np.nan)
    values[list(map(game.notation.read_action, scores))] = list(scores.values())
    return values
