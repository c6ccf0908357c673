"""`sparring.train`: choosing a learner and its opponents, and running the training loop."""

import contextlib
import copy
import os
import time
from concurrent.futures import Executor

import numpy as np

from sparring.agents.agent import Agent, closing
from sparring.agents.learning import saving
from sparring.agents.learning.learner import Learner, PlayRound, TrainingLog, TrainingRun
from sparring.agents.learning.saving import TrainedAgent
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.interrupts import keep_partial_result
from sparring.core.keys import numbered_keys
from sparring.core.validation import (
    file_path,
    one_of,
    positive_seconds,
    probability,
    whole_number,
)
from sparring.envs.adapters.opponents import SELF_PLAY, is_self_play
from sparring.envs.game import Game
from sparring.envs.openings import at_start
from sparring.envs.playout import play_out
from sparring.registry.agents import baselines, find_agent, is_built_in
from sparring.registry.games import make_game
from sparring.registry.learners import LEARNERS, default_learner
from sparring.registry.lineups import listed

CHECKPOINT_SECONDS = 20
_TEST_GAMES, _TEST_GROWTH, _LONGEST_UNTESTED = 250, 1.2, 25_000


def train(
    game: str | Game,
    *,
    opponent: object = (),
    games: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    learner: str | None = None,
    exploration: float | None = None,
    resume: str | os.PathLike[str] | TrainedAgent | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> TrainedAgent:
    """Train an agent until its budget of games or of seconds is spent.

    Args:
        game: A game's name, or what `make_game` returns.
        opponent: An agent, "self" for self-play, or a list of these to meet in turn. By default
            "self" and the game's quick baselines. Not for AlphaZero, which plays only itself.
        games: How many games to learn from. With no `seconds` either, from 10,000 to a million,
            as the learner and the game need.
        seconds: How long to train. The round that is then under way is finished.
        seed: Fixes every random choice; by default 0.
        learner: "tabular", "ntuple", or "alphazero" with any of its settings, as in
            "alphazero:width=256,blocks=2". By default "tabular" for a game small enough to list,
            "ntuple" for the larger boards of Reversegam, and otherwise "alphazero".
        exploration: The chance of a random move in training; by default 0.3 for "tabular" and
            0.2 for "ntuple". Not for AlphaZero.
        resume: A saved agent's file, or a `TrainedAgent`, to go on from with a new budget. Its
            settings become the defaults, and it is itself left unchanged.
        checkpoint: An `.npz` file to which the agent is saved every 20 s and at the end.
        device: The PyTorch device for AlphaZero. By default CUDA if there is a GPU, else the CPU.
        workers: How many processes share AlphaZero's self-play.
        executor: A `concurrent.futures.Executor` to run that self-play on instead.
        progress: Whether to show a progress bar on a terminal.

    Returns:
        The agent, which is a policy with a `save` method and a learning `curve`.

    Raises:
        SparringError: An argument is wrong, or does not apply to the learner.
        Interrupted: Ctrl-C stopped it. This, or any other exception that ends the training, holds
            the agent so far as `partial`.

    Example:
        >>> agent = sparring.train("race-to-21", games=1000, seed=0, progress=False)
        >>> sparring.train("race-to-21", games=500, resume=agent, progress=False).games
        1500
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    resumed = None if resume is None else _resumed(found, resume)
    learner_class, log = _learner_and_log(found, learner, resumed)
    if seed is not None:
        log.seed = whole_number("seed", seed, 0)
    if seconds is not None:
        seconds = positive_seconds("seconds", seconds)
    if games is not None:
        games = whole_number("games", games, 1)
    if checkpoint is not None:
        saving.check_suffix(checkpoint := file_path("checkpoint", checkpoint))
        files.check_writable(checkpoint, files.AGENT)
    named_opponents = listed(opponent)
    for name, is_given in {
        "opponent": bool(named_opponents),
        "exploration": exploration is not None,
        "device": device is not None,
        "workers": pool.count > 1 or executor is not None,
    }.items():
        if is_given and name not in learner_class.train_arguments:
            raise SparringError(f"{name} does not apply to the {learner_class.kind} learner")
    if exploration is not None:
        log.exploration = probability("exploration", exploration)
    opponents = [
        None if is_self_play(each) else find_agent(found, each)
        for each in named_opponents or _former_opponents(log)
    ]
    log.opponents = list(map(_stored_name, opponents))

    with closing(*filter(None, opponents)), contextlib.ExitStack() as stack:
        run = TrainingRun(
            found,
            log,
            resumed._optimiser_state if resumed else {},
            opponents,
            device,
            lambda warm_up: stack.enter_context(pool.started(warm_up)),
        )
        agent, play_round = learner_class.start_training(run, resumed.agent if resumed else None)
        agent.name, trained = agent.kind, TrainedAgent(agent, log, run.optimiser_state)
        games = agent.default_games if games is None and seconds is None else games
        _train_in_rounds(trained, play_round, games, seconds, checkpoint, pool.progress)
    return trained


def _train_in_rounds(
    trained: TrainedAgent,
    play_round: PlayRound,
    games: int | None,
    seconds: float | None,
    checkpoint: str | os.PathLike[str] | None,
    progress: bool,
) -> None:
    game, log = trained.agent.game, trained.history
    test_opponent = find_agent(game, game.spec.default_opponent)
    first, began = log.games, time.monotonic()
    log.partial, saved_at = True, began
    with keep_partial_result(lambda: trained), progress_bar(progress) as update:
        while log.partial:
            play_round(2**62 if games is None else first + games - log.games)
            spent = max(
                0 if games is None else (log.games - first) / games,
                0 if seconds is None else (time.monotonic() - began) / seconds,
            )
            tested = log.curve[-1][0] if log.curve else 0
            if spent >= 1 or log.games >= min(tested * _TEST_GROWTH, tested + _LONGEST_UNTESTED):
                score = _test_score(trained.agent.without_search(), test_opponent, log.games)
                log.curve.append((log.games, score))
            standing = f"{log.curve[-1][1]:.1%} against {test_opponent.name}"
            update(min(spent, 1), f"{log.games:,} games; {standing}")
            log.partial = spent < 1
            if checkpoint and (spent >= 1 or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
                trained.save(checkpoint)
                saved_at = time.monotonic()


def _test_score(learner: Agent, opponent: Agent, seed: int) -> float:
    """Its score without exploration, from the seats that the environment would give it."""
    game, results = learner.game, []
    for seat in {"first": [0], "second": [1], "random": [0, 1]}[game.spec.default_seat]:
        players = [learner, opponent][:: -1 if seat else 1]
        keys = numbered_keys(seed, seat + 2 * np.arange(_TEST_GAMES))
        for ply in play_out(game.rules, players, at_start(game.rules, _TEST_GAMES), keys):
            results.append(ply.step.rewards[ply.step.over] * (1 if ply.player == seat else -1))
    return float(np.concatenate(results).mean() + 1) / 2


def _resumed(game: Game, source: str | os.PathLike[str] | TrainedAgent) -> TrainedAgent:
    if isinstance(source, TrainedAgent):
        find_agent(game, source)  # Refuses another game's agent.
        return TrainedAgent(
            source.agent.copy(), *copy.deepcopy((source.history, source._optimiser_state))
        )
    return saving.load(game, files.existing(file_path("resume", source)))


def _learner_and_log(
    game: Game, learner: object, resumed: TrainedAgent | None
) -> tuple[type[Learner], TrainingLog]:
    name, given = options.split(learner) if isinstance(learner, str) else (learner, {})
    if name is None or (isinstance(name, str) and not name):
        name = resumed.agent.kind if resumed else default_learner(game)
    chosen = LEARNERS[one_of("learner", name, LEARNERS)]
    if resumed and chosen.kind != resumed.agent.kind:
        raise SparringError(f"cannot resume the {resumed.agent.kind} learner as {chosen.kind}")
    opponents = chosen.default_opponents(game, baselines(game))
    log = resumed.history if resumed else TrainingLog(0, opponents, chosen.default_exploration)
    log.options = log.options | given
    return chosen, log


def _stored_name(opponent: Agent | None) -> str:
    """A user's agent must not be stored under a name that would resume as another."""
    if opponent is None:
        return SELF_PLAY
    misleads = opponent.name == SELF_PLAY or is_built_in(opponent.name)
    return (
        f"your {opponent.name}"
        if misleads and not (opponent.spec and opponent.spec.is_built_in)
        else opponent.name
    )


def _former_opponents(log: TrainingLog) -> list[object]:
    """A file may name built-in opponents only: any other name could make us run code."""
    others = [name for name in log.opponents if name != SELF_PLAY and not is_built_in(name)]
    if others or not log.opponents:
        raise SparringError(f"name the opponents again: it was trained against {', '.join(others)}")
    return list(log.opponents)
