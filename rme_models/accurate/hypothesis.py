"""What the competing hypotheses of a survey have in common."""

from typing import Protocol

import numpy as np
from scipy.special import logsumexp, softmax

from rme_models.physics.scene import GREY, PropagationScene


class LocatingSamples:
    """The n samples that locate the transmitter, each with a run of the propagation model.

    By reciprocity, the field of a transmitter at a sample's cell, read at cell t, is what a
    transmitter at t would give at that sample. So one run for each sample tests every t at once.
    """

    def __init__(self, scene: PropagationScene, cells: np.ndarray, values: np.ndarray) -> None:
        self.scene, self.cells, self.values = scene, cells, values
        self._ways = scene.fields(cells).reshape(len(cells), 2, scene.walls.size)

    def ways_to(self, places: np.ndarray) -> np.ndarray:
        """The uint8 (n, 2, m) grey levels of both ways between the samples and (m, 2) places."""
        return self._ways.take(places @ (self.scene.shape[1], 1), 2)

    def levels_from(self, places: np.ndarray) -> np.ndarray:
        """The (n, m) signal that a transmitter at each place would give at the samples."""
        return self.ways_to(places).max(1) * GREY


class TransmitterPosterior:
    """p(place | samples) ∝ prior × likelihood^tempering.

    Attributes:
        places: Int (m, 2), as [row, col]. They may lie off the map.
        probs: Their (m,) probabilities.
        log_evidence: The logarithm of that product's sum, divided by the tempering.
    """

    def __init__(
        self,
        places: np.ndarray,
        log_prior: float | np.ndarray,
        log_likelihood: np.ndarray,
        tempering: float = 1.0,
    ) -> None:
        log_joint = log_prior + tempering * log_likelihood.astype(float)
        log_sum = float(logsumexp(log_joint))
        self.places, self.probs = places, np.exp(log_joint - log_sum)
        self.log_evidence, self._log_joint = log_sum / tempering, log_joint

    def heed(self, log_prior: np.ndarray) -> None:
        """Take in what else is known of the places. The evidence stays that of the samples."""
        self.probs = softmax(self._log_joint + log_prior)

    def draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The indices of up to `count` places, and weights that sum to 1."""
        return systematic_draws(self.places, self.probs, count)


def systematic_draws(
    places: np.ndarray, probs: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Systematic resampling: the indices of up to `count` places, and weights that sum to 1.

    The int (m, 2) places are taken in Morton order, so the draws spread as the `probs` do.
    """
    likely = np.flatnonzero(probs > 1e-3 / len(probs))
    offsets = places[likely] - places.min()
    curve = sum((offsets >> bit & 1) @ (2, 1) << 2 * bit for bit in range(12))
    order = likely[np.argsort(curve)]
    cumulative = probs[order].cumsum()
    steps = (np.arange(count) + 0.5) / count * cumulative[-1]
    drawn, times = np.unique(order[cumulative.searchsorted(steps)], return_counts=True)
    return drawn, (times / count).astype(np.float32)


class Hypothesis(Protocol):
    """One explanation of the samples."""

    transmitters: TransmitterPosterior

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        """The (2, H, W) mean and variance of the field, if this hypothesis is the true one."""


def moments(fields: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and variance along the first axis."""
    mean = np.tensordot(weights, fields, 1)
    return mean, np.tensordot(weights, np.square(fields - mean), 1)
