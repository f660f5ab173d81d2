"""From surveys' summaries to a network's inputs, and from its outputs to fields."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from rme_models.family_net.frame import GRID
from rme_models.family_net.layers import stretched
from rme_models.family_net.summary import Summaries
from uavradio_env import Site
from uavradio_env.simulation.cities.city import SIDE

STRONGEST_SHARE = 0.25
USUAL_LOG_SPREAD, USUAL_TRANSMITTERS = -0.7, 2.0


class Inputs(NamedTuple):
    """A batch of B surveys, as arrays or tensors.

    Attributes:
        images: (B, IMAGES, GRID, GRID). The first is the kriged map, as (signal − level) / spread.
        scalars: (B, SCALARS). The last two say whether the readings are on the [0, 1] scale, and
            whether the walls may be offset.
        readings: (B, n, 4): row, column, value, and (value − level) / spread. Padding is −1.
        scales: (B, 2): each survey's level and spread.
    """

    images: Any
    scalars: Any
    readings: Any
    scales: Any


def has_learnt_offset(site: Site) -> bool:
    """Whether the site's walls may be offset, on the one grid where the networks have met that."""
    return site.offset_walls and site.shape == (SIDE, SIDE)


def describe(
    summaries: Summaries,
    surveys: np.ndarray,
    is_on_scale: bool,
    offset_walls: Any,
    length: int,
    expected: Mapping[int, np.ndarray],
) -> Inputs:
    """The arrays for these surveys, with up to `length` readings of each.

    `expected` holds `Frame.expected` for the surveys whose masts are known.
    """
    images, scalars, scales = summaries.describe(surveys)
    for index, survey in enumerate(surveys.tolist() if expected else ()):
        if survey in expected:
            summaries.heed(survey, images[index], scales[index, 1], expected[survey])
    scalars[:, -2], scalars[:, -1] = is_on_scale, offset_walls
    readings = np.full((len(surveys), length, 4), -1, np.float32)
    for index in range(len(surveys) if length else 0):
        points, (level, spread) = _chosen(summaries.points(surveys[index]), length), scales[index]
        readings[index, : len(points)] = np.c_[points, (points[:, 2] - level) / spread]
    return Inputs(images, scalars, readings, scales.astype(np.float32))


def as_fields(outputs: torch.Tensor, inputs: Inputs) -> torch.Tensor:
    """(B, 3, side, side): the signal's mean and standard deviation, and the log of the expected
    number of transmitters in each square.
    """
    side, (change, log_std, log_intensity) = outputs.shape[-1], outputs.float().unbind(1)
    kriged = inputs.images[:, :1] if side == GRID else stretched(inputs.images[:, :1], side)
    level, spread = inputs.scales[..., None, None].unbind(1)
    mean = torch.addcmul(level, spread, kriged[:, 0] + change)
    std = spread * (log_std + USUAL_LOG_SPREAD).clamp(-6, 4).exp()
    return torch.stack([mean, std, log_intensity + math.log(USUAL_TRANSMITTERS / side**2)], 1)


def _chosen(points: np.ndarray, most: int) -> np.ndarray:
    """The strongest readings, and others from all along the flight."""
    if len(points) <= most:
        return points
    strongest = int(STRONGEST_SHARE * most)
    order = points[:, 2].argsort()
    others = np.sort(order[:-strongest])
    others = others[np.linspace(0, len(others) - 1, most - strongest).astype(int)]
    return points[np.concatenate([others, order[-strongest:]])]
