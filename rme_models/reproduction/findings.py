"""The stored scores of one test set, as figures with their bootstrap resamples.

A figure is an array: the measured value, and then its value in each resample of the layouts. All
figures of a test set share their resamples, so arithmetic on them gives paired intervals.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from rme_models import metrics, theory
from rme_models.reproduction.laboratory import SCORES, Laboratory
from rme_models.reproduction.plan import Cell, Model, Sampling, trained
from rme_models.reproduction.study import BACKBONE

# The paper names no kernel, radius or noise for Section IV. The spread is RadioMapSeer's.
NEAR_CELLS = 20
KERNEL_CELLS, FIELD_STD, NOISE_STD = 40, 0.134, 0.01
MOST_FLIGHTS_FOR_THEORY = 500


class Findings:
    def __init__(self, laboratory: Laboratory, maps: str) -> None:
        self.laboratory, self.maps = laboratory, maps
        self.held_out = laboratory.test_sets[maps]
        self.label = self.held_out.label
        self.has_intervals = len(set(self.held_out.layouts)) > 1
        self.scores = cache(self._scores)
        self.pooled = cache(self._pooled)

    def rmse(self, train: Sampling, test: Sampling, network: str = BACKBONE) -> np.ndarray:
        return self.pooled(trained(train, network), test)

    def rmse_free(self, train: Sampling, test: Sampling) -> np.ndarray:
        scores = self.scores(trained(train), test)
        return np.sqrt(self._mean(scores["rmse_free"] ** 2, scores["free_cells"]))

    def psnr(self, train: Sampling, test: Sampling) -> np.ndarray:
        """Its resamples move with those of the RMSE."""
        scores, rmse = self.scores(trained(train), test), self.rmse(train, test)
        return metrics.psnr(scores["rmse"], scores["cells"]) + 20 * np.log10(rmse[0] / rmse)

    def ssim(self, train: Sampling, test: Sampling) -> np.ndarray:
        return self._mean(self.scores(trained(train), test)["ssim"])

    def unevenness(self, train: Sampling, test: Sampling, network: str) -> np.ndarray:
        """The standard deviation of single flights' RMSE."""
        each = self.scores(trained(train, network), test)["rmse"]
        return np.sqrt(np.maximum(self._mean(each**2) - self._mean(each) ** 2, 0))

    def proximity(self, sampling: Sampling) -> np.ndarray:
        near = theory.within(NEAR_CELLS)
        return self._over_flights(sampling, lambda cells: theory.pair_proximity(cells, near))

    def information(
        self,
        sampling: Sampling,
        measure: Callable[..., float] = theory.mutual_information,
        length: float = KERNEL_CELLS,
    ) -> np.ndarray:
        kernel = theory.exponential_kernel(length, FIELD_STD)
        return self._over_flights(sampling, lambda cells: measure(cells, kernel, NOISE_STD))

    def _over_flights(self, sampling: Sampling, of: Callable[[np.ndarray], float]) -> np.ndarray:
        every = -(-len(self.held_out.flights) // MOST_FLIGHTS_FOR_THEORY)
        flights = self.laboratory.cells(sampling, self.maps)[::every]
        return self._mean(np.array(list(map(of, flights))), every=every)

    def _scores(self, model: Model, test: Sampling) -> dict[str, np.ndarray]:
        stored = self.laboratory.result(Cell(model, test, self.maps))
        return {key: np.array(stored[key]) for key in SCORES}

    def _pooled(self, model: Model, test: Sampling) -> np.ndarray:
        scores = self.scores(model, test)
        return np.sqrt(self._mean(scores["rmse"] ** 2, scores["cells"]))

    def _mean(
        self, values: np.ndarray, weights: np.ndarray | None = None, every: int = 1
    ) -> np.ndarray:
        weights = np.ones(len(values)) if weights is None else weights
        resampled = metrics.resampled_mean(values, weights, self.held_out.layouts[::every])
        return np.append(np.average(values, weights=weights), resampled)
