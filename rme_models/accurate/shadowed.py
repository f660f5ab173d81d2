"""The hypothesis that one transmitter of unknown power follows the model, but for shadowing.

The signal is the transmitter's field plus a Gaussian process with the covariance
POWER² + SHADOWING² exp(−d / SHADOWING_M), whose size is itself uncertain. It also serves a map that
is simulated on larger squares, where the model is nowhere exact.
"""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammaln

from rme_models.accurate.hypothesis import (
    PosteriorCovariance,
    Survey,
    TransmitterPosterior,
    kriged_ensemble_covariance,
    moments,
)
from rme_models.classical.grid import blocks, distances_to
from rme_models.conditioning import Conditional
from rme_models.physics.scene import GREY

# Deviations on the [0, 1] scale, where 0.01 is 1 dB
POWER, SHADOWING, NUGGET, AT_THE_FLOOR = 0.06, 0.025, 0.02, 0.02
SHADOWING_M = 30.0
DOF = 8  # of the Student's t that the uncertain size makes of the process


class Shadowed:
    def __init__(self, survey: Survey) -> None:
        self._scene, lattice = survey.scene, survey.scene.lattice
        log_prior = np.full(len(lattice.places), -np.log(len(lattice.places)))
        given = self._given(survey.cells, survey.values)
        (fit,) = lattice.search(partial(_log_likelihood, survey, given), log_prior)
        self.transmitters = TransmitterPosterior.from_likelihood(lattice.places, log_prior, fit)

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        shape, (fields, weights) = self._scene.shape, self._drawn(draws)
        errors, fields = (
            values - fields[:, cells[:, 0], cells[:, 1]],
            fields.reshape(len(fields), -1),
        )
        cross = (
            self._covariance(distances_to(some, shape[1], cells).astype(np.float32))
            for some in blocks(np.arange(fields.shape[1]), len(cells))
        )
        corrections, explained = self._given(cells, values).predict(errors, cross)
        mean, between = moments((fields + corrections).clip(0), weights)
        left = np.maximum(POWER**2 + SHADOWING**2 - explained, 0)
        return np.stack([mean, between + left + NUGGET**2 / 2]).reshape(2, *shape)

    def posterior_covariance(
        self, cells: np.ndarray, values: np.ndarray, points: np.ndarray, draws: int
    ) -> PosteriorCovariance:
        both, (fields, weights) = np.concatenate([cells, points]), self._drawn(draws)
        trends, joint = fields[:, both[:, 0], both[:, 1]], self._covariance(cdist(both, both))
        return kriged_ensemble_covariance(trends, weights, values, joint, _noise(values), NUGGET**2)

    def _drawn(self, draws: int) -> tuple[np.ndarray, np.ndarray]:
        drawn, weights = self.transmitters.draws(draws)
        return self._scene.strongest(self.transmitters.places[drawn]) * GREY, weights

    def _given(self, cells: np.ndarray, values: np.ndarray) -> Conditional:
        return Conditional(self._covariance(cdist(cells, cells)), _noise(values))

    def _covariance(self, apart: np.ndarray) -> np.ndarray:
        return POWER**2 + SHADOWING**2 * np.exp(apart * (-self._scene.cell_m / SHADOWING_M))


def _noise(values: np.ndarray) -> np.ndarray:
    return NUGGET**2 + AT_THE_FLOOR**2 * (values < AT_THE_FLOOR)


def _log_likelihood(survey: Survey, given: Conditional, places: np.ndarray) -> np.ndarray:
    count = len(survey.values)
    errors = survey.values.astype(np.float32)[:, None] - survey.ways_to(places).max(1) * GREY
    squares = np.square(given.whiten(errors)).sum(0, dtype=float, keepdims=True)
    constant = gammaln((DOF + count) / 2) - gammaln(DOF / 2) - count / 2 * np.log(DOF * np.pi)
    return constant - given.log_determinant / 2 - (DOF + count) / 2 * np.log1p(squares / DOF)
