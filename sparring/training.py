"""`sparring.train`: choosing a learner and its opponents, and running the training loop."""

import contextlib
import copy
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.agent import SELF_PLAY, Agent, closing, is_self_play
from sparring.agents.learning import saving
from sparring.agents.learning.learner import Learner, PlayRound, TrainingLog, TrainingRun
from sparring.agents.learning.registry import LEARNERS, default_learner
from sparring.agents.learning.saving import TrainedAgent
from sparring.agents.registry import baselines, find_agent, is_built_in, listed
from sparring.benchmarks.report.charts import elo_text
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.workers.pool import Workers
from sparring.core import files, options
from sparring.core.errors import SparringError, require_extra
from sparring.core.files import RunFile
from sparring.core.interrupts import keep_partial_result, uninterrupted
from sparring.core.public import public
from sparring.core.validation import (
    file_path,
    one_of,
    positive_seconds,
    probability,
    whole_number,
)
from sparring.games.game import Game, make_game
from sparring.monitoring import (
    Callback,
    Metrics,
    NumberedCheckpoints,
    TensorBoardLog,
    TrainingClock,
    checked_callback,
    make_folder,
    make_folder_for,
    quick_score,
    rate_and_examine,
    rating_metrics,
)

CHECKPOINT_SECONDS = 20
_USUAL_CHECKPOINT_GAMES = 10_000
_TEST_GROWTH, _LONGEST_UNTESTED = 1.2, 25_000


