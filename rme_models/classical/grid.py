"""Going over a grid in pieces, so that memory does not grow with cells times samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from uavradio_env import Estimate, checks

PAIRS_AT_ONCE = 2**18


class CellByCell(ABC):
    """An estimator that can answer for a few cells without making the whole map."""

    @abstractmethod
    def estimate_at(self, blocked: Any, cells: Any, values: Any, flat: np.ndarray) -> Estimate:
        """At these indices of the flattened grid."""

    def estimate(self, blocked: Any, cells: Any, values: Any) -> Estimate:
        blocked = checks.mask("blocked", blocked)
        found = self.estimate_at(blocked, cells, values, np.arange(blocked.size))
        grids = (one for one in (found.mean, found.std) if one is not None)
        return Estimate(*(grid.reshape(blocked.shape).astype(np.float32) for grid in grids))


def distances_to(flat: np.ndarray, width: int, cells: np.ndarray) -> Iterator[np.ndarray]:
    """(piece, samples) distances in cells, for consecutive pieces of `flat`."""
    piece = max(PAIRS_AT_ONCE // len(cells), 256)
    for start in range(0, len(flat), piece):
        yield cdist(np.stack(np.divmod(flat[start : start + piece], width), 1), cells)
