"""Moving over a grid of buildings."""

import numpy as np

from uavradio_env.flight.actions import (
    COL_STEP,
    DOWN,
    LEFT,
    LONGEST_LEG,
    NO_HEADING,
    RIGHT,
    ROW_STEP,
    UP,
)
from uavradio_env.jit import inlined, kernel


@inlined
def can_move(blocked: np.ndarray, row: int, col: int, direction: int) -> bool:
    row, col = row + ROW_STEP[direction], col + COL_STEP[direction]
    return 0 <= row < blocked.shape[0] and 0 <= col < blocked.shape[1] and not blocked[row, col]


@kernel
def free_runs(blocked: np.ndarray) -> np.ndarray:
    """uint8 (H, W, 4): the cells that can be flown from each cell each way, up to a full leg."""
    rows, cols = blocked.shape
    runs = np.zeros((rows, cols, 4), np.uint8)
    for row in range(rows):
        for col in range(cols):
            # Each run continues its neighbour's, so down and right start from the far corner.
            _continue_run(runs, blocked, row, col, UP)
            _continue_run(runs, blocked, row, col, LEFT)
            _continue_run(runs, blocked, rows - 1 - row, cols - 1 - col, DOWN)
            _continue_run(runs, blocked, rows - 1 - row, cols - 1 - col, RIGHT)
    return runs


@inlined
def _continue_run(
    runs: np.ndarray, blocked: np.ndarray, row: int, col: int, direction: int
) -> None:
    if can_move(blocked, row, col, direction):
        beyond = runs[row + ROW_STEP[direction], col + COL_STEP[direction], direction]
        runs[row, col, direction] = min(beyond + 1, LONGEST_LEG)


@kernel
def right_angles(heading: int, direction: int) -> int:
    if heading in (NO_HEADING, direction):
        return 0
    return 2 if heading // 2 == direction // 2 else 1