@public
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
    checkpoint_dir: str | os.PathLike[str] | None = None,
    checkpoint_every: int | None = None,
    log_dir: str | os.PathLike[str] | None = None,
    rate_every: float | None = None,
    callback: Callable[[TrainedAgent, dict[str, float]], object] | None = None,
    network: str | Callable[..., Any] | None = None,
    device: str | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    progress: bool = True,
) -> TrainedAgent:
    """Train an agent until its budget of games or of seconds is spent.

    Args:
        game: A game's name, or what `make_game` returns.
        opponent: An agent, "self" for self-play, or a list of these to meet in turn. By default
            "self" and some quick baselines. "nnue" and "alphazero" play only themselves.
        games: How many games to learn from. With no `seconds` either, from 10,000 to a million,
            as the learner and the game need.
        seconds: How long to train. The round that is then under way is finished. Time spent on
            rating, or in `callback`, does not count.
        seed: Fixes every random choice; by default 0.
        learner: "tabular", "ntuple", "nnue", "alphazero", or "dagger", which learns from the
            teacher. The last three take settings, as in "alphazero:network=conv,blocks=4". By
            default "tabular" for a game small enough to list, "ntuple" for the larger boards of
            Reversegam, and otherwise "alphazero".
        exploration: The chance of a random move in training; by default 0.3 for "tabular" and
            0.2 for "ntuple". Only for those two.
        resume: A saved agent's file, or a `TrainedAgent`, to go on from with a new budget. Its
            settings become the defaults, and it is itself left unchanged. "alphazero" can also go
            on from an agent of "dagger", with its own settings.
        checkpoint: An `.npz` file to which the agent is saved every 20 s and however the run ends.
            Until the run has finished, an agent that is already there stays, and this one is kept
            beside it as `NAME.partial.npz`; unless it is the unfinished one that is resumed.
        checkpoint_dir: A folder in which to keep numbered checkpoints, such as `000010000.npz`
            after 10,000 games. One is also saved at the end. Each run needs a folder of its own.
        checkpoint_every: How many games lie between those; by default 10,000. Each is saved at
            the end of a round.
        log_dir: A folder for TensorBoard's events: the score, the losses, the games a second, and
            what `rate_every` measures. It needs the `tensorboard` extra.
        rate_every: Rate the agent, and give it the game's exam, after the first round, then after
            every so many seconds of training, and at the end. It changes nothing that is learned.
        callback: Called after each round, with the agent and a dict of that round's figures by
            their tags, such as "eval/elo" if it was rated. If it returns False, training ends.
        network: For "alphazero" and "dagger": "perceptron", "conv", or a function that makes a
            `torch.nn.Module`, or that function's name, as "my.py:make". The function is given the
            `Game` if it needs an argument. The module must return logits and values, as for
            `TreeSearch`. A file holds only its weights, so `resume` needs the function again.
        device: The PyTorch device for those two. By default CUDA if there is a GPU, else the CPU.
        workers: How many processes share the games of "nnue", "alphazero" or "dagger".
        executor: A `concurrent.futures.Executor` to play those games on instead.
        progress: Whether to show a progress bar on a terminal.

    Returns:
        The agent, which is a policy with a `save` method, a learning `curve` and `ratings`.

    Raises:
        SparringError: An argument is wrong, or does not apply to the learner.
        Interrupted: Ctrl-C stopped it. This, or any other exception that ends the training, holds
            the agent so far as `partial`.

    Examples:
        >>> agent = sparring.train("race-to-21", games=1000, seed=0, progress=False)
        >>> sparring.train("race-to-21", games=500, resume=agent, progress=False).games
        1500
    """
    found, pool = make_game(game), Workers(workers, executor, progress)
    resumed = None if resume is None else _resumed(found, resume)
    learner_class, log, named = _learner_and_log(found, learner, resumed)
    if network is not None and named.get("network") is not None:
        raise SparringError("give the network once: either in learner or as network")
    network = named.get("network") if network is None else network
    if seed is not None:
        log.seed = whole_number("seed", seed, 0)
    if seconds is not None:
        seconds = positive_seconds("seconds", seconds)
    if games is not None:
        games = whole_number("games", games, 1)
    file = None if checkpoint is None else _agent_file(checkpoint, log_dir, checkpoint_dir)
    is_unfinished = resumed and resumed.partial and not isinstance(resume, TrainedAgent)
    if file and is_unfinished and files.is_same(file.path, file_path("resume", resume)):
        file.go_on_in(file.path)
    if checkpoint_every is None:
        checkpoint_every = _USUAL_CHECKPOINT_GAMES
    elif checkpoint_dir is None:
        raise SparringError("checkpoint_every needs a checkpoint_dir to save in")
    checkpoint_every = whole_number("checkpoint_every", checkpoint_every, 1)
    if rate_every is not None:
        rate_every = positive_seconds("rate_every", rate_every)
    if callback is not None:
        callback = checked_callback(callback)
    named_opponents = listed(opponent)
    for name, is_given in {
        "opponent": bool(named_opponents),
        "exploration": exploration is not None,
        "network": network is not None,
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
            network,
            named.keys(),
        )
        agent, play_round = learner_class.start_training(run, resumed.agent if resumed else None)
        agent.name, trained = agent.kind, TrainedAgent(agent, log, run.optimiser_state)
        games = agent.default_games if games is None and seconds is None else games
        numbered = events = None
        if checkpoint_dir is not None:
            numbered = NumberedCheckpoints(checkpoint_dir, checkpoint_every, log.games)
        if log_dir is not None:
            events = stack.enter_context(contextlib.closing(TensorBoardLog(log_dir, log.games)))
        loop = _Loop(trained, rate_every, callback, file, numbered, events)
        loop.run(play_round, games, seconds, pool.progress)
    if file and not isinstance(checkpoint, RunFile) and file.place != file.path:
        warnings.warn(file.displacement(), stacklevel=2)
    return trained


