"""The learnt part of `accurate`: where the walls lie, to within a cell.

RadioMapSeer's mask and its signal sample the same outlines half a cell apart. The staircase that a
straight wall leaves in the mask says where the wall runs, and so which outline cells it covers.
"""

from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.loss import Loss
from rme_models.networks.precision import float32_inference
from rme_models.networks.walls import outline
from rme_models.parallel.batch_statistics import mean_over_processes
from uavradio_env import RadioMap

CHANNELS, BLOCKS = 32, 4
CROP, MARGIN = 64, 4
MERGED_SHARE = 0.4


class WallNetwork(nn.Module):
    """A small residual CNN, which says of each cell on an outline whether it hears the signal."""

    estimator_class = "rme_models.accurate.estimator:Accurate"
    loss_class = "rme_models.accurate.walls:WallLoss"

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(4, CHANNELS, 3, padding=1)
        layer = partial(conv, CHANNELS, CHANNELS)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ReLU(), layer(dilation=1 + block % 2), nn.ReLU(), layer())
            for block in range(BLOCKS)
        )
        self.head = nn.Conv2d(CHANNELS, 4, 1)

    def forward(self, blocked: torch.Tensor) -> torch.Tensor:
        """From (B, H, W) masks with even sides, to the logit that each cell hears the signal."""
        squares = functional.pixel_unshuffle(blocked[:, None] * 2.0 - 1, 2)
        hidden = self.stem(squares.contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return 4 * functional.pixel_shuffle(self.head(hidden.relu()), 2)[:, 0]

    @float32_inference
    def openness(self, blocked: np.ndarray) -> np.ndarray:
        """The (H, W) chance that each cell lies outside the walls.

        The walls' offset runs along one diagonal, so the mirror image in it is a second view.
        """
        both = self._prob(blocked), _mirrored(self._prob(_mirrored(blocked)))
        return np.where(outline(blocked), np.mean(both, 0), ~blocked)

    def _prob(self, blocked: np.ndarray) -> np.ndarray:
        rows, cols = blocked.shape
        padded = np.pad(blocked, [(MARGIN, MARGIN + side % 2) for side in (rows, cols)], "edge")
        logits = self(torch.from_numpy(padded)[None].to(self.head.weight.device))
        return logits[0, MARGIN : MARGIN + rows, MARGIN : MARGIN + cols].sigmoid().cpu().numpy()


class WallExamples:
    """Crops of one map's mask, with the walls that its signal shows."""

    def __init__(self, radio_map: RadioMap) -> None:
        blocked = radio_map.blocked
        walled = np.where(outline(blocked), radio_map.signal == 0, blocked)
        missing = [(0, 0), *((0, max(CROP - side, 0)) for side in blocked.shape)]
        self._both = np.pad([blocked, walled], missing, "edge")

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """The flight plays no part."""
        both = self._crop(rng)
        if rng.random() < MERGED_SHARE:  # which makes the notches and slits of real buildings
            other = self._crop(rng)
            both = both | other if rng.random() < 0.6 else both & ~other
        blocked, walled = np.ascontiguousarray(both)
        counted = np.pad(outline(blocked)[MARGIN:-MARGIN, MARGIN:-MARGIN], MARGIN)
        return {"blocked": blocked, "open": ~walled, "counted": counted}

    def _crop(self, rng: np.random.Generator) -> np.ndarray:
        row, col = rng.integers(np.subtract(self._both.shape[1:], CROP - 1))
        return self._both[:, row : row + CROP, col : col + CROP]


class WallLoss(Loss):
    """The cross-entropy over the cells on the outlines."""

    def examples_of(self, first_map: RadioMap) -> type[WallExamples]:
        return WallExamples

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        logits, counted = self.network(batch["blocked"]).float(), batch["counted"].float()
        surprise = functional.binary_cross_entropy_with_logits(
            logits, batch["open"].float(), counted, reduction="sum"
        )
        return surprise / mean_over_processes(counted.sum()).clamp(min=1)


def _mirrored(grid: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(grid[::-1, ::-1].T)
