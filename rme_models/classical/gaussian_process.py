"""Gaussian process regression, with its kernel fitted to the samples."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rme_models.classical.grid import CellByCell, Layers, blocks, conditioned_on
from rme_models.conditioning import Conditional
from uavradio_env import Estimate, Site
from uavradio_env.estimation.samples import PRIOR_MEAN, PRIOR_STD, flat_indices

LENGTHS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # as shares of the map's longer side
NUGGETS = (1e-3, 1e-2, 0.05, 0.2, 1.0)  # as shares of the field's variance
STRETCHES = (1, 3, 9)  # above a city the signal changes faster upwards than sideways
SAMPLES_TO_FIT = 400
LEVEL_VARIANCE = 10.0  # a constant term in the kernel stands for the unknown mean
MANY_SAMPLES = 1500  # above this, the variance is approximated tile by tile
TILE_SIDE, NEAREST_SAMPLES, SCATTERED_SAMPLES = 16, 24, 128

Kernel = Callable[[np.ndarray], np.ndarray]  # of distances in cells


class GaussianProcess(CellByCell):
    """k(d) = σ² (exp(−d / length) + LEVEL_VARIANCE), with d in cells and noise σ² × nugget.

    σ², the length and the nugget maximise the marginal likelihood, and so does the factor by which
    a volume's heights are stretched.
    """

    name = "gp"

    def estimate_at(
        self, site: Site, cells: np.ndarray, values: np.ndarray, flat: np.ndarray
    ) -> Estimate:
        level = values.mean() if len(values) else PRIOR_MEAN
        if len(values) == 0 or np.ptp(values) == 0:
            return Estimate(np.full(len(flat), level), np.full(len(flat), PRIOR_STD))

        y = values - level
        layers, kernel, nugget, variance = fitted_kernel(Layers.of(site), cells, y)
        posterior = _exact_posterior if len(cells) <= MANY_SAMPLES else _tiled_posterior
        mean, explained = posterior(layers.points(cells), y, flat, layers, kernel, nugget)
        std = np.sqrt(variance * np.maximum(1 + LEVEL_VARIANCE - explained, 0))
        return Estimate(mean + level, std)


def posterior_mean(blocked: np.ndarray, cells: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of values whose level is near 0, over the whole map. It skips the costly variance."""
    layers, kernel, nugget, _ = fitted_kernel(Layers.of(blocked), cells, y)
    points = layers.points(cells)
    weights = conditioned_on(points, kernel, nugget).solve(y)
    parts = blocks(np.arange(blocked.size), len(y))
    means = [kernel(layers.distances(some, points)) @ weights for some in parts]
    return np.concatenate(means).reshape(blocked.shape)


def fitted_kernel(
    layers: Layers, cells: np.ndarray, y: np.ndarray
) -> tuple[Layers, Kernel, float, float]:
    """The stretched layers, the kernel over σ², the nugget and σ²."""
    every, fits = -(-len(cells) // SAMPLES_TO_FIT), []
    lengths = np.multiply(LENGTHS, max(layers.shape[-2:]))
    for stretch in (1,) if layers.heights is None else STRETCHES:
        points = layers.stretched(stretch).points(cells[::every])
        distances = cdist(points, points)
        for length, nugget in itertools.product(lengths, NUGGETS):
            fit = _profile_likelihood(_kernel(distances, length), nugget, y[::every])
            fits.append((*fit, length, nugget, stretch))
    _, variance, length, nugget, stretch = min(fits)
    return layers.stretched(stretch), partial(_kernel, length=length), nugget, variance


def _exact_posterior(
    points: np.ndarray,
    y: np.ndarray,
    flat: np.ndarray,
    layers: Layers,
    kernel: Kernel,
    nugget: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean at `flat`, and how much of the kernel's variance the samples explain there."""
    cross = (kernel(layers.distances(some, points)) for some in blocks(flat, len(y)))
    return conditioned_on(points, kernel, nugget).predict(y, cross)


def _tiled_posterior(
    points: np.ndarray,
    y: np.ndarray,
    flat: np.ndarray,
    layers: Layers,
    kernel: Kernel,
    nugget: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean is still exact. The variance would cost samples² for each cell, so a tile takes it
    from the samples nearest to its cells and a scatter of the rest, which can only overstate it.
    """
    weights = conditioned_on(points, kernel, nugget).solve(y)
    means = [kernel(layers.distances(some, points)) @ weights for some in blocks(flat, len(y))]
    tree, explained = KDTree(points), np.empty(len(flat))
    scattered = np.random.default_rng(0).choice(len(points), SCATTERED_SAMPLES, replace=False)
    corners = layers.cells(flat)
    corners[:, -2:] //= TILE_SIDE
    tiles = flat_indices(corners, layers.shape)
    order = tiles.argsort()
    for tile in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        nearest = tree.query(layers.points(layers.cells(flat[tile])), NEAREST_SAMPLES)[1]
        few = np.union1d(nearest, scattered)
        explained[tile] = _exact_posterior(points[few], y[few], flat[tile], layers, kernel, nugget)[
            1
        ]
    return np.concatenate(means), explained


def _kernel(distances: np.ndarray, length: float) -> np.ndarray:
    return np.exp(distances / -length) + LEVEL_VARIANCE


def _profile_likelihood(prior: np.ndarray, nugget: float, y: np.ndarray) -> tuple[float, float]:
    """The negative log marginal likelihood at the best σ², and that σ²."""
    conditional, dof = Conditional(prior.T, nugget, overwrite=True), len(y) - 1
    variance = np.square(conditional.whiten(y)).sum() / dof
    return (dof * np.log(variance + 1e-300) + conditional.log_determinant) / 2, variance
