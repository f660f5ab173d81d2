"""From scattered samples to images that a convolutional network can read."""

from typing import NamedTuple

import torch

from rme_models.inputs import PRIOR_MEAN, PRIOR_STD
from rme_models.networks.fast.samples import Samples

GRID = 32
CHANNELS = 16
KRIGING_LENGTH = 0.5
KRIGING_NUGGET = 0.02
BLUR = (0.5 / GRID) ** 2  # added to squared distances: a grid point stands for its whole square
# How fast a signal in line of sight fades with the log of squared distance, in urban spreads.
FADING = 0.365
PAIRS_IN_CACHE = 2**18


class Features(NamedTuple):
    images: torch.Tensor  # (B, CHANNELS, GRID, GRID), channels last; the first is a kriged map
    level: torch.Tensor  # (B, 1): values = level + spread * what the network sees and says
    spread: torch.Tensor  # (B, 1)


def sample_features(samples: Samples, scale_free: bool) -> Features:
    used = samples.used
    count = used.sum(1, keepdim=True)
    share = used / count.clamp(min=1)
    level, spread = _scale(samples.values, share, count, scale_free)
    values = (samples.values - level) / spread.clamp(min=1e-30) * used
    mean = (values * share).sum(1, keepdim=True)
    centred = (values - mean) * used
    variance = (centred.square() * share).sum(1, keepdim=True)

    axis = (torch.arange(GRID, device=used.device) + 0.5) / GRID
    grid_rows, grid_cols = axis * samples.extent[:, :1], axis * samples.extent[:, 1:]
    # Padding is moved far off the map, so that it is never the nearest.
    down = (grid_rows[:, None] - samples.rows[..., None]).square() + (
        BLUR + 2 * (1 - used[..., None])
    )
    across = (grid_cols[:, None] - samples.cols[..., None]).square()
    weights = torch.stack([share, centred * share, _kriging_weights(samples, centred)], 1)
    inputs = (down, across, weights, values - 5 * (1 - used))
    at_once = len(used) if used.is_cuda else max(PAIRS_IN_CACHE // (used.shape[1] * GRID**2), 1)
    parts = [_over_samples(*part) for part in zip(*(x.split(at_once) for x in inputs), strict=True)]
    closeness, _, kriged, density, nearby, log_mean, covariance, log_square, nearest, power = (
        torch.cat(parts).unbind(1)
    )
    density = density + 1e-3

    # For a transmitter at each grid point: how well does fading with distance fit the samples?
    log_variance = (log_square - log_mean.square()).clamp(min=0)
    correlation = covariance / ((log_variance + 0.01) * (variance + 0.01)).sqrt()
    misfit = (variance + 2 * FADING * covariance + FADING**2 * log_variance + 0.003).abs().log()

    images = [
        kriged + mean + _kriging_level(weights[:, 2]),
        nearby / density + mean,
        0.4 * nearest + 1.5,
        0.15 * (density * count + 1).log() - 1,
        3 * closeness - 1.2,
        0.7 * log_mean + 1.2,
        2 * correlation,
        torch.exp(12 * (correlation.amin(1, keepdim=True) - correlation)) * 2,
        0.5 * misfit + 1,
        torch.exp(3 * (misfit.amin(1, keepdim=True) - misfit)) * 2,
        power.clamp(-3, 4),
        mean,
        variance.add(1e-4).sqrt(),
        0.6 * count.clamp(max=200).log1p() - 1.5,
        (4 * axis - 2).repeat_interleave(GRID),
        (4 * axis - 2).repeat(GRID),
    ]
    stacked = torch.stack(torch.broadcast_tensors(*images), -1)
    return Features(stacked.unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2), level, spread)


def _over_samples(
    down: torch.Tensor, across: torch.Tensor, weights: torch.Tensor, values: torch.Tensor
) -> torch.Tensor:
    """Ten sums and extremes over the samples, of functions of their distance to each grid point."""
    squared = (down[..., None] + across[..., None, :]).flatten(2)  # (B, N, GRID * GRID)
    scratch = squared.sqrt()
    correlated = weights @ scratch.mul_(-1 / KRIGING_LENGTH).exp_()
    inverse = weights[:, :2] @ torch.mul(squared, squared, out=scratch).reciprocal_()
    logs = squared.log_()
    log_square = weights[:, :1] @ torch.mul(logs, logs, out=scratch)
    # The least power with which a transmitter here could have given every reading.
    power = torch.add(values[..., None], logs, alpha=FADING, out=scratch).amax(1, keepdim=True)
    nearest = logs.amin(1, keepdim=True)
    return torch.cat([correlated, inverse, weights[:, :2] @ logs, log_square, nearest, power], 1)


def _scale(
    values: torch.Tensor, share: torch.Tensor, count: torch.Tensor, scale_free: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    if not scale_free:
        return torch.full_like(count, PRIOR_MEAN), torch.full_like(count, PRIOR_STD)
    # Averaging differences from one of them gives equal samples a spread of exactly 0.
    anchor = values.gather(1, share.argmax(1, keepdim=True))
    level = anchor + ((values - anchor) * share).sum(1, keepdim=True)
    spread = ((values - level).square() * share).sum(1, keepdim=True).sqrt()
    return torch.where(count > 0, level, PRIOR_MEAN), spread


def _kriging_weights(samples: Samples, centred: torch.Tensor) -> torch.Tensor:
    down = samples.rows[:, :, None] - samples.rows[:, None]
    across = samples.cols[:, :, None] - samples.cols[:, None]
    covariance = torch.exp(torch.hypot(down, across) * (-1 / KRIGING_LENGTH)) + 1
    covariance *= samples.used[:, :, None] * samples.used[:, None]
    covariance.diagonal(dim1=1, dim2=2).add_(KRIGING_NUGGET)
    factor = torch.linalg.cholesky_ex(covariance).L  # unlike `cholesky`, it does not wait for a GPU
    return torch.cholesky_solve(centred[..., None], factor)[..., 0]


def _kriging_level(weights: torch.Tensor) -> torch.Tensor:
    """What the constant 1 in the covariance, which stands for the unknown mean, contributes."""
    return weights.sum(1, keepdim=True)
