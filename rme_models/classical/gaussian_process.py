"""Gaussian process regression, with its kernel fitted to the samples."""

import itertools
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from rme_models.classical.grid import CellByCell, distances_to
from rme_models.inputs import PRIOR_MEAN, PRIOR_STD, checked_samples
from uavradio_env import Estimate

LENGTHS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # as shares of the map's longer side
NUGGETS = (1e-3, 1e-2, 0.05, 0.2, 1.0)  # as shares of the field's variance
SAMPLES_TO_FIT = 400
LEVEL_VARIANCE = 10.0  # a constant term in the kernel stands for the unknown mean


class GaussianProcess(CellByCell):
    """An exponential kernel, whose length, nugget and variance maximise the marginal likelihood."""

    name = "gp"

    def estimate_at(self, blocked: Any, cells: Any, values: Any, flat: np.ndarray) -> Estimate:
        blocked, cells, values = checked_samples(blocked, cells, values)
        shape = blocked.shape
        level = values.mean() if len(values) else PRIOR_MEAN
        if len(values) == 0 or np.ptp(values) == 0:
            return Estimate(np.full(len(flat), level), np.full(len(flat), PRIOR_STD))

        every = -(-len(cells) // SAMPLES_TO_FIT)
        apart = cdist(cells[::every], cells[::every])
        _, variance, length, nugget = min(
            (*_misfit(apart, values[::every] - level, length, nugget), length, nugget)
            for length, nugget in itertools.product(np.multiply(LENGTHS, max(shape)), NUGGETS)
        )
        factor = _factor(cdist(cells, cells), length, nugget)
        whitened = linalg.solve_triangular(factor, values - level, lower=True)
        means, explained = [], []
        for distances in distances_to(flat, shape[1], cells):
            reach = linalg.solve_triangular(
                factor, _kernel(distances, length).T, lower=True, check_finite=False
            )
            means.append(whitened @ reach + level)
            explained.append(np.einsum("ij,ij->j", reach, reach))
        std = np.sqrt(variance * np.maximum(1 + LEVEL_VARIANCE - np.concatenate(explained), 0))
        return Estimate(np.concatenate(means), std)


def _kernel(distances: np.ndarray, length: float) -> np.ndarray:
    return np.exp(distances / -length) + LEVEL_VARIANCE


def _factor(distances: np.ndarray, length: float, nugget: float) -> np.ndarray:
    covariance = _kernel(distances, length)
    covariance[np.diag_indices_from(covariance)] += nugget
    return linalg.cholesky(covariance, lower=True, overwrite_a=True)


def _misfit(
    distances: np.ndarray, centred: np.ndarray, length: float, nugget: float
) -> tuple[float, float]:
    """The negative log likelihood at the best variance, and that variance."""
    factor = _factor(distances, length, nugget)
    freedom = len(centred) - 1
    variance = np.square(linalg.solve_triangular(factor, centred, lower=True)).sum() / freedom
    return 0.5 * freedom * np.log(variance + 1e-300) + np.log(factor.diagonal()).sum(), variance
