"""The one loop that scores estimators, and the figures that follow from their scores.

A figure is an array: the measured value, and then its value in each bootstrap resample of the
layouts. Scores of the same flights share their resamples, so arithmetic on figures is paired. A
single layout cannot be resampled, and its resamples are NaN.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rme_models import metrics
from rme_models.comparison.surveys import SampledMap
from uavradio_env import Estimate, RadioMap
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.estimation.estimator import estimate_once

# Gives more columns for one flight.
Measure = Callable[[Estimate, RadioMap], dict[str, Any]]


@dataclass(frozen=True)
class Scores:
    """One estimator's scores on some flights. Each method gives a figure.

    Attributes:
        columns: A value for each flight under `rmse`, `rmse_free`, `cells`, `free_cells`,
            `seconds`, and whatever else was measured.
        layouts: The layout of each flight's map.
    """

    columns: Mapping[str, Sequence[Any]]
    layouts: Sequence[str]

    def mean(self, values: Any, weights: Any = None) -> np.ndarray:
        """The weighted mean of a value for each flight."""
        return metrics.bootstrapped_mean(values, self.layouts, weights)

    def rmse(self) -> np.ndarray:
        """√(Σ squared error / Σ cells) over all flights, on the [0, 1] scale."""
        return np.sqrt(self.mean(np.square(self.columns["rmse"]), self.columns["cells"]))

    def rmse_free(self) -> np.ndarray:
        """The RMSE over the cells outside the buildings."""
        return np.sqrt(self.mean(np.square(self.columns["rmse_free"]), self.columns["free_cells"]))

    def psnr(self) -> np.ndarray:
        """The PSNR in dB. Its resamples move with those of the RMSE."""
        rmse, measured = self.rmse(), metrics.psnr(self.columns["rmse"], self.columns["cells"])
        with np.errstate(divide="ignore", invalid="ignore"):
            return measured + 20 * np.log10(rmse[0] / rmse)

    def ssim(self) -> np.ndarray:
        return self.mean(self.columns["ssim"])

    def error(self) -> np.ndarray:
        """The mean of the objective's error, which agents' flights have."""
        return self.mean(self.columns["error"])


def score_estimators(
    estimators: Mapping[str, Any],
    sampled: Iterable[SampledMap],
    *measures: Measure,
    told: bool = False,
) -> dict[str, Scores]:
    """Scores each estimator, which is a name, a folder, an object, or an `EstimatorChoice`.

    They may be `told` where the transmitters stand.
    """
    choices = {
        name: one if isinstance(one, EstimatorChoice) else EstimatorChoice(one)
        for name, one in estimators.items()
    }
    columns: dict[str, dict[str, list[Any]]] = {name: defaultdict(list) for name in choices}
    layouts = []
    for truth, cells, values in sampled:
        layouts.append(truth.layout)
        site = truth.told() if told else truth.site
        sizes = {"cells": truth.blocked.size, "free_cells": int(truth.scored.sum())}
        if truth.readings is not None:
            sizes["cells"] = sizes["free_cells"]
        for name, choice in choices.items():
            estimator, began = choice.for_map(truth), time.perf_counter()
            estimate = estimate_once(estimator, site, cells, values)
            row: dict[str, Any] = sizes | {"seconds": time.perf_counter() - began}
            row["rmse"], row["rmse_free"] = estimate_errors(estimate.mean, truth)
            for measure in measures:
                row |= measure(estimate, truth)
            for key, value in row.items():
                columns[name][key].append(value)
    return {name: Scores(dict(found), layouts) for name, found in columns.items()}


def ssim(estimate: Estimate, truth: RadioMap) -> dict[str, Any]:
    """A `Measure`. It is NaN on a measured map, or one narrower than its window."""
    shape = truth.shape[-2:]
    if min(shape) < metrics.SSIM_WINDOW or truth.readings is not None:
        return {"ssim": np.nan}
    layers = (grid.reshape(-1, *shape) for grid in (estimate.mean, truth.signal))
    return {"ssim": float(np.mean(list(map(metrics.ssim, *layers))))}


def value_and_interval(figure: np.ndarray) -> dict[str, Any]:
    """A figure's `value` and 95% `interval`, as JSON can hold them: None unless they are finite."""
    value = figure.item(0)
    return {"value": value if np.isfinite(value) else None, "interval": interval_of(figure)}


def interval_of(figure: np.ndarray) -> tuple[float, float] | None:
    """A figure's 95% interval, or None unless the figure is finite in every resample."""
    return metrics.interval(figure[1:]) if np.isfinite(figure).all() else None
