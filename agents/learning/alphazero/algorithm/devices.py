"""Choosing a device, and serving a network to `TreeSearch` from it."""

import contextlib
import copy
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from sparring import Game, SparringError

from .settings import TrainerSettings

_thread = threading.local()
_capturing = threading.Lock()  # The mode of synchronising belongs to the whole process.


def choose_device(wanted: str | None) -> str:
    """Return `wanted` if this machine has that device; otherwise CUDA, or else the CPU."""
    if wanted is not None:
        with contextlib.suppress(Exception):  # Each missing backend raises a different error.
            torch.zeros(1, device=wanted).cpu()
            return wanted
    return "cuda" if torch.cuda.is_available() else "cpu"


def precision(device: torch.device, half: bool) -> contextlib.AbstractContextManager[Any]:
    if not half:
        return contextlib.nullcontext()
    # A CUDA graph would outlive the cached copies of the weights.
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)


class Snapshot(NamedTuple):
    """A trainer's network as one round's jobs get it, on whichever machine they run."""

    network: nn.Module
    device: str | None
    run: str
    """The same for all of one trainer's snapshots, whose networks differ only in their weights."""

    @torch.no_grad()
    def servers(
        self, game: Game, settings: TrainerSettings, count: int, size: int
    ) -> list["Server"]:
        """Return `count` servers for batches of up to `size`.

        Capturing graphs is slow, so a thread keeps its servers and only changes their weights.
        """
        kept: list[Server] = vars(_thread).get(self.run, [])
        if len(kept) < count or kept[0].size < size:
            vars(_thread).clear()
            device = torch.device(choose_device(self.device))
            network = copy.deepcopy(self.network).to(device).eval()
            kept = [Server(game, network, size, device, settings) for _ in range(count)]
            vars(_thread)[self.run] = kept
        pair = ([*each.parameters(), *each.buffers()] for each in (kept[0].network, self.network))
        for old, new in zip(*pair, strict=True):
            old.copy_(new)
        return kept[:count]


def release_servers(run: str) -> None:
    """Free the device's memory that this thread keeps for a run."""
    vars(_thread).pop(run, None)


class Server:
    """A network for one thread's `TreeSearch`, which answers through buffers of its own.

    On a GPU the buffers are pinned, and the copies and the network are replayed as one CUDA graph,
    on a stream of the thread's own. Make the servers before their threads start, since nothing
    else may use the GPU while a graph is captured.
    """

    def __init__(
        self,
        game: Game,
        network: nn.Module,
        size: int,
        device: torch.device,
        settings: TrainerSettings,
    ) -> None:
        self.network, self.size = network, size
        self._device, self._half = device, settings.half_precision
        start, on_gpu = game.init(size), device.type == "cuda"
        buffers = [torch.tensor(start.observation), torch.tensor(start.legal_action_mask)]
        buffers += [torch.zeros(size, game.action_count), torch.zeros(size)]
        self._buffers = [each.pin_memory() if on_gpu else each for each in buffers]
        self._arrays = [each.numpy() for each in self._buffers]
        self._stream = torch.cuda.Stream(device) if on_gpu else None  # type: ignore[no-untyped-call]
        self._graph = self._captured() if on_gpu and settings.cuda_graphs else None

    def __call__(
        self, observations: NDArray[np.int8], masks: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        given, legal, logits, values = (each[: len(masks)] for each in self._arrays)
        given[:], legal[:] = observations, masks
        if self._stream is None:
            self._answer(len(masks))
        else:
            with torch.cuda.stream(self._stream):
                self._graph.replay() if self._graph else self._answer(len(masks))
            self._stream.synchronize()
        return logits, values

    @torch.no_grad()
    def _answer(self, count: int) -> None:
        observations, masks, *answers = (each[:count] for each in self._buffers)
        is_queued = self._device.type == "cuda"  # Only there does the caller wait for the copies.
        given = [each.to(self._device, non_blocking=is_queued) for each in (observations, masks)]
        with precision(self._device, self._half):
            outputs = self.network(*given)
        for answer, output in zip(answers, outputs, strict=True):
            answer.copy_(output.float().contiguous(), non_blocking=is_queued)

    def _captured(self) -> torch.cuda.CUDAGraph | None:
        """Capture an answer, unless the network waits for the GPU, as it does to branch.

        A capture that fails can spoil the stream, the allocator and the generator. So such a
        network is found out beforehand, and any other failure ends the run.
        """
        with _capturing, torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            torch.cuda.synchronize()
            for _ in range(3):  # The libraries choose their kernels before the capture.
                self._answer(self.size)
            try:
                with _waiting_forbidden():
                    self._answer(self.size)
            except RuntimeError:
                return None
            finally:
                torch.cuda.synchronize()
            graph = torch.cuda.CUDAGraph()
            try:
                with torch.cuda.graph(graph, None, self._stream, "thread_local"):
                    self._answer(self.size)
            except RuntimeError as error:
                raise SparringError(
                    f"the network cannot be captured as a CUDA graph ({error}): start a new "
                    "process, and give the learner cuda_graphs=false"
                ) from error
        return graph


@contextlib.contextmanager
def _waiting_forbidden() -> Iterator[None]:
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
