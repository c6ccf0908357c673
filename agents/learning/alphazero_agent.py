"""AlphaZero as a learner of `sparring.train`. Its network is plain arrays, and needs no PyTorch.

The algorithm is in `alphazero.py`, which stands alone, and is imported only to train.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from sparring.agents.learning.learner import Arrays, Learner, PlayRound, TrainingRun
from sparring.agents.tree.search import TreeSearch, TreeSearchAgent
from sparring.core import options
from sparring.core.errors import SparringError, require_extra
from sparring.core.interrupts import uninterrupted
from sparring.core.jit import kernel
from sparring.core.validation import brief, probability, whole_number
from sparring.envs.arrays import Float32s
from sparring.envs.game import Game

if TYPE_CHECKING:
    from sparring.agents.learning.alphazero import Trainer

USUAL_SIMULATIONS = 64
_FOR_SMALL_GAMES: dict[str, float] = {"width": 96, "blocks": 2}
_UPPER_LIMITS = {"width": 2048, "blocks": 32, "simulations": 10_000, "random_moves": 1000}
_FROM_0_TO_1 = ("trace_decay", "learning_rate", "weight_decay", "averaging")
_MOST_WEIGHTS = 60_000_000  # What a saved agent can hold.


class AlphaZeroAgent(TreeSearchAgent, Learner):
    kind = "alphazero"
    train_arguments = ("device", "workers")

    def __init__(
        self,
        game: Game,
        arrays: Mapping[str, NDArray[Any]] | None = None,
        simulations: int = USUAL_SIMULATIONS,
    ) -> None:
        assert arrays is not None  # Its first weights are PyTorch's to draw.
        self.network = Perceptron(game, arrays)
        super().__init__(game, TreeSearch(self.network, simulations))
        self.name = self.kind

    @property
    def default_games(self) -> int:  # type: ignore[override]
        every = self.rules.reachable
        return 100_000 if every is None else 10_000 if len(every) < 10_000 else 50_000

    @classmethod
    def start_training(cls, run: TrainingRun, resumed: Self | None) -> tuple[Self, PlayRound]:
        with require_extra("torch", "PyTorch"):
            import torch

            from sparring.agents.learning.alphazero import Settings, Trainer
        game, log = run.game, run.log
        log.options = _checked_settings(run, dataclasses.asdict(Settings()))
        settings = Settings(**log.options)
        sizes = settings.width, settings.blocks
        if resumed and sizes != (resumed.network.width, resumed.network.blocks):
            raise SparringError("a resumed network cannot change its width or its blocks")
        trainer = Trainer(game, settings, (log.seed, log.games), _checked_device(run.device))
        if resumed:
            for network in (trainer.network, trainer.average):
                network.load_state_dict({n: torch.tensor(a) for n, a in resumed.arrays().items()})
            _restore_optimiser(trainer, run)

        def averaged_weights() -> Arrays:
            return {n: t.cpu().numpy().copy() for n, t in trainer.average.state_dict().items()}

        agent = cls(game, averaged_weights())
        run_jobs = run.start_workers(lambda: agent.tree_search.run(game, game.init()))

        def play_round(most_games: int) -> dict[str, float]:
            count = min(most_games, settings.games_in_round)
            losses = trainer.learn(list(run_jobs(trainer.self_play_jobs(count))))
            with uninterrupted():
                try:
                    agent.network = agent.tree_search.network = Perceptron(game, averaged_weights())
                except ValueError:
                    raise SparringError("the weights have diverged: lower learning_rate") from None
                run.optimiser_state.update(_optimiser_state(trainer))
                log.games += count
            return losses

        return agent, play_round

    def with_simulations(self, simulations: int) -> "AlphaZeroAgent":
        return AlphaZeroAgent(self.game, self.arrays(), simulations)

    def without_search(self) -> "AlphaZeroAgent":
        return self.with_simulations(0)

    def arrays(self) -> Arrays:
        return self.network.arrays


def _optimiser_state(trainer: "Trainer") -> Arrays:
    """Three arrays at most: 0.2.0 plays the file, but counts a network's blocks by its arrays."""
    return {
        "tensors": np.concatenate([each.cpu().numpy().ravel() for each in trainer.tensors()]),
        "counts": np.array([trainer.rounds, trainer.updates], np.int64),
    }


