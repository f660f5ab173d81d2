"""Samples as the network takes them: scaled, weighted and padded, on a map whose longer side is 1.

This is arithmetic on a few dozen numbers, which compiled code does far sooner than torch can start.
"""

import math

import numpy as np

from rme_models.conditioning import dot, invert_cholesky
from rme_models.networks.walls import SILENT, is_informative
from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation.samples import PRIOR_MEAN, PRIOR_STD

KRIGING_LENGTH = 0.5
KRIGING_NUGGET = 0.02
FAR_AWAY = 3.0  # where padding lies, so that it is never the nearest sample

# A survey's table has a column for each sample, with these rows:
ROW, COL, SHARE, DEVIATION_SHARE, KRIGING_WEIGHT, VALUE = range(6)
# They follow a first column that holds these. A reading is LEVEL + SPREAD * VALUE.
HEIGHT, WIDTH, LEVEL, SPREAD, MEAN, VARIANCE, KRIGING_LEVEL, COUNT = range(8)
TABLE_ROWS = 8


def sample_table(
    near_wall: np.ndarray, cells: np.ndarray, values: np.ndarray, length: int, scale_free: bool
) -> np.ndarray:
    """The float32 (8, 1 + length) table of one survey. Silent samples `near_wall` are left out."""
    silent, side, values = SILENT, max(near_wall.shape), values.astype(float)
    if scale_free and len(values):
        silent = 0.1 * (_moments(values)[0] - values.min()) + values.min()
    kept = is_informative(near_wall, cells, values, silent)
    table = _table((cells[kept] + 0.5) / side, values[kept], length, scale_free)
    table[HEIGHT, 0], table[WIDTH, 0] = near_wall.shape[0] / side, near_wall.shape[1] / side
    return table


@kernel
def _table(points: np.ndarray, values: np.ndarray, length: int, scale_free: bool) -> np.ndarray:
    count, level, spread = len(values), PRIOR_MEAN, 0.0 if scale_free else PRIOR_STD
    if scale_free and count:
        level, variance = _moments(values)
        spread = math.sqrt(variance)
    values = (values - level) / max(spread, 1e-30)
    mean, variance = _moments(values)
    weights = _kriging_weights(points, values - mean)

    table = np.zeros((TABLE_ROWS, 1 + length), np.float32)
    table[ROW], table[VALUE] = FAR_AWAY, -9.0
    for index in range(count):
        column = table[:, 1 + index]
        column[ROW], column[COL] = points[index, 0], points[index, 1]
        column[SHARE], column[DEVIATION_SHARE] = 1 / count, (values[index] - mean) / count
        column[KRIGING_WEIGHT], column[VALUE] = weights[index], values[index]
    head = table[:, 0]
    head[LEVEL], head[SPREAD], head[COUNT] = level, spread, count
    head[MEAN], head[VARIANCE], head[KRIGING_LEVEL] = mean, variance, mean + weights.sum()
    return table


@kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    """Welford's mean and variance, which give equal values a variance of exactly 0."""
    mean = squares = 0.0
    for index in range(len(values)):
        change = values[index] - mean
        mean += change / (index + 1)
        squares += change * (values[index] - mean)
    return mean, squares / max(len(values), 1)


@kernel
def _kriging_weights(points: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(K + nugget I)⁻¹ y for k(d) = exp(−d / length) + 1, whose 1 stands for the unknown mean."""
    count = len(y)
    covariance, weights = np.empty((count, count)), np.zeros(count)
    for k in range(count):
        for j in range(k + 1):
            down, across = points[k, 0] - points[j, 0], points[k, 1] - points[j, 1]
            distance = math.sqrt(down * down + across * across)
            covariance[k, j] = math.exp(distance / -KRIGING_LENGTH) + 1 + KRIGING_NUGGET * (j == k)
    for k, row in enumerate(invert_cholesky(covariance)):
        innovation = dot(row, y, k + 1)
        for j in range(k + 1):
            weights[j] += innovation * row[j]
    return weights
