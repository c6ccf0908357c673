"""The built-in networks.

A network takes int8 observations and boolean masks, and gives logits and values from -1 to 1.
Layers with "head" in their names learn by Adam, and the other matrices by Muon.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """A residual perceptron, which on a processor learns sooner than convolutions do.

    It sees the legal moves as well as the board.
    """

    observation_layout = "channels_last"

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


class ConvNetwork(nn.Module):
    """A residual convolutional network with batch normalisation.

    An observation with fewer than three axes is taken for a board of one plane. If there is an
    action for each cell, and perhaps one more to pass, the cells also show the legal moves
    and score their own actions.
    """

    observation_layout = "channels_last"

    def __init__(self, shape: tuple[int, ...], actions: int, width: int, blocks: int) -> None:
        super().__init__()
        rows, columns = (1, *shape) if len(shape) == 1 else shape[:2]
        self.board, self.cells = (rows, columns, -1), rows * columns
        self.plays_on_cells = actions - self.cells in (0, 1)
        planes = math.prod(shape) // self.cells + self.plays_on_cells
        self.spare_planes = 1 + (-planes - 1) % 8  # Tensor cores want a multiple of 8.
        self.entry = _convolution(planes + self.spare_planes, width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(blocks))
        self.cell_head = nn.Linear(width, 8)
        self.summary = nn.Linear(8 * self.cells, 2 * width)
        self.head = nn.Linear(2 * width, actions + 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        planes = observations.reshape(len(masks), *self.board)
        if self.plays_on_cells:
            legal = masks[:, : self.cells].reshape(len(masks), *self.board)
            planes = torch.cat([planes, legal], dim=3)
        # Planes of ones tell the board from the zeros beyond its edge.
        planes = nn.functional.pad(planes.float(), (0, self.spare_planes), value=1)
        hidden = self.entry(planes.permute(0, 3, 1, 2)).relu_()
        for block in self.blocks:
            hidden = block(hidden)
        cells = self.cell_head(hidden.permute(0, 2, 3, 1)).flatten(1, 2)
        outputs = self.head(self.summary(cells.relu().flatten(1)).relu()).float()
        logits = outputs[:, :-1]
        if self.plays_on_cells:
            passes = logits.shape[1] - self.cells
            logits = logits + nn.functional.pad(cells[:, :, 0], (0, passes))
        return logits, outputs[:, -1].tanh()

    def fold_batch_norms(self) -> None:
        """For play only: each convolution takes on the work of its batch normalisation."""
        pairs: list[Any] = [each for each in self.eval().modules() if type(each) is nn.Sequential]
        for pair in pairs:
            pair[0], pair[1] = nn.utils.fuse_conv_bn_eval(*pair), nn.Identity()


class _Block(nn.Module):
    """Global pooling (Wu, 2019) tells each cell of the whole board, such as who has more moves."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(width, width), _convolution(width, width)
        self.pooled = nn.Linear(width, width, bias=False)

    def forward(self, hidden: Tensor) -> Tensor:
        inner = self.first(hidden)
        inner += self.pooled(hidden.mean(dim=(2, 3)))[:, :, None, None]
        outputs: Tensor = self.second(inner.relu_()).add_(hidden).relu_()
        return outputs


def _convolution(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    convolution.weight.data = convolution.weight.data.to(memory_format=torch.channels_last)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
