"""The filter's estimate, with its posterior over the transmitter."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from uavradio_env.beliefs.coarse import CoarseEstimate, Walls
from uavradio_env.compiled.jit import kernel
from uavradio_env.maps.site import read_only


class FilterEstimate(CoarseEstimate):
    """From the field, its deviation and each hypothesis's log joint, on the squares of the map.

    `free_shares` is how much of each square lies outside the buildings.
    """

    free_shares: np.ndarray
    _log_joint: np.ndarray

    def __init__(self, grids: Sequence[np.ndarray], free_shares: np.ndarray, walls: Walls) -> None:
        field, field_std, log_joint = grids
        super().__init__(field, field_std, walls)
        vars(self).update(free_shares=free_shares, _log_joint=log_joint)

    @cached_property
    def square_chances(self) -> np.ndarray:
        """The probability of the transmitter in each square of `field`."""
        chances = np.add(*np.exp(np.maximum(self._log_joint - self._log_joint.max(), -60)))
        return read_only(chances / chances.sum())

    @cached_property
    def transmitter(self) -> tuple[int, int]:
        """The posterior's geometric median: the (row, col) that misses by least on average."""
        (rows, cols), (down, across) = self.walls.blocked.shape, self.field.shape
        row, col = geometric_median(self.square_chances)
        return int((row + 0.5) * rows / down), int((col + 0.5) * cols / across)

    @cached_property
    def transmitter_chances(self) -> np.ndarray:
        """(H, W), which sums to 1."""
        chances = self.stretched(self.square_chances) * ~self.walls.blocked + np.float32(1e-20)
        return read_only(chances / chances.sum())


@kernel
def geometric_median(chances: np.ndarray) -> tuple[float, float]:
    """Weiszfeld's iteration, from the mean. A square's chance is spread over its area."""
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
