"""The cells beside a building's wall, where the signal's wall may lie off the mask's.

RadioMapSeer's walls lie half a cell above and right of its mask's, as `Site.offset_walls` states.
A small network reads the mask round such a cell, and says on which side of the wall the cell lies.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uavradio_env import RadioMap

# A reading below this heard nothing. It is twice a noise of 4 dB, on RadioMapSeer's scale.
SILENT = 0.08
Margins = tuple[tuple[int, int], tuple[int, int]]  # cells above and below, and left and right


def outline(blocked: np.ndarray) -> np.ndarray:
    """True where the nine cells round a cell are neither all free nor all blocked."""
    padded = np.pad(blocked, 1, "edge").view(np.uint8)
    in_columns = padded[:-2] + padded[1:-1] + padded[2:]
    built = in_columns[:, :-2] + in_columns[:, 1:-1] + in_columns[:, 2:]
    return (built > 0) & (built < 9)


def outside_walls(radio_map: RadioMap) -> np.ndarray:
    """True where a cell lies outside the walls. On the outline, the true signal tells."""
    return np.where(outline(radio_map.blocked), radio_map.signal > 0, ~radio_map.blocked)


def is_informative(
    near_wall: np.ndarray, cells: np.ndarray, values: np.ndarray, silent: float = SILENT
) -> np.ndarray:
    """False for the silent readings near a wall, which were most likely taken inside that wall."""
    return (values >= silent) | ~near_wall[cells[:, 0], cells[:, 1]]


def patches(blocked: np.ndarray, flat_cells: np.ndarray, margins: Margins) -> np.ndarray:
    """The mask round each cell, as one int8 row: 1 in a building, and -1 outside."""
    signed, side = np.pad(blocked, margins, "edge").view(np.int8) * 2 - 1, sum(margins[0]) + 1
    windows = sliding_window_view(signed, (side, side))
    return windows[np.divmod(flat_cells, blocked.shape[1])].reshape(-1, side**2)
