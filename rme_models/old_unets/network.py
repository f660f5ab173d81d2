"""A small U-Net whose work on the buildings is done once for each map."""

import itertools

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv, occupancy_blocks
from rme_models.old_unets.features import GRID, IMAGES, SampleImages
from rme_models.old_unets.samples import LEVEL, SPREAD
from uavradio_env.estimation.samples import PRIOR_STD

FIELD = 2 * GRID
OCCUPANCY = 4 * GRID
WIDTHS = (32, 48, 64, 64)  # at 32, 16, 8 and 4 squares a side
ENCODER_LAYERS = (0, 1, 1)  # the finest level costs most and matters least
DECODER_LAYERS = (1, 2, 2)
SUMMARY = 192
MARGINS, PATCH = ((5, 5), (5, 5)), 11**2  # of the mask round a cell on a building's outline


class SmallUNet(nn.Module):
    """Predicts a 64 x 64 field, which is stretched over the map and dimmed at the walls.

    Args:
        scale_free: Work relative to the samples' own mean and spread, and take the mask's walls as
            they are. Otherwise learn one dataset's absolute levels, and where its walls really lie.
    """

    estimator_class = "rme_models.old_unets.estimator:SmallUNetEstimator"
    loss_class = "rme_models.old_unets.loss:SmallUNetLoss"

    def __init__(self, scale_free: bool) -> None:
        super().__init__()
        self.scale_free = scale_free
        self.walls = None if scale_free else _wall_network()
        self.buildings = nn.Sequential(conv(16, WIDTHS[0]), _Residual(WIDTHS[0]))
        self.images = SampleImages()
        self.samples = nn.Conv2d(len(IMAGES), WIDTHS[0], 1)
        # `_doubled` along one axis. Torch's own is slow on a single channel.
        doubling = _doubled(torch.eye(GRID)[None, :, None])[0, :, 0]
        self.doubling = nn.Buffer(doubling, persistent=False)
        pairs = list(itertools.pairwise(WIDTHS))
        self.encoders = nn.ModuleList(map(_residuals, WIDTHS, ENCODER_LAYERS))
        self.downs = nn.ModuleList(conv(fine, coarse, stride=2) for fine, coarse in pairs)
        bottom = WIDTHS[-1] * (GRID >> len(pairs)) ** 2
        self.summary = nn.Sequential(
            nn.ReLU(), nn.Linear(bottom, SUMMARY), nn.ReLU(), nn.Linear(SUMMARY, bottom)
        )
        self.ups = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.decoders = nn.ModuleList(map(_residuals, WIDTHS, DECODER_LAYERS))
        self.head = conv(WIDTHS[0], 8)
        nn.init.zeros_(self.head.weight)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode_buildings(self, occupancy: torch.Tensor) -> torch.Tensor:
        """From uint8 (B, OCCUPANCY, OCCUPANCY) built shares to what `forward` takes."""
        return self.buildings(occupancy_blocks(occupancy))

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


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = conv(width, width)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.conv(hidden.relu()).add_(hidden)


def _residuals(width: int, layers: int) -> nn.Module:
    return nn.Sequential(*(_Residual(width) for _ in range(layers)))


def _wall_network() -> nn.Module:
    """From the mask round a cell to the logit that the cell lies outside the wall."""
    hidden = nn.Linear(PATCH, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(32, 1))


def _pointwise(layer: nn.Conv2d, images: torch.Tensor) -> torch.Tensor:
    """A 1 x 1 convolution as a product, which brings the channels last without a copy."""
    assert layer.bias is not None
    weights = layer.weight.flatten(1).T.expand(len(images), -1, -1)
    pixels = torch.baddbmm(layer.bias, images.flatten(2).mT, weights)
    return pixels.unflatten(1, images.shape[2:]).permute(0, 3, 1, 2)


def _doubled(images: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(images, scale_factor=2, mode="bilinear")


def _pixel_shuffled(images: torch.Tensor) -> torch.Tensor:
    """`pixel_shuffle` by two, in half its time and with each channel contiguous."""
    corners = images.unflatten(1, (-1, 2, 2)).permute(0, 1, 4, 2, 5, 3)
    return corners.reshape(len(images), -1, FIELD, FIELD)
