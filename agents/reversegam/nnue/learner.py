"""The `nnue` learner: `master`'s kind of network, learned from nothing but its own games.

Each round plays games with a shallow search over the network so far, and fits the network to the
latest of them. What plays is an average of the recent weights, so a run may stop at any time.
Every schedule goes by the games played, not by the budget, so that a resumed run carries on.
"""

import dataclasses
import functools
import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sparring.agents.agent import Recipe
from sparring.agents.learning.learner import (
    Arrays,
    Learner,
    PlayRound,
    TrainingRun,
    checked_settings,
)
from sparring.agents.reversegam.engine import network as net
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.agents.reversegam.nnue import self_play
from sparring.agents.reversegam.nnue.regression import Regression, check_layers
from sparring.agents.reversegam.search_agents import Master
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted
from sparring.core.random_keys import Keys, training_keys
from sparring.games.game import Game
from sparring.games.reversegam.rules import Reversegam

USUAL_DEPTH = 8
_MOST_MATCH_GAMES, _SOLVER_MB = 200, 4
_AVERAGED_SHARE = 0.1  # The weights are averaged over about this share of the games so far.
_MOST_EXAMPLES = 20_000_000  # 400 MB.


@dataclass(frozen=True)
class Settings:
    deepens_after: int = 30_000
    """Self-play searches one ply for so many games, and one more each time they grow tenfold."""
    trace_decay: float = 0.7
    """A position's label blends the searches that follow it, as in TD(λ)."""
    greedy_share: float = 0.08
    """The share of the games in which one side opens greedily, and so punishes having few discs."""
    reuse: float = 2.0
    """How often a position is learned from, on average."""
    buffer_share: float = 0.15
    """The share of the games so far to learn from: the latest, since early ones are out of date."""
    learning_rate: float = 0.06
    """Adagrad's rate, for the patterns. The hidden layers learn by Adam, at a thirtieth of it."""
    games_in_round: int = 2000
    games_in_job: int = 1000
    """Games that one worker plays side by side."""


class NNUE(Master, Learner):
    kind = "nnue"
    train_arguments, play_options = ("workers",), ("depth",)
    default_games = 300_000

    def __init__(
        self,
        game: Game,
        arrays: Mapping[str, NDArray[Any]] | None = None,
        depth: int = USUAL_DEPTH,
    ) -> None:
        assert arrays is not None  # `start_training` draws the first weights from the run's seed.
        super().__init__(game, depth=depth)
        layers = [arrays[name] for name in net.EvaluationNetwork._fields]
        check_layers(_rules(game), layers)
        self._set_network(net.aligned(*layers))
        self.name, games = self.kind, min(self.traits.match_games, _MOST_MATCH_GAMES)
        self.traits = dataclasses.replace(self.traits, match_games=games)

    @classmethod
    def start_training(cls, run: TrainingRun, resumed: Self | None) -> tuple[Self, PlayRound]:
        rules, log = _rules(run.game), run.log
        fractions = ("trace_decay", "greedy_share", "buffer_share", "learning_rate")
        limits = {"deepens_after": (1, 10**12)}
        log.options = checked_settings(cls.kind, Settings(), log.options, limits, fractions)
        settings, rng = Settings(**log.options), np.random.default_rng((log.seed, log.games))
        regression, buffer = Regression(rules, rng), deque[self_play.Examples]()
        if resumed:
            regression.resume(resumed.network, run.optimiser_state.get("squares"))
        agent = cls(run.game, regression.averaged(1)._asdict())
        run_jobs = run.start_workers(
            lambda: _play(run.game, agent.network, 1, settings, training_keys(0, 0, 1))
        )

        def play_round(most_games: int) -> dict[str, float]:
            # The first rounds are short, since the network then changes fastest.
            count = min(most_games, settings.games_in_round, max(250, log.games // 4))
            games, keys = log.games + count, training_keys(log.seed, log.games, count)
            depth = 1 + max(0, math.ceil(math.log10(games / settings.deepens_after)))
            play = functools.partial(_play, run.game, agent.network, depth, settings)
            parts = np.array_split(keys, math.ceil(count / settings.games_in_job))
            fresh = np.concatenate([*run_jobs(functools.partial(play, each) for each in parts)])
            buffer.append(fresh)
            wanted = min(_MOST_EXAMPLES, settings.buffer_share * games * len(fresh) / count)
            while sum(map(len, buffer)) - len(buffer[0]) >= max(wanted, 1):
                buffer.popleft()
            drawn = _draw(buffer, math.ceil(settings.reuse * len(fresh)), rng)
            hidden_rate = settings.learning_rate / 30 / math.sqrt(1 + games / 50_000)
            loss = regression.fit(drawn, settings.learning_rate, hidden_rate)
            with uninterrupted():
                agent._set_network(regression.averaged(min(1, count / games / _AVERAGED_SHARE)))
                run.optimiser_state["squares"], log.games = regression.squares.copy(), games
            return {"value_loss": loss}

        return agent, play_round

    def with_options(self, **given: Any) -> "NNUE":
        return NNUE(self.game, self.arrays(), **given) if given else self

    def without_search(self) -> "NNUE":
        return self.with_options(depth=1)

    def recipe(self) -> Recipe:
        return self.kind, self.arrays(), self.depth

    def arrays(self) -> Arrays:
        return self.network._asdict()

    def _set_network(self, network: net.EvaluationNetwork) -> None:
        """A searcher remembers its network's values, so each network has searchers of its own."""
        self.network, self.make_solver = network, functools.partial(Searcher, network=network)


def _rules(game: Game) -> Reversegam:
    rules = game.rules
    if not (isinstance(rules, Reversegam) and rules.rows == rules.columns in net.SHAPES):
        raise SparringError(f"the nnue learner plays Reversegam on 8×8 and 6×6, not {game.name}")
    return rules


def _play(
    game: Game, network: net.EvaluationNetwork, depth: int, settings: Settings, keys: Keys
) -> self_play.Examples:
    searcher = Searcher(_rules(game), _SOLVER_MB, network=network)
    decay, greedy_share = settings.trace_decay, settings.greedy_share
    played = self_play.play(searcher, searcher.deepen, depth, decay, keys, greedy_share)
    return self_play.with_wipe_outs(searcher.rules, played)


def _draw(
    buffer: deque[self_play.Examples], count: int, rng: np.random.Generator
) -> self_play.Examples:
    """Sample about `count` examples from the buffer, in a random order."""
    share = count / sum(map(len, buffer))
    parts = [
        kept.take(rng.integers(len(kept), size=math.ceil(share * len(kept)))) for kept in buffer
    ]
    drawn = np.concatenate(parts, dtype=self_play.EXAMPLE)
    return drawn.take(rng.permutation(len(drawn)))
