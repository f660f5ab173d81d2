"""Samples as the network takes them: scaled, weighted and padded, on a map whose longer side is 1.

This is arithmetic on a few dozen numbers, which compiled code does far sooner than torch can start.
"""

import math

import numpy as np

from rme_models.inputs import PRIOR_MEAN, PRIOR_STD
from uavradio_env.jit import kernel

SILENT = 0.08  # two standard deviations of 4 dB noise on RadioMapSeer's scale
KRIGING_LENGTH = 0.5
KRIGING_NUGGET = 0.02
FAR_AWAY = 3.0  # where padding lies, so that it is never the nearest sample

# A survey's table has a column for each sample, with these rows:
ROW, COL, SHARE, DEVIATION_SHARE, KRIGING_WEIGHT, VALUE = range(6)
# They follow a first column that holds these. A reading is LEVEL + SPREAD * VALUE.
HEIGHT, WIDTH, LEVEL, SPREAD, MEAN, VARIANCE, KRIGING_LEVEL, COUNT = range(8)
TABLE_ROWS = 8


@kernel
def sample_table(
    blocked: np.ndarray, cells: np.ndarray, values: np.ndarray, length: int, scale_free: bool
) -> np.ndarray:
    """The float32 (8, 1 + length) table of one survey's int64 cells and float64 values."""
    kept = _is_telling(blocked, cells, values, scale_free)
    side = max(blocked.shape)
    points, values, count = (cells[kept] + 0.5) / side, values[kept], kept.sum()
    level, spread = PRIOR_MEAN, 0.0 if scale_free else PRIOR_STD
    if scale_free and count:
        level = values[0] + (values - values[0]).mean()  # equal samples get a spread of exactly 0
        spread = math.sqrt(((values - level) ** 2).mean())
    values = (values - level) / max(spread, 1e-30)
    mean = values.sum() / max(count, 1)
    weights = _kriging_weights(points, values - mean)

    table = np.zeros((TABLE_ROWS, 1 + length), np.float32)
    table[ROW], table[VALUE] = FAR_AWAY, -9.0
    for index in range(count):
        column = table[:, 1 + index]
        column[ROW], column[COL] = points[index, 0], points[index, 1]
        column[SHARE], column[DEVIATION_SHARE] = 1 / count, (values[index] - mean) / count
        column[KRIGING_WEIGHT], column[VALUE] = weights[index], values[index]
    head = table[:, 0]
    head[HEIGHT], head[WIDTH] = blocked.shape[0] / side, blocked.shape[1] / side
    head[LEVEL], head[SPREAD], head[COUNT] = level, spread, count
    head[MEAN], head[VARIANCE] = mean, ((values - mean) ** 2).sum() / max(count, 1)
    head[KRIGING_LEVEL] = mean + weights.sum()
    return table


@kernel
def _is_telling(
    blocked: np.ndarray, cells: np.ndarray, values: np.ndarray, scale_free: bool
) -> np.ndarray:
    """False for a silent sample beside a wall. It was most likely taken inside the wall, which lies
    up to half a cell from where the mask has it, and says nothing of the field around.
    """
    kept = np.ones(len(values), np.bool_)
    silent = SILENT
    if scale_free and len(values):
        silent = values.min() + 0.1 * (np.median(values) - values.min())
    for index in range(len(values)):
        row, col = cells[index, 0], cells[index, 1]
        if values[index] < silent:
            kept[index] = not blocked[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2].any()
    return kept


@kernel
def _kriging_weights(points: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """For an exponential covariance plus a constant 1, which stands for the unknown mean."""
    if not len(points):
        return deviations
    covariance = np.empty((len(points), len(points)))
    for one in range(len(points)):
        for other in range(one + 1):
            down, across = points[one, 0] - points[other, 0], points[one, 1] - points[other, 1]
            correlation = math.exp(math.sqrt(down * down + across * across) / -KRIGING_LENGTH)
            covariance[one, other] = covariance[other, one] = correlation + 1
        covariance[one, one] += KRIGING_NUGGET
    return np.linalg.solve(covariance, deviations)
