"""The error that `filter-net` itself expects under an objective, and where on the map it lies."""

from typing import NamedTuple

import numpy as np

from uavradio_env import Estimate, Objective
from uavradio_env.estimation.fields import resampled


class Risk(NamedTuple):
    """`grid` is each square's part in the expected `error`, and sums to 1."""

    error: float
    grid: np.ndarray


def risk_of(estimate: Estimate, objective: Objective) -> Risk:
    grid = objective.risk(estimate)
    shares = resampled(grid, estimate.field.shape)
    return Risk(objective.expected_error(grid) + 1e-9, shares / (shares.sum() + np.float32(1e-12)))
