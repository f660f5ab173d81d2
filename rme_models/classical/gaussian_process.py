"""Gaussian process regression, with its kernel fitted to the samples."""

import itertools

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rme_models.classical.grid import CellByCell, Layers
from rme_models.conditioning import Conditional, ConditionedProcess, Kernel, exponential_plus_level
from uavradio_env import Estimate, Site
from uavradio_env.estimation.samples import PRIOR_MEAN, PRIOR_STD

LENGTHS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # as shares of the map's longer side
NUGGETS = (1e-3, 1e-2, 0.05, 0.2, 1.0)  # as shares of the field's variance
STRETCHES = (1, 3, 9)  # above a city the signal changes faster upwards than sideways
SAMPLES_TO_FIT = 400
MANY_SAMPLES = 1500  # above this, the variance is approximated tile by tile
TILE_SIDE, NEAREST_SAMPLES, SCATTERED_SAMPLES = 16, 24, 128


class GaussianProcess(CellByCell):
    """k(d) = σ² (exp(−d / length) + 10), with d in cells and noise σ² × nugget.

    σ², the length and the nugget maximise the marginal likelihood, and so does the factor by which
    a volume's heights are stretched. The constant term stands for the unknown mean.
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
        process = ConditionedProcess(kernel, layers.points(cells), nugget, variance)
        targets = layers.points(layers.cells(flat))
        if len(cells) <= MANY_SAMPLES:
            mean, left = process.moments_at(targets, y)
        else:
            mean, left = process.mean_at(targets, y), _tiled_variance(process, nugget, targets)
        return Estimate(mean + level, np.sqrt(left))


def posterior_mean(blocked: np.ndarray, cells: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The (H, W) posterior mean from values `y` whose level is near 0, without the variance."""
    layers, kernel, nugget, _ = fitted_kernel(Layers.of(blocked), cells, y)
    targets = layers.cells(np.arange(blocked.size))
    return ConditionedProcess(kernel, cells, nugget).mean_at(targets, y).reshape(blocked.shape)


def fitted_kernel(
    layers: Layers, cells: np.ndarray, y: np.ndarray
) -> tuple[Layers, Kernel, float, float]:
    """The stretched layers, the kernel over σ², the nugget and σ² that fit the values `y` best."""
    every, fits = -(-len(cells) // SAMPLES_TO_FIT), []
    cells, y = cells[::every], y[::every]
    lengths, dof = np.multiply(LENGTHS, max(layers.shape[-2:])), len(y) - 1
    for stretch in (1,) if layers.heights is None else STRETCHES:
        points = layers.stretched(stretch).points(cells)
        distances = cdist(points, points).T
        for length, nugget in itertools.product(lengths, NUGGETS):
            prior = Conditional(exponential_plus_level(length)(distances), nugget, overwrite=True)
            variance = np.square(prior.whiten(y)).sum() / dof
            deviance = dof * np.log(variance + 1e-300) + prior.log_determinant
            fits.append((deviance, variance, length, nugget, stretch))
    _, variance, length, nugget, stretch = min(fits)
    return layers.stretched(stretch), exponential_plus_level(length), nugget, variance


def _tiled_variance(process: ConditionedProcess, nugget: float, targets: np.ndarray) -> np.ndarray:
    """The exact variance would cost samples² for each cell. So each tile of a layer takes it from
    the samples nearest to its cells and a scatter of the rest, which can only overstate it.
    """
    tree, variance = KDTree(process.points), np.empty(len(targets))
    scattered = np.random.default_rng(0).choice(tree.n, SCATTERED_SAMPLES, replace=False)
    tiles = np.column_stack([targets[:, :-2], targets[:, -2:] // TILE_SIDE])
    order = np.lexsort(tiles.T)
    for tile in np.split(order, np.flatnonzero(np.diff(tiles[order], axis=0).any(1)) + 1):
        few = np.union1d(tree.query(targets[tile], NEAREST_SAMPLES)[1], scattered)
        local = ConditionedProcess(process.kernel, process.points[few], nugget, process.variance)
        variance[tile] = local.moments_at(targets[tile], np.zeros(len(few)))[1]
    return variance
