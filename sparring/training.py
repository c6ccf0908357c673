"""`sparring.train`: choosing a learner and its opponents, and running the training loop."""

import copy
import os

from sparring.agents.learning import saving as saved
from sparring.agents.learning.saving import LEARNERS, History, TrainedAgent
from sparring.agents.learning.training import practise
from sparring.benchmarks.progress import progress_bar, uninterrupted
from sparring.core import files
from sparring.core.errors import (
    Interrupted,
    SparringError,
    one_of,
    positive_seconds,
    probability,
    whole_number,
)
from sparring.envs.adapters.episodes import SELF_PLAY
from sparring.envs.rules import Game
from sparring.harness import listed
from sparring.registry import agents as roster
from sparring.registry.games import find_game


def train(
    game: str,
    *,
    opponent: object = (),
    games: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    learner: str | None = None,
    exploration: float | None = None,
    resume: str | os.PathLike[str] | TrainedAgent | None = None,
    progress: bool = True,
) -> TrainedAgent:
    """Train an agent until `games` or `seconds` is spent. The result is a policy with `.save`.

    `learner` is "tabular" (the default for Race and 4×4) or "ntuple". `opponent` is an agent,
    "self", or a list of them to meet in turn: by default "self" and the quick baselines.
    `exploration` is the learner's chance of a random move. `resume` goes on from a saved agent,
    with its settings as the defaults. Ctrl-C raises `Interrupted`, which holds the agent so far.
    """
    found = find_game(game)
    trained = _begin(found, learner) if resume is None else _resume(found, resume, learner)
    history = trained.history
    if seed is not None:
        history.seed = whole_number("seed", seed, 0)
    if exploration is not None:
        history.exploration = probability("exploration", exploration)
    if seconds is not None:
        positive_seconds("seconds", seconds)
    if games is not None or seconds is None:
        games = whole_number("games", trained.agent.default_games if games is None else games, 1)
    rivals = [
        None if each == SELF_PLAY else roster.find_agent(found, each)
        for each in listed(opponent) or _former_opponents(history)
    ]
    history.opponents = [SELF_PLAY if rival is None else rival.name for rival in rivals]
    trained.agent.name = trained.agent.kind

    yardstick = roster.find_agent(found, found.default_opponent)
    rounds, spent = practise(trained, rivals, yardstick, games, seconds), 0.0
    try:
        with progress_bar(progress) as update:
            while spent < 1:
                with uninterrupted():
                    spent = next(rounds)
                score = f"{history.curve[-1][1]:.1%} against {yardstick.name}"
                update(spent, f"{history.games:,} games; {score}")
    except KeyboardInterrupt:
        raise Interrupted(trained) from None
    return trained


def _begin(game: Game, kind: str | None) -> TrainedAgent:
    kind = kind or ("ntuple" if game.reachable() is None else "tabular")
    learner = LEARNERS[one_of("learner", kind, LEARNERS)](game)
    opponents = [SELF_PLAY, *roster.baselines(game)]
    return TrainedAgent(learner, History(0, opponents, learner.default_exploration))


def _resume(
    game: Game, source: str | os.PathLike[str] | TrainedAgent, kind: str | None
) -> TrainedAgent:
    if isinstance(source, TrainedAgent):
        roster.find_agent(game, source)  # Refuses another game's agent.
        trained = TrainedAgent(source.agent.copy(), copy.deepcopy(source.history))
    else:
        trained = saved.load(game, files.existing(source))
    if kind not in (None, trained.agent.kind):
        raise SparringError(f"cannot resume the {trained.agent.kind} learner as {kind}")
    return trained


def _former_opponents(history: History) -> list[object]:
    """A file may name built-in opponents only: any other name could make us run code."""
    others = [
        name for name in history.opponents if name != SELF_PLAY and not roster.is_built_in(name)
    ]
    if others or not history.opponents:
        raise SparringError(f"name the opponents again: it was trained against {', '.join(others)}")
    return list(history.opponents)
