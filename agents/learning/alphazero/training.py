"""Sets up the trainer for `sparring.train`: its network, its settings and its optimiser."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch

from sparring.agents.learning.alphazero import weights
from sparring.agents.learning.alphazero.algorithm import Samples, Trainer, choose_device, precision
from sparring.agents.learning.learner import Arrays, TrainingRun, checked_settings
from sparring.core.errors import SparringError
from sparring.games.arrays import Floats
from sparring.games.game import Game

Defaults: TypeAlias = list[tuple[bool, dict[str, Any]]]
"""Rows of settings, each with whether it applies. Later rows overrule earlier ones."""

_LIMITS = {
    "width": (1, 2048),
    "blocks": (0, 32),
    "simulations": (1, 10_000),
    "random_moves": (0, 1000),
    "threads": (1, 256),
    "solved_moves": (0, 20),
    "teacher_depth": (1, 20),
    "empties": (0, 10_000),
}
_FRACTIONS = (
    "trace_decay",
    "buffer_share",
    "reverse_share",
    "learning_rate",
    "weight_decay",
    "averaging",
)
_SIZES = ("width", "blocks")
_VALUE_SCALE = 0.6  # A margin in clear leads, times this, goes through tanh to give a value.


class Method(NamedTuple):
    """All that differs between the learners that share the trainer."""

    name: str
    settings: Callable[..., Any]
    defaults: Callable[[Game, str, bool], Defaults]
    """Takes the game, the kind of network, and whether it trains on a GPU."""
    make_play: Callable[[TrainingRun, Any], Callable[..., Samples]]
    """Checks that the settings suit the game, and returns the trainer's `play`."""
    usual_network: Callable[[Game], str] = lambda _: "perceptron"


class Resumed(NamedTuple):
    network_kind: str
    arrays: Arrays
    template: Any


def make_trainer(method: Method, run: TrainingRun, resumed: Resumed | None) -> Trainer:
    """Make or resume the trainer, and record all its settings in the run's log."""
    game, log, device = run.game, run.log, weights.checked_device(run.device)
    kind, make = _network(run, resumed, method.usual_network(game))
    if make and (unused := log.options.keys() & _SIZES):
        raise SparringError(f"{min(unused)} does not apply to a network of your own")
    if resumed and not make:
        for name, size in zip(_SIZES, weights.built_in_sizes(resumed.arrays), strict=True):
            if log.options.setdefault(name, size) != size:
                raise SparringError("a resumed network cannot change its width or its blocks")
    on_gpu = choose_device(device).startswith("cuda")
    settings = _settings(method, run, kind, on_gpu)
    if make and settings.half_precision and (fault := _fault_in_half(game, make, device)):
        if "half_precision" in run.named_options:
            raise SparringError(
                f"the network fails in bfloat16 ({fault}), as one does that masks with float32's "
                "lowest number: mask with -inf, or give the learner half_precision=false"
            )
        settings = dataclasses.replace(settings, half_precision=False)
    options = {
        n: it for n, it in dataclasses.asdict(settings).items() if not make or n not in _SIZES
    }
    log.options = {"network": kind, "on_gpu": on_gpu} | options
    make = make or functools.partial(weights.built_in, game, kind, settings.width, settings.blocks)
    play = method.make_play(run, settings)
    trainer = Trainer(game, settings, (log.seed, log.games), device, make, play)
    if resumed:
        for network in (trainer.network, trainer.average):
            weights.load_weights(network, resumed.arrays)
        _restore_optimiser(trainer, run)
    return trainer


def _network(
    run: TrainingRun, resumed: Resumed | None, usual: str
) -> tuple[str, weights.MakeNetwork | None]:
    saved_kind = resumed.network_kind if resumed else None
    if run.network is not None:
        return weights.chosen(run.game, run.network, saved_kind)
    if resumed is None or saved_kind != "yours":
        return saved_kind or usual, None
    if resumed.template is None:
        raise SparringError(
            "the resumed agent has a network of your own, and its file holds only the weights: "
            "give the function that makes the network again, as network="
        )
    return weights.chosen(run.game, resumed.template.origin, "yours")


