"""An action is `direction + 4 * measure + 8 * k`: fly 2**k cells, then measure or not."""

import numpy as np

UP, DOWN, LEFT, RIGHT = range(4)
NO_HEADING = -1
ROW_STEP = (-1, 1, 0, 0)
COL_STEP = (0, 0, -1, 1)
LEG_LENGTHS = 6
LONGEST_LEG = 2 ** (LEG_LENGTHS - 1)
ACTIONS = 8 * LEG_LENGTHS


def encode_action(direction: int, measure: bool = False, k: int = 0) -> int:
    return int(direction) + 4 * bool(measure) + 8 * int(k)


def action_mask(free_runs: np.ndarray) -> np.ndarray:
    """From the free run in each direction. It is never all false."""
    return np.tile((free_runs > 0) | ~free_runs.any(), ACTIONS // 4)
