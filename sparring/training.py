"""`sparring.train`: choosing a learner and its opponents, and running the training loop."""

import copy
import os
import time

from sparring.agents.agent import Agent, closing
from sparring.agents.learning import saving
from sparring.agents.learning.saving import LEARNERS, History, TrainedAgent
from sparring.agents.learning.training import train_in_rounds
from sparring.benchmarks.progress import progress_bar
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.interrupts import keeping
from sparring.core.validation import (
    file_path,
    flag,
    one_of,
    positive_seconds,
    probability,
    whole_number,
)
from sparring.envs.adapters.episodes import SELF_PLAY, is_self_play
from sparring.envs.game import Game
from sparring.harness import listed
from sparring.registry.agents import find_agent
from sparring.registry.built_in import baselines, is_built_in
from sparring.registry.games import make_game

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
    progress: bool = True,
) -> TrainedAgent:
    """Train an agent until `games` or `seconds` is spent. The result is a policy with `.save`.

    `learner` is "tabular" (the default for Race and 4×4) or "ntuple". `opponent` is an agent,
    "self", or a list of them to meet in turn: by default "self" and the quick baselines.
    `exploration` is the learner's chance of a random move. `resume` goes on from a saved agent,
    with its settings as the defaults. It is saved to `checkpoint` every 20 s and at the end.
    Ctrl-C raises `Interrupted`; that, or any other exception, holds the agent so far as `partial`.
    """
    found = make_game(game)
    trained = _begin(found, learner) if resume is None else _resume(found, resume, learner)
    history, path = trained.history, None
    if checkpoint is not None:
        saving.check_suffix(path := file_path("checkpoint", checkpoint))
        files.check_writable(path)
    if seed is not None:
        history.seed = whole_number("seed", seed, 0)
    if exploration is not None:
        history.exploration = probability("exploration", exploration)
    if seconds is not None:
        seconds = positive_seconds("seconds", seconds)
    if games is not None or seconds is None:
        games = whole_number("games", trained.agent.default_games if games is None else games, 1)
    rivals = [
        None if is_self_play(each) else find_agent(found, each)
        for each in listed(opponent) or _former_opponents(history)
    ]
    history.opponents = list(map(_stored_name, rivals))
    trained.agent.name = trained.agent.kind

    yardstick = find_agent(found, found.spec.default_opponent)
    history.partial, saved_at = True, time.monotonic()
    with (
        keeping(lambda: trained),
        closing(*filter(None, rivals)),
        progress_bar(flag("progress", progress)) as update,
    ):
        for spent in train_in_rounds(trained, rivals, yardstick, games, seconds):
            score = f"{history.curve[-1][1]:.1%} against {yardstick.name}"
            update(spent, f"{history.games:,} games; {score}")
            history.partial = spent < 1
            if path and (spent == 1 or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
                trained.save(path)
                saved_at = time.monotonic()
    return trained


def _begin(game: Game, kind: str | None) -> TrainedAgent:
    if kind is None:
        kind = "ntuple" if game.rules.reachable is None else "tabular"
    learner = LEARNERS[one_of("learner", kind, LEARNERS)](game)
    opponents = [SELF_PLAY, *baselines(game)]
    return TrainedAgent(learner, History(0, opponents, learner.default_exploration))


def _resume(
    game: Game, source: str | os.PathLike[str] | TrainedAgent, kind: str | None
) -> TrainedAgent:
    if isinstance(source, TrainedAgent):
        find_agent(game, source)  # Refuses another game's agent.
        trained = TrainedAgent(source.agent.copy(), copy.deepcopy(source.history))
    else:
        trained = saving.load(game, files.existing(file_path("resume", source)))
    if kind is not None and one_of("learner", kind, LEARNERS) != trained.agent.kind:
        raise SparringError(f"cannot resume the {trained.agent.kind} learner as {kind}")
    return trained


def _stored_name(rival: Agent | None) -> str:
    """A user's agent must not be stored under a name that would resume as another."""
    if rival is None:
        return SELF_PLAY
    misleads = rival.name == SELF_PLAY or is_built_in(rival.name)
    return (
        f"your {rival.name}"
        if misleads and not (rival.identity and rival.identity.built_in)
        else rival.name
    )


def _former_opponents(history: History) -> list[object]:
    """A file may name built-in opponents only: any other name could make us run code."""
    others = [name for name in history.opponents if name != SELF_PLAY and not is_built_in(name)]
    if others or not history.opponents:
        raise SparringError(f"name the opponents again: it was trained against {', '.join(others)}")
    return list(history.opponents)
