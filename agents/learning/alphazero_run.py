"""Between `alphazero.Trainer`, which stands alone, and the training loop and its files."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from sparring.agents.learning.alphazero import Samples, Settings, Trainer
from sparring.agents.learning.perceptron import AlphaZeroAgent
from sparring.agents.learning.saving import TrainingLog
from sparring.core import options
from sparring.core.errors import SparringError
from sparring.core.interrupts import uninterrupted
from sparring.core.validation import brief, probability, whole_number
from sparring.envs.game import Game

_MOST = {"width": 2048, "blocks": 32, "simulations": 10_000, "random_moves": 1000}
_FOR_SMALL_GAMES: dict[str, float] = {"width": 96, "blocks": 2}
_SHARES = ("trace_decay", "learning_rate", "weight_decay", "averaging")
_MOST_WEIGHTS = 60_000_000  # What a saved agent can hold.


class AlphaZeroRun:
    """The buffer and the optimiser are not saved, so a resumed run fills them anew."""

    def __init__(
        self, game: Game, history: TrainingLog, device: object, earlier: AlphaZeroAgent | None
    ) -> None:
        usual = {} if game.rules.reachable is None else _FOR_SMALL_GAMES
        self._history, settings = history, _settings(usual | history.options)
        sizes = settings.width, settings.blocks
        if earlier and sizes != (earlier.network.width, earlier.network.blocks):
            raise SparringError("a resumed network cannot change its width or its blocks")
        inputs = math.prod(game.observation_shape) + 2 * game.action_count
        if settings.width * (2 * settings.blocks * settings.width + inputs) > _MOST_WEIGHTS:
            raise SparringError(f"a network may have at most {_MOST_WEIGHTS:,} weights")
        history.options = dataclasses.asdict(settings)
        self._trainer = trainer = Trainer(
            game, settings, (history.seed, history.games), _device(device)
        )
        if earlier:
            for network in (trainer.network, trainer.average):
                network.load_state_dict({n: torch.tensor(a) for n, a in earlier.arrays().items()})
            # Roughly where it was, so that the rate, the average and the buffer carry on.
            trainer.rounds = history.games // settings.games_in_round
            trainer.updates = history.games // 4
        self.agent = AlphaZeroAgent(game, self._arrays())

    def play_round(
        self, run: Callable[[Iterable[Callable[[], Samples]]], Iterator[Samples]], most: int
    ) -> None:
        count = min(most, self._trainer.settings.games_in_round)
        self._trainer.learn(list(run(self._trainer.self_play_jobs(count))))
        with uninterrupted():
            try:
                self.agent.load(self._arrays())
            except ValueError:
                raise SparringError("the weights have diverged: lower learning_rate") from None
            self._history.games += count

    def _arrays(self) -> dict[str, NDArray[Any]]:
        weights = self._trainer.average.state_dict()
        return {name: tensor.cpu().numpy().copy() for name, tensor in weights.items()}


def _settings(given: Mapping[str, Any]) -> Settings:
    defaults, checked = dataclasses.asdict(Settings()), dict[str, Any]()
    options.check("alphazero", given, defaults)
    for name, value in given.items():
        if isinstance(defaults[name], int):
            fewest = 0 if name in ("blocks", "random_moves") else 1
            checked[name] = whole_number(name, value, fewest, _MOST.get(name, 1 << 20))
        elif name in _SHARES:
            checked[name] = probability(name, value)
        elif isinstance(value, int | float) and 0 < value <= 1000:
            checked[name] = value
        else:
            raise SparringError(f"{name} must be above 0 and at most 1,000, not {brief(value)}")
    return Settings(**checked)


def _device(wanted: Any) -> str:
    if wanted is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=torch.device(wanted)).cpu()
        return str(torch.device(wanted))
    except Exception as error:
        raise SparringError(f"cannot use the device {brief(wanted)}: {brief(error)}") from None