@public
def make_sb3_callback(
    game: str | Game, *, rate_every: float = 60, best_path: str | os.PathLike[str] | None = None
) -> Any:
    """Make a callback that rates a Stable-Baselines3 model as it learns, and keeps the best.

    Through the model's own logger it records what `train` logs: the score, the Elo, the exam marks
    and the games a second. It changes nothing that is learned. It needs the `sb3` extra.

    Args:
        game: The game that the model learns: its name, or what `make_game` returns.
        rate_every: Rate the model after its first rollout, then after every so many seconds of
            training, and at the end.
        best_path: A `.zip` file in which to keep the model with the highest rating. A model that
            is already there is rated too, and stays until it is beaten. Under `VecNormalize`, the
            statistics go beside it, as `NAME.vecnormalize.pkl`.

    Returns:
        A `BaseCallback`, for `model.learn(callback=...)`. Its `ratings` are like those of a
        `TrainedAgent`, with `steps` too, and its `best` is the highest of them.

    Raises:
        SparringError: An argument is wrong, or Stable-Baselines3 is not installed.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> envs = sparring.make_sb3_vec("race-to-21", num_envs=8)
        >>> model = MaskablePPO("MlpPolicy", envs, n_steps=8)
        >>> callback = sparring.make_sb3_callback("race-to-21", best_path="best.zip")
        >>> _ = model.learn(64, callback=callback)
        >>> callback.best["steps"]
        64
    """
    found, rate_every = make_game(game), positive_seconds("rate_every", rate_every)
    with require_extra("sb3", "Stable-Baselines3"):
        from sparring.sb3_callback import RatingCallback
    if best_path is not None:
        if (best_path := file_path("best_path", best_path)).suffix.lower() != ".zip":
            raise SparringError(f"a saved model's name must end in .zip, and {best_path} does not")
        make_folder(best_path.parent)
        files.check_writable(best_path)
    return RatingCallback(found, rate_every, best_path)


@dataclass
class _Loop:
    """Plays rounds until the budget is spent, and measures, logs and saves after each."""

    trained: TrainedAgent
    rate_every: float | None
    callback: Callback | None
    file: RunFile | None
    numbered: NumberedCheckpoints | None
    events: TensorBoardLog | None

    def run(
        self, play_round: PlayRound, games: int | None, seconds: float | None, progress: bool
    ) -> None:
        log, clock = self.trained.history, TrainingClock()
        first, earlier_seconds, is_last = log.games, log.seconds, False
        log.partial, self._saved_at, self._saved_games = True, time.monotonic(), first
        with (
            keep_partial_result(lambda: self.trained),
            self._saving_after_a_stop(),
            progress_bar(progress) as update,
        ):
            while not is_last:
                losses = play_round(2**62 if games is None else first + games - log.games)
                played, elapsed = log.games - first, clock.seconds()
                spent = max(played / (games or math.inf), elapsed / (seconds or math.inf))
                is_last = spent >= 1
                if self.rate_every:  # Otherwise a seed gives the same file every time.
                    log.seconds = earlier_seconds + elapsed
                metrics = {f"train/{name}": loss for name, loss in losses.items()}
                metrics["time/games_per_second"] = played / max(elapsed, 1e-9)
                metrics |= self._measure(clock, is_last)
                update(min(spent, 1), self._status_line())
                log.partial = not is_last
                with clock.paused():
                    answer = self.callback(self.trained, dict(metrics)) if self.callback else None
                if answer is False or answer is np.False_:
                    metrics |= self._measure(clock, is_last := True)
                self._record(metrics, is_last)

    def _measure(self, clock: TrainingClock, is_last: bool) -> Metrics:
        """Test the agent, and rate it, if that is due and has not been done in this round."""
        agent, log, metrics = self.trained.agent, self.trained.history, Metrics()
        rated = log.ratings[-1] if log.ratings else {"games": 0, "seconds": -math.inf}
        is_due = self.rate_every and (is_last or log.seconds >= rated["seconds"] + self.rate_every)
        if is_due and rated["games"] < log.games:
            with clock.paused():
                row = rate_and_examine(agent, log.seed + log.games)
                log.ratings.append({"games": log.games, "seconds": log.seconds} | row)
                metrics = rating_metrics(row)
        tested = log.curve[-1][0] if log.curve else 0
        is_due = is_last or log.games >= min(tested * _TEST_GROWTH, tested + _LONGEST_UNTESTED)
        if (is_due or metrics) and tested < log.games:
            with contextlib.nullcontext() if is_due else clock.paused():
                metrics["eval/score"] = quick_score(agent.without_search(), log.games)
                log.curve.append((log.games, metrics["eval/score"]))
        return metrics

    def _record(self, metrics: Metrics, is_last: bool) -> None:
        if is_last or time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self._save(is_finished=is_last)
        if self.numbered:
            self.numbered.save_if_due(self.trained, is_last)
        if self.events:
            self.events.add(self.trained.games, metrics)

    def _save(self, is_finished: bool) -> None:
        if self.file and self.trained.games > self._saved_games:
            with uninterrupted():
                self.file.save(self.trained.save, is_finished=is_finished)
                self._saved_at, self._saved_games = time.monotonic(), self.trained.games

    @contextlib.contextmanager
    def _saving_after_a_stop(self) -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as stop:
            try:
                self._save(is_finished=False)
            except SparringError as error:  # What stopped the run comes first.
                stop.add_note(f"Its latest progress is not saved: {error}.")
            if self.file and self.file.place:
                stop.add_note(f"Saved {self.file.place} after {self._saved_games:,} games.")
            raise

    def _status_line(self) -> str:
        log, opponent = self.trained.history, self.trained.agent.game.spec.default_opponent
        status = f"{log.games:,} games; {log.curve[-1][1]:.1%} against {opponent}"
        if self.rate_every:
            status += f"; {elo_text(log.ratings[-1]['elo'], log.ratings[-1]['bound'])} Elo"
        return status


