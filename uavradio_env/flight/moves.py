"""Moving over a grid of buildings."""

import numpy as np

from uavradio_env.flight.actions import COL_STEP, NO_HEADING, ROW_STEP
from uavradio_env.jit import kernel


@kernel
def free_run(blocked: np.ndarray, row: int, col: int, direction: int, limit: int) -> int:
    """How many cells, up to `limit`, the UAV can fly before a building or the map's edge."""
    to_edge = (row, blocked.shape[0] - 1 - row, col, blocked.shape[1] - 1 - col)[direction]
    down, right = ROW_STEP[direction], COL_STEP[direction]
    limit = min(limit, to_edge)
    for cells in range(limit):
        row, col = row + down, col + right
        if blocked[np.uintp(row), np.uintp(col)]:  # unsigned indices skip the test for negatives
            return cells
    return limit


@kernel
def right_angles(heading: int, direction: int) -> int:
    if heading in (NO_HEADING, direction):
        return 0
    return 2 if heading // 2 == direction // 2 else 1
