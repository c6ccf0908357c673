"""Marking an agent's choices against perfect play, position by position."""

from typing import NamedTuple

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.solver import kept_solver
from sparring.benchmarks.grading.choices import Choices, find_choices
from sparring.core.keys import Keys, numbered_keys
from sparring.envs.arrays import (
    WAIT,
    Actions,
    Flags,
    Floats,
    Ints,
    Positions,
    evenly,
    move_keys,
)
from sparring.envs.game import Game
from sparring.envs.histories import Histories, as_histories
from sparring.envs.openings import Openings
from sparring.envs.playout import play_batch


class Marks(NamedTuple):
    """One entry for each position. Chances and losses are means over the agent's choices."""

    positions: Positions
    decisive: Flags
    has_choice: Flags
    resigned: Flags
    kept: Floats  # The chance of keeping the win, draw or loss.
    lost: Floats  # Margin given away.
    random_kept: Floats
    random_lost: Floats
    illegal: Floats
    probabilities: Floats  # (n, action_count), as are the next three.
    slips: Floats  # The probabilities of the actions that do not keep the result.
    scores: Ints
    legal: Flags


class Marked(NamedTuple):
    """A chunk of an agent's grade."""

    marks: Marks
    groups: Ints  # The game or line that each position came from.
    varied: bool  # Probing got different answers.
    early_illegal: int = 0  # Illegal moves in the agent's games before the marked part.


def mark_agent(
    agent: Agent,
    positions: Positions,
    groups: Ints,
    keys: Keys,
    histories: Histories | None,
    probes: int | None,
    scores: Ints | None,
    time_limit: float | None,
) -> Marked:
    choices = find_choices(agent, positions, keys, histories, probes)
    if scores is None:
        solver = kept_solver(agent.game)
        scores = solver.run(lambda: solver.scores(positions), time_limit)
    return Marked(_mark(agent.game, positions, choices, scores), groups, choices.varied)


def _mark(game: Game, positions: Positions, choices: Choices, scores: Ints) -> Marks:
    probabilities, legal = choices.probabilities, game.rules.legal(positions)
    best = scores.max(axis=1, keepdims=True)
    keeps, losses = legal & (np.sign(scores) == np.sign(best)), best - scores
    slips = np.where(keeps, 0, probabilities)
    return Marks(
        positions=positions,
        decisive=(legal & ~keeps).any(axis=1),
        has_choice=(legal.sum(axis=1) > 1) | (slips > 0).any(axis=1),
        resigned=choices.resigned,
        kept=np.clip(1 - slips.sum(axis=1), 0, 1),
        lost=(probabilities * losses).sum(axis=1),
        random_kept=(evenly(legal) * keeps).sum(axis=1),
        random_lost=(evenly(legal) * losses).sum(axis=1),
        illegal=(probabilities * ~legal).sum(axis=1),
        probabilities=probabilities,
        slips=slips,
        scores=scores,
        legal=legal,
    )


def mark_own_games(
    agent: Agent,
    numbers: range,
    seed: int,
    openings: Openings,
    empties: int,
    time_limit: float | None,
) -> Marked:
    """Mark the ends of games that the agent plays against itself."""
    rules = agent.rules
    groups = np.arange(numbers.start, numbers.stop)
    player = _Corrected(agent, empties)
    keys = numbered_keys(seed, groups)
    moves = play_batch(rules, [player, player], openings.draw(keys), keys).moves
    seen, along = [], rules.start(len(keys))
    for ply, actions in enumerate(moves.T.astype(np.int64, order="C")):
        rows = np.flatnonzero((actions != WAIT) & is_late(agent.game, along, empties))
        seen.append((rows, along[rows], np.full(len(rows), ply)))
        along = rules.step(along, actions, observe=False).positions

    rows, positions, plies = map(np.concatenate, zip(*seen, strict=True))
    so_far = (tuple(moves[row, :ply].tolist()) for row, ply in zip(rows, plies, strict=True))
    histories = as_histories(so_far) if agent.needs_history else None
    # The keys that the games were played with, so that the moves marked are the moves made.
    keys = move_keys(keys[rows], positions)
    marked = mark_agent(agent, positions, groups[rows], keys, histories, 1, None, time_limit)
    return marked._replace(early_illegal=player.early_illegal)


def is_late(game: Game, positions: Positions, empties: int) -> Flags:
    counted = game.rules.empties(positions)
    return np.ones(len(positions), np.bool_) if counted is None else counted <= empties


class _Corrected(Agent):
    """Replaces illegal moves with random ones, so that the games reach the part that is marked."""

    def __init__(self, agent: Agent, empties: int) -> None:
        super().__init__(agent.game)
        self._agent, self._empties = agent, empties
        self.early_illegal, self.needs_history = 0, agent.needs_history

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        actions = self._agent.act(positions, keys, histories)
        illegal = self.game.rules.step(positions, actions, observe=False).forfeits
        self.early_illegal += int((illegal & ~is_late(self.game, positions, self._empties)).sum())
        return np.where(illegal, self.game.rules.random_actions(positions, keys), actions)
