"""Watching a training run: its scores and ratings, its TensorBoard log and its checkpoints.

Nothing here changes the agent, or draws on the random streams that it learns from.
"""

import contextlib
import inspect
import math
import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.learning.saving import TrainedAgent
from sparring.agents.registry import find_agent
from sparring.core import files
from sparring.core.errors import SparringError, require_extra
from sparring.core.random_keys import numbered_keys
from sparring.core.validation import brief, file_path
from sparring.games.openings import at_start
from sparring.games.play_loop import play_out
from sparring.matches import rate
from sparring.perfect_play import grade

Metrics = dict[str, float]
"""Figures by their TensorBoard tags."""
Callback = Callable[[TrainedAgent, Metrics], object]

_TEST_GAMES = 250
_MOST_POSITIONS_GRADED = 10_000
_WRITE_SECONDS = 1.0
_DIGITS = 9  # Checkpoints' names are padded to so many, so that they sort.
_TAGS = {
    "elo": "eval/elo",
    "low": "eval/elo_low",
    "high": "eval/elo_high",
    "optimal_rate": "exam/optimal_rate",
    "discs_lost": "exam/discs_lost",
}


class TrainingClock:
    """Counts the seconds of training, and stands still while the agent is being watched."""

    def __init__(self) -> None:
        self._began = time.perf_counter()  # On Windows, `monotonic` may tick only every 16 ms.

    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        paused_at = time.perf_counter()
        yield
        self._began += time.perf_counter() - paused_at


def quick_score(agent: Agent, seed: int) -> float:
    """The score against the game's default opponent, from the environment's default seats."""
    game, results = agent.game, []
    opponent = find_agent(game, game.spec.default_opponent)
    for seat in {"first": [0], "second": [1], "random": [0, 1]}[game.spec.default_seat]:
        players = [agent, opponent][:: -1 if seat else 1]
        keys = numbered_keys(seed, seat + 2 * np.arange(_TEST_GAMES))
        for ply in play_out(game.rules, players, at_start(game.rules, _TEST_GAMES), keys):
            results.append(ply.step.rewards[ply.step.over] * (1 if ply.player == seat else -1))
    return float(np.concatenate(results).mean() + 1) / 2


def rate_and_examine(agent: Agent, seed: int) -> dict[str, Any]:
    """A row of `TrainedAgent.ratings`, without its `games` and `seconds`."""
    game = agent.game
    rating = rate(game, agent, seed=seed, progress=False)
    row = {"elo": rating.elo, **rating.interval._asdict(), "bound": rating.bound}
    row["ladder_version"] = rating.ladder_version
    every = game.rules.reachable  # A small game is graded on all its positions instead.
    if game.spec.exam or (every is not None and len(every) <= _MOST_POSITIONS_GRADED):
        marks = grade(game, agent, exam=bool(game.spec.exam), seed=seed, progress=False)
        row["exam"] = marks.source
        for name in ("optimal_rate", "discs_lost"):
            if (mark := getattr(marks, name)) is not None and math.isfinite(mark):
                row[name] = float(mark)
    return row


def rating_metrics(row: dict[str, Any]) -> Metrics:
    """A rating's figures by their tags. A bound has one end, and a tag that says which."""
    metrics = {tag: row[key] for key, tag in _TAGS.items() if math.isfinite(row.get(key, math.nan))}
    return metrics | ({f"eval/elo_is_{row['bound']}_bound": 1.0} if row["bound"] else {})


def checked_callback(callback: object) -> Callback:
    with contextlib.suppress(TypeError, ValueError):
        if callable(callback) and inspect.signature(callback).bind(None, None):
            return callback
    raise SparringError(f"callback must be a function of (agent, metrics), not {brief(callback)}")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise SparringError(f"cannot make the folder {path}: {cause}") from None
    files.check_writable(path / "trial")


def make_folder_for(path: Path, *folders: object) -> None:
    """Make the file's folder now, if it is one that the run is going to make."""
    given = [file_path("a folder", each) for each in folders if each is not None]
    if any(files.is_same(path.parent, part) for each in given for part in (each, each.parent)):
        make_folder(path.parent)


class NumberedCheckpoints:
    """Saves the agent under its count of games, whenever that passes a multiple of `every`."""

    def __init__(self, folder: object, every: int, games: int) -> None:
        self._folder, self._every, self._games = file_path("checkpoint_dir", folder), every, games
        make_folder(self._folder)
        self._latest = games
        self._refuse_later_ones()

    def save_if_due(self, trained: TrainedAgent, is_last: bool) -> None:
        if is_last or trained.games // self._every > self._games // self._every:
            self._refuse_later_ones()  # Another run may have begun in the same folder.
            path = self._folder / f"{trained.games:0{_DIGITS}}.npz"
            try:
                with files.claimed(path):
                    trained.save(path)
            except FileExistsError:
                raise self._taken(path) from None
            self._latest = trained.games
        self._games = trained.games

    def _refuse_later_ones(self) -> None:
        saved = {int(it.stem): it for it in self._folder.glob("*.npz") if it.stem.isdecimal()}
        if max(saved, default=0) > self._latest:
            raise self._taken(saved[max(saved)])

    def _taken(self, latest: Path) -> SparringError:
        return SparringError(
            f"{self._folder} has later checkpoints, of another run, which would be overwritten: "
            f"choose another folder, or resume from {latest}"
        )


def is_numbered(path: Path) -> bool:
    """Whether it is named as a checkpoint, and so must go on holding that count of games."""
    return path.stem.isdecimal() and len(path.stem) >= _DIGITS


class TensorBoardLog:
    """Writes metrics as events, whose step is the count of games.

    Quick learners play many rounds a second, so their figures are averaged over about a second.
    """

    def __init__(self, folder: object, games: int) -> None:
        with require_extra("tensorboard", "tensorboardX"):
            # Unlike SummaryWriter this has no thread, in which a full disk would go unnoticed.
            from tensorboardX.event_file_writer import EventsWriter
            from tensorboardX.proto.event_pb2 import SessionLog
        self._folder = file_path("log_dir", folder).absolute()
        make_folder(self._folder)
        self._waiting, self._written_at = defaultdict[str, list[float]](list), time.monotonic()
        # Its names go by the second, so a quick resume would overwrite the file before.
        self._file = EventsWriter(str(self._folder / "events"), f".{time.time_ns()}.{os.getpid()}")
        # At a restart TensorBoard forgets the later steps of earlier runs. It takes the first
        # such event in a folder for no restart, so there are two.
        for _ in range(2):
            self._write(games + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, games: int, metrics: Metrics) -> None:
        for tag, value in metrics.items():
            self._waiting[tag].append(value)
        if "eval/score" in metrics or time.monotonic() - self._written_at >= _WRITE_SECONDS:
            means = [
                {"tag": t, "simple_value": statistics.fmean(v)} for t, v in self._waiting.items()
            ]
            self._write(games, summary={"value": means})
            self._waiting.clear()
            self._written_at = time.monotonic()

    def close(self) -> None:
        with contextlib.suppress(OSError):  # Every event was flushed, or has raised already.
            self._file.close()

    def _write(self, step: int, **contents: object) -> None:
        from tensorboardX.proto.event_pb2 import Event

        try:
            self._file.write_event(Event(wall_time=time.time(), step=step, **contents))
            self._file.flush()
        except OSError as error:
            raise SparringError(f"cannot write to {self._folder}: {error.strerror}") from None
