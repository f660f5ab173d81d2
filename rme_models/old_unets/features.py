"""From scattered samples to images that a convolutional network can read."""

import math

import torch
from torch import nn

from rme_models.old_unets import samples as table

GRID = 32
BLUR = (0.5 / GRID) ** 2  # added to squared distances: a grid point stands for its whole square
# How fast a signal in line of sight fades with the log of squared distance, in urban spreads.
FADING = 0.365
NO_SAMPLE = 0.8  # the log squared distance that stands in when there is none

# The images, each with the gain and offset that bring it near the range -2 to 2.
IMAGES = {
    "kriged map": (1, 0),
    "inverse-distance map": (1, 0),
    "log squared distance to the nearest sample": (0.4, 1.5),
    "log density of samples": (0.15, -1),
    "closeness of samples": (3, -1.2),
    "mean log squared distance": (0.7, 1.2),
    # These five ask how well a transmitter at the grid point would explain the samples.
    "correlation of signal with log distance": (2, 0),
    "nearness to the best correlation": (2, 0),
    "log misfit of line-of-sight fading": (0.5, 1),
    "nearness to the best fit": (2, 0),
    "least power needed": (1, 0),
    "the samples' mean": (1, 0),
    "the samples' spread": (1, 0),
    "log count of samples": (0.6, -1.5),
    "row": (4, -2),
    "column": (4, -2),
}


class SampleImages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        axis = (torch.arange(GRID) + 0.5) / GRID
        scales = torch.tensor(list(IMAGES.values())).T[..., None]
        self.axis = nn.Buffer(axis, persistent=False)
        self.places = nn.Buffer(torch.cartesian_prod(axis, axis).T, persistent=False)
        self.scales = nn.Buffer(scales, persistent=False)

    def forward(self, tables: torch.Tensor) -> torch.Tensor:
        """(B, 16, GRID, GRID) images from a stack of `sample_table` results."""
        sums, (gains, offsets) = _over_samples(tables, self.axis).unbind(1), self.scales
        closeness, _, kriged, density, nearby, log_mean, covariance, log_square, nearest, power = (
            sums
        )
        mean, variance, kriging_level, count = tables[:, table.MEAN :, :1].unbind(1)

        density = density + 1e-3
        log_variance = log_square.addcmul(log_mean, log_mean, value=-1).relu_()
        correlation = ((log_variance + 0.01) * (variance + 0.01)).rsqrt_().mul_(covariance)
        misfit = (variance + 0.003).add(covariance, alpha=2 * FADING)
        misfit = misfit.add_(log_variance, alpha=FADING**2).abs_().log_()
        images = torch.broadcast_tensors(
            kriged + kriging_level,
            mean.addcdiv(nearby, density),
            nearest.clamp(max=NO_SAMPLE),
            (density * count).add_(1).log_(),
            closeness,
            log_mean,
            correlation,
            (correlation.amin(1, keepdim=True) - correlation).mul_(12).exp_(),
            misfit,
            (misfit.amin(1, keepdim=True) - misfit).mul_(3).exp_(),
            power.clamp(-3, 4),
            mean,
            (variance + 1e-4).sqrt_(),
            count.clamp(max=200).log1p_(),
            *self.places,
        )
        return torch.stack(images, 1).mul_(gains).add_(offsets).unflatten(2, (GRID, GRID))


def _over_samples(tables: torch.Tensor, axis: torch.Tensor) -> torch.Tensor:
    """Ten sums and extremes over the samples, of functions of their distance to each grid point."""
    places = tables[:, : table.COL + 1, :, None]
    down, across = (places[:, :, :1] * axis - places[:, :, 1:]).square_().add_(BLUR / 2).unbind(1)
    weights, values = tables[:, table.SHARE : table.VALUE, 1:], tables[:, table.VALUE, 1:]
    parts = down[..., None], across[:, :, None], weights.mT, values[..., None]
    if not tables.is_cpu:
        return _sums(*parts)
    # One survey fits in the cache, and its padding can be left out.
    counts = tables[:, table.COUNT, 0].int().tolist()
    surveys = zip(counts, *parts, strict=True)
    return torch.stack([_sums(*(one[: count + 1] for one in rows)) for count, *rows in surveys])


def _sums(
    down: torch.Tensor, across: torch.Tensor, weights: torch.Tensor, values: torch.Tensor
) -> torch.Tensor:
    squared, weights = (down + across).flatten(-2), weights.mT  # (..., N, GRID * GRID), (..., 3, N)
    shares = weights[..., :2, :]
    scratch = squared.sqrt()
    correlated = weights @ scratch.mul_(-math.log2(math.e) / table.KRIGING_LENGTH).exp2_()
    inverse = shares @ torch.pow(squared, -2, out=scratch)
    logs = squared.log_()
    log_square = weights[..., :1, :] @ torch.mul(logs, logs, out=scratch)
    power = torch.add(values, logs, alpha=FADING, out=scratch).amax(-2, keepdim=True)
    nearest = logs.amin(-2, keepdim=True)
    return torch.cat([correlated, inverse, shares @ logs, log_square, nearest, power], -2)
