"""A grid as seen from the UAV: its sum over each ring of each sector."""

from functools import cache

import numpy as np

from agents.learning.waypoints.choices import SECTORS, bearing
from agents.learning.waypoints.view import RING_EDGES, RINGS
from uavradio_env.compiled.jit import inlined
from uavradio_env.envs.channels import VIEW


@cache
def ring_bins() -> np.ndarray:
    """For each offset in squares, its sector times RINGS plus its ring."""
    down, right = np.mgrid[1 - VIEW : VIEW, 1 - VIEW : VIEW]
    rings = np.searchsorted(RING_EDGES, np.hypot(down, right), "right").clip(max=RINGS) - 1
    sectors = np.vectorize(bearing.py_func)(down, right).round().astype(int) % SECTORS  # type: ignore[attr-defined]
    return (sectors * RINGS + rings).astype(np.uint8)


@inlined
def ring_sums(grid: np.ndarray, bins: np.ndarray, row: int, col: int) -> np.ndarray:
    """(SECTORS, RINGS) round a square of a grid with at most VIEW a side, by `ring_bins`."""
    sums, bin_of = np.zeros(SECTORS * RINGS), bins[VIEW - 1 - row :, VIEW - 1 - col :]
    for r in range(grid.shape[0]):
        for c in range(grid.shape[1]):
            sums[bin_of[r, c]] += grid[r, c]
    sums[::RINGS] = sums[::RINGS].mean()  # the innermost ring is too small for sixteen directions
    return sums.reshape(SECTORS, RINGS)
