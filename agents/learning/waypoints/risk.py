"""The error that `filter-net` itself expects under an objective, and where on the map it lies."""

import math
from typing import Any, NamedTuple

import numpy as np

from rme_models.filter_net.estimate import FilterEstimate
from uavradio_env import Site
from uavradio_env.compiled.jit import kernel
from uavradio_env.objectives.locate import Locate
from uavradio_env.objectives.outage import Outage


class Risk(NamedTuple):
    """`grid` is each square's part in the expected `error`, and sums to 1."""

    error: float
    grid: np.ndarray


def risk_of(estimate: FilterEstimate, site: Site, objective: Any) -> Risk:
    """Any other objective is taken for the map's RMSE."""
    free = estimate.free_shares
    if isinstance(objective, Locate):
        row, col = (np.add(estimate.transmitter, 0.5) * free.shape / site.shape - 0.5).tolist()
        square_m = site.cell_m * site.shape[0] / len(free)
        grid = _misses(estimate.square_chances, row, col, square_m)
    elif isinstance(objective, Outage):
        low, high = site.dbm_range
        level = (objective.threshold_on(site) - low) / (high - low)
        grid = _misjudged(estimate.field, estimate.field_std, free, level) / free.sum()
    else:
        grid = np.square(estimate.field_std) * free / free.sum()
        return Risk(math.sqrt(total := grid.sum()), grid / total)
    return Risk(total := float(grid.sum()) + 1e-9, grid / total)


@kernel
def _misses(chances: np.ndarray, row: float, col: float, square_m: float) -> np.ndarray:
    grid = np.empty_like(chances)
    for r in range(grid.shape[0]):
        for c in range(grid.shape[1]):
            grid[r, c] = chances[r, c] * square_m * math.sqrt((r - row) ** 2 + (c - col) ** 2 + 0.2)
    return grid


@kernel
def _misjudged(mean: np.ndarray, std: np.ndarray, free: np.ndarray, level: float) -> np.ndarray:
    """Φ(-z) is within 0.003 of 1 / (2 (1 + 0.196854 z + 0.115194 z² + 0.019527 z⁴)⁴).

    That is Abramowitz and Stegun's 26.2.18, less its smallest term.
    """
    grid = np.empty_like(mean)
    for r in range(grid.shape[0]):
        for c in range(grid.shape[1]):
            z = abs(mean[r, c] - level) / std[r, c]
            grid[r, c] = (
                free[r, c] / 2 / (1 + z * (0.196854 + z * (0.115194 + 0.019527 * z * z))) ** 4
            )
    return grid
