"""Grading an agent's moves against perfect play, a chunk of positions at a time."""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from sparring.agents.agent import Agent, closing
from sparring.agents.basic import AskedOnce, Forgiven
from sparring.agents.search.move_values import MoveTable
from sparring.agents.search.solver import thread_solver
from sparring.benchmarks.grade.result import Mistake
from sparring.benchmarks.report.replies import ReplyCounts, count_replies
from sparring.core.random_keys import Keys, derive, numbered_keys
from sparring.games.arrays import (
    RESIGN,
    WAIT,
    Flags,
    Floats,
    Ints,
    Position,
    Positions,
    move_keys,
    players,
    uniform_probabilities,
)
from sparring.games.game import Game
from sparring.games.histories import Histories, as_histories, rows_of
from sparring.games.openings import Openings
from sparring.games.play_loop import play_batch
from sparring.games.records.record import Replies

_ASKED_AT_ONCE, _FEWEST_PROBES, _MOST_PROBES = 2048, 3, 64


class Choices(NamedTuple):
    """What an agent plays in each of some positions."""

    probabilities: Floats  # (n, action_count)
    resigned: Floats  # The chance of a resignation, or of an unread reply.
    varied: bool = False  # Probing got different answers.
    replies: list[Replies] | None = None  # For each position, if it is a language model.


def find_choices(
    agent: Agent,
    positions: Positions,
    keys: Keys,
    histories: Histories | None,
    probes: int | None = None,
) -> Choices:
    """Find the agent's chance of playing each action in each position.

    An agent that does not declare them is asked `probes` times, or once if it is a language model.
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
    random_kept: Floats  # `kept` and `lost` for a random mover.
    random_lost: Floats
    naive_kept: Floats  # `kept` and `lost` for the game's `naive_rule`.
    naive_lost: Floats
    illegal: Floats  # `resigned`, plus the chance of an illegal move.
    probabilities: Floats  # (n, action_count), as is `mistaken`.
    mistaken: Floats  # The probabilities of the actions that do not keep the result.
    table: MoveTable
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
    table = MoveTable.from_scores(game.rules, positions, scores)
    legal, keeps, losses = table.legal, table.keeps_result, table.losses
    probabilities, resigned = choices.probabilities, choices.resigned
    mistaken = np.where(keeps, 0, probabilities)
    naive = np.arange(len(legal)), game.wording.naive_actions(legal)
    return GradedPositions(
        positions=positions,
        decisive=table.is_decisive,
        has_choice=(legal.sum(axis=1) > 1) | (mistaken > 0).any(axis=1) | (resigned > 0),
        resigned=resigned,
        kept=np.clip(1 - mistaken.sum(axis=1) - resigned, 0, 1),
        lost=(probabilities * losses).sum(axis=1) + resigned * table.forfeit_loss,
        random_kept=(uniform_probabilities(legal) * keeps).sum(axis=1),
        random_lost=(uniform_probabilities(legal) * losses).sum(axis=1),
        naive_kept=keeps[naive].astype(float),
        naive_lost=losses[naive],
        illegal=(probabilities * ~legal).sum(axis=1) + resigned,
        probabilities=probabilities,
        mistaken=mistaken,
        table=table,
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
    player = Forgiven(agent)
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
    # Reuse the keys that the games were played with, so that the moves graded are the moves made.
    keys = move_keys(keys[rows], positions)
    chunk = grade_positions(
        agent, positions, game_numbers[rows], keys, histories, 1, None, time_limit
    )
    if isinstance(agent, AskedOnce):
        chunk = chunk._replace(replies=count_replies(itertools.chain(*agent.replies.values())))
    is_late = in_endgame(agent.game, np.concatenate(player.forfeited), moves_left)
    return chunk._replace(early_illegal=int((~is_late).sum()))


def warm_up(agent: Agent) -> None:
    """Compile the solver and the agent, so that no worker or time limit waits for that."""
    thread_solver(agent.game).compile()
    if not agent.traits.is_language_model:
        with closing(agent):
            agent.act(agent.rules.start(), numbered_keys(0, np.arange(1)), as_histories([()]))


def in_endgame(game: Game, positions: Positions, moves_left: int | None) -> Flags:
    """Mark the positions with at most `moves_left`: all, if there is no limit or no such count."""
    if moves_left is None or (counted := game.rules.moves_left(positions)) is None:
        return np.ones(len(positions), np.bool_)
    return counted <= moves_left


def costliest_mistake(game: Game, graded: GradedPositions, row: int) -> Mistake:
    """Describe the worst of the mistakes that the agent may make in one position."""
    table, mistaken = graded.table[row], graded.mistaken[row]
    action = RESIGN
    if not graded.resigned[row]:
        suspects = np.flatnonzero(mistaken)
        action = int(suspects[table.values[suspects].argmin()])  # `argmin` picks a NaN first.
    chance = min(1.0, float(mistaken.sum() + graded.resigned[row]))
    found = describe_mistake(game, graded.positions[row], table, action, chance)
    if graded.replies is None or not (replies := graded.replies[row]):
        return found
    move, last = "unread" if action == RESIGN else found.move, replies[-1]
    return dataclasses.replace(
        found, move=move, reply=last.text, reasoning=last.reasoning, refusal=last.refusal
    )


def describe_mistake(
    game: Game, position: Position, table: MoveTable, action: int, chance: float = 1.0
) -> Mistake:
    """Describe `action` as a mistake, given the table of this one position."""
    best_actions, best_score = np.flatnonzero(table.is_best).tolist(), int(table.best)
    is_illegal = action == RESIGN or not table.legal[action]
    cost = int(table.forfeit_loss if is_illegal else table.losses[action])
    return Mistake(
        position=game.notation.format(position),
        board=game.renderer.text(position),
        mover=game.notation.sides[players(position[None])[0]],
        action=action,
        move="resign" if action == RESIGN else game.notation.action_name(action),
        illegal=is_illegal,
        chance=chance,
        best_actions=tuple(best_actions),
        best_moves=tuple(map(game.notation.action_name, best_actions)),
        best_score=best_score,
        score=best_score - cost,
        cost=cost,
    )
