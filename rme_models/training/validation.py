"""An estimator's error as it trains: on maps that it has just learnt from, and on held-out ones.

Both are measured in the same way, so a gap between them shows that it is learning maps by heart.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from rme_models.comparison.scores import score_estimators
from rme_models.comparison.surveys import SampledMap
from rme_models.metrics import pooled_rmse
from rme_models.training.data import Monitored
from rme_models.training.flights import Flights
from rme_models.training.settings import EstimatorTraining
from uavradio_env import Estimator
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.rendering.figures import draw_reconstructions

PICTURED, USUAL_SAMPLES = 4, 50


class Validation:
    def __init__(self, monitored: Mapping[str, Monitored], settings: EstimatorTraining) -> None:
        self._monitored, self._maps = monitored, settings.validation_maps
        self._samples = int(np.clip(USUAL_SAMPLES, *settings.samples))
        self._fixed = {}  # held out where any are
        for label, (_, training, held_out) in monitored.items():
            flights = held_out or training
            # Neighbouring maps of a dataset share a layout, so take them from all over.
            count = min(self._maps, len(flights))
            indices = np.linspace(0, len(flights), count, endpoint=False, dtype=int)
            self._fixed[label] = self._examples(flights, indices.tolist())

    def measure(
        self, estimator: Estimator, latest_maps: Callable[[int, int], list[int]]
    ) -> tuple[float, dict[str, float]]:
        """The error that chooses a checkpoint, and every figure to log.

        `latest_maps(source, count)` gives the maps that were last trained on.
        """
        fixed, figures = [], {}
        for label, (source, training, held_out) in self._monitored.items():
            fixed.append(_rmse(estimator, self._fixed[label]))
            if not held_out:
                figures[f"rmse/train/{label}"] = fixed[-1]
                continue
            if latest := latest_maps(source, self._maps):
                figures[f"rmse/train/{label}"] = _rmse(estimator, self._examples(training, latest))
            figures[f"rmse/val/{label}"] = fixed[-1]
        return float(np.mean(fixed)), figures

    def draw(self, estimator: Estimator, path: Path) -> None:
        examples = next(iter(self._fixed.values()))[:PICTURED]
        rows = [
            (truth, cells, estimate_once(estimator, truth.site, cells, values))
            for truth, cells, values in examples
        ]
        draw_reconstructions(rows, path)

    def _examples(self, flights: Flights, indices: Iterable[int]) -> list[SampledMap]:
        rng = np.random.default_rng(0)
        return [SampledMap(m, *fly(self._samples, rng)) for m, fly in map(flights.load, indices)]


def _rmse(estimator: Estimator, examples: list[SampledMap]) -> float:
    columns = score_estimators({"": estimator}, examples)[""].columns
    return pooled_rmse(columns["rmse"], columns["cells"])
