"""The estimate of a network that also looks for transmitters."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from rme_models.filter_net.estimate import geometric_median
from uavradio_env.beliefs.coarse import CoarseEstimate, Walls
from uavradio_env.maps.site import read_only

REACH = 1 / 12  # of the map's longer side
LEAST_EXPECTED = 0.5


class FamilyEstimate(CoarseEstimate):
    """From the (3, h, w) grids of `as_fields`. Transmitters are found when asked for."""

    _log_intensity: np.ndarray

    def __init__(self, grids: np.ndarray, walls: Walls, floor: float = 0.0) -> None:
        super().__init__(grids[0], grids[1], walls, floor)
        vars(self).update(_log_intensity=grids[2])

    @cached_property
    def transmitter_counts(self) -> np.ndarray:
        """(H, W): the expected number of transmitters in each cell."""
        squares = np.exp(self._log_intensity.clip(-60, 0))
        counts = self.stretched(squares)
        return read_only(counts * (squares.sum() / counts.sum()))

    @cached_property
    def transmitter_chances(self) -> np.ndarray:
        """(H, W): where one of them, taken at random, stands."""
        return read_only(self.transmitter_counts / self.transmitter_counts.sum())

    @cached_property
    def transmitters(self) -> np.ndarray:
        return likely_transmitters(self.transmitter_counts)

    @cached_property
    def transmitter(self) -> tuple[int, int]:
        """The surest of them, or else the geometric median of the squared chances. Squaring keeps
        a sharp peak from being outweighed by the faint chance of more transmitters elsewhere.
        """
        found, squared = self.transmitters, np.square(self.transmitter_chances)
        row, col = found[0] if len(found) else geometric_median(squared / squared.sum())
        return round(row), round(col)


def likely_transmitters(counts: np.ndarray) -> np.ndarray:
    """Int (k, 2), the surest first: a place in each square, of a sixth of the map's side, in which
    half a transmitter or more is expected.
    """
    counts, reach = counts.copy(), round(REACH * max(counts.shape))
    side = 2 * reach + 1
    found: list[np.ndarray] = []
    while True:
        nearby = ndimage.uniform_filter(counts, side, mode="constant") * side**2
        if nearby.max() < LEAST_EXPECTED:
            return np.reshape(found, (-1, 2)).astype(int)
        top, left = (max(at - reach, 0) for at in divmod(int(nearby.argmax()), counts.shape[1]))
        window = counts[top : top + side, left : left + side]
        found.append(np.add(geometric_median(window / window.sum()), (top, left)).round())
        window[:] = 0
