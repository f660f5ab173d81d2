"""Piecewise cubic interpolation."""

import numpy as np
from scipy.interpolate import griddata

from rme_models.classical.grid import Interpolator
from uavradio_env import Estimate, Site
from uavradio_env.estimation.samples import PRIOR_MEAN


class Cubic(Interpolator):
    """The samples' median stands outside their convex hull, and everywhere if they are in line."""

    name = "cubic"

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        blocked = site.blocked
        median = float(np.median(values)) if len(values) else PRIOR_MEAN
        if len(cells) < 3 or np.linalg.matrix_rank(cells - cells[0]) < 2:
            mean = np.full(blocked.shape, median)
        else:
            mean = griddata(cells, values, tuple(np.indices(blocked.shape)), "cubic", median)
        return self.with_buildings(Estimate(mean.astype(np.float32)), blocked, values)
