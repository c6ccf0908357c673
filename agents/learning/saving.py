"""A trained agent and its `.npz` file, which holds plain arrays and JSON: never a pickle."""

import dataclasses
import json
import os
import tokenize
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.bot import Bot
from sparring.agents.learning.learner import Arrays, Learner, TrainingLog
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.validation import brief, file_path, probability, whole_number
from sparring.envs.game import Game
from sparring.envs.spec import resolve

__all__ = ["TrainedAgent"]

FORMAT = 1
MAX_BYTES = 256 << 20
_NOT_LEARNED = ("sparring_format", "settings", "allow_pickle")  # 0.1.0 wrote the last on NumPy 2.1.
_OPTIMISER = "optimiser."
# 0.2.0 plays a file that holds an optimiser, but cannot resume it, and quotes this as its reason.
_NOTICE = "newer format: upgrade Sparring to resume this file"

_DAMAGE = (
    ValueError,
    KeyError,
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


class TrainedAgent(Bot):
    """What `sparring.train` returns: a policy that can be saved, and trained further.

    Give it wherever an agent is wanted, or call it with an observation, or a batch of them, to get
    an action for each. Do not construct one yourself.

    Attributes:
        history: How it was trained: its `seed`, `opponents`, `exploration` and `options`.

    Example:
        >>> agent = sparring.train("race-to-21", games=500, progress=False)
        >>> agent.games, agent.partial
        (500, False)
        >>> agent.save("racer.npz")
        >>> sparring.match("race-to-21", "racer.npz", "random", games=100).score > 0.5
        True
    """

    _INSIDES = (*Bot._INSIDES, "_optimiser_state")  # type: ignore[assignment]
    agent: Learner

    def __init__(self, learner: Learner, log: TrainingLog, optimiser_state: Arrays) -> None:
        super().__init__(learner, log.seed)
        self.history, self._optimiser_state = log, optimiser_state

    @property
    def games(self) -> int:
        """How many games it has learned from."""
        return self.history.games

    @property
    def curve(self) -> list[tuple[int, float]]:
        """Pairs of the games played so far and its score then, from 0 to 1.

        The score is against the game's default opponent, without exploration or search.
        """
        return list(self.history.curve)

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
        arrays = self.agent.arrays()
        optimiser = {_OPTIMISER + name: array for name, array in self._optimiser_state.items()}
        size = sum(array.nbytes for array in (arrays | optimiser).values())
        if optimiser and size > MAX_BYTES * 0.99:  # The rest is for the settings and the headers.
            warnings.warn(
                f"{path} is saved without its optimiser, to stay within {MAX_BYTES >> 20} MiB",
                stacklevel=2,
            )
        elif optimiser:
            arrays, settings["options"][_NOTICE] = arrays | optimiser, True
        header = {"sparring_format": np.array(FORMAT), "settings": np.array(json.dumps(settings))}
        with files.replacing(path) as file:
            np.savez_compressed(file, **header, **arrays)  # type: ignore[arg-type]


def check_suffix(path: Path) -> None:
    if path.suffix.lower() != ".npz":
        raise SparringError(f"a saved agent's name must end in .npz, and {path} does not")


def load(game: Game, path: Path) -> TrainedAgent:
    try:
        trained = _read(game, path)
    except SparringError as error:
        raise SparringError(f"{path}: {error}") from None
    except PermissionError as error:
        raise SparringError(f"cannot read {path}: {error.strerror}") from None
    except _DAMAGE as error:
        raise SparringError(f"{path} is damaged, cut short or not a saved agent: {error}") from None
    trained.agent.name = str(path)
    return trained


def load_agent(game: Game, path: Path, *, simulations: int | None = None) -> Learner:
    learner = load(game, path).agent
    return learner if simulations is None else learner.with_simulations(simulations)


def _read(game: Game, path: Path) -> TrainedAgent:
    too_large = SparringError(f"it holds more than the limit of {MAX_BYTES >> 20} MiB")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise too_large
    with np.load(path, allow_pickle=False) as arrays:
        if "sparring_format" not in arrays:
            raise SparringError("it is not an agent saved by Sparring")
        version = whole_number("its format", np.asarray(arrays["sparring_format"]).item(), 1)
        if version > FORMAT:
            raise SparringError(f"it is in format {version}, newer than {FORMAT}: upgrade Sparring")
        settings = json.loads(str(arrays["settings"]))
        if settings["game"] != game.name:
            raise SparringError(f"it was trained on {brief(settings['game'])}, not {game.name!r}")
        learned = {n: np.asarray(arrays[n], order="C") for n in arrays if n not in _NOT_LEARNED}
    log = TrainingLog(
        whole_number("its seed", settings["seed"], 0),
        [str(name) for name in settings["opponents"]],
        probability("its exploration", settings["exploration"]),
        whole_number("its count of games", settings["games"], 0, 2**62),
        [(int(games), float(score)) for games, score in settings["curve"]],
        bool(settings.get("partial")),
        dict(settings.get("options", {})),
    )
    log.options.pop(_NOTICE, None)
    optimiser = {
        n.removeprefix(_OPTIMISER): learned.pop(n) for n in [*learned] if n.startswith(_OPTIMISER)
    }
    learners: Any = resolve("sparring.registry.learners:LEARNERS")
    return TrainedAgent(learners[settings["learner"]](game, learned), log, optimiser)
