"""Learning from self-play: the losses, the optimiser, and the average of the weights that plays."""

import contextlib
import copy
import functools
import math
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sparring import Game

from .devices import Snapshot, choose_device, precision, release_servers
from .networks import ConvNetwork, Network
from .playing import self_play
from .replay import ReplayBuffer, Samples, joined
from .settings import TrainerSettings


class Trainer:
    """Trains a network on the games that `play` plays with it, which is called as `self_play` is.

    `make_network` may make any module like those of networks.py.
    """

    def __init__(
        self,
        game: Game,
        settings: TrainerSettings,
        seed: int | Sequence[int],
        device: str | None = None,
        make_network: Callable[[], nn.Module] | None = None,
        play: Callable[..., Samples] = self_play,
    ) -> None:
        self.game, self.settings, self.play = game, settings, play
        self.wanted_device, self.device = device, choose_device(device)
        self.rng = np.random.default_rng(seed)
        sizes = math.prod(game.observation_shape), game.action_count
        with self._seeded():
            made = (
                make_network() if make_network else Network(*sizes, settings.width, settings.blocks)
            )
        self.network = made.to(self.device).eval()
        with torch.no_grad():  # Or the copy of a TorchScript module would stay tied to it.
            self.average = copy.deepcopy(self.network).requires_grad_(False)
        learned = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        matrices = [p for name, p in learned.items() if p.ndim > 1 and "head" not in name]
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        others = [each for each in learned.values() if each not in self.momenta]
        self.adam = torch.optim.Adam([{"params": others}], settings.learning_rate / 10)
        for each in others:  # Adam would make these at its first step, too late for `tensors`.
            moments = {name: torch.zeros_like(each) for name in ("exp_avg", "exp_avg_sq")}
            self.adam.state[each] = {"step": torch.tensor(0.0), **moments}
        self.buffer = ReplayBuffer(game, self.device)
        self.rounds = self.updates = 0
        self._run = uuid.uuid4().hex
        weakref.finalize(self, release_servers, self._run)

    def tensors(self) -> list[Tensor]:
        """To resume, restore these tensors in place, and `average`, `rounds` and `updates`."""
        adams = [each for state in self.adam.state.values() for each in state.values()]
        return [*self.network.state_dict().values(), *self.momenta.values(), *adams]

    def snapshot(self) -> Snapshot:
        """Copy the network that plays, which is the average."""
        network = copy.deepcopy(self.average).cpu()
        if isinstance(network, ConvNetwork):
            network.fold_batch_norms()
        return Snapshot(network, self.wanted_device, self._run)

    def self_play_jobs(self, games: int) -> list[Callable[[], Samples]]:
        """Split a round's games into jobs, to be called here or handed to workers."""
        size = self.settings.games_in_job
        play = functools.partial(self.play, self.game, self.snapshot(), self.settings)
        return [
            functools.partial(play, min(size, games - first), int(self.rng.integers(2**63)))
            for first in range(0, games, size)
        ]

    def learn(self, played: Sequence[Samples]) -> dict[str, float]:
        """Add a round's games to the buffer, learn from it, and return the mean losses."""
        settings, fresh = self.settings, joined(played)
        if not len(fresh.values):
            return {}
        self.rounds += 1
        kept = 4 + int(settings.buffer_share * self.rounds)
        self.buffer.add(fresh, min(settings.buffer_rounds, kept))
        # The batches are of one size, since a tiny last one would upset batch normalisation.
        count = math.ceil(settings.reuse * len(fresh.values))
        batches = math.ceil(count / settings.batch_size)
        drawn = self.buffer.draw(batches, max(2, count // batches), self.rng)
        for part in self.network.train().modules():
            if isinstance(part, torch.nn.RNNBase):
                part.train()  # cuDNN passes gradients through one only in this mode.
            elif {each.requires_grad for each in part.parameters()} == {False}:
                # A frozen part keeps its batch normalisation's statistics too.
                part.eval()
        with self._seeded():  # For dropout.
            losses = torch.stack([self._descend(*batch) for batch in drawn]).mean(dim=0)
        self.network.eval()
        return dict(zip(("policy_loss", "value_loss"), losses.tolist(), strict=True))

    def _descend(
        self, observations: Tensor, masks: Tensor, policies: Tensor, values: Tensor
    ) -> Tensor:
        with precision(values.device, self.settings.half_precision):
            logits, predicted = (each.float() for each in self.network(observations, masks))
        log_chances = logits.masked_fill(~masks, -1e4).log_softmax(dim=1)
        loss = policy_loss = -(policies * log_chances).sum(dim=1).mean()
        if share := self.settings.reverse_share:
            surprises = log_chances - policies.clamp(min=1e-9).log()
            loss = loss.lerp((log_chances.exp() * surprises).sum(dim=1).mean(), share)
        value_loss = nn.functional.mse_loss(predicted, values)
        loss = loss + self.settings.value_weight * value_loss
        self.network.zero_grad()
        loss.backward()
        self._update()
        return torch.stack([policy_loss, value_loss]).detach()

    @torch.no_grad()
    def _update(self) -> None:
        """Muon (Jordan et al., 2024) steps along the momentum, made nearly orthogonal."""
        self.adam.step()
        rate = self.settings.learning_rate / math.sqrt(1 + self.updates / 2000)
        for matrix, momentum in self.momenta.items():
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 0.1)
                with precision(matrix.device, self.settings.half_precision):
                    step = _orthogonalised(matrix.grad.lerp(momentum, 0.9).flatten(1))
                matrix.mul_(1 - rate * self.settings.weight_decay)
                matrix.sub_(step.reshape_as(matrix), alpha=rate)

        self.updates += 1
        share = max(1 - self.settings.averaging, 10 / (self.updates + 10))
        torch._foreach_lerp_([*self.average.parameters()], [*self.network.parameters()], share)
        for mean, latest in zip(self.average.buffers(), self.network.buffers(), strict=True):
            # Running statistics are averaged, but not counts, nor a mask's infinities.
            if mean.is_floating_point():
                latest = mean.lerp(latest, share).where(latest.isfinite(), latest)
            mean.copy_(latest)

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed PyTorch's generators for the block, and restore them afterwards."""
        seed = int(self.rng.integers(2**63))
        gpus = [self.device] if self.device.startswith("cuda") else []
        with torch.random.fork_rng(devices=gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed)
            yield


def _orthogonalised(step: Tensor) -> Tensor:
    """Orthogonalise by Newton-Schulz iteration, with the coefficients of Muon's authors."""
    if step.shape[0] > step.shape[1]:
        return _orthogonalised(step.T).T
    step = step / (step.norm() + 1e-7)
    for _ in range(4):
        gram = step @ step.T
        step = step.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
    return step
