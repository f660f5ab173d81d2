"""Conditioning a zero-mean Gaussian process on noisy samples, which is also simple kriging.

Take n samples y with prior covariance K (n, n) and noise variances N, and m targets with prior
covariance P (m, m) and cross-covariance C (n, m). With the Cholesky factor L Lᵀ = K + diag(N):

    posterior mean = (L⁻¹ C)ᵀ L⁻¹ y        posterior covariance = P − (L⁻¹ C)ᵀ L⁻¹ C

Variances are in the square of y's unit. `Conditional` takes the matrices, and `ConditionedProcess`
makes them from a kernel of distance. Both serve a signal that is a trend plus a process, if y is
the samples less the trend.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg
from scipy.spatial.distance import cdist

from uavradio_env.compiled.jit import kernel

PAIRS_AT_ONCE = 2**18  # of samples and targets, so that memory does not grow with their product
LEVEL_VARIANCE = 10.0  # a constant term in a kernel, which stands for an unknown mean

Kernel = Callable[[np.ndarray], np.ndarray]  # the covariance of points so far apart


class Conditional:
    """The Cholesky factor L of K + diag(N).

    Args:
        covariance: K, of which only the lower triangle is read.
        noise: N, as a number or (n,).
        overwrite: Whether L may take K's memory.
    """

    def __init__(
        self, covariance: np.ndarray, noise: float | np.ndarray, overwrite: bool = False
    ) -> None:
        matrix = covariance.astype(float, "F", copy=not overwrite)  # LAPACK would copy C order
        matrix[np.diag_indices_from(matrix)] += noise
        self._factor, _ = linalg.cho_factor(matrix, True, overwrite_a=True, check_finite=False)
        self.log_determinant = 2 * np.log(self._factor.diagonal()).sum()  # of K + diag(N)

    def whiten(self, columns: np.ndarray, overwrite: bool = False) -> np.ndarray:
        """L⁻¹ times (n, ...) columns, in their own precision."""
        factor = self._factor.astype(columns.dtype, copy=False)
        return linalg.solve_triangular(
            factor, columns, lower=True, overwrite_b=overwrite, check_finite=False
        )

    def solve(self, columns: np.ndarray) -> np.ndarray:
        """(K + diag(N))⁻¹ times (n, ...) columns."""
        return linalg.cho_solve((self._factor, True), columns, check_finite=False)

    def whitening_without_level(self) -> tuple[np.ndarray, float]:
        """The (n, n) matrix W that whitens samples of an unknown mean, and its log Jacobian J.

        With a flat prior on the mean, log p(y) = J − |W y|² / 2 − (n − 1) log(2π) / 2.
        """
        whitening = self.whiten(np.eye(len(self._factor)))
        level = whitening.sum(1)
        whitening -= np.outer(level, level @ whitening) / (level @ level)
        return whitening, -(self.log_determinant + np.log(level @ level)) / 2

    def predict(self, y: np.ndarray, cross: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The (..., m) mean and the (m,) fall in variance, from y (..., n) and Cᵀ in row blocks.

        The blocks are overwritten.
        """
        y, means, reductions = self.whiten(y.T).T, [], []
        for block in cross:
            whitened = self.whiten(block.T, overwrite=True)
            means.append(y.astype(whitened.dtype) @ whitened)
            reductions.append(np.einsum("ij,ij->j", whitened, whitened))
        return np.concatenate(means, -1), np.concatenate(reductions)


class ConditionedProcess(Conditional):
    """A process with the covariance σ² kernel(distance), sampled at the (n, d) `points`.

    The samples' noise has the variance σ² × `noise`, and `variance` is σ². Only one (n, n) matrix
    is ever held, and the (m, d) targets are taken in blocks.
    """

    def __init__(
        self, kernel: Kernel, points: np.ndarray, noise: float | np.ndarray, variance: float = 1.0
    ) -> None:
        self.kernel, self.points, self.variance = kernel, points, variance
        matrix = np.zeros((len(points), len(points)), order="F")
        for some in blocks(len(points), len(points), least=1):
            matrix[some.start :, some] = kernel(cdist(points[some], points[some.start :])).T
        super().__init__(matrix, noise, overwrite=True)

    def mean_at(self, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The (m, ...) posterior mean, from (n, ...) values. It spares the costly variance."""
        weights = self.solve(values)
        return np.concatenate([block @ weights for block in self._cross(targets, float)])

    def moments_at(
        self, targets: np.ndarray, values: np.ndarray, dtype: DTypeLike = float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (..., m) posterior mean and the (m,) variance, from (..., n) values."""
        mean, explained = self.predict(values, self._cross(targets, dtype))
        return mean, self.variance * np.maximum(self.kernel(np.zeros(1, dtype)) - explained, 0)

    def plus_trends(self, trends: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior of a map that is a trend plus this process. The points must be cells.

        Returns the (k, H, W) mean under each of the (k, H, W) trends, and the (H, W) variance.
        """
        shape, (rows, cols) = trends.shape[1:], self.points.T
        cells = np.indices(shape).reshape(2, -1).T
        means, variance = self.moments_at(cells, values - trends[:, rows, cols], trends.dtype)
        return trends + means.reshape(trends.shape), variance.reshape(shape)

    def _cross(self, targets: np.ndarray, dtype: DTypeLike) -> Iterator[np.ndarray]:
        for some in blocks(len(targets), len(self.points)):
            yield self.kernel(cdist(targets[some], self.points).astype(dtype, copy=False))


def exponential_plus_level(length: float) -> Kernel:
    """The kernel exp(−distance / length) + LEVEL_VARIANCE."""
    return lambda distances: np.exp(distances / -length) + LEVEL_VARIANCE


def blocks(targets: int, samples: int, least: int = 256) -> list[slice]:
    """Slices that cut so many targets into blocks of about PAIRS_AT_ONCE pairs with the samples."""
    size = max(PAIRS_AT_ONCE // max(samples, 1), least)
    return [slice(start, start + size) for start in range(0, max(targets, 1), size)]


def conditional_covariance(joint: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The (m, m) posterior covariance, from N (n,) and the prior [[K, C], [Cᵀ, P]]."""
    n = len(noise)
    whitened = Conditional(joint[:n, :n], noise).whiten(joint[:n, n:].astype(float))
    return joint[n:, n:] - whitened.T @ whitened


@kernel
def invert_cholesky(matrix: np.ndarray) -> np.ndarray:
    """Turns the lower triangle of K + diag(N) into L⁻¹, in place.

    It is for small systems and compiled callers, where LAPACK would start threads of its own.
    """
    column = np.empty(len(matrix))
    for k in range(len(matrix)):
        row = matrix[k]
        for j in range(len(row)):
            column[j], row[j] = row[j], j == k
        variance = column[k]  # of sample k, given those before it
        for i in range(k):
            overlap = dot(matrix[i], column, i + 1)
            variance -= overlap * overlap
            for j in range(i + 1):
                row[j] -= overlap * matrix[i, j]
        for j in range(k + 1):
            row[j] /= math.sqrt(variance)
    return matrix


@kernel
def dot(one: np.ndarray, other: np.ndarray, count: int) -> float:
    """The dot product of the first `count` entries, without BLAS."""
    total = 0.0
    for index in range(count):
        total += one[index] * other[index]
    return total
