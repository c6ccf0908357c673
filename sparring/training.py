"""`sparring.train`: choosing a learner and its opponents, and running the training loop."""

import contextlib
import copy
import functools
import os
import time
from concurrent.futures import Executor
from typing import cast

from sparring.agents.agent import Agent, closing
from sparring.agents.learning import saving
from sparring.agents.learning.learner import Learner, TemporalDifference
from sparring.agents.learning.perceptron import AlphaZeroAgent
from sparring.agents.learning.saving import LEARNERS, TrainedAgent, TrainingLog
from sparring.agents.learning.training import Round, temporal_difference_round, train_in_rounds
from sparring.benchmarks.progress import progress_bar
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files, options
from sparring.core.errors import SparringError, require_extra
from sparring.core.interrupts import keep_partial_result
from sparring.core.validation import (
    file_path,
    one_of,
    positive_seconds,
    probability,
    whole_number,
)
from sparring.envs.adapters.opponents import SELF_PLAY, is_self_play
from sparring.envs.game import Game
from sparring.registry.agents import baselines, find_agent, is_built_in
from sparring.registry.games import make_game
from sparring.registry.lineups import listed

CHECKPOINT_SECONDS = 20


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
    """Train an agent until `games` or `seconds` is spent. The result is a policy with `.save`.

    `learner` is "tabular" (the default for Race and 4×4), "ntuple", or "alphazero" with any of its
    settings, as in "alphazero:width=256,blocks=2". The first two take `opponent` (an agent, "self",
    or a list of them to meet in turn: by default "self" and the quick baselines) and `exploration`,
    the chance of a random move. AlphaZero takes `device`, and `workers` or `executor`.

    `resume` goes on from a saved agent, with its settings as the defaults. The agent is saved to
    `checkpoint` every 20 s and at the end. Ctrl-C raises `Interrupted`; that, or any other
    exception, holds the agent so far as `partial`.
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    earlier = None if resume is None else _resumed(found, resume)
    kind, history = _kind_and_history(found, learner, earlier)
    if seed is not None:
        history.seed = whole_number("seed", seed, 0)
    if seconds is not None:
        seconds = positive_seconds("seconds", seconds)
    if games is not None:
        games = whole_number("games", games, 1)
    if checkpoint is not None:
        saving.check_suffix(checkpoint := file_path("checkpoint", checkpoint))
        files.check_writable(checkpoint)

    with contextlib.ExitStack() as stack:
        if kind == AlphaZeroAgent.kind:
            _refuse(kind, opponent=bool(listed(opponent)), exploration=exploration is not None)
            agent, play_round = _alphazero(found, history, earlier, device, pool, stack)
        else:
            _refuse(kind, device=device is not None, workers=pool.count > 1 or executor is not None)
            if exploration is not None:
                history.exploration = probability("exploration", exploration)
            agent = earlier.agent if earlier else LEARNERS[kind](found)
            play_round = _temporal_difference(agent, history, opponent, stack)
        agent.name, trained = kind, TrainedAgent(agent, history)
        games = agent.default_games if games is None and seconds is None else games
        _run(trained, play_round, games, seconds, checkpoint, pool.progress)
    return trained


def _run(
    trained: TrainedAgent,
    play_round: Round,
    games: int | None,
    seconds: float | None,
    checkpoint: str | os.PathLike[str] | None,
    progress: bool,
) -> None:
    game, history = trained.agent.game, trained.history
    yardstick = find_agent(game, game.spec.default_opponent)
    history.partial, saved_at = True, time.monotonic()
    with keep_partial_result(lambda: trained), progress_bar(progress) as update:
        for spent in train_in_rounds(trained, play_round, yardstick, games, seconds):
            score = f"{history.curve[-1][1]:.1%} against {yardstick.name}"
            update(spent, f"{history.games:,} games; {score}")
            history.partial = spent < 1
            if checkpoint and (spent == 1 or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
                trained.save(checkpoint)
                saved_at = time.monotonic()


def _resumed(game: Game, source: str | os.PathLike[str] | TrainedAgent) -> TrainedAgent:
    if isinstance(source, TrainedAgent):
        find_agent(game, source)  # Refuses another game's agent.
        return TrainedAgent(source.agent.copy(), copy.deepcopy(source.history))
    return saving.load(game, files.existing(file_path("resume", source)))


def _kind_and_history(
    game: Game, learner: object, earlier: TrainedAgent | None
) -> tuple[str, TrainingLog]:
    name, given = options.split(learner) if isinstance(learner, str) else (learner, {})
    if name is None or (isinstance(name, str) and not name):
        name = earlier.agent.kind if earlier else _usual_learner(game)
    kind = one_of("learner", name, LEARNERS)
    if earlier and kind != earlier.agent.kind:
        raise SparringError(f"cannot resume the {earlier.agent.kind} learner as {kind}")
    if kind != AlphaZeroAgent.kind:
        options.check(kind, given, ())
    opponents = [SELF_PLAY, *baselines(game)]
    if kind == "ntuple":  # It learns its opponents, and most are soon too weak to teach it much.
        opponents += [game.spec.default_opponent] * 2
    history = (
        earlier.history
        if earlier
        else TrainingLog(0, opponents, LEARNERS[kind].default_exploration)
    )
    history.options = history.options | given
    return kind, history


def _usual_learner(game: Game) -> str:
    return "tabular" if game.rules.reachable is not None else game.spec.learner


def _refuse(kind: str, **given: bool) -> None:
    for name, is_given in given.items():
        if is_given:
            raise SparringError(f"{name} does not apply to the {kind} learner")


def _alphazero(
    game: Game,
    history: TrainingLog,
    earlier: TrainedAgent | None,
    device: object,
    pool: Workers,
    stack: contextlib.ExitStack,
) -> tuple[Learner, Round]:
    with require_extra("torch", "PyTorch"):
        from sparring.agents.learning.alphazero_run import AlphaZeroRun
    history.opponents = [SELF_PLAY]
    learning = AlphaZeroRun(
        game, history, device, cast(AlphaZeroAgent, earlier.agent) if earlier else None
    )
    run = stack.enter_context(
        pool.started(lambda: learning.agent.tree_search.run(game, game.init()))
    )
    return learning.agent, functools.partial(learning.play_round, run)


def _temporal_difference(
    learner: Learner, history: TrainingLog, opponent: object, stack: contextlib.ExitStack
) -> Round:
    assert isinstance(learner, TemporalDifference)
    rivals = [
        None if is_self_play(each) else find_agent(learner.game, each)
        for each in listed(opponent) or _former_opponents(history)
    ]
    history.opponents = list(map(_stored_name, rivals))
    stack.enter_context(closing(*filter(None, rivals)))
    return functools.partial(temporal_difference_round, learner, history, rivals)


def _stored_name(rival: Agent | None) -> str:
    """A user's agent must not be stored under a name that would resume as another."""
    if rival is None:
        return SELF_PLAY
    misleads = rival.name == SELF_PLAY or is_built_in(rival.name)
    return (
        f"your {rival.name}"
        if misleads and not (rival.spec and rival.spec.is_built_in)
        else rival.name
    )


def _former_opponents(history: TrainingLog) -> list[object]:
    """A file may name built-in opponents only: any other name could make us run code."""
    others = [name for name in history.opponents if name != SELF_PLAY and not is_built_in(name)]
    if others or not history.opponents:
        raise SparringError(f"name the opponents again: it was trained against {', '.join(others)}")
    return list(history.opponents)
