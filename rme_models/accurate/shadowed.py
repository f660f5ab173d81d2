"""The hypothesis that one transmitter of unknown power follows the model, but for shadowing.

The signal is the transmitter's field plus a Gaussian process with the covariance
POWER² + SHADOWING² exp(−d / SHADOWING_M), whose size is itself uncertain. It also serves a map that
is simulated on larger squares, where the model is nowhere exact.
"""

import numpy as np
from scipy.special import gammaln

from rme_models.accurate.hypothesis import (
    LocatingSamples,
    TransmitterPosterior,
    moments,
)
from rme_models.conditioning import ConditionedProcess

# Deviations on the [0, 1] scale, where 0.01 is 1 dB
POWER, SHADOWING, NUGGET, AT_THE_FLOOR = 0.06, 0.025, 0.02, 0.02
SHADOWING_M = 30.0
DOF = 8  # of the Student's t that the uncertain size makes of the process


class Shadowed:
    """A `Hypothesis`: signal = the simulated field + an unknown power + shadowing."""

    def __init__(self, samples: LocatingSamples) -> None:
        self._scene, lattice = samples.scene, samples.scene.lattice
        process, count = self._process(samples.cells, samples.values), len(samples.values)
        constant = gammaln((DOF + count) / 2) - gammaln(DOF / 2) - count / 2 * np.log(DOF * np.pi)
        constant -= process.log_determinant / 2

        def log_likelihood(places: np.ndarray) -> np.ndarray:
            errors = samples.values.astype(np.float32)[:, None] - samples.levels_from(places)
            squares = np.square(process.whiten(errors)).sum(0, dtype=float, keepdims=True)
            return constant - (DOF + count) / 2 * np.log1p(squares / DOF)

        log_prior = np.full(len(lattice.places), -np.log(len(lattice.places)))
        (fit,) = lattice.search(log_likelihood, log_prior)
        self.transmitters = TransmitterPosterior(lattice.places, log_prior, fit)

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        drawn, weights = self.transmitters.draws(draws)
        trends = self._scene.levels(self.transmitters.places[drawn])
        fields, variance = self._process(cells, values).plus_trends(trends, values)
        mean, between = moments(fields.clip(0), weights)
        return np.stack([mean, between + variance + NUGGET**2 / 2])

    def _process(self, cells: np.ndarray, values: np.ndarray) -> ConditionedProcess:
        noise = NUGGET**2 + AT_THE_FLOOR**2 * (values < AT_THE_FLOOR)
        return ConditionedProcess(self._covariance, cells, noise)

    def _covariance(self, apart: np.ndarray) -> np.ndarray:
        return POWER**2 + SHADOWING**2 * np.exp(apart * (-self._scene.cell_m / SHADOWING_M))
