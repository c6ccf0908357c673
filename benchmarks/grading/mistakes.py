"""A bad move, described for a report."""

import dataclasses

import numpy as np

from sparring.benchmarks.grading.marking import Marks
from sparring.benchmarks.results import Mistake
from sparring.envs.arrays import RESIGN, Flags, Ints, Position, players
from sparring.envs.game import Game


def costliest(game: Game, marks: Marks, row: int) -> Mistake:
    """The worst slip in a position where the agent may slip."""
    scores, legal, slips = marks.scores[row], marks.legal[row], marks.slips[row]
    action = int(min(np.flatnonzero(slips), key=lambda each: (legal[each], scores[each])))
    found = describe(
        game, marks.positions[row], scores, legal, action, min(1.0, float(slips.sum()))
    )
    return (
        dataclasses.replace(found, action=RESIGN, move="resign") if marks.resigned[row] else found
    )


def describe(
    game: Game, position: Position, scores: Ints, legal: Flags, action: int, chance: float = 1.0
) -> Mistake:
    best = np.flatnonzero(legal & (scores == scores.max())).tolist()
    return Mistake(
        position=game.notation.format(position),
        board=game.renderer.text(position),
        mover=game.notation.sides[players(position[None])[0]],
        action=action,
        move=game.notation.action_name(action),
        illegal=not legal[action],
        chance=chance,
        best_actions=tuple(best),
        best_moves=tuple(map(game.notation.action_name, best)),
        best_score=int(scores.max()),
        score=int(scores[action]),
        cost=int(scores.max() - scores[action]),
    )
