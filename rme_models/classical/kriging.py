"""Ordinary kriging."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from rme_models.classical.grid import distances_to_grid
from rme_models.inputs import PRIOR_MEAN, checked_samples
from uavradio_env import Estimate


class Kriging:
    """A linear variogram with no nugget. Its slope cancels, so nothing is fitted."""

    name = "kriging"

    def estimate(self, blocked: Any, cells: Any, values: Any) -> Estimate:
        blocked, cells, values = checked_samples(blocked, cells, values)
        if not len(cells):
            return Estimate(np.full(blocked.shape, PRIOR_MEAN, np.float32))
        system = np.pad(cdist(cells, cells), (0, 1), constant_values=1)
        system[-1, -1] = 0
        weights = linalg.solve(system, np.append(values, 0), assume_a="sym", overwrite_a=True)
        pieces = [distances @ weights[:-1] for distances in distances_to_grid(blocked.shape, cells)]
        mean = np.concatenate(pieces) + weights[-1]
        return Estimate(mean.reshape(blocked.shape).astype(np.float32))
