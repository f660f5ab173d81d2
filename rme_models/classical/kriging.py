"""Ordinary kriging."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from rme_models.classical.grid import CellByCell, distances_to
from rme_models.inputs import PRIOR_MEAN, checked_samples
from uavradio_env import Estimate


class Kriging(CellByCell):
    """A linear variogram with no nugget. Its slope cancels, so nothing is fitted."""

    name = "kriging"

    def estimate_at(self, blocked: Any, cells: Any, values: Any, flat: np.ndarray) -> Estimate:
        blocked, cells, values = checked_samples(blocked, cells, values)
        if not len(cells):
            return Estimate(np.full(len(flat), PRIOR_MEAN))
        system = np.pad(cdist(cells, cells), (0, 1), constant_values=1)
        system[-1, -1] = 0
        weights = linalg.solve(system, np.append(values, 0), assume_a="sym", overwrite_a=True)
        pieces = [apart @ weights[:-1] for apart in distances_to(flat, blocked.shape[1], cells)]
        return Estimate(np.concatenate(pieces) + weights[-1])
