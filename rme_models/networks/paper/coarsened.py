"""Running an image network on a coarser grid, which a CPU can afford. The paper does not do it."""

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.paper import base
from rme_models.networks.paper.base import ImageNetwork, joined

WALL_CHANNELS = 16
MASK_LOGIT = 3.0


class Coarsened(ImageNetwork):
    """The network sees squares of `factor` cells a side. Its map is stretched back over the cells,
    and dimmed at the walls by two layers that read the full mask.
    """

    input_format = torch.contiguous_format  # it takes the channels one at a time

    def __init__(self, network: ImageNetwork, factor: int) -> None:
        super().__init__()
        self.network, self._factor = network, factor
        self.side_multiple = network.side_multiple * factor
        self.site_channels = network.site_channels
        self.outline = nn.Sequential(
            nn.PixelUnshuffle(factor),
            conv(factor**2, WALL_CHANNELS),
            nn.ReLU(),
            conv(WALL_CHANNELS, factor**2, 1),
            nn.PixelShuffle(factor),
        )

    def forward(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        return self._restored(self.network(*self._coarse(images, samples)), images)

    def outputs(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        return self._restored(self.network.outputs(*self._coarse(images, samples)), images)

    def loss(self, outputs: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return self.network.loss(outputs, truth)

    def stages(self) -> list[nn.Module]:
        first, *later = self.network.stages()
        return [nn.ModuleList([first, self.outline]), *later]

    def _coarse(
        self, images: torch.Tensor, samples: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        sparse = functional.max_pool2d(images[:, base.SPARSE, None].contiguous(), self._factor)
        built = functional.avg_pool2d(images[:, base.BUILDINGS :].contiguous(), self._factor)
        cells, readings = samples.split(2, 2)
        coarse = joined(sparse, built).contiguous(memory_format=torch.channels_last)
        return coarse, torch.cat([cells // self._factor, readings], 2)

    def _restored(self, coarse: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        free = 1 - 2 * images[:, base.BUILDINGS, None]
        openness = (MASK_LOGIT * (free + self.outline(free))).sigmoid()
        down, across = (_stretch(side, self._factor, coarse) for side in coarse.shape[2:])
        return down.T @ coarse.contiguous() @ across * openness


def _stretch(side: int, factor: int, like: torch.Tensor) -> torch.Tensor:
    """Linear interpolation as a matrix, whose gradient costs far less than `interpolate`'s."""
    identity = torch.eye(side, dtype=like.dtype, device=like.device)
    return functional.interpolate(identity[None], side * factor, mode="linear")[0]
