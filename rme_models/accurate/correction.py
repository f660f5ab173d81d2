"""Kriging what the ensemble's mean got wrong at the samples.

The error's covariance is that of `errors.py`, for the mean transmitter. The draws' variance adds to
its ground part, and one more term lets the samples say how far `surface_paths` holds on this map.
A sample counts for less at a shadow's edge, where the draws differ, and if its error is large.
"""

import numpy as np

from rme_models.accurate.ensemble import EnsembleMean
from rme_models.conditioning import Conditional, blocks
from rme_models.physics.constants import Constants
from rme_models.physics.errors import (
    COMMON,
    GROUND,
    ROOF,
    Links,
    covariances,
    error_terms,
    nugget_of,
    rates_of,
)
from rme_models.physics.scene import GREY, PropagationScene

ROUNDING_VARIANCE = GREY**2 / 6  # of a reading less a field, both in whole grey levels


class ErrorKriging:
    """The process of the ensemble's error at m cells.

    Args:
        cells: (m, 2). Samples and targets are given as indices into these.
        mean: The ensemble's grids, which hold m values each.
        places, weights: The ensemble's transmitters.
        noise: The standard deviation of the readings' noise.
    """

    def __init__(
        self,
        constants: Constants,
        scene: PropagationScene,
        cells: np.ndarray,
        mean: EnsembleMean,
        places: np.ndarray,
        weights: np.ndarray,
        noise: float = 0.0,
    ) -> None:
        fitted, errors = constants.correction, constants.correction_errors
        self._outlier_share = fitted.outlier_share
        self._mean = mean = EnsembleMean._make(grid.ravel() for grid in mean)
        self.level = mean.level + fitted.blur_share * mean.blurring
        down, right = (cells - weights @ places).T.astype(np.float32)
        walled = scene.walled[tuple(cells.T)] + weights @ scene.walled[tuple(places.T)]
        links = Links(down, right, walled, mean.depth, mean.lead)
        terms = np.array(error_terms(errors, links), np.float32)
        terms[[GROUND, ROOF]] *= mean.shaded
        self._nugget = nugget_of(errors, terms) * mean.shaded
        terms[GROUND] = np.sqrt(np.square(terms[GROUND]) + fitted.between_share * mean.between)
        self._terms, self._rates = terms, rates_of(errors)
        self._surface = np.float32(fitted.surface_doubt) * mean.surface
        self._noise = self._nugget + fitted.edge_nugget * np.square(mean.blurring) + noise**2
        self._noise += fitted.between_nugget * mean.between + ROUNDING_VARIANCE

    def predict(self, at: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (m,) mean and the (4, m) parts that `Spread` weighs, from samples at `at`."""
        mean, errors = self._mean, values - self.level[at]
        noise = self._noise[at] + self._outlier_share * errors**2
        cross = (self._covariance(at, some).T for some in blocks(len(self.level), len(at)))
        correction, explained = Conditional(self._covariance(at, at), noise).predict(errors, cross)
        usual = (1 + COMMON) * np.square(self._terms[[GROUND, ROOF]]).sum(0) + self._surface**2
        left = np.maximum(usual - explained, 0) + self._nugget
        parts = mean.between, left, np.square(mean.blurring), np.ones_like(left)
        return self.level + correction, np.array(parts)

    def _covariance(self, few: np.ndarray, many: np.ndarray | slice) -> np.ndarray:
        found = covariances(self._terms.take(few, 1), self._terms[:, many].copy(), self._rates)
        found += np.outer(self._surface[few], self._surface[many])
        return found
