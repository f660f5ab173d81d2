"""The stored scores of one test set, as figures: see `rme_models.comparison.scores`."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rme_models import theory
from rme_models.comparison.scores import Scores
from rme_models.comparison.surveys import Sampling
from rme_models.metrics import bootstrapped_mean
from rme_models.reproduction.plan import RANDOM, ST_TBS, Cell, Model, trained
from rme_models.reproduction.runner import ExperimentRunner

# The paper names no kernel, radius or noise for Section IV. The spread is RadioMapSeer's.
NEAR_CELLS = 20
KERNEL_CELLS, FIELD_STD, NOISE_STD = 40, 0.134, 0.01
MOST_FLIGHTS_FOR_THEORY = 500


class Findings:
    """The figures of one test set. `train` and `test` are samplings, and a `network` of None is the
    main RadioUNet.
    """

    def __init__(self, runner: ExperimentRunner, maps: str) -> None:
        self.runner, self.maps = runner, maps
        self.held_out = runner.test_sets[maps]
        self.label = self.held_out.label
        self.scores = cache(self._scores)
        self.pooled = cache(lambda model, test: self.scores(model, test).rmse())

    def rmse(self, train: Sampling, test: Sampling, network: str | None = None) -> np.ndarray:
        return self.pooled(trained(train, network), test)

    def shift(self, scattered: Sampling, flown: Sampling) -> list[np.ndarray]:
        """The RMSE of R → R, R → T and T → T, tested with these random and flown samples."""
        return [self.rmse(RANDOM, scattered), self.rmse(RANDOM, flown), self.rmse(ST_TBS, flown)]

    def swapped(self, sampling: Sampling, network: str) -> np.ndarray:
        """The RMSE under its own kind of sampling, when the readings are another map's."""
        return self.scores(trained(sampling, network), sampling, True).rmse()

    def rmse_std(self, train: Sampling, test: Sampling, network: str) -> np.ndarray:
        """The standard deviation of single flights' RMSE."""
        scores = self.scores(trained(train, network), test)
        each = np.array(scores.columns["rmse"])
        return np.sqrt(np.maximum(scores.mean(each**2) - scores.mean(each) ** 2, 0))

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
        flights = self.runner.cells(sampling, self.maps)[::every]
        return bootstrapped_mean(list(map(of, flights)), self.held_out.layouts[::every])

    def _scores(self, model: Model, test: Sampling, swapped: bool = False) -> Scores:
        columns = self.runner.result(Cell(model, test, self.maps, swapped))
        return Scores(columns, self.held_out.layouts)
