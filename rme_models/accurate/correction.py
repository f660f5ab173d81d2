"""Kriging what the ensemble's mean got wrong at the samples.

The error's covariance is that of `errors.py`, for the mean transmitter. The draws' variance adds to
its ground part, and one more term lets the samples say how far `surface_paths` holds on this map.
A sample counts for less at a shadow's edge, where the draws differ, and if its error is large.
"""

import numpy as np

from rme_models.accurate.ensemble import Averaged
from rme_models.accurate.hypothesis import PosteriorCovariance
from rme_models.classical.grid import blocks
from rme_models.conditioning import Conditional, conditional_covariance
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
from rme_models.physics.scene import GREY

ROUNDING_VARIANCE = GREY**2 / 6  # of a reading less a field, both in whole grey levels


class Kriging:
    """At m cells, given by flat arrays. `offsets` (2, m) are in metres from the mean transmitter,
    `walled` is as in `Links`, and `noise` is the std of the readings'.
    """

    def __init__(
        self,
        constants: Constants,
        mean: Averaged,
        offsets: np.ndarray,
        walled: np.ndarray,
        noise: float = 0.0,
    ) -> None:
        own, errors = constants.correction, constants.correction_errors
        self._own, self._mean = own, mean
        self.level = mean.level + own.blur_share * mean.blurring
        links = Links(offsets[0], offsets[1], walled, mean.depth, mean.lead)
        terms = np.array(error_terms(errors, links), np.float32)
        terms[[GROUND, ROOF]] *= mean.shaded
        self._nugget = nugget_of(errors, terms) * mean.shaded
        terms[GROUND] = np.sqrt(np.square(terms[GROUND]) + own.between_share * mean.between)
        self._terms, self._rates = terms, rates_of(errors)
        self._surface = np.float32(own.surface_doubt) * mean.surface
        self._noise = self._nugget + own.edge_nugget * np.square(mean.blurring) + noise**2
        self._noise += own.between_nugget * mean.between + ROUNDING_VARIANCE

    def predict(self, at: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (m,) mean and the (4, m) parts that `Spread` weighs, from samples at `at`."""
        mean, errors = self._mean, values - self.level[at]
        noise = self._noise[at] + self._own.outlier_share * errors**2
        cross = (
            self._covariance(at, some).T for some in blocks(np.arange(len(mean.level)), len(at))
        )
        correction, explained = Conditional(self._covariance(at, at), noise).predict(errors, cross)
        usual = (1 + COMMON) * np.square(self._terms[[GROUND, ROOF]]).sum(0) + self._surface**2
        left = np.maximum(usual - explained, 0) + self._nugget
        parts = mean.between, left, np.square(mean.blurring), np.ones_like(left)
        return self.level + correction, np.array(parts)

    def posterior_covariance(self, at: np.ndarray, points: np.ndarray) -> PosteriorCovariance:
        """Between these indices, given samples at those."""
        both = np.concatenate([at, points])
        left = conditional_covariance(self._covariance(both, both), self._noise[at])
        return PosteriorCovariance(left, self._noise[points])

    def _covariance(self, few: np.ndarray, many: np.ndarray) -> np.ndarray:
        found = covariances(self._terms.take(few, 1), self._terms.take(many, 1), self._rates)
        found += np.outer(self._surface[few], self._surface[many])
        return found
