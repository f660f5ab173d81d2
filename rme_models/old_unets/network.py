"""The fast network: a small U-Net whose work on the buildings is done once for each map."""

import itertools
import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rme_models.old_unets import walls
from rme_models.old_unets.features import GRID, IMAGES, SampleImages
from rme_models.old_unets.samples import LEVEL, SPREAD
from uavradio_env.estimation.samples import PRIOR_STD
from uavradio_env.maps.resize import shrink

FIELD = 2 * GRID
OCCUPANCY = 4 * GRID
WIDTHS = (32, 48, 64, 64)  # at 32, 16, 8 and 4 squares a side
ENCODER_LAYERS = (0, 1, 1)  # the finest level costs most and matters least
DECODER_LAYERS = (1, 2, 2)
SUMMARY = 192
WALL_CELLS_AT_ONCE = 2**16


class FastNetwork(nn.Module):
    """Predicts a 64 x 64 field, which is stretched over the map and dimmed at the walls.

    Args:
        scale_free: Work relative to the samples' own mean and spread, and take the mask's walls as
            they are. Otherwise learn one dataset's absolute levels, and where its walls really lie.
    """

    estimator_class = "rme_models.old_unets.estimator:FastEstimator"
    loss_class = "rme_models.old_unets.loss:FastLoss"

    def __init__(self, scale_free: bool) -> None:
        super().__init__()
        self.scale_free = scale_free
        self.walls = None if scale_free else walls.wall_network()
        self.buildings = nn.Sequential(_conv(16, WIDTHS[0]), _Residual(WIDTHS[0]))
        self.images = SampleImages()
        self.samples = nn.Conv2d(len(IMAGES), WIDTHS[0], 1)
        # `_doubled` along one axis. Torch's own is slow on a single channel.
        doubling = _doubled(torch.eye(GRID)[None, :, None])[0, :, 0]
        self.doubling = nn.Buffer(doubling, persistent=False)
        pairs = list(itertools.pairwise(WIDTHS))
        self.encoders = nn.ModuleList(map(_residuals, WIDTHS, ENCODER_LAYERS))
        self.downs = nn.ModuleList(_conv(fine, coarse, stride=2) for fine, coarse in pairs)
        bottom = WIDTHS[-1] * (GRID >> len(pairs)) ** 2
        self.summary = nn.Sequential(
            nn.ReLU(), nn.Linear(bottom, SUMMARY), nn.ReLU(), nn.Linear(SUMMARY, bottom)
        )
        self.ups = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.decoders = nn.ModuleList(map(_residuals, WIDTHS, DECODER_LAYERS))
        self.head = _conv(WIDTHS[0], 8)
        nn.init.zeros_(self.head.weight)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode_buildings(self, occupancy: torch.Tensor) -> torch.Tensor:
        """From a (B, 1, 128, 128) stack of `occupancy` grids to what `forward` takes."""
        blocks = functional.pixel_unshuffle(occupancy.float() * (2 / 255) - 0.5, 4)
        return self.buildings(blocks.contiguous(memory_format=torch.channels_last))

    def forward(
        self, buildings: torch.Tensor, tables: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The field's mean and standard deviation, each (B, 64, 64), as if there were no walls."""
        with torch.autocast("cuda", enabled=False):  # sums of squares need full precision
            images = self.images(tables)
            kriged = self.doubling.T @ images[:, 0] @ self.doubling
        hidden, skips = _pointwise(self.samples, images).add_(buildings), []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(hidden))
            hidden = down(skips[-1].relu())
        cells = hidden.permute(0, 2, 3, 1)
        hidden = hidden + self.summary(cells.flatten(1)).view_as(cells).permute(0, 3, 1, 2)
        for up, decoder in zip(reversed(self.ups), reversed(self.decoders), strict=True):
            hidden = decoder(_doubled(up(hidden)).add_(skips.pop()))
        change, log_std = _pixel_shuffled(self.head(hidden.relu_()).float()).unbind(1)

        level, spread = tables[:, LEVEL : SPREAD + 1, :1, None].unbind(1)
        mean = level + spread * (kriged + change)
        std = torch.where(spread > 0, spread * (log_std - 1).clamp(-6, 6).exp(), PRIOR_STD)
        return mean, std

    def openness(self, blocked: np.ndarray) -> torch.Tensor:
        """The (H, W) probability that each cell lies outside the walls."""
        device = self.head.weight.device
        prob = torch.from_numpy(~blocked).to(device, torch.float32)
        if self.walls is not None:
            unsure = np.flatnonzero(walls.outline(blocked))
            for part in np.array_split(unsure, math.ceil((len(unsure) + 1) / WALL_CELLS_AT_ONCE)):
                logits = self.walls(walls.patches(blocked, part).to(device).float())
                prob.view(-1)[torch.from_numpy(part).to(device)] = logits[:, 0].sigmoid()
        return prob


def occupancy(blocked: np.ndarray) -> torch.Tensor:
    """The built share of each square of a 128 x 128 grid over the map, as uint8 (1, 128, 128)."""
    return torch.from_numpy(shrink(blocked, OCCUPANCY))[None]


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _conv(width, width)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.conv(hidden.relu()).add_(hidden)


def _residuals(width: int, layers: int) -> nn.Module:
    return nn.Sequential(*(_Residual(width) for _ in range(layers)))


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


def _pointwise(conv: nn.Conv2d, images: torch.Tensor) -> torch.Tensor:
    """A 1 x 1 convolution as a product, which brings the channels last without a copy."""
    assert conv.bias is not None
    weights = conv.weight.flatten(1).T.expand(len(images), -1, -1)
    pixels = torch.baddbmm(conv.bias, images.flatten(2).mT, weights)
    return pixels.unflatten(1, images.shape[2:]).permute(0, 3, 1, 2)


def _doubled(images: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(images, scale_factor=2, mode="bilinear")


def _pixel_shuffled(images: torch.Tensor) -> torch.Tensor:
    """`pixel_shuffle` by two, in half its time and with each channel contiguous."""
    corners = images.unflatten(1, (-1, 2, 2)).permute(0, 1, 4, 2, 5, 3)
    return corners.reshape(len(images), -1, FIELD, FIELD)
