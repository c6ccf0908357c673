"""Grading an agent's moves against perfect play, a chunk of positions at a time."""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from sparring.agents.agent import Agent, Wrapper, closing
from sparring.agents.basic import AskedOnce
from sparring.agents.search.solver import thread_solver
from sparring.benchmarks.grade.result import Mistake
from sparring.benchmarks.report.replies import ReplyCounts, count_replies
from sparring.core.keys import Keys, derive, numbered_keys
from sparring.games.arrays import (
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
from sparring.games.game import Game
from sparring.games.histories import Histories, as_histories, rows_of
from sparring.games.openings import Openings
from sparring.games.playout import play_batch
from sparring.games.records.record import Replies

_ASKED_AT_ONCE, _FEWEST_PROBES, _MOST_PROBES = 2048, 3, 64


class Choices(NamedTuple):
    """What an agent plays in each of some positions."""

    probabilities: Floats  # (n, action_count)
    resigned: Floats  # The rest of each row's chance: of a resignation, or of an unread reply.
    varied: bool = False  # Probing got different answers.
    replies: list[Replies] | None = None  # For each position, if it is a language model.


def find_choices(
    agent: Agent,
    positions: Positions,
    keys: Keys,
    histories: Histories | None,
    probes: int | None = None,
) -> Choices:
    """The probabilities that it declares, or else the shares of `probes` answers in each.

    A language model is asked only once.
    """
    counts = np.zeros((len(positions), agent.game.action_count + 1))  # The last is for resigning.
    declared = agent.action_probabilities(positions) if len(positions) else counts[:, :-1]
    if declared is not None:
        return Choices(declared, counts[:, -1])
    if agent.traits.is_language_model:
        probes, rows = 1, np.arange(len(positions))
        actions, replies = agent.act_with_replies(positions, keys, histories)
    else:
        probes = probes or min(max(_ASKED_AT_ONCE // len(positions), _FEWEST_PROBES), _MOST_PROBES)
        rows, number = np.divmod(np.arange(probes * len(positions)), probes)
        keys = np.where(number == 0, keys[rows], derive(keys[rows], number))
        actions, replies = agent.act(positions[rows], keys, rows_of(histories, rows)), None
    np.add.at(counts, (rows, np.where(actions == RESIGN, -1, actions)), 1)
    varied = bool((np.count_nonzero(counts, axis=1) > 1).any())
    return Choices(counts[:, :-1] / probes, counts[:, -1] / probes, varied, replies)


class GradedPositions(NamedTuple):
    """One entry for each position. Chances and losses are means over the agent's choices."""

    positions: Positions
    decisive: Flags
    has_choice: Flags
    resigned: Floats  # The chance of a resignation, or of an unread reply.
    kept: Floats  # The chance of keeping the win, draw or loss.
    lost: Floats  # Margin given away.
    random_kept: Floats  # The same two for a random mover.
    random_lost: Floats
    naive_kept: Floats  # And for the game's `naive_rule`.
    naive_lost: Floats
    illegal: Floats  # The chance of that, or of an illegal move.
    probabilities: Floats  # (n, action_count), as are the next three.
    mistaken: Floats  # The probabilities of the actions that do not keep the result.
    scores: Ints
    legal: Flags
    replies: list[Replies] | None


class GradedChunk(NamedTuple):
    """What a worker sends back."""

    graded: GradedPositions
    game_numbers: Ints  # The game or line that each position came from.
    varied: bool  # Probing got different answers.
    early_illegal: int = 0  # Illegal moves in the agent's games before the endgame.
    replies: ReplyCounts | None = None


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
    counts = count_replies(itertools.chain(*choices.replies or ()))
    return GradedChunk(graded, game_numbers, choices.varied, replies=counts)


def _compare(game: Game, positions: Positions, choices: Choices, scores: Ints) -> GradedPositions:
    probabilities, legal = choices.probabilities, game.rules.legal(positions)
    best = scores.max(axis=1, keepdims=True)
    keeps, losses = legal & (np.sign(scores) == np.sign(best)), best - scores
    mistaken, resigned = np.where(keeps, 0, probabilities), choices.resigned
    naive = np.arange(len(legal)), game.wording.naive_actions(legal)
    return GradedPositions(
        positions=positions,
        decisive=(legal & ~keeps).any(axis=1),
        has_choice=(legal.sum(axis=1) > 1) | (mistaken > 0).any(axis=1) | (resigned > 0),
        resigned=resigned,
        kept=np.clip(1 - mistaken.sum(axis=1) - resigned, 0, 1),
        lost=(probabilities * losses).sum(axis=1) + resigned * (best[:, 0] + game.rules.max_margin),
        random_kept=(evenly(legal) * keeps).sum(axis=1),
        random_lost=(evenly(legal) * losses).sum(axis=1),
        naive_kept=keeps[naive].astype(float),
        naive_lost=losses[naive].astype(float),
        illegal=(probabilities * ~legal).sum(axis=1) + resigned,
        probabilities=probabilities,
        mistaken=mistaken,
        scores=scores,
        legal=legal,
        replies=choices.replies,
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
    agent = AskedOnce(agent) if agent.traits.is_language_model else agent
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
    if isinstance(agent, AskedOnce):
        chunk = chunk._replace(replies=count_replies(itertools.chain(*agent.replies.values())))
    return chunk._replace(early_illegal=player.early_illegal)


def warm_up(agent: Agent) -> None:
    """Compile the solver and the agent, so that no worker or time limit waits for that."""
    thread_solver(agent.game).compile()
    if not agent.traits.is_language_model:
        with closing(agent):
            agent.act(agent.rules.start(), numbered_keys(0, np.arange(1)), as_histories([()]))


def in_endgame(game: Game, positions: Positions, moves_left: int) -> Flags:
    """Which have at most so many moves left: all, in a game that does not count them."""
    counted = game.rules.moves_left(positions)
    return np.ones(len(positions), np.bool_) if counted is None else counted <= moves_left


class _IllegalMovesReplaced(Wrapper):
    """Replaces illegal moves with random ones, so that the games reach their endgames."""

    def __init__(self, agent: Agent, moves_left: int) -> None:
        super().__init__(agent)
        self._moves_left, self.early_illegal = moves_left, 0
        # It has only `act`.
        self.traits = dataclasses.replace(self.traits, is_language_model=False)

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        actions = self.agent.act(positions, keys, histories)
        illegal = self.game.rules.step(positions, actions, observe=False).forfeits
        is_early = ~in_endgame(self.game, positions, self._moves_left)
        self.early_illegal += int((illegal & is_early).sum())
        return np.where(illegal, self.game.rules.random_actions(positions, keys), actions)


def costliest_mistake(game: Game, graded: GradedPositions, row: int) -> Mistake:
    """Of the mistakes that the agent may make in a position, the worst."""
    scores, legal, mistaken = graded.scores[row], graded.legal[row], graded.mistaken[row]
    action = RESIGN
    if not graded.resigned[row]:
        action = int(min(np.flatnonzero(mistaken), key=lambda each: (legal[each], scores[each])))
    chance = min(1.0, float(mistaken.sum() + graded.resigned[row]))
    found = describe_mistake(game, graded.positions[row], scores, legal, action, chance)
    if graded.replies is None or not (replies := graded.replies[row]):
        return found
    move, last = "unread" if action == RESIGN else found.move, replies[-1]
    return dataclasses.replace(
        found, move=move, reply=last.text, reasoning=last.reasoning, refusal=last.refusal
    )


def describe_mistake(
    game: Game, position: Position, scores: Ints, legal: Flags, action: int, chance: float = 1.0
) -> Mistake:
    best = np.flatnonzero(legal & (scores == scores.max())).tolist()
    score = -game.rules.max_margin if action == RESIGN else int(scores[action])
    return Mistake(
        position=game.notation.format(position),
        board=game.renderer.text(position),
        mover=game.notation.sides[players(position[None])[0]],
        action=action,
        move="resign" if action == RESIGN else game.notation.action_name(action),
        illegal=action == RESIGN or not legal[action],
        chance=chance,
        best_actions=tuple(best),
        best_moves=tuple(map(game.notation.action_name, best)),
        best_score=int(scores.max()),
        score=score,
        cost=int(scores.max()) - score,
    )
