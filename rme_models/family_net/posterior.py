"""The transmitters that either network finds."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from rme_models.transmitters import geometric_median
from uavradio_env.estimation.fields import stretched
from uavradio_env.maps.site import read_only

REACH = 1 / 12  # of the map's longer side
LEAST_EXPECTED = 0.5


class FamilyPosterior:
    """From the logarithm of the expected number of transmitters in each square of a map."""

    def __init__(self, log_counts: np.ndarray, shape: tuple[int, ...]) -> None:
        self._log_counts, self._shape = log_counts, shape

    @cached_property
    def transmitter_counts(self) -> np.ndarray:
        squares = np.exp(self._log_counts.clip(-60, 0))
        counts = stretched(squares, self._shape)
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
