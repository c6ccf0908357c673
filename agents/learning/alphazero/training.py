"""Sets up AlphaZero's trainer for `sparring.train`: its settings, endgames and optimiser."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
import torch

from sparring.agents.learning.alphazero import weights
from sparring.agents.learning.alphazero.algorithm import Settings, Trainer, choose_device, self_play
from sparring.agents.learning.learner import Arrays, TrainingRun, checked_settings
from sparring.agents.search.solver import thread_solver
from sparring.core.errors import SparringError
from sparring.games.arrays import Flags, Floats
from sparring.games.game import Game
from sparring.games.state import State, unwrap

_FOR_SMALL_GAMES = {"width": 96, "blocks": 2}
_FOR_LARGE_BOARDS = {"solved_moves": 12, "simulations": 8, "trace_decay": 0.8}
_FOR_CONVOLUTIONS = {"width": 16, "blocks": 2}
_FOR_COSTLY_NETWORKS = {"games_in_round": 128, "games_in_job": 64, "batch_size": 256, "reuse": 2.0}
_FOR_COSTLY_NETWORKS_ON_LARGE_BOARDS = {"simulations": 4}
_FOR_A_GPU = {
    "games_in_round": 8192,
    "games_in_job": 8192,
    "threads": 4,
    "half_precision": True,
    "batch_size": 4096,
    "reuse": 2.0,
}
# Longer solving would keep the GPU waiting.
_FOR_LARGE_BOARDS_ON_A_GPU = {"solved_moves": 8, "simulations": 32}
_FOR_CONVOLUTIONS_ON_A_GPU = {"width": 128, "blocks": 6}
_LIMITS = {
    "width": (1, 2048),
    "blocks": (0, 32),
    "simulations": (1, 10_000),
    "random_moves": (0, 1000),
    "threads": (1, 256),
    "solved_moves": (0, 20),
}
_FRACTIONS = ("trace_decay", "learning_rate", "weight_decay", "averaging")
# These scale a solved position's margins, in clear leads, into its target policy and value.
_POLICY_SCALE, _VALUE_SCALE = 6.0, 0.6


class Resumed(NamedTuple):
    network_kind: str
    arrays: Arrays
    template: Any


@dataclasses.dataclass(frozen=True)
class _Settings(Settings):
    solved_moves: int = 0
    """With at most so many moves left, the solver plays and teaches in place of the search."""


def make_trainer(run: TrainingRun, resumed: Resumed | None) -> Trainer:
    """Make or resume the trainer, and record all its settings in the run's log."""
    game, log, device = run.game, run.log, weights.checked_device(run.device)
    kind, make = _network(run, resumed)
    on_gpu = choose_device(device).startswith("cuda")
    settings = _settings(game, kind, on_gpu, log.options, resumed is not None)
    options, sizes, endgame = dataclasses.asdict(settings), (settings.width, settings.blocks), None
    if make:
        if unused := log.options.keys() & {"width", "blocks"}:
            raise SparringError(f"{min(unused)} does not apply to a network of your own")
        del options["width"], options["blocks"]
    elif resumed and sizes != weights.built_in_sizes(resumed.arrays):
        raise SparringError("a resumed network cannot change its width or its blocks")
    if settings.solved_moves:
        if game.rules.moves_left(game.rules.start()) is None:
            raise SparringError(f"solved_moves does not apply: {game.name} counts no moves left")
        endgame = functools.partial(_solved, game, settings.solved_moves)
    log.options = {"network": kind, "on_gpu": on_gpu} | options
    make = make or functools.partial(weights.built_in, game, kind, *sizes)
    trainer = Trainer(game, settings, (log.seed, log.games), device, make, endgame)
    if resumed:
        for network in (trainer.network, trainer.average):
            weights.load_weights(network, resumed.arrays)
        _restore_optimiser(trainer, run)
    return trainer


def _network(run: TrainingRun, resumed: Resumed | None) -> tuple[str, weights.MakeNetwork | None]:
    saved_kind = resumed.network_kind if resumed else None
    if run.network is not None:
        return weights.chosen(run.game, run.network, saved_kind)
    if resumed is None or saved_kind != "yours":
        return saved_kind or "perceptron", None
    if resumed.template is None:
        raise SparringError(
            "the resumed agent has a network of your own, and its file holds only the weights: "
            "give the function that makes the network again, as network="
        )
    return weights.chosen(run.game, resumed.template.origin, "yours")


def _settings(
    game: Game, kind: str, on_gpu: bool, options: dict[str, Any], is_resumed: bool
) -> _Settings:
    # Only the caller may name the network: a file that named one could make us run code.
    given = {name: it for name, it in options.items() if name not in ("network", "on_gpu")}
    defaults = _defaults(game, kind, on_gpu)
    if on_gpu and not torch.cuda.is_bf16_supported(including_emulation=False):
        defaults.pop("half_precision", None)
    if is_resumed and options.get("on_gpu", False) != on_gpu:
        # Drop the settings that were only the other device's defaults.
        previous = _Settings(**_defaults(game, kind, not on_gpu))
        for name in _FOR_A_GPU.keys() | _FOR_LARGE_BOARDS_ON_A_GPU.keys():
            if given.get(name) == getattr(previous, name):
                del given[name]
    return _Settings(
        **checked_settings("alphazero", _Settings(**defaults), given, _LIMITS, _FRACTIONS)
    )


def _defaults(game: Game, kind: str, on_gpu: bool) -> dict[str, Any]:
    """Merge the defaults that apply. Later rows overrule earlier ones."""
    is_small, is_conv = game.rules.reachable is not None, kind == "conv"
    is_large = thread_solver(game).estimates
    rows = (
        (is_small, _FOR_SMALL_GAMES),
        (is_large, _FOR_LARGE_BOARDS),
        (kind != "perceptron", _FOR_COSTLY_NETWORKS),
        (kind != "perceptron" and is_large, _FOR_COSTLY_NETWORKS_ON_LARGE_BOARDS),
        (is_conv, _FOR_CONVOLUTIONS),
        (on_gpu and not is_small, _FOR_A_GPU),
        (on_gpu and is_large, _FOR_LARGE_BOARDS_ON_A_GPU),
        (on_gpu and not is_small and is_conv, _FOR_CONVOLUTIONS_ON_A_GPU),
    )
    return {name: it for applies, row in rows if applies for name, it in row.items()}


def _solved(game: Game, most_moves: int, state: State) -> tuple[Flags, Floats, Floats]:
    """Solve the late positions for their targets, from margins, which teach more than results."""
    positions, solver = unwrap(game, state), thread_solver(game)
    moves_left = game.rules.moves_left(positions)
    assert moves_left is not None
    late = moves_left <= most_moves
    leads = solver.run(lambda: solver.scores(positions[late])) / game.spec.clear_lead
    best = leads.max(axis=1, keepdims=True)
    policies = np.exp(_POLICY_SCALE * (leads - best)) * state.legal_action_mask[late]
    values = np.tanh(_VALUE_SCALE * best) if game.spec.unit else np.sign(best)
    return late, policies / policies.sum(axis=1, keepdims=True), values[:, 0]


def warm_up(trainer: Trainer) -> None:
    """Compile what self-play needs, so that the workers find it in the cache."""
    settings = dataclasses.replace(trainer.settings, simulations=1)
    self_play(trainer.game, trainer.average, settings, trainer.device, 1, 0, trainer.endgame)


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
