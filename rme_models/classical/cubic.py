"""Piecewise cubic interpolation."""

import numpy as np
from scipy.interpolate import griddata

from rme_models.classical.grid import CellByCell
from uavradio_env import Estimate, Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.samples import PRIOR_MEAN


class Cubic(CellByCell):
    """The samples' median stands outside their convex hull, and everywhere if they are in line."""

    name = "cubic"
    for_site = SiteEstimator.for_site  # which refuses volumes

    def estimate_at(
        self, site: Site, cells: np.ndarray, values: np.ndarray, flat: np.ndarray
    ) -> Estimate:
        median = float(np.median(values)) if len(values) else PRIOR_MEAN
        if len(cells) < 3 or np.linalg.matrix_rank(cells - cells[0]) < 2:
            return Estimate(np.full(len(flat), median))
        return Estimate(griddata(cells, values, np.divmod(flat, site.shape[1]), "cubic", median))
