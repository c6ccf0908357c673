"""The training loop that all the learners share, and a round of the temporal-difference ones."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.basic import Epsilon
from sparring.agents.learning.learner import TemporalDifference
from sparring.agents.learning.saving import TrainedAgent, TrainingLog
from sparring.core.interrupts import uninterrupted
from sparring.core.keys import Purpose, derive, numbered_keys
from sparring.envs.openings import at_start
from sparring.envs.playout import play_out

Round: TypeAlias = Callable[[int], None]
"""Learns from a round of at most so many games, and counts them in the history."""

GAMES_IN_ROUND = 250
_TEST_GAMES, _TEST_GROWTH, _LONGEST_UNTESTED = 250, 1.2, 25_000


def train_in_rounds(
    trained: TrainedAgent,
    play_round: Round,
    yardstick: Agent,
    games: int | None,
    seconds: float | None,
) -> Iterator[float]:
    """Train in place until either budget is spent, yielding the share spent after each round."""
    learner, history = trained.agent, trained.history
    first, began, spent = history.games, time.monotonic(), 0.0
    while spent < 1:
        play_round(2**62 if games is None else first + games - history.games)
        spent = max(
            0 if games is None else (history.games - first) / games,
            0 if seconds is None else (time.monotonic() - began) / seconds,
        )
        tested = history.curve[-1][0] if history.curve else 0
        if spent >= 1 or history.games >= min(tested * _TEST_GROWTH, tested + _LONGEST_UNTESTED):
            history.curve.append(
                (history.games, _score(learner.without_search(), yardstick, history.games))
            )
        yield min(spent, 1)


def temporal_difference_round(
    learner: TemporalDifference, history: TrainingLog, opponents: Sequence[Agent | None], most: int
) -> None:
    """Rounds take the opponents in turn (`None` is the learner itself), then the other seat,
    and then the next step of the learner's curriculum.

    All follows from the seed and the count of games, so a resumed run goes on as if unbroken.
    """
    count = min(most, GAMES_IN_ROUND - history.games % GAMES_IN_ROUND)
    lap, turn = divmod(history.games // GAMES_IN_ROUND, len(opponents))
    opening, share = learner.curriculum[lap // 2 % len(learner.curriculum)]
    explorer = Epsilon(learner, min(1, share * history.exploration))
    opponent = opponents[turn]
    seat = lap % 2
    players = [explorer, opponent or explorer][:: -1 if seat else 1]
    # A stream of its own, so that no match replays these games, whatever its seed.
    keys = derive(numbered_keys(history.seed, history.games + np.arange(count)), Purpose.TRAINING)
    plies = list(play_out(learner.rules, players, opening.draw(keys), keys))
    with uninterrupted():
        learner.learn(plies, (0, 1) if opponent is None else (seat,), history.games)
        history.games += count


def _score(learner: Agent, yardstick: Agent, seed: int) -> float:
    """Its score without exploration, from the seats that the environment would give it."""
    game, results = learner.game, []
    for seat in {"first": [0], "second": [1], "random": [0, 1]}[game.spec.default_seat]:
        players = [learner, yardstick][:: -1 if seat else 1]
        keys = numbered_keys(seed, seat + 2 * np.arange(_TEST_GAMES))
        for ply in play_out(game.rules, players, at_start(game.rules, _TEST_GAMES), keys):
            results.append(ply.step.rewards[ply.step.over] * (1 if ply.player == seat else -1))
    return float(np.concatenate(results).mean() + 1) / 2
