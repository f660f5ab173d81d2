"""Ordinary kriging."""

import numpy as np
from scipy.spatial.distance import cdist

from rme_models.classical.grid import CellByCell, Layers
from rme_models.conditioning import ConditionedProcess, blocks
from uavradio_env import Estimate, Site
from uavradio_env.estimation.samples import PRIOR_MEAN


class Kriging(CellByCell):
    """A linear variogram with no nugget: mean(x) = c + Σ wᵢ |x − xᵢ|. Nothing is fitted."""

    name = "kriging"

    def estimate_at(
        self, site: Site, cells: np.ndarray, values: np.ndarray, flat: np.ndarray
    ) -> Estimate:
        if not len(cells):
            return Estimate(np.full(len(flat), PRIOR_MEAN))
        layers = Layers.of(site)
        points = layers.points(cells)
        # The weights sum to 0, so a sill changes nothing, and one this high makes a covariance.
        sill = 2 * np.ptp(points, axis=0).sum() + 1
        process = ConditionedProcess(lambda distances: sill - distances, points, 0)
        level = np.average(values, weights=process.solve(np.ones(len(values))))
        weights, targets = process.solve(level - values), layers.points(layers.cells(flat))
        means = [cdist(targets[some], points) @ weights for some in blocks(len(flat), len(cells))]
        return Estimate(level + np.concatenate(means))
