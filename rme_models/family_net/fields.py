"""From a survey's summary to a network's inputs, and from its outputs to fields."""

import math

import numpy as np
import torch

from rme_models.family_net.layers import stretched
from rme_models.family_net.summary import Summary
from uavradio_env.simulation.cities.city import SIDE

STRONGEST_SHARE = 0.25
USUAL_LOG_SPREAD, USUAL_TRANSMITTERS = -0.7, 2.0


def may_be_offset(shape: tuple[int, ...]) -> bool:
    """RadioMapSeer's masks lie half a cell off their walls, and other datasets borrow them."""
    return shape == (SIDE, SIDE)


def describe(
    summary: Summary,
    shape: tuple[int, ...],
    is_on_scale: bool,
    images: np.ndarray,
    scalars: np.ndarray,
    readings: np.ndarray,
) -> tuple[float, float]:
    """Fills one survey's `Inputs`, and returns the level and spread that they are relative to."""
    level, spread = summary.describe(images, scalars)
    scalars[-2], scalars[-1] = is_on_scale, may_be_offset(shape)
    if len(readings):
        points = _chosen(summary.points, len(readings))
        readings[len(points) :] = -1
        readings[: len(points)] = np.column_stack([points, (points[:, 2] - level) / spread])
    return level, spread


def as_fields(outputs: torch.Tensor, images: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """(B, 3, side, side): the signal's mean and std, and the log of the expected number of
    transmitters in each square. `scales` is (B, 2): each survey's level and spread.
    """
    side, (change, log_std, log_intensity) = outputs.shape[-1], outputs.float().unbind(1)
    kriged = images[:, :1] if side == images.shape[-1] else stretched(images[:, :1], side)
    level, spread = scales[..., None, None].unbind(1)
    return torch.stack(
        [
            torch.addcmul(level, spread, kriged[:, 0] + change),
            spread * (log_std + USUAL_LOG_SPREAD).clamp(-6, 4).exp(),
            log_intensity + math.log(USUAL_TRANSMITTERS / side**2),
        ],
        1,
    )


def _chosen(points: np.ndarray, most: int) -> np.ndarray:
    """The strongest readings, and others from all along the flight."""
    if len(points) <= most:
        return points
    strongest = int(STRONGEST_SHARE * most)
    order = points[:, 2].argsort()
    others = np.sort(order[:-strongest])
    others = others[np.linspace(0, len(others) - 1, most - strongest).astype(int)]
    return points[np.concatenate([others, order[-strongest:]])]
