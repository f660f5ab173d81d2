"""`filter-net` on the CPU: its kernels, threaded over the batch. Nothing here needs torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rme_models.filter_net import correction, likelihood
from rme_models.filter_net.correction import write_fields
from rme_models.filter_net.draws import DRAWS, SUMMARY, Drawn, rank
from rme_models.filter_net.likelihood import add_likelihoods
from rme_models.filter_net.readings import WEIGHTS, WIDTH
from rme_models.filter_net.tables import Tables
from rme_models.filter_net.walls import PATCH
from rme_models.networks.dense import dense_layers
from uavradio_env.compiled.threads import in_threads

WIDTHS = {  # of each perceptron, from its inputs to its outputs
    "likelihood.network": (WIDTH - WEIGHTS, 64, 64, len(likelihood.INITIAL)),
    "correction.network": (SUMMARY, 64, len(correction.INITIAL)),
    "outline": (PATCH, 128, 64, 32, 1),
}


class CompiledFilter:
    """The filter's three passes over the squares. `rows` are those of the tables' store."""

    def __init__(self, weights: Mapping[str, np.ndarray], tables: Tables) -> None:
        self._likelihood = dense_layers(weights, "likelihood.network"), tables.store
        self._correction = dense_layers(weights, "correction.network"), tables.store

    def add(self, log_joint: Any, surveys: Any, features: Any, squares: Any, rows: Any) -> None:
        """Add each reading's log likelihood to its survey's `log_joint`."""
        readings = surveys, features, squares, rows
        in_threads(add_likelihoods, len(surveys) // 6, *self._likelihood, log_joint, *readings)

    def ranked(self, log_joint: np.ndarray, surveys: np.ndarray) -> np.ndarray:
        """Each survey's squares of the highest priority, and their values."""
        ranked = np.empty((len(surveys), 3, DRAWS + 1), np.float32)
        in_threads(rank, len(surveys) // 24, log_joint, surveys, ranked)
        return ranked

    def write(
        self, fields: Any, surveys: Any, points: Any, counts: Any, drawn: Drawn, rows: Any
    ) -> None:
        """Write each survey's mean and standard deviation to its row of `fields`."""
        known = surveys, points, counts, tuple(drawn), rows
        in_threads(write_fields, len(surveys) // 4, *self._correction, fields, *known)