def _restore_optimiser(trainer: "Trainer", run: TrainingRun) -> None:
    if not (saved := run.optimiser_state):
        # Roughly where it was, so that the rate, the average and the buffer carry on.
        trainer.rounds = run.log.games // trainer.settings.games_in_round
        trainer.updates = run.log.games // 4
        return
    found, expected = (
        {name: (array.shape, array.dtype) for name, array in each.items()}
        for each in (saved, _optimiser_state(trainer))
    )
    if found != expected or not np.isfinite(saved["tensors"]).all() or saved["counts"].min() < 0:
        raise SparringError("the resumed agent is damaged: its optimiser does not fit its network")
    trainer.rounds, trainer.updates = saved["counts"].tolist()
    first = 0
    for tensor in trainer.tensors():
        numbers = saved["tensors"][first : first + tensor.numel()]
        tensor.copy_(tensor.new_tensor(numbers).view_as(tensor))
        first += tensor.numel()


def _checked_settings(run: TrainingRun, defaults: dict[str, Any]) -> dict[str, Any]:
    game, settings = run.game, dict(defaults)
    given = ({} if game.rules.reachable is None else _FOR_SMALL_GAMES) | run.log.options
    options.check("alphazero", given, defaults)
    for name, value in given.items():
        if isinstance(defaults[name], int):
            fewest = 0 if name in ("blocks", "random_moves") else 1
            settings[name] = whole_number(name, value, fewest, _UPPER_LIMITS.get(name, 1 << 20))
        elif name in _FROM_0_TO_1:
            settings[name] = probability(name, value)
        elif isinstance(value, int | float) and 0 < value <= 1000:
            settings[name] = value
        else:
            raise SparringError(f"{name} must be above 0 and at most 1,000, not {brief(value)}")
    width, inputs = settings["width"], math.prod(game.observation_shape) + 2 * game.action_count
    if width * (2 * settings["blocks"] * width + inputs) > _MOST_WEIGHTS:
        raise SparringError(f"a network may have at most {_MOST_WEIGHTS:,} weights")
    return settings


def _checked_device(wanted: Any) -> str | None:
    import torch

    if wanted is None:
        return None
    try:
        torch.zeros(1, device=torch.device(wanted)).cpu()
        return str(torch.device(wanted))
    except Exception as error:
        raise SparringError(f"cannot use the device {brief(wanted)}: {brief(error)}") from None


class Perceptron:
    """`alphazero.Network`, from the arrays of its `state_dict`."""

    def __init__(self, game: Game, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.arrays, self.width = dict(arrays), len(arrays["stem.bias"])
        self.blocks = (len(arrays) - 4) // 4
        inner = [f"blocks.{block}.{layer}" for block in range(self.blocks) for layer in (1, 3)]
        sizes = math.prod(game.observation_shape) + game.action_count, game.action_count + 1
        shapes = {"stem": (self.width, sizes[0])} | dict.fromkeys(inner, (self.width, self.width))
        self._layers = []
        for name, shape in (shapes | {"head": (sizes[1], self.width)}).items():
            weight, bias = arrays[f"{name}.weight"], arrays[f"{name}.bias"]
            if (weight.shape, bias.shape) != (shape, shape[:1]) or not all(
                part.dtype == np.float32 and np.isfinite(part).all() for part in (weight, bias)
            ):
                raise ValueError(f"the layer {name} does not fit the network")
            self._layers.append((weight.T.copy(), bias.copy()))

    def __call__(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Float32s, Float32s]:
        stem, *inner, head = self._layers
        inputs = np.concatenate(
            [observations.reshape(len(masks), -1), masks], axis=1, dtype=np.float32
        )
        hidden = _layer(inputs, *stem)
        for first, second in zip(inner[::2], inner[1::2], strict=True):
            hidden += _layer(_layer(hidden, *first), *second)
        outputs = _layer(hidden, *head)
        return outputs[:, :-1], np.tanh(outputs[:, -1])


def _layer(inputs: Float32s, weights: Float32s, bias: Float32s) -> Float32s:
    out = np.empty((len(inputs), len(bias)), np.float32)
    _rectify_and_multiply(inputs, weights, bias, np.empty(len(weights) + 4, np.int64), out)
    return out


@kernel
def _rectify_and_multiply(
    inputs: Float32s, weights: Float32s, bias: Float32s, active: NDArray[np.int64], out: Float32s
) -> None:
    """Row by row and in a fixed order, unlike BLAS, so that no move depends on the batch.

    Most inputs are not positive, and are skipped. The rest go four at a time.
    """
    for row in range(len(inputs)):
        given, total, count = inputs[row], out[row], 0
        for unit in range(len(given)):
            active[count] = unit
            count += given[unit] > 0
        for column in range(len(total)):
            total[column] = bias[column]
        for at in range(0, count - 3, 4):
            a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
            xa, xb, xc, xd = given[a], given[b], given[c], given[d]
            wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
            for j in range(len(total)):
                total[j] += (xa * wa[j] + xb * wb[j]) + (xc * wc[j] + xd * wd[j])
        for at in range(count - count % 4, count):
            xa, wa = given[active[at]], weights[active[at]]
            for j in range(len(total)):
                total[j] += xa * wa[j]
