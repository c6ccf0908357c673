"""A trained agent and its `.npz` file, which holds plain arrays and JSON: never a pickle."""

import contextlib
import dataclasses
import json
import math
import os
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparring.agents.bot import Bot
from sparring.agents.learning.learner import Arrays, Learner, TrainingLog
from sparring.agents.learning.registry import LEARNERS
from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.pickling import Snapshot
from sparring.core.public import public, public_type
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief, file_path, one_of, probability, whole_number
from sparring.games.game import Game

FORMAT = 1
MAX_BYTES = 256 << 20
_HEADER = ("sparring_format", "settings")
_OPTIMISER = "optimiser."
_RATING_TYPES = {"games": int, "seconds": float, "elo": float, "low": float, "high": float}
_EXAM_TYPES = {"exam": str, "optimal_rate": float, "discs_lost": float}

_DAMAGED_FILE_ERRORS = (
    ValueError,
    KeyError,
    OverflowError,
    TypeError,
    IndexError,
    EOFError,
    OSError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


@public_type
class CurvePoint(tuple[int, float]):
    """A point of a learning curve, which unpacks as the pair `(games, score)`.

    Attributes:
        games: How many games the agent had learned from.
        score: Its score then, from 0 to 1.
        elo: Its rating then, or None if it was not rated at this point.
        bound: "lower" or "upper" if `elo` is only a bound, as in a `RatingResult`; else None.
    """

    games: int
    score: float
    elo: float | None
    bound: str | None

    def __new__(cls, pair: tuple[int, float], elo: Any = None, bound: Any = None) -> Self:
        """Only the pair goes into the tuple."""
        point = super().__new__(cls, pair)
        (point.games, point.score), point.elo, point.bound = pair, elo, bound
        return point


@public
class TrainedAgent(Bot):
    """What `sparring.train` returns: a policy that can be saved, and trained further.

    Give it wherever an agent is wanted, or call it with an observation, or a batch of them, to get
    an action for each. Do not construct one yourself.

    Attributes:
        history: How it was trained: its `seed`, `opponents`, `exploration` and `options`.

    Examples:
        >>> agent = sparring.train("race-to-21", games=500, progress=False)
        >>> agent.games, agent.partial
        (500, False)
        >>> agent.save("racer.npz")
        >>> sparring.match("race-to-21", "racer.npz", "random", games=100).score > 0.5
        True
    """

    _INSIDES = ("agent", "history", "_optimiser_state")
    agent: Learner

    def __init__(self, learner: Learner, log: TrainingLog, optimiser_state: Arrays) -> None:
        super().__init__(learner, log.seed)
        self.history, self._optimiser_state = log, optimiser_state
        learner.training_run = training_run(log)

    @property
    def games(self) -> int:
        """How many games it has learned from."""
        return self.history.games

    @property
    def curve(self) -> list[CurvePoint]:
        """Pairs of the games played so far and its score then, from 0 to 1.

        The score is against the game's default opponent, without exploration or search. Each pair
        also has the attribute `elo`, which is None unless `rate_every` rated the agent there.
        """
        rated = {row["games"]: (row["elo"], row["bound"]) for row in self.history.ratings}
        return [CurvePoint(pair, *rated.get(pair[0], ())) for pair in self.history.curve]

    @property
    def ratings(self) -> list[dict[str, Any]]:
        """A flat dict for each time that `rate_every` rated it, ready for `pandas.DataFrame`.

        Each has the `games` and `seconds` of training so far; and the `elo`, `low`, `high`,
        `bound` and `ladder_version` of its rating. Where the game has an exam, each also has its
        name as `exam`, and the `optimal_rate` and any `discs_lost`, as a `Grade` gives them.
        """
        return list(map(dict, self.history.ratings))

    @property
    def partial(self) -> bool:
        """Whether its last run was cut short."""
        return self.history.partial

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file, whose name then serves as an agent or as `train`'s `resume`.

        Args:
            path: A name that ends in `.npz`. A file of that name is replaced only once the new
                one is whole.

        Raises:
            SparringError: The name has another suffix, or the file cannot be written.
        """
        path = file_path("path", path)
        check_suffix(path)
        settings: dict[str, Any] = {"game": self.agent.game.name, "learner": self.agent.kind}
        settings |= dataclasses.asdict(self.history)
        for row in settings["ratings"]:  # JSON has no infinity.
            row |= {end: json.dumps(row[end]) for end in ("low", "high") if math.isinf(row[end])}
        arrays = self.agent.arrays()
        optimiser = {_OPTIMISER + name: array for name, array in self._optimiser_state.items()}
        size = sum(array.nbytes for array in (arrays | optimiser).values())
        if optimiser and size > MAX_BYTES * 0.99:  # The rest is for the settings and the headers.
            warnings.warn(
                f"{path} is saved without its optimiser, to stay within {MAX_BYTES >> 20} MiB",
                stacklevel=2,
            )
        elif optimiser:
            arrays = arrays | optimiser
        header = {"sparring_format": np.array(FORMAT), "settings": np.array(json.dumps(settings))}
        with files.replacing(path) as file:
            np.savez_compressed(file, **header, **arrays)  # type: ignore[arg-type]

    def _snapshot(self) -> Snapshot:
        training = {"history": vars(self.history), "optimiser": self._optimiser_state}
        return super()._snapshot() | training

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        log = TrainingLog(**snapshot["history"])
        TrainedAgent.__init__(self, self.agent, log, snapshot["optimiser"])


def check_suffix(path: Path) -> None:
    if path.suffix.lower() != ".npz":
        raise SparringError(f"a saved agent's name must end in .npz, and {path} does not")


def load(game: Game, path: Path) -> TrainedAgent:
    with _opened(path) as (settings, arrays):
        if settings["game"] != game.name:
            raise SparringError(f"it was trained on {brief(settings['game'])}, not {game.name!r}")
        learned = {n: np.asarray(arrays[n], order="C") for n in arrays if n not in _HEADER}
        kept = [name for name in learned if name.startswith(_OPTIMISER)]
        optimiser = {name.removeprefix(_OPTIMISER): learned.pop(name) for name in kept}
        log = _read_log(settings)
        kind = one_of("learner", settings["learner"], LEARNERS)
        trained = TrainedAgent(LEARNERS[kind](game, learned), log, optimiser)
    trained.agent.name = str(path)
    return trained


def load_history(path: Path) -> tuple[str, TrainingLog]:
    """The name of a saved agent's game, and its log. It needs neither the game nor the weights."""
    with _opened(path) as (settings, _):
        return str(settings["game"]), _read_log(settings)


def learner_of(path: Path) -> str:
    with _opened(path) as (settings, _):
        return str(settings["learner"])


def training_run(log: TrainingLog) -> str:
    """Label a run by its seed, since runs of one method with one seed learn from the same games."""
    return f"seed {log.seed}"


def load_agent(
    game: Game,
    path: Path,
    *,
    simulations: int | None = None,
    temperature: float | None = None,
    depth: int | None = None,
    network: str | None = None,
    device: str | None = None,
) -> Learner:
    learner = load(game, path).agent
    named = {
        "simulations": simulations,
        "temperature": temperature,
        "depth": depth,
        "network": network,
        "device": device,
    }
    given = {name: value for name, value in named.items() if value is not None}
    options.check(f"the {learner.kind} agent {path}", given, learner.play_options)
    agent = learner.with_options(**given)
    agent.training_run = learner.training_run
    return agent


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    """A file's settings and arrays. Whatever goes wrong in the block is blamed on the file."""
    try:
        _check_size(path)
        with np.load(path, allow_pickle=False) as arrays:
            if "sparring_format" not in arrays:
                raise SparringError("it is not an agent saved by Sparring")
            version = whole_number("its format", np.asarray(arrays["sparring_format"]).item(), 1)
            if version > FORMAT:
                newer = f"it is in format {version}, newer than {FORMAT}"
                raise SparringError(f"{newer}: upgrade Sparring")
            yield Upward.OLD_FILES.load().saved_agent(json.loads(str(arrays["settings"])), arrays)
    except SparringError as error:
        raise SparringError(f"{path}: {error}") from None
    except PermissionError as error:
        raise SparringError(f"cannot read {path}: {error.strerror}") from None
    except _DAMAGED_FILE_ERRORS as error:
        raise SparringError(f"{path} is damaged, cut short or not a saved agent: {error}") from None


def _check_size(path: Path) -> None:
    too_large = SparringError(f"it holds more than the limit of {MAX_BYTES >> 20} MiB")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise too_large


def _read_log(settings: dict[str, Any]) -> TrainingLog:
    return TrainingLog(
        whole_number("its seed", settings["seed"], 0),
        [str(name) for name in settings["opponents"]],
        probability("its exploration", settings["exploration"]),
        whole_number("its count of games", settings["games"], 0, 2**62),
        [(int(games), float(score)) for games, score in settings["curve"]],
        bool(settings["partial"]),
        dict(settings["options"]),
        list(map(_read_rating, settings["ratings"])),
        float(settings["seconds"]),
    )


def _read_rating(saved: dict[str, Any]) -> dict[str, Any]:
    row = {key: kind(saved[key]) for key, kind in _RATING_TYPES.items()}
    row["bound"] = saved["bound"] and one_of("bound", saved["bound"], ("lower", "upper"))
    row["ladder_version"] = saved["ladder_version"] and int(saved["ladder_version"])
    return row | {key: kind(saved[key]) for key, kind in _EXAM_TYPES.items() if key in saved}
