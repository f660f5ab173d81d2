"""The paper's Section IV: how much a set of samples can tell of a Gaussian field."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist

from uavradio_env.arguments import checks

OfDistance = Callable[[np.ndarray], np.ndarray]


class RiskSplit(NamedTuple):
    """Equation 9. The two add up to what a network trained on random samples loses in flight."""

    mismatch: Any  # which training on flights wins back
    intrinsic: Any  # which it does not


def within(radius: float) -> OfDistance:
    """The proximity of inequality 6: φ(d) = 1 if d is at most `radius` cells, and otherwise 0."""
    return lambda distances: distances <= radius


def exponential_kernel(length: float, std: float = 1.0) -> OfDistance:
    """The covariance k(d) = std² exp(−d / length), with d and `length` in cells."""
    checks.positive("length", length)
    return lambda distances: std**2 * np.exp(distances / -length)


def pair_proximity(cells: Any, proximity: OfDistance) -> float:
    """T_φ: the mean over pairs of the (n, 2) `cells` of φ(their distance in cells)."""
    points = _points(cells)
    if len(points) < 2:
        raise ValueError("Pair proximity needs at least two samples.")
    return float(np.mean(proximity(pdist(points))))


def mutual_information(cells: Any, kernel: OfDistance, noise_std: float) -> float:
    """½ log det(I + A / σ²) in nats, where A is the kernel's covariance of the samples."""
    return float(np.linalg.slogdet(_information_matrix(cells, kernel, noise_std))[1] / 2)


def second_order_information(cells: Any, kernel: OfDistance, noise_std: float) -> float:
    """`mutual_information` by equation 7, which is close only if `expansion_radius` is small."""
    matrix = _information_matrix(cells, kernel, noise_std)
    return float(np.log(matrix.diagonal()).sum() / 2 - np.square(_coupling(matrix)).sum() / 4)


def expansion_radius(cells: Any, kernel: OfDistance, noise_std: float) -> float:
    """The spectral radius of (I + γD)⁻¹ γE. Above 1, the series behind equation 7 diverges."""
    coupling = _coupling(_information_matrix(cells, kernel, noise_std))
    return float(np.abs(np.linalg.eigvalsh(coupling)).max(initial=0))


def split_risk(random_on_random: Any, random_on_flights: Any, flights_on_flights: Any) -> RiskSplit:
    """Equation 9, from mean squared errors that are named as (trained with) on (tested with)."""
    return RiskSplit(random_on_flights - flights_on_flights, flights_on_flights - random_on_random)


def _points(cells: Any) -> np.ndarray:
    points = checks.numbers("cells", cells).astype(float)
    if (
        points.shape[1:] != (2,)
        or len(points) > checks.MAX_SAMPLES
        or not np.isfinite(points).all()
    ):
        raise ValueError(f"cells must be a finite (n, 2) array, n up to {checks.MAX_SAMPLES:,}.")
    return points


def _information_matrix(cells: Any, kernel: OfDistance, noise_std: float) -> np.ndarray:
    points, noise_std = _points(cells), checks.positive("noise_std", noise_std)
    return np.eye(len(points)) + kernel(cdist(points, points)) / noise_std**2


def _coupling(matrix: np.ndarray) -> np.ndarray:
    """A symmetric matrix with the eigenvalues of (I + γD)⁻¹ γE."""
    scale = np.sqrt(matrix.diagonal())
    return matrix / np.outer(scale, scale) - np.eye(len(matrix))