def _settings(method: Method, run: TrainingRun, kind: str, on_gpu: bool) -> Any:
    def defaults(on_gpu: bool) -> dict[str, Any]:
        rows = method.defaults(run.game, kind, on_gpu)
        merged = {name: it for applies, row in rows if applies for name, it in row.items()}
        return dataclasses.asdict(method.settings(**merged))

    options = run.log.options
    # Only the caller may name the network: a file that named one could make us run code.
    given = {name: it for name, it in options.items() if name not in ("network", "on_gpu")}
    usual = defaults(on_gpu)
    if on_gpu and not torch.cuda.is_bf16_supported(including_emulation=False):
        usual["half_precision"] = False
    if options.get("on_gpu", False) != on_gpu:
        # Drop the settings that were only the other device's defaults.
        previous, kept = defaults(not on_gpu), {*_SIZES, *run.named_options}
        given = {n: it for n, it in given.items() if n in kept or it != previous.get(n)}
    checked = checked_settings(method.name, method.settings(**usual), given, _LIMITS, _FRACTIONS)
    return method.settings(**checked)


@torch.no_grad()
def _fault_in_half(game: Game, make: weights.MakeNetwork, wanted: str | None) -> str:
    """Return what a user's network raises in half precision alone, if anything."""
    start, device = game.init(2), torch.device(choose_device(wanted))
    given = [torch.tensor(it, device=device) for it in (start.observation, start.legal_action_mask)]
    network = weights.placeholder(make).to(device).eval()
    network(*given)
    try:
        with precision(device, half=True):
            network(*given)
    except (RuntimeError, SparringError) as error:
        return str(error)
    return ""


def targets(game: Game, margins: Floats, temperature: float) -> tuple[Floats, Floats]:
    """Turn each move's margin, NaN if it is illegal, into a policy and a value to learn.

    Margins teach more than results. The policy is their softmax, at this temperature.
    """
    best = np.fmax.reduce(margins, axis=1)
    policies = np.nan_to_num(np.exp((margins - best[:, None]) / temperature))
    values = (
        np.tanh(_VALUE_SCALE * best / game.spec.clear_lead) if game.spec.unit else np.sign(best)
    )
    return policies / policies.sum(axis=1, keepdims=True), values


def warm_up(trainer: Trainer) -> None:
    """Compile what the games need, so that the workers find it in the cache."""
    settings: Any = trainer.settings
    if hasattr(settings, "simulations"):
        settings = dataclasses.replace(settings, simulations=1)
    trainer.play(trainer.game, trainer.snapshot(), settings, 1, 0)


def optimiser_state(trainer: Trainer) -> Arrays:
    """Pack the latest weights, the optimisers' moments and the counters into two arrays."""
    numbers = [each.cpu().float().numpy().ravel() for each in trainer.tensors()]
    return {
        "tensors": np.concatenate(numbers),
        "counts": np.array([trainer.rounds, trainer.updates], np.int64),
    }


def _restore_optimiser(trainer: Trainer, run: TrainingRun) -> None:
    if not (saved := run.optimiser_state):
        # Estimate the counters, so that the rate, the average and the buffer carry on.
        trainer.rounds = run.log.games // trainer.settings.games_in_round
        trainer.updates = run.log.games // 4
        return
    found, expected = (
        {name: (array.shape, array.dtype) for name, array in each.items()}
        for each in (saved, optimiser_state(trainer))
    )
    if found != expected or np.isnan(saved["tensors"]).any() or saved["counts"].min() < 0:
        raise SparringError("the resumed agent is damaged: its optimiser does not fit its network")
    trainer.rounds, trainer.updates = saved["counts"].tolist()
    first = 0
    for tensor in trainer.tensors():
        numbers = saved["tensors"][first : first + tensor.numel()]
        if tensor.is_floating_point():  # Integers were loaded exactly, with the average.
            tensor.copy_(tensor.new_tensor(numbers).view_as(tensor))
        first += tensor.numel()
