"""Fixed examples on which an estimator is measured as it trains."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rme_models.metrics import pooled_rmse
from rme_models.training.flights import Flights
from uavradio_env import Estimator
from uavradio_env.estimation import estimate_errors
from uavradio_env.rendering.figures import draw_reconstructions

PICTURED = 4


class Validation:
    def __init__(self, flights: Mapping[str, Flights], maps: int, samples: int) -> None:
        rng = np.random.default_rng(0)
        self._examples = {
            label: [
                (radio_map, *fly(samples, rng))
                for radio_map, fly in map(source.load, _spread_over(len(source), maps))
            ]
            for label, source in flights.items()
        }

    def measure(self, estimator: Estimator) -> dict[str, float]:
        figures = {}
        for label, examples in self._examples.items():
            errors = [
                estimate_errors(estimator.estimate(truth.blocked, cells, values).mean, truth)[0]
                for truth, cells, values in examples
            ]
            sizes = [truth.signal.size for truth, _, _ in examples]
            figures[f"rmse/{label}"] = pooled_rmse(errors, sizes)
        return figures

    def draw(self, estimator: Estimator, path: Path) -> None:
        examples = next(iter(self._examples.values()))[:PICTURED]
        draw_reconstructions(
            [
                (m, cells, estimator.estimate(m.blocked, cells, values))
                for m, cells, values in examples
            ],
            path,
        )


def _spread_over(total: int, count: int) -> list[int]:
    """Neighbouring maps of a dataset share a layout, so take them from all over."""
    return np.linspace(0, total, min(count, total), endpoint=False, dtype=int).tolist()
