"""How well a transmitter at each of many places would explain a survey's readings.

For one at distance d, in the direction of the unit vector u = (x, y, z), the signal in dB is

    a + b log₁₀ d + g · (x, y, z, x² − y², 2xy) + t log₁₀(0.02 + |z|)
      + c [ℓ > 0] + e log(1 + ℓ / 4 m) + shadowing + noise.

`a` is its unknown power, `b` the path loss of a decade, and `g` its antenna's pattern. `t` is for a
tall mast's beam, which is so flat that a UAV above it may hear it no better from near than from
far. ℓ is the length of the straight line inside the site's buildings. Shadowing is a Gaussian
process, with a part that all readings at one height share: two flights differ by a few dB wherever
the transmitter is. The coefficients, the mast's height and the kernel are integrated out.
"""

import itertools

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from rme_models.conditioning import Conditional
from rme_models.fieldwork.survey import Survey

# Of b, the five parts of g, t, c and e
PRIOR_MEANS_DB = np.array([-23, 0, 0, 0, 0, 0, -15, -6, -4], np.float32)
PRIOR_STDS_DB = np.array([6, 6, 6, 8, 3, 3, 8, 5, 3], np.float32)
MASTS_M, ABOVE_ROOFS_M = (2.0, 12.0, 35.0), (3.0, 6.0, 20.0)  # the last has the flat beam
SAME_LEVEL_M = 25  # the correlation length of what the readings at one height share
LENGTHS, NUGGETS = (1 / 16, 1 / 2), (0.03, 0.3, 2.0)  # as shares of the flight's span, and of σ²
TEMPERING = 0.7  # shadows are less Gaussian, and less independent, than the model has them
STEPS = 32  # along each line
LEAST_VARIANCE = 0.1  # dB²


class PathLoss:
    """The likelihood of (n,) readings in dB, at (n, 3) metres in the plane of a survey's grid.

    Attributes:
        log_null: The tempered log-likelihood of shadowing alone, with no transmitter.
    """

    def __init__(self, survey: Survey, points: np.ndarray, signal: np.ndarray) -> None:
        roofs_m = survey.site.heights_m
        if roofs_m is None or not survey.heights_m:
            roofs_m = np.where(survey.by_layer(survey.site.blocked)[0], np.inf, 0)
        self._grid, self._roofs_m = survey.grid, np.pad(roofs_m.astype(np.float32), 1)
        self._points = self._on_grid(points)
        distances = cdist(points, points) / np.ptp(points[:, :2], axis=0).max()
        by_height = np.exp(cdist(points[:, 2:], points[:, 2:]) / -SAME_LEVEL_M)
        self._fits = [
            _whitened(np.exp(distances / -length) + by_height, nugget, signal)
            for length, nugget in itertools.product(LENGTHS, NUGGETS)
        ]
        self.log_null = float(self._over_kernels(np.zeros((1, 1, len(signal)), np.float32))[0])

    def log_likelihoods(self, squares: np.ndarray) -> np.ndarray:
        """Return the tempered log-likelihood of each of (m, 3) squares: east, north and side."""
        return logsumexp(self._by_mast(squares)[1], 0) - np.log(len(MASTS_M))

    def mast_height_m(self, point: np.ndarray) -> float:
        """Return the posterior mean of the antenna's height, if its mast stands at this point."""
        heights_m, logs = self._by_mast(np.array([[*point, 0]]))
        return float(softmax(logs[:, 0]) @ heights_m[:, 0])

    def _by_mast(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (masts, m) heights and log-likelihoods. A wide square blurs the distances."""
        ground = self._on_grid(squares * (1, 1, 0))
        under = self._roofs_at(ground)[:, None]
        heights_m = np.where((under > 0) & (under < np.inf), under + ABOVE_ROOFS_M, MASTS_M).T
        places = np.tile(ground, len(MASTS_M))
        places[2] = heights_m.ravel()
        cell_m = self._grid.cell_m
        along = self._points[:, None] - places[..., None]  # (3, places, n)
        apart = along * np.array([cell_m, cell_m, 1], np.float32)[:, None, None]
        blur = np.tile(squares[:, 2] ** 2 / 6 + cell_m**2, len(MASTS_M)).astype(np.float32)
        distances = np.sqrt(np.square(apart).sum(0) + blur[:, None])
        x, y, z = apart / distances
        beam = np.log10(0.02 + np.abs(z))
        beam[: -len(squares)] = 0
        terms = [np.log10(distances), x, y, z, x**2 - y**2, 2 * x * y, beam]
        if self._roofs_m.any():
            inside_m = np.zeros_like(distances)
            for share in ((np.arange(STEPS) + 0.5) / STEPS).tolist():
                at = places[..., None] + share * along
                inside_m += self._roofs_at(at) > np.maximum(at[2], 0)
            inside_m *= distances / STEPS
            terms += [inside_m > 0, np.log1p(inside_m / 4)]
        shapes = np.stack(terms, 1)
        shapes -= shapes.mean(2, keepdims=True)
        logs = self._over_kernels(shapes * PRIOR_STDS_DB[: len(terms), None])
        return heights_m, logs.reshape(heights_m.shape)

    def _over_kernels(self, shapes: np.ndarray) -> np.ndarray:
        logs = np.array([_log_likelihoods(shapes, *fit) for fit in self._fits])
        return logsumexp(TEMPERING * logs, 0) - np.log(len(logs))

    def _on_grid(self, points: np.ndarray) -> np.ndarray:
        """Return (3, n): the row and column in the padded roofs, and the height in metres."""
        return np.vstack([self._grid.places(points[:, :2]).T + 1.5, points[:, 2]], dtype="f4")

    def _roofs_at(self, places: np.ndarray) -> np.ndarray:
        """Return the roofs' heights under (3, ...) places. Beyond the grid they are 0."""
        rows, cols = self._roofs_m.shape
        row, col = places[0].clip(0, rows - 1), places[1].clip(0, cols - 1)
        return self._roofs_m.take(row.astype(np.int32) * cols + col.astype(np.int32))


def _whitened(
    kernel: np.ndarray, nugget: float, signal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the matrix that whitens shadowing and removes `a`, its result and log Jacobian."""
    whiten, log_jacobian = Conditional(kernel, nugget).whitening_without_level()
    return whiten.astype(np.float32), (whiten @ signal).astype(np.float32), log_jacobian


def _log_likelihoods(
    shapes: np.ndarray, whiten: np.ndarray, signal: np.ndarray, log_jacobian: float
) -> np.ndarray:
    """Integrate out unit-variance weights of (places, terms, n) shapes, at each best σ²."""
    shapes = (shapes.reshape(-1, len(signal)) @ whiten.T).reshape(shapes.shape)
    residuals = signal - (PRIOR_MEANS_DB / PRIOR_STDS_DB)[: shapes.shape[1]] @ shapes
    powers, axes = np.linalg.eigh((shapes @ shapes.transpose(0, 2, 1)).astype(float))
    overlaps = np.einsum("pij,pi->pj", axes, np.einsum("pin,pn->pi", shapes, residuals)) ** 2
    total, dof = np.square(residuals, dtype=float).sum(1), len(signal) - 1
    powers, variance = powers.clip(0), total / dof + LEAST_VARIANCE
    for _ in range(3):
        left = np.maximum(total - (overlaps / (powers + variance[:, None])).sum(1), 0)
        variance = left / dof + LEAST_VARIANCE
    spent = dof * np.log(variance) + np.log1p(powers / variance[:, None]).sum(1)
    return log_jacobian - (spent + left / variance) / 2
