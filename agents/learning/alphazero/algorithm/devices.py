"""Choosing a device, and serving a network to `TreeSearch` from it."""

import contextlib
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from sparring import Game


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


class Server:
    """A network for one thread's `TreeSearch`, which answers through buffers of its own.

    On a GPU the buffers are pinned, and the copies and the network are replayed as one CUDA graph,
    on a stream of the thread's own. Make the servers before their threads start, since nothing
    else may use the GPU while a graph is captured.
    """

    def __init__(
        self, game: Game, network: nn.Module, size: int, device: torch.device, half: bool
    ) -> None:
        self._network, self._device, self._half = network, device, half
        start, on_gpu = game.init(size), device.type == "cuda"
        buffers = [torch.tensor(start.observation), torch.tensor(start.legal_action_mask)]
        buffers += [torch.zeros(size, game.action_count), torch.zeros(size)]
        self._buffers = [each.pin_memory() if on_gpu else each for each in buffers]
        self._arrays = [each.numpy() for each in self._buffers]
        self._stream = torch.cuda.Stream(device) if on_gpu else None  # type: ignore[no-untyped-call]
        self._graph = None
        if on_gpu:
            with contextlib.suppress(RuntimeError):  # A network that branches cannot be captured.
                self._graph = self._captured(size)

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
            outputs = self._network(*given)
        for answer, output in zip(answers, outputs, strict=True):
            answer.copy_(output.float().contiguous(), non_blocking=is_queued)

    def _captured(self, size: int) -> torch.cuda.CUDAGraph:
        with torch.cuda.device(self._device):
            graph = torch.cuda.CUDAGraph()
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                for _ in range(3):  # The libraries choose their kernels before the capture.
                    self._answer(size)
            torch.cuda.synchronize()
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._answer(size)
        return graph
