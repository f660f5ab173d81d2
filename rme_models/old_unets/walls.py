"""The probability that a cell on a building's outline lies outside the wall."""

import numpy as np
import torch
from torch import nn

from uavradio_env.compiled.jit import kernel

REACH = 5
PATCH = (2 * REACH + 1) ** 2


def wall_network() -> nn.Module:
    """From the mask round a cell to the logit of that probability."""
    return nn.Sequential(
        nn.Linear(PATCH, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
    )


@kernel
def outline(blocked: np.ndarray) -> np.ndarray:
    """True where the nine cells round a cell are neither all free nor all blocked."""
    rows, cols = blocked.shape
    found = np.empty((rows, cols), np.bool_)
    column_sums = np.empty(cols + 2, np.uint8)
    for row in range(rows):
        above, here, below = blocked[max(row - 1, 0)], blocked[row], blocked[min(row + 1, rows - 1)]
        for col in range(cols):
            column_sums[col + 1] = above[col] + here[col] + below[col]
        column_sums[0], column_sums[-1] = column_sums[1], column_sums[-2]
        for col in range(cols):
            total = column_sums[col] + column_sums[col + 1] + column_sums[col + 2]
            found[row, col] = (total > 0) & (total < 9)
    return found


def patches(blocked: np.ndarray, flat_cells: np.ndarray) -> torch.Tensor:
    """The int8 (n, PATCH) surroundings of cells: 1 in a building, -1 outside."""
    signed = np.pad(blocked, REACH, mode="edge").view(np.int8) * 2 - 1
    return torch.from_numpy(_gather(signed, flat_cells))


@kernel
def _gather(padded: np.ndarray, flat_cells: np.ndarray) -> np.ndarray:
    side = 2 * REACH + 1
    found = np.empty((len(flat_cells), side, side), np.int8)
    for index in range(len(flat_cells)):
        row, col = divmod(flat_cells[index], padded.shape[1] - 2 * REACH)
        for down in range(side):
            line = padded[row + down, col:]
            for across in range(side):
                found[index, down, across] = line[across]
    return found.reshape(len(flat_cells), PATCH)
