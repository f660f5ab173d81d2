"""Walls that lie half a cell above and right of the mask's, as RadioMapSeer's do.

A cell then meets the signal at the corner between four of the mask's. Where those differ, the
staircase that a wall leaves round that corner says on which side of the wall it lies.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uavradio_env.simulation.cities.city import SIDE

REACH = 8
PATCH = (2 * REACH) ** 2


def looks_offset(shape: tuple[int, ...], family: str) -> bool:
    return family == "urban" or shape == (SIDE, SIDE)


def free_quarters(blocked: np.ndarray) -> np.ndarray:
    """How many of the four cells round each corner are free."""
    free = np.pad(~blocked, [(0, 1), (1, 0)], "edge").view(np.uint8)
    return free[:-1, 1:] + free[1:, 1:] + free[:-1, :-1] + free[1:, :-1]


def unsure_cells(quarters: np.ndarray) -> np.ndarray:
    return np.flatnonzero(quarters & 3 > 0)


def patches(blocked: np.ndarray, flat_cells: np.ndarray) -> np.ndarray:
    """The int8 (n, PATCH) surroundings of these cells' corners: 1 in a building, -1 outside."""
    signed = np.pad(blocked, [(REACH - 1, REACH), (REACH, REACH - 1)], "edge").view(np.int8) * 2 - 1
    windows = sliding_window_view(signed, (2 * REACH, 2 * REACH))
    return windows[np.divmod(flat_cells, blocked.shape[1])].reshape(-1, PATCH)
