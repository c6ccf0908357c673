"""The training loop that both learners share."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.basic import Epsilon
from sparring.agents.learning.saving import TrainedAgent
from sparring.core.interrupts import uninterrupted
from sparring.core.keys import Purpose, derive, numbered_keys
from sparring.envs.openings import at_start
from sparring.envs.playout import play_out

GAMES_IN_ROUND = 250
_TEST_GAMES, _TEST_GROWTH, _LONGEST_UNTESTED = 250, 1.2, 25_000


def train_in_rounds(
    trained: TrainedAgent,
    opponents: Sequence[Agent | None],
    yardstick: Agent,
    games: int | None,
    seconds: float | None,
) -> Iterator[float]:
    """Train in place until either budget is spent, yielding the share spent after each round.

    Rounds take the opponents in turn (`None` is the learner itself), and then the other seat.
    All follows from the seed and the count of games, so a resumed run goes on as if unbroken.
    """
    learner, history, game = trained.agent, trained.history, trained.agent.game
    explorer = Epsilon(learner, history.exploration)
    first, began, spent = history.games, time.monotonic(), 0.0
    while spent < 1:
        count = GAMES_IN_ROUND - history.games % GAMES_IN_ROUND
        count = count if games is None else min(count, first + games - history.games)
        lap, turn = divmod(history.games // GAMES_IN_ROUND, len(opponents))
        opponent, seat = opponents[turn], lap % 2
        players = [explorer, opponent or explorer][:: -1 if seat else 1]
        # A stream of its own, so that no match replays these games, whatever its seed.
        keys = derive(
            numbered_keys(history.seed, history.games + np.arange(count)), Purpose.TRAINING
        )
        plies = list(play_out(game.rules, players, at_start(game.rules, count), keys))
        with uninterrupted():
            learner.learn(plies, (0, 1) if opponent is None else (seat,), history.games)
            history.games += count

        spent = max(
            0 if games is None else (history.games - first) / games,
            0 if seconds is None else (time.monotonic() - began) / seconds,
        )
        tested = history.curve[-1][0] if history.curve else 0
        if spent >= 1 or history.games >= min(tested * _TEST_GROWTH, tested + _LONGEST_UNTESTED):
            history.curve.append((history.games, _score(learner, yardstick, history.games)))
        yield min(spent, 1)


def _score(learner: Agent, yardstick: Agent, seed: int) -> float:
    """Its score without exploration, from the seats that the environment would give it."""
    game, results = learner.game, []
    for seat in {"first": [0], "second": [1], "random": [0, 1]}[game.spec.default_seat]:
        players = [learner, yardstick][:: -1 if seat else 1]
        keys = numbered_keys(seed, seat + 2 * np.arange(_TEST_GAMES))
        for ply in play_out(game.rules, players, at_start(game.rules, _TEST_GAMES), keys):
            results.append(ply.step.rewards[ply.step.over] * (1 if ply.player == seat else -1))
    return float(np.concatenate(results).mean() + 1) / 2
