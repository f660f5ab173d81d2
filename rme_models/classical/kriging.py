"""Ordinary kriging."""

import numpy as np

from rme_models.classical.grid import CellByCell, Layers, blocks, conditioned_on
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
        conditional = conditioned_on(points, lambda distances: sill - distances, 0)
        of_values, of_ones = conditional.solve(np.column_stack([values, np.ones(len(values))])).T
        constant = of_values.sum() / of_ones.sum()
        weights = constant * of_ones - of_values
        means = [layers.distances(some, points) @ weights for some in blocks(flat, len(cells))]
        return Estimate(np.concatenate(means) + constant)
