"""Spreading over the map what a model got wrong at the samples."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from rme_models.classical.grid import PAIRS_AT_ONCE

# From the flat indices of some cells, to their (cells, samples) covariance with the samples.
Covariance = Callable[[np.ndarray], np.ndarray]


def krige(
    covariance: Covariance, among_samples: np.ndarray, errors: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """For (k, samples) errors: the (k, size) corrections, and the variance that they explain."""
    factor = linalg.cholesky(among_samples.astype(float), lower=True)
    whiten = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True).T.astype(np.float32)
    errors, corrections, explained = errors.astype(np.float32) @ whiten, [], []
    piece = max(PAIRS_AT_ONCE // max(len(factor), 1), 256)
    for start in range(0, size, piece):
        reach = covariance(np.arange(start, min(start + piece, size))) @ whiten
        corrections.append(errors @ reach.T)
        explained.append(np.einsum("ij,ij->i", reach, reach))
    return np.concatenate(corrections, 1), np.concatenate(explained)


def distances(flat: np.ndarray, cells: np.ndarray, width: int) -> np.ndarray:
    """float32 (flat, cells)."""
    down, across = (
        np.subtract.outer(axis, other, dtype=np.float32)
        for axis, other in zip(np.divmod(flat, width), cells.T, strict=True)
    )
    return np.sqrt(down * down + across * across)


def given_samples(covariance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """From the covariance of samples and then points, to the points' once the samples are known."""
    n = len(noise)
    among, reach = covariance[:n, :n].astype(float) + np.diag(noise), covariance[:n, n:]
    return covariance[n:, n:] - reach.T @ np.linalg.solve(among, reach)
