"""AlphaZero (Silver et al., 2018) with Gumbel search, sized for a laptop.

Each round plays games against itself, keeps their positions in a replay buffer, and fits the
network to the search's policies and to the games' returns, under random symmetries.

It uses only public names, so copy it and change what you like. In a copy they all come from
`import sparring`, and this trains:

    trainer = Trainer(sparring.make_game("reversegam-6x6"), Settings(), seed=0, device="cpu")
    for _ in range(100):
        trainer.learn([job() for job in trainer.self_play_jobs(512)])
    agent = sparring.TreeSearch(trainer.average.predict)
"""

import contextlib
import copy
import functools
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sparring.agents.tree.search import TreeSearch
from sparring.envs.game import Game


@dataclass(frozen=True)
class Settings:
    width: int = 192
    """Units in each layer."""
    blocks: int = 3
    """Residual blocks, of two layers each."""
    simulations: int = 32
    """For each move of self-play. Gumbel search improves a policy even with very few."""
    games_in_round: int = 512
    games_in_job: int = 256
    """Played side by side, by one worker."""
    random_moves: int = 8
    """A game opens with up to so many, so that the network also meets what it would never play."""
    trace_decay: float = 0.9
    """A value's target blends the searches that follow it with the result, as in TD(λ)."""
    buffer_rounds: int = 24
    """At most. Early games are soon out of date, so the buffer starts short and grows."""
    reuse: float = 4.0
    """How often a position is learned from, on average."""
    batch_size: int = 1024
    value_weight: float = 6.0
    learning_rate: float = 0.02
    """Muon's, at first. The output layer and the biases learn by Adam, at a tenth of it."""
    weight_decay: float = 0.02
    averaging: float = 0.997
    """What plays is a moving average of the weights, so a run may stop at any time."""


