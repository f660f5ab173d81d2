"""What the posteriors over the transmitter share: drawing from one, and its best single place."""

import math

import numpy as np

from uavradio_env.compiled.jit import kernel


def priority_sample(
    sizes: np.ndarray, count: int, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` indices, and weights whose sums estimate those of `sizes`.

    This is priority sampling (Duffield, Lund and Thorup, 2007). `noise` is drawn from the standard
    exponential distribution. Where it is fixed, a new reading changes few of the draws, and their
    fields need not be simulated again.
    """
    priorities = sizes * np.exp(noise)
    order = np.argsort(-priorities, kind="stable")[: np.count_nonzero(sizes)]
    drawn, least = order[:count], priorities[order[count:]].max(initial=0)
    return drawn, np.maximum(sizes[drawn], least)


@kernel
def geometric_median(chances: np.ndarray) -> tuple[float, float]:
    """The (row, col) whose mean distance to an (H, W) distribution is least.

    It is found by Weiszfeld's iteration from the mean. A square's chance is spread over its area.
    """
    likely, count = np.empty((chances.size, 3), np.float32), 0
    for r in range(chances.shape[0]):
        for c in range(chances.shape[1]):
            likely[count, 0], likely[count, 1], likely[count, 2] = r, c, chances[r, c]
            count += chances[r, c] > 0.1 / chances.size
    row = col = np.float32(0)
    for turn in range(12):
        total = rows = cols = np.float32(0)
        for index in range(count):
            r, c, weight = likely[index, 0], likely[index, 1], likely[index, 2]
            if turn:
                weight /= math.sqrt((r - row) ** 2 + (c - col) ** 2 + np.float32(0.25))
            total, rows, cols = total + weight, rows + weight * r, cols + weight * c
        row, col = rows / total, cols / total
    return row.item(), col.item()
