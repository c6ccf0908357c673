"""Grading an agent's moves against perfect play, a chunk of positions at a time."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sparring.agents.agent import Agent, Wrapper
from sparring.agents.solver import thread_solver
from sparring.benchmarks.reports.grades import Mistake
from sparring.core.keys import Keys, derive, numbered_keys
from sparring.envs.arrays import (
    RESIGN,
    WAIT,
    Actions,
    Flags,
    Floats,
    Ints,
    Position,
    Positions,
    evenly,
    move_keys,
    players,
)
from sparring.envs.game import Game
from sparring.envs.histories import Histories, as_histories, rows_of
from sparring.envs.openings import Openings
from sparring.envs.playout import play_batch

_ASKED_AT_ONCE, _FEWEST_PROBES, _MOST_PROBES = 2048, 3, 64


class Choices(NamedTuple):
    """What an agent plays in each of some positions."""

    probabilities: Floats  # (n, action_count). A resignation counts as an illegal action.
    resigned: Flags
    varied: bool = False  # Probing got different answers.


def find_choices(
    agent: Agent,
    positions: Positions,
    keys: Keys,
    histories: Histories | None,
    probes: int | None = None,
) -> Choices:
    """The probabilities that it declares, or else the shares of `probes` answers in each."""
    counts = np.zeros((len(positions), agent.game.action_count))
    resigned = np.zeros(len(positions), np.bool_)
    declared = agent.action_probabilities(positions) if len(positions) else counts
    if declared is not None:
        return Choices(declared, resigned)
    probes = probes or int(np.clip(_ASKED_AT_ONCE // len(positions), _FEWEST_PROBES, _MOST_PROBES))
    rows, number = np.divmod(np.arange(probes * len(positions)), probes)
    keys = np.where(number == 0, keys[rows], derive(keys[rows], number))
    actions = agent.act(positions[rows], keys, rows_of(histories, rows))
    np.add.at(counts, (rows, agent.rules.without_resignations(positions[rows], actions)), 1)
    resigned[rows[actions == RESIGN]] = True
    return Choices(counts / probes, resigned, bool((np.count_nonzero(counts, axis=1) > 1).any()))


class GradedPositions(NamedTuple):
    """One entry for each position. Chances and losses are means over the agent's choices."""

    positions: Positions
    decisive: Flags
    has_choice: Flags
    resigned: Flags
    kept: Floats  # The chance of keeping the win, draw or loss.
    lost: Floats  # Margin given away.
    random_kept: Floats  # The same two for a random mover.
    random_lost: Floats
    illegal: Floats  # The chance of an illegal move.
    probabilities: Floats  # (n, action_count), as are the next three.
    mistaken: Floats  # The probabilities of the actions that do not keep the result.
    scores: Ints
    legal: Flags


class GradedChunk(NamedTuple):
    """What a worker sends back."""

    graded: GradedPositions
    game_numbers: Ints  # The game or line that each position came from.
    varied: bool  # Probing got different answers.
    early_illegal: int = 0  # Illegal moves in the agent's games before the endgame.


def grade_positions(
    agent: Agent,
    positions: Positions,
    game_numbers: Ints,
    keys: Keys,
    histories: Histories | None,
    probes: int | None,
    scores: Ints | None,
    time_limit: float | None,
) -> GradedChunk:
    """Ask the agent for its moves, and solve the positions unless their `scores` are given."""
    choices = find_choices(agent, positions, keys, histories, probes)
    if scores is None:
        solver = thread_solver(agent.game)
        scores = solver.run(lambda: solver.scores(positions), time_limit)
    graded = _compare(agent.game, positions, choices, scores)
    return GradedChunk(graded, game_numbers, choices.varied)


def _compare(game: Game, positions: Positions, choices: Choices, scores: Ints) -> GradedPositions:
    probabilities, legal = choices.probabilities, game.rules.legal(positions)
    best = scores.max(axis=1, keepdims=True)
    keeps, losses = legal & (np.sign(scores) == np.sign(best)), best - scores
    mistaken = np.where(keeps, 0, probabilities)
    return GradedPositions(
        positions=positions,
        decisive=(legal & ~keeps).any(axis=1),
        has_choice=(legal.sum(axis=1) > 1) | (mistaken > 0).any(axis=1),
        resigned=choices.resigned,
        kept=np.clip(1 - mistaken.sum(axis=1), 0, 1),
        lost=(probabilities * losses).sum(axis=1),
        random_kept=(evenly(legal) * keeps).sum(axis=1),
        random_lost=(evenly(legal) * losses).sum(axis=1),
        illegal=(probabilities * ~legal).sum(axis=1),
        probabilities=probabilities,
        mistaken=mistaken,
        scores=scores,
        legal=legal,
    )


def grade_own_games(
    agent: Agent,
    numbers: range,
    seed: int,
    openings: Openings,
    moves_left: int,
    time_limit: float | None,
) -> GradedChunk:
    """Grade the ends of games that the agent plays against itself."""
    rules = agent.rules
    game_numbers = np.arange(numbers.start, numbers.stop)
    player = _IllegalMovesReplaced(agent, moves_left)
    keys = numbered_keys(seed, game_numbers)
    moves = play_batch(rules, [player, player], openings.draw(keys), keys).moves
    seen, along = [], rules.start(len(keys))
    for ply, actions in enumerate(moves.T.astype(np.int64, order="C")):
        rows = np.flatnonzero((actions != WAIT) & in_endgame(agent.game, along, moves_left))
        seen.append((rows, along[rows], np.full(len(rows), ply)))
        along = rules.step(along, actions, observe=False).positions

    rows, positions, plies = map(np.concatenate, zip(*seen, strict=True))
    so_far = (tuple(moves[row, :ply].tolist()) for row, ply in zip(rows, plies, strict=True))
    histories = as_histories(so_far) if agent.traits.needs_history else None
    # The keys that the games were played with, so that the moves graded are the moves made.
    keys = move_keys(keys[rows], positions)
    chunk = grade_positions(
        agent, positions, game_numbers[rows], keys, histories, 1, None, time_limit
    )
    return chunk._replace(early_illegal=player.early_illegal)


def in_endgame(game: Game, positions: Positions, moves_left: int) -> Flags:
    """Which have at most so many moves left: all, in a game that does not count them."""
    counted = game.rules.moves_left(positions)
    return np.ones(len(positions), np.bool_) if counted is None else counted <= moves_left


class _IllegalMovesReplaced(Wrapper):
    """Replaces illegal moves with random ones, so that the games reach their endgames."""

    def __init__(self, agent: Agent, moves_left: int) -> None:
        super().__init__(agent)
        self._moves_left, self.early_illegal = moves_left, 0

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        actions = self.agent.act(positions, keys, histories)
        illegal = self.game.rules.step(positions, actions, observe=False).forfeits
        is_early = ~in_endgame(self.game, positions, self._moves_left)
        self.early_illegal += int((illegal & is_early).sum())
        return np.where(illegal, self.game.rules.random_actions(positions, keys), actions)


def costliest_mistake(game: Game, graded: GradedPositions, row: int) -> Mistake:
    """Of the mistakes that the agent may make in a position, the worst."""
    scores, legal, mistaken = graded.scores[row], graded.legal[row], graded.mistaken[row]
    action = int(min(np.flatnonzero(mistaken), key=lambda each: (legal[each], scores[each])))
    chance = min(1.0, float(mistaken.sum()))
    found = describe_mistake(game, graded.positions[row], scores, legal, action, chance)
    if graded.resigned[row]:
        return dataclasses.replace(found, action=RESIGN, move="resign")
    return found


def describe_mistake(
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
