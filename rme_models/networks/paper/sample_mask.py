"""Showing an image network where its samples lie. The paper's sources do not."""

import torch
from torch import nn

from rme_models.networks.paper.base import ImageNetwork, joined
from uavradio_env.estimation.samples import PRIOR_MEAN

# Samples cover about a hundredth of an image, and without a gain the buildings drown them.
READING_GAIN, MASK_GAIN = 8.0, 2.0


class SampleMasked(ImageNetwork):
    """The network gets three channels: the readings less a typical level, the buildings, and a mask
    of the samples. All follow from the usual two, so it learns sooner but knows nothing more.
    """

    def __init__(self, network: ImageNetwork) -> None:
        super().__init__()
        self.network, self.side_multiple = network, network.side_multiple
        self.site_channels = network.site_channels

    def forward(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        return self.network(_with_mask(images), samples)

    def outputs(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        return self.network.outputs(_with_mask(images), samples)

    def loss(self, outputs: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return self.network.loss(outputs, truth)

    def stages(self) -> list[nn.Module]:
        return self.network.stages()


def _with_mask(images: torch.Tensor) -> torch.Tensor:
    sparse, buildings, *more = images.split(1, 1)
    mask = (sparse > 0).to(images.dtype)
    readings = READING_GAIN * (sparse - PRIOR_MEAN * mask)
    channels = joined(readings, buildings, MASK_GAIN * mask, *more)
    return channels.contiguous(memory_format=torch.channels_last)
