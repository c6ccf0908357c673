"""What the temporal-difference learners share: rounds of games against their opponents."""

import functools
from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Self

from sparring.agents.agent import SELF_PLAY
from sparring.agents.basic import Epsilon
from sparring.agents.learning.learner import Learner, PlayRound, TrainingRun
from sparring.core import options
from sparring.core.interrupts import uninterrupted
from sparring.core.random_keys import training_keys
from sparring.games.game import Game
from sparring.games.openings import RandomOpenings
from sparring.games.play_loop import Ply, play_out

GAMES_IN_ROUND = 250


class TemporalDifference(Learner):
    """Learns from games against anyone. Its `act` is greedy; only its rounds explore."""

    train_arguments = ("opponent", "exploration")

    @classmethod
    def default_opponents(cls, game: Game, baselines: list[str]) -> list[str]:
        return [SELF_PLAY, *baselines]

    @classmethod
    def start_training(cls, run: TrainingRun, resumed: Self | None) -> tuple[Self, PlayRound]:
        options.check(cls.kind, run.log.options, ())
        learner = resumed or cls(run.game)
        return learner, functools.partial(learner._play_round, run)

    @functools.cached_property
    def curriculum(self) -> list[tuple[RandomOpenings, float]]:
        """The openings that rounds cycle through, each with a factor for the exploration."""
        return [(RandomOpenings(self.rules, 0), 1)]

    @abstractmethod
    def learn(self, plies: Sequence[Ply], seats: Collection[int], games_before: int) -> float:
        """Learn from whole games played in these seats, and return the mean squared error."""

    def _play_round(self, run: TrainingRun, most_games: int) -> dict[str, float]:
        """Rounds take the opponents in turn, then the other seat, then the curriculum's next step.

        All follows from the seed and the count of games, so a resumed run goes on as if unbroken.
        """
        log = run.log
        count = min(most_games, GAMES_IN_ROUND - log.games % GAMES_IN_ROUND)
        lap, turn = divmod(log.games // GAMES_IN_ROUND, len(run.opponents))
        opening, share = self.curriculum[lap // 2 % len(self.curriculum)]
        explorer = Epsilon(self, min(1, share * log.exploration))
        opponent, seat = run.opponents[turn], lap % 2
        other = opponent or explorer
        players = [other, explorer] if seat else [explorer, other]
        # Training has its own keys, so that no match replays these games, whatever its seed.
        keys = training_keys(log.seed, log.games, count)
        plies = list(play_out(self.rules, players, opening.draw(keys), keys))
        with uninterrupted():
            loss = self.learn(plies, (0, 1) if opponent is None else (seat,), log.games)
            log.games += count
        return {"value_loss": loss}
