"""Results that earlier releases stored, as JSON or as pickles, and what those left out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparring.agents.search.move_values import USUAL_DEPTH, evaluate
from sparring.benchmarks.grade.result import Grade
from sparring.benchmarks.league.result import BenchResult, TournamentResult
from sparring.benchmarks.report.plain_data import field_types, required_fields
from sparring.benchmarks.report.result import registered_game, spec_of
from sparring.benchmarks.review.result import GameReview, Review
from sparring.benchmarks.solve import Solution
from sparring.games.arrays import Floats
from sparring.games.game import Game


def kind_of(data: dict[str, Any], kinds: Sequence[type]) -> type | None:
    """Guess a result's class from its keys, since JSON named no kind up to 0.3.0."""
    keys = set(data)
    kind = min(kinds, key=lambda it: (len(keys - {*field_types(it)}), len(required_fields(it))))
    required = required_fields(kind)
    return kind if 2 * len(keys.intersection(required)) > len(required) else None


def all_fields(kind: type, old: dict[str, Any]) -> dict[str, Any]:
    """Add the newer fields to the stored ones. Some can be worked out only for a known game."""
    if kind in (BenchResult, TournamentResult) and any(it.stored for it in old.get("ratings", ())):
        return {"ladder_version": 1} | old  # There was only one ladder, which no result named.
    if kind not in (Grade, Review, Solution) or "game" not in old:
        return old
    if old.keys() >= set(required_fields(kind)):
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
    """Mark a forfeit. Only the count of pieces tells one from a game with a set-up start."""
    if review.discs is None or review.winner is None or review._record(game):
        return review
    forfeited = replace(review, forfeit=True)
    return forfeited if forfeited._record(game) else review


def _scores(game: Game | None, positions: list[str]) -> dict[str, dict[str, int]]:
    if not (game and positions and game.spec.tabulates_choices):
        return {}
    values = evaluate(game, game.notation.check(positions)[1], USUAL_DEPTH).action_values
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
