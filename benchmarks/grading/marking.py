"""Marking an agent's choices against perfect play, position by position."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparring.benchmarks.grading.exploitability import choice_odds
from sparring.benchmarks.solving.positions import solver_for
from sparring.core.keys import Keys, numbered_keys
from sparring.envs.playout import play_out, random_openings
from sparring.envs.rules import (
    Actions,
    Agent,
    Flags,
    Floats,
    Game,
    Ints,
    Position,
    Positions,
    evenly,
    move_keys,
    players,
)


@dataclass(frozen=True)
class Mistake:
    """A move that gave up a win or a draw, or was illegal. Scores are margins for the mover."""

    position: str
    board: str
    mover: str
    action: int
    move: str
    illegal: bool
    chance: float  # That the agent makes a mistake here: below 1 if it breaks ties at random.
    best_actions: tuple[int, ...]
    best_moves: tuple[str, ...]
    best_score: int
    score: int
    cost: int


class Marks(NamedTuple):
    """One entry for each position. Chances and losses are means over the agent's choices."""

    positions: Positions
    groups: Ints  # The game or line that it came from.
    decisive: Flags
    has_choice: Flags
    kept: Floats  # The chance of keeping the win, draw or loss.
    lost: Floats  # Margin given away.
    random_kept: Floats
    random_lost: Floats
    illegal: Floats
    varied: Flags  # Probing got different answers.
    odds: Floats  # (n, action_count) for Race, which plots them; else (n, 0).


class Sheet(NamedTuple):
    marks: Marks
    mistakes: list[Mistake]
    early_illegal: int  # Illegal moves in the agent's games before the marked part.


def mark(agent: Agent, positions: Positions, groups: Ints, keys: Keys, probes: int | None) -> Sheet:
    game, solver = agent.game, solver_for(agent.game)
    legal = game.legal(positions)
    odds, declared = (
        choice_odds(agent, positions, keys, probes) if len(legal) else (np.zeros(legal.shape), True)
    )
    scores = solver.run(lambda: solver.scores(positions))
    best = scores.max(axis=1, keepdims=True)
    keeps, losses = legal & (np.sign(scores) == np.sign(best)), best - scores
    slips = np.where(keeps, 0, odds)
    marks = Marks(
        positions=positions,
        groups=groups,
        decisive=(legal & ~keeps).any(axis=1),
        has_choice=(legal.sum(axis=1) > 1) | (slips > 0).any(axis=1),
        kept=np.clip(1 - slips.sum(axis=1), 0, 1),
        lost=(odds * losses).sum(axis=1),
        random_kept=(evenly(legal) * keeps).sum(axis=1),
        random_lost=(evenly(legal) * losses).sum(axis=1),
        illegal=(odds * ~legal).sum(axis=1),
        varied=((odds > 0).sum(axis=1) > 1) & (not declared),
        odds=odds if game.empties(positions) is None else odds[:, :0],
    )
    mistakes = [
        _mistake(game, positions[row], scores[row], legal[row], slips[row])
        for row in np.flatnonzero(slips.any(axis=1))
    ]
    return Sheet(marks, mistakes, 0)


def mark_own_games(
    agent: Agent, numbers: range, seed: int, opening_moves: int, empties: int
) -> Sheet:
    """Mark the ends of games that the agent plays against itself from random openings."""
    game, groups, player = (
        agent.game,
        np.arange(numbers.start, numbers.stop),
        _Corrected(agent, empties),
    )
    keys = numbered_keys(seed, groups)
    positions, opening = random_openings(game, keys, opening_moves)
    seen, along = [], game.start(len(keys))
    for actions in opening.T:
        seen.append((np.arange(len(keys)), along))
        along = game.step(along, actions.copy(), observe=False).positions
    seen += [(ply.rows, ply.positions) for ply in play_out(game, [player, player], positions, keys)]

    rows, positions = map(np.concatenate, zip(*seen, strict=True))
    late = is_late(game, positions, empties)
    rows, positions = rows[late], positions[late]
    # The keys that the games were played with, so that the moves marked are the moves made.
    sheet = mark(agent, positions, groups[rows], move_keys(keys[rows], positions), probes=1)
    return sheet._replace(early_illegal=player.early_illegal)


def is_late(game: Game, positions: Positions, empties: int) -> Flags:
    counted = game.empties(positions)
    return np.ones(len(positions), np.bool_) if counted is None else counted <= empties


class _Corrected(Agent):
    """Replaces illegal moves with random ones, so that the games reach the part that is marked."""

    def __init__(self, agent: Agent, empties: int) -> None:
        self.game, self._agent, self._empties = agent.game, agent, empties
        self.early_illegal = 0

    def act(self, positions: Positions, keys: Keys) -> Actions:
        actions = self._agent.act(positions, keys)
        illegal = self.game.step(positions, actions, observe=False).forfeits
        self.early_illegal += int((illegal & ~is_late(self.game, positions, self._empties)).sum())
        return np.where(illegal, self.game.random_actions(positions, keys), actions)


def _mistake(game: Game, position: Position, scores: Ints, legal: Flags, slips: Floats) -> Mistake:
    action = int(min(np.flatnonzero(slips), key=lambda each: (legal[each], scores[each])))
    best = np.flatnonzero(legal & (scores == scores.max())).tolist()
    return Mistake(
        position=game.format(position),
        board=game.text(position),
        mover=game.sides[players(position[None])[0]],
        action=action,
        move=game.action_name(action),
        illegal=not legal[action],
        chance=min(1.0, float(slips.sum())),
        best_actions=tuple(best),
        best_moves=tuple(map(game.action_name, best)),
        best_score=int(scores.max()),
        score=int(scores[action]),
        cost=int(scores.max() - scores[action]),
    )
