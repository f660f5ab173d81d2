"""What the competing hypotheses of a survey have in common."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp

from rme_models.conditioning import Conditional, conditional_covariance
from rme_models.physics.scene import Scene


class Survey(NamedTuple):
    """The samples that judge the places, with the uint8 (n, 2, H, W) ways from their cells.

    By reciprocity, the field of a transmitter at a sample's cell, read at cell t, is what a
    transmitter at t would give at that sample. So one run for each sample judges every t at once.
    """

    scene: Scene
    ways: np.ndarray
    cells: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, scene: Scene, cells: np.ndarray, values: np.ndarray) -> "Survey":
        return cls(scene, scene.fields(cells), cells, values)

    def ways_to(self, places: np.ndarray) -> np.ndarray:
        """(n, 2, m)"""
        flat = self.ways.reshape(len(self.ways), 2, self.scene.walls.size)
        return flat.take(places @ (self.scene.shape[1], 1), 2)


@dataclass(frozen=True)
class TransmitterPosterior:
    """p(place | samples) ∝ prior × likelihood^tempering, for places that may lie off the map.

    `log_evidence` is the logarithm of that product's sum, over the tempering.
    """

    places: np.ndarray  # int (m, 2), [row, col]
    probs: np.ndarray  # (m,)
    log_evidence: float

    @classmethod
    def from_likelihood(
        cls,
        places: np.ndarray,
        log_prior: float | np.ndarray,
        log_likelihood: np.ndarray,
        tempering: float = 1.0,
    ) -> "TransmitterPosterior":
        log_joint = log_prior + tempering * log_likelihood.astype(float)
        log_sum = float(logsumexp(log_joint))
        return cls(places, np.exp(log_joint - log_sum), log_sum / tempering)

    def draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Systematic resampling: the indices of up to `count` places, and weights that sum to 1.

        The places are in Morton order, so the draws spread over the map as the posterior does.
        """
        likely = np.flatnonzero(self.probs > 1e-3 / len(self.probs))
        places = self.places[likely] - self.places.min()
        curve = sum((places >> bit & 1) @ (2, 1) << 2 * bit for bit in range(12))
        order = likely[np.argsort(curve)]
        cumulative = self.probs[order].cumsum()
        steps = (np.arange(count) + 0.5) / count * cumulative[-1]
        drawn, times = np.unique(order[cumulative.searchsorted(steps)], return_counts=True)
        return drawn, (times / count).astype(np.float32)


class PosteriorCovariance(NamedTuple):
    """Of readings at n points, on the [0, 1] scale: `covariance + diag(nugget)`."""

    covariance: np.ndarray  # (n, n)
    nugget: np.ndarray  # (n,): the variance that a point shares with no other


class Hypothesis(Protocol):
    transmitters: TransmitterPosterior

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        """The (2, H, W) mean and variance of the field, if this hypothesis is the true one."""
        ...

    def posterior_covariance(
        self, cells: np.ndarray, values: np.ndarray, points: np.ndarray, draws: int
    ) -> PosteriorCovariance:
        """The covariance between (n, 2) points, if this hypothesis is the true one."""
        ...


def moments(fields: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and variance along the first axis."""
    mean = np.tensordot(weights, fields, 1)
    return mean, np.tensordot(weights, np.square(fields - mean), 1)


def ensemble_covariance(fields: np.ndarray, weights: np.ndarray) -> PosteriorCovariance:
    """Σ wᵢ (fᵢ − mean)(fᵢ − mean)ᵀ, over the (draws, n) fields f of the transmitters drawn.

    A few readings would tell a few draws apart, but not the many transmitters that those stand for.
    So each point is given as much variance again, as a nugget.
    """
    deviations = fields - weights @ fields
    covariance = deviations.T * weights @ deviations
    return PosteriorCovariance(covariance, covariance.diagonal())


def kriged_ensemble_covariance(
    trends: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    joint: np.ndarray,
    noise: np.ndarray,
    nugget: float,
) -> PosteriorCovariance:
    """Of a drawn trend plus a Gaussian process, given n samples with this (n,) `noise`.

    The (draws, n + m) `trends` and the process's `joint` covariance hold the samples first.
    """
    count = len(values)
    gain = Conditional(joint[:count, :count], noise).solve(joint[:count, count:])
    ensemble = ensemble_covariance(trends[:, count:] + (values - trends[:, :count]) @ gain, weights)
    left = conditional_covariance(joint, noise)
    return PosteriorCovariance(ensemble.covariance + left, ensemble.nugget + nugget)
