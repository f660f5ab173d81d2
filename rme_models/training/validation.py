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
from uavradio_env import Estimator
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.maps.site import Site
from uavradio_env.rendering.figures import draw_reconstructions

PICTURED = 4


class Validation:
    def __init__(self, monitored: Mapping[str, Monitored], maps: int, samples: int) -> None:
        self._monitored, self._maps, self._samples = monitored, maps, samples
        self._fixed = {}  # held out where any are
        for label, (_, training, held_out) in monitored.items():
            flights = held_out or training
            self._fixed[label] = self._examples(flights, _spread_over(len(flights), maps))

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
        draw_reconstructions(
            [
                (m, cells, estimate_once(estimator, Site.of(m), cells, values))
                for m, cells, values in examples
            ],
            path,
        )

    def _examples(self, flights: Flights, indices: Iterable[int]) -> list[SampledMap]:
        rng = np.random.default_rng(0)
        return [SampledMap(m, *fly(self._samples, rng)) for m, fly in map(flights.load, indices)]


def _rmse(estimator: Estimator, examples: list[SampledMap]) -> float:
    columns = score_estimators({"": estimator}, examples)[""].columns
    return pooled_rmse(columns["rmse"], columns["cells"])


def _spread_over(total: int, count: int) -> list[int]:
    """Neighbouring maps of a dataset share a layout, so take them from all over."""
    return np.linspace(0, total, min(count, total), endpoint=False, dtype=int).tolist()