class Network(nn.Module):
    """A residual perceptron, which on a processor learns sooner than convolutions do.

    It sees the legal moves as well as the board.
    """

    def __init__(self, inputs: int, actions: int, width: int, blocks: int) -> None:
        super().__init__()
        self.stem = nn.Linear(inputs + actions, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(blocks)
        )
        self.head = nn.Linear(width, actions + 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.stem(torch.cat([observations.flatten(1), masks], dim=1).float())
        for block in self.blocks:
            hidden = hidden + block(hidden)
        outputs = self.head(hidden.relu())
        return outputs[:, :-1], outputs[:, -1].tanh()

    def predict(self, observations: NDArray[Any], masks: NDArray[Any]) -> tuple[Tensor, Tensor]:
        """For `TreeSearch`."""
        device = self.head.weight.device
        with torch.inference_mode():
            logits, values = self(*(torch.from_numpy(x).to(device) for x in (observations, masks)))
        return logits, values


class Samples(NamedTuple):
    observations: NDArray[np.int8]
    masks: NDArray[np.bool_]
    policies: NDArray[np.float32]
    values: NDArray[np.float32]  # For the side to move.


def choose_device(wanted: str | None) -> str:
    """`wanted` if this machine has it; otherwise CUDA, or the CPU. Each worker asks for itself."""
    if wanted is not None:
        with contextlib.suppress(Exception):  # Each backend is missing in its own way.
            torch.zeros(1, device=wanted).cpu()
            return wanted
    return "cuda" if torch.cuda.is_available() else "cpu"


def self_play(
    game: Game, network: Network, settings: Settings, device: str | None, games: int, seed: int
) -> Samples:
    search = TreeSearch(network.to(choose_device(device)).eval().predict, settings.simulations)
    rng, state, rows = np.random.default_rng(seed), game.init(games), np.arange(games)
    opening = rng.integers(settings.random_moves + 1, size=games)
    returns, plies = np.zeros(games), list[tuple[Any, Any, Samples]]()
    while len(rows):
        found = search.run(game, state, seed=int(rng.integers(2**63)), explore=True)
        masks = state.legal_action_mask
        actions = found.action
        at_random = opening[rows] > len(plies)
        actions[at_random] = (masks[at_random] + rng.random(masks[at_random].shape)).argmax(axis=1)
        # The improved policy's value, which unlike `found.value` leaves out the moves refuted.
        weights = found.action_weights * (found.visit_counts > 0) + 1e-12 * found.visit_counts
        values = (weights * np.nan_to_num(found.action_values)).sum(axis=1) / weights.sum(axis=1)
        values, decay = values.astype(np.float32), np.where(at_random, 0, settings.trace_decay)
        plies.append((rows, decay, Samples(state.observation, masks, found.action_weights, values)))

        state = game.step(state, actions)
        returns[rows] = state.rewards[np.arange(len(rows)), state.current_player]
        rows, state = rows[~state.terminated], state[~state.terminated]

    for rows, decay, samples in reversed(plies):  # The sign turns, since the turns alternate.
        samples.values[:] = returns[rows] = (1 - decay) * samples.values - decay * returns[rows]
    return _joined([samples for _, _, samples in plies])


class Trainer:
    def __init__(
        self, game: Game, settings: Settings, seed: int | Sequence[int], device: str | None = None
    ) -> None:
        self.game, self.settings = game, settings
        self.wanted_device, self.device = device, choose_device(device)
        self.rng = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(2**63)))
            sizes = math.prod(game.observation_shape), game.action_count
            self.network = Network(*sizes, settings.width, settings.blocks).to(self.device).eval()
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        matrices = [
            p for name, p in self.network.named_parameters() if p.ndim == 2 and "head" not in name
        ]
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        others = [each for each in self.network.parameters() if each not in self.momenta]
        self.adam = torch.optim.Adam(others, settings.learning_rate / 10)
        for each in others:  # Adam would make these at its first step, too late for `tensors`.
            moments = {name: torch.zeros_like(each) for name in ("exp_avg", "exp_avg_sq")}
            self.adam.state[each] = {"step": torch.tensor(0.0), **moments}
        self.buffer = deque[Samples](maxlen=settings.buffer_rounds)
        self.rounds = self.updates = 0

    def tensors(self) -> list[Tensor]:
        """To resume, restore these in place, with `average`, `rounds` and `updates`."""
        adams = [each for state in self.adam.state.values() for each in state.values()]
        return [*self.network.state_dict().values(), *self.momenta.values(), *adams]

    def self_play_jobs(self, games: int) -> list[Callable[[], Samples]]:
        """Call them here, or hand them to workers."""
        size, network = self.settings.games_in_job, copy.deepcopy(self.average).cpu()
        play = functools.partial(self_play, self.game, network, self.settings, self.wanted_device)
        return [
            functools.partial(play, min(size, games - first), int(self.rng.integers(2**63)))
            for first in range(0, games, size)
        ]

    def learn(self, played: Sequence[Samples]) -> dict[str, float]:
        """Add a round's games to the buffer, learn from it, and return the mean losses."""
        settings = self.settings
        self.buffer.append(fresh := _joined(played))
        self.rounds += 1
        if len(self.buffer) > 4 + self.rounds // 5:
            self.buffer.popleft()
        drawn = self._draw(math.ceil(settings.reuse * len(fresh.values)))
        # Of equal sizes, since a tiny last batch would upset batch normalisation.
        batches = math.ceil(len(drawn.values) / settings.batch_size)
        parts = [torch.as_tensor(part, device=self.device).tensor_split(batches) for part in drawn]
        self.network.train()
        losses = torch.zeros(2, device=self.device)
        for observations, masks, policies, values in zip(*parts, strict=True):
            logits, predicted = self.network(observations, masks)
            policy_loss = nn.functional.cross_entropy(logits.masked_fill(~masks, -1e4), policies)
            value_loss = nn.functional.mse_loss(predicted, values)
            loss = policy_loss + settings.value_weight * value_loss
            self.network.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._update()
            losses += torch.stack([policy_loss, value_loss]).detach() / batches
        self.network.eval()
        return dict(zip(("policy_loss", "value_loss"), losses.tolist(), strict=True))

    @torch.no_grad()
    def _update(self) -> None:
        """Muon (Jordan et al., 2024) steps along the momentum, made nearly orthogonal."""
        self.adam.step()
        rate = self.settings.learning_rate / math.sqrt(1 + self.updates / 2000)
        for matrix, momentum in self.momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.1)
            step = matrix.grad.lerp(momentum, 0.9)
            step /= step.norm() + 1e-7
            for _ in range(4):  # Newton-Schulz, with the authors' coefficients.
                gram = step @ step.T
                step = step.addmm(
                    gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445
                )
            matrix.mul_(1 - rate * self.settings.weight_decay).sub_(step, alpha=rate)

        self.updates += 1
        share = max(1 - self.settings.averaging, 10 / (self.updates + 10))
        latest = self.network.state_dict()  # With the buffers: batch normalisation's statistics.
        for name, mean in self.average.state_dict().items():
            mean.copy_(mean.lerp(latest[name], share) if mean.is_floating_point() else latest[name])

    def _draw(self, count: int) -> Samples:
        """Random positions from the buffer, each under a random symmetry, in a random order."""
        parts = []
        for kept in self.buffer:
            rows = self.rng.integers(len(kept.values), size=-(-count // len(self.buffer)))
            # One array carries both through the symmetries, with -1 for an illegal action.
            policies = np.where(kept.masks[rows], kept.policies[rows], -1)
            observations, policies = self.game.augment(kept.observations[rows], policies)
            copies = self.rng.integers(len(policies) // len(rows), size=len(rows))
            chosen = copies * len(rows) + np.arange(len(rows))
            policies = policies[chosen]
            parts.append(
                Samples(observations[chosen], policies >= 0, policies.clip(0), kept.values[rows])
            )
        order = self.rng.permutation(sum(len(part.values) for part in parts))
        return Samples._make(part[order] for part in _joined(parts))


def _joined(parts: Sequence[Samples]) -> Samples:
    return Samples._make(map(np.concatenate, zip(*parts, strict=True)))