def _agent_file(checkpoint: object, *folders: object) -> RunFile:
    if isinstance(checkpoint, RunFile):  # The command line has made it already.
        return checkpoint
    saving.check_suffix(path := file_path("checkpoint", checkpoint))
    make_folder_for(path, *folders)
    files.check_writable(path, files.AGENT)
    return RunFile(path)


def _resumed(game: Game, source: str | os.PathLike[str] | TrainedAgent) -> TrainedAgent:
    if isinstance(source, TrainedAgent):
        find_agent(game, source)  # Refuses another game's agent.
        return TrainedAgent(
            source.agent.copy(), *copy.deepcopy((source.history, source._optimiser_state))
        )
    return saving.load(game, files.existing(file_path("resume", source)))


def _learner_and_log(
    game: Game, learner: object, resumed: TrainedAgent | None
) -> tuple[type[Learner], TrainingLog, dict[str, Any]]:
    """The learner's class, its log, and the settings that follow its name."""
    name, given = options.split(learner) if isinstance(learner, str) else (learner, {})
    if name is None or (isinstance(name, str) and not name):
        name = resumed.agent.kind if resumed else default_learner(game)
    chosen = LEARNERS[one_of("learner", name, LEARNERS)]
    opponents = chosen.default_opponents(game, baselines(game))
    if resumed and chosen.kind != resumed.agent.kind:
        if not isinstance(resumed.agent, chosen):
            raise SparringError(f"cannot resume the {resumed.agent.kind} learner as {chosen.kind}")
        resumed.history.options, resumed.history.opponents = {}, opponents
    log = resumed.history if resumed else TrainingLog(0, opponents, chosen.default_exploration)
    log.options = log.options | {name: it for name, it in given.items() if name != "network"}
    return chosen, log, given


def _stored_name(opponent: Agent | None) -> str:
    """An opponent's name in the log. A user's agent must not be taken for a built-in one."""
    if opponent is None:
        return SELF_PLAY
    misleads = opponent.name == SELF_PLAY or is_built_in(opponent.name)
    return (
        f"your {opponent.name}"
        if misleads and not (opponent.spec and opponent.spec.is_built_in)
        else opponent.name
    )


def _former_opponents(log: TrainingLog) -> list[object]:
    """The opponents in a resumed log. Only built-in ones are loaded, since others run code."""
    others = [name for name in log.opponents if name != SELF_PLAY and not is_built_in(name)]
    if others or not log.opponents:
        raise SparringError(f"name the opponents again: it was trained against {', '.join(others)}")
    return list(log.opponents)
