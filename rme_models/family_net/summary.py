"""A survey's readings as images that a network can read. Each reading updates them once.

Kriging is updated by one more row of the Cholesky factor L of the readings' covariance K: with
R = L⁻¹ K(readings, grid) and e = L⁻¹ y, its mean is Rᵀe and its variance falls by Σ R². The other
images come from running sums, so none depends on the order of the readings.
"""

import math

import numpy as np
from scipy import linalg, ndimage

from rme_models.conditioning import dot
from rme_models.family_net.frame import GRID
from uavradio_env.compiled.fast_math import decades, f32
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.compiled.threads import grouped_jobs, in_threads, jobs
from uavradio_env.estimation.samples import PRIOR_MEAN, PRIOR_STD
from uavradio_env.maps.resize import grown

SQUARES = GRID * GRID
IMAGES, SCALARS = 12, 10
MOST_KRIGED = 1024  # later readings enter only the running sums
ROOM_STEP = 64  # the arrays of the kriging grow by so many readings
SURVEYS_PER_THREAD = 12
LENGTH, NUGGET, LEVEL_VARIANCE = 0.4, 0.03, 10.0  # of k(d) = exp(−d / LENGTH) + LEVEL_VARIANCE
BLUR = f32((0.5 / GRID) ** 2)  # added to squared distances: a point stands for its whole square
WIDE = f32(0.1**2)
NO_SIGNAL = 0.02
PRIOR_SQUARES = 0.5 * PRIOR_STD**2  # keeps the spread of a few like readings above 0

# The sums at each square. y is a reading less the first, and d its distance.
KRIGED, EXPLAINED, NEAR, NEAR_Y, NEAR_YY, NEAR_SILENT, FAR, FAR_Y = range(8)
LOG, LOG_LOG, LOG_Y, NEAREST = range(8, 12)
# Those over the whole survey
COUNT, FIRST, Y, YY, LEAST, MOST, SILENT = range(7)
# Each reading's row of `Summaries.points`
ROW, COL, VALUE, WHITENED = range(4)

_AXIS = (np.arange(GRID, dtype=f32) + f32(0.5)) / f32(GRID)
_ROWS, _COLS = np.repeat(_AXIS, GRID), np.tile(_AXIS, GRID)


class Summaries:
    """The running sums and the kriging of each survey in a batch, at places in the unit square.

    The arrays of the kriging grow with the longest survey.
    """

    def __init__(self, count: int) -> None:
        self._sums, self._totals = np.zeros((count, 12, SQUARES), f32), np.zeros((count, 7))
        self._points, self._factors = np.zeros((count, 0, 4)), np.zeros((count, 0, 0))
        self._rows = np.zeros((count, 0, SQUARES), f32)

    def clear(self, survey: int) -> None:
        self._sums[survey], self._totals[survey] = 0, 0

    def points(self, survey: int) -> np.ndarray:
        """(n, 3): the row, column and value of each kriged reading."""
        return self._points[survey, : int(self._totals[survey, COUNT]), :WHITENED]

    def add(self, surveys: np.ndarray, readings: np.ndarray) -> None:
        """Take in (n, 3) rows, columns and values, each for its survey. A survey may recur."""
        counts = self._totals[:, COUNT] + np.bincount(surveys, minlength=len(self._totals))
        room = min(ROOM_STEP * math.ceil(counts.max() / ROOM_STEP), MOST_KRIGED)
        self._points, self._rows = (
            grown(self._points, (1, room, 4)),
            grown(self._rows, (1, room, 1)),
        )
        self._factors = grown(self._factors, (1, room, room))
        kept = self._sums, self._totals, self._points, self._factors, self._rows
        threads = min(len(surveys), len(counts)) // SURVEYS_PER_THREAD
        in_threads(_add, threads, surveys, readings, *kept)

    def describe(self, surveys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `images`, `scalars` and `scales` of `Inputs`. The last two scalars are left at 0."""
        count = len(surveys)
        images = np.empty((count, IMAGES, SQUARES), f32)
        scalars, scales = np.zeros((count, SCALARS), f32), np.empty((count, 2))
        for_each = surveys, self._sums, self._totals, images, scalars, scales
        in_threads(_describe_each, count // SURVEYS_PER_THREAD, *for_each)
        return images.reshape(count, IMAGES, GRID, GRID), scalars, scales

    def heed(self, survey: int, images: np.ndarray, spread: float, expected_db: np.ndarray) -> None:
        """Show known masts in three of the images that would look for a transmitter.

        They hold what kriging would miss of the masts' own field, the same times its slope in the
        readings, and that field. The last is negative, which tells the network that it is there.
        """
        points = self._points[survey, : int(self._totals[survey, COUNT])]
        field, count = (expected_db - expected_db.max()) / 20, len(points)
        places = GRID * points[:, :VALUE].T - 0.5
        heard = ndimage.map_coordinates(field, places, order=1, mode="nearest")
        level, factor = heard.mean() if count else field.mean(), self._factors[survey, :count]
        whitened = linalg.solve_triangular(factor[:, :count], heard - level, lower=True)
        missed = field - level - (whitened @ self._rows[survey, :count]).reshape(GRID, GRID)
        slope = whitened @ points[:, WHITENED] / spread / (whitened @ whitened + 1)
        images[8], images[10], images[11] = slope * missed, 2 * missed, field - 1


@kernel
def _add(
    counter: np.ndarray,
    surveys: np.ndarray,
    readings: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    points: np.ndarray,
    factors: np.ndarray,
    rows: np.ndarray,
) -> None:
    for index in grouped_jobs(counter, surveys):
        survey = surveys[index]
        squared = _add_to_sums(sums[survey], totals[survey], readings[index])
        count = int(totals[survey, COUNT])
        if count <= points.shape[1]:
            for entry in range(WHITENED):
                points[survey, count - 1, entry] = readings[index, entry]
            _krige(sums[survey], points[survey, :count], factors[survey], rows[survey], squared)


@kernel
def _add_to_sums(sums: np.ndarray, totals: np.ndarray, reading: np.ndarray) -> np.ndarray:
    """Add a reading to the running sums, and return its squared distance to each square."""
    row, col, value = reading[ROW], reading[COL], reading[VALUE]
    if not totals[COUNT]:
        totals[FIRST] = totals[LEAST] = totals[MOST] = value
    change, silence = value - totals[FIRST], f32(value < NO_SIGNAL)
    totals[COUNT], totals[SILENT] = totals[COUNT] + 1, totals[SILENT] + silence
    totals[Y], totals[YY] = totals[Y] + change, totals[YY] + change * change
    totals[LEAST], totals[MOST] = min(totals[LEAST], value), max(totals[MOST], value)
    squared, y = np.empty(SQUARES, f32), f32(change)
    for at in range(SQUARES):
        down, across = _ROWS[at] - f32(row), _COLS[at] - f32(col)
        squared[at] = down * down + across * across + BLUR
    # Short loops, because the compiler gives up on vectors where many rows might overlap.
    for at in range(SQUARES):
        near = BLUR * BLUR / (squared[at] * squared[at])
        sums[NEAR, at] += near
        sums[NEAR_Y, at] += near * y
        sums[NEAR_YY, at] += near * y * y
        sums[NEAR_SILENT, at] += near * silence
    for at in range(SQUARES):
        far = WIDE / (squared[at] + WIDE)
        sums[FAR, at] += far * far
        sums[FAR_Y, at] += far * far * y
        sums[NEAREST, at] = max(sums[NEAREST, at], BLUR / squared[at])
    for at in range(SQUARES):
        log = f32(decades(squared[at] / BLUR)) - f32(2.5)
        sums[LOG, at] += log
        sums[LOG_LOG, at] += log * log
        sums[LOG_Y, at] += log * y
    return squared


@kernel
def _krige(
    sums: np.ndarray, points: np.ndarray, factor: np.ndarray, rows: np.ndarray, squared: np.ndarray
) -> None:
    """Krige the last of the points. `squared` holds its squared distance to each square."""
    k, y = len(points) - 1, points[-1, VALUE] - points[0, VALUE]
    own, new, variance = factor[k], rows[k], 1 + LEVEL_VARIANCE + NUGGET
    for at in range(SQUARES):
        new[at] = _decay(np.sqrt(squared[at]) * f32(1 / LENGTH)) + f32(LEVEL_VARIANCE)
    for j in range(k):
        apart = math.hypot(points[k, ROW] - points[j, ROW], points[k, COL] - points[j, COL])
        covariance = math.exp(apart / -LENGTH) + LEVEL_VARIANCE
        own[j] = (covariance - dot(own, factor[j], j)) / factor[j, j]
        variance, y = variance - own[j] ** 2, y - own[j] * points[j, WHITENED]
        weight, earlier = f32(own[j]), rows[j]
        for at in range(SQUARES):
            new[at] -= weight * earlier[at]
    own[k] = math.sqrt(variance)
    points[k, WHITENED] = y / own[k]
    gain, whitened = f32(1 / own[k]), f32(y / own[k])
    for at in range(SQUARES):
        new[at] *= gain
        sums[KRIGED, at] += whitened * new[at]
        sums[EXPLAINED, at] += new[at] * new[at]


@inlined
def _decay(x: f32) -> f32:
    """exp(−x) for x from 0 to 4, to 1e-5, as the fourth power of a Padé approximant."""
    x = x * f32(0.25)
    even, odd = f32(1) + x * x * f32(0.1), x * (f32(0.5) + x * x * f32(1 / 120))
    root = (even - odd) / (even + odd)
    return (root * root) * (root * root)


@kernel
def _describe_each(
    counter: np.ndarray,
    surveys: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    images: np.ndarray,
    scalars: np.ndarray,
    scales: np.ndarray,
) -> None:
    for job in jobs(counter, len(surveys)):
        survey = surveys[job]
        level, spread = _describe(sums[survey], totals[survey], images[job], scalars[job])
        scales[job, 0], scales[job, 1] = level, spread


@kernel
def _describe(
    sums: np.ndarray, totals: np.ndarray, images: np.ndarray, scalars: np.ndarray
) -> tuple[float, float]:
    """Fill one survey's images and scalars, and return its level and spread."""
    count = max(totals[COUNT], 1)
    mean = totals[Y] / count
    variance = max(totals[YY] / count - mean * mean, 0)
    level = totals[FIRST] + mean if totals[COUNT] else PRIOR_MEAN
    spread = math.sqrt(variance + PRIOR_SQUARES / count)
    scalars[0], scalars[1] = 4 * level - 2, math.log(spread) + 2.3
    scalars[2], scalars[3] = math.log1p(min(totals[COUNT], 200)) - 3, min(level / spread, 12) / 3
    scalars[4], scalars[5] = 4 * totals[SILENT] / count, 4 * totals[MOST] - 2
    scalars[6] = (totals[MOST] - totals[FIRST] - mean) / spread - 1
    scalars[7] = (totals[LEAST] - totals[FIRST] - mean) / spread + 1

    shift, gain, share, one = f32(mean), f32(1 / spread), f32(1 / count), f32(1)
    for at in range(SQUARES):
        images[0, at] = (sums[KRIGED, at] - shift) * gain
        left = f32(1 + LEVEL_VARIANCE) - sums[EXPLAINED, at]
        images[1, at] = f32(3) * np.sqrt(min(max(left, f32(0)), f32(2))) - f32(2)
    for at in range(SQUARES):
        weight = one / (sums[NEAR, at] + f32(1e-12))
        near = sums[NEAR_Y, at] * weight
        images[2, at] = (near - shift) * gain
        images[3, at] = f32(2) * gain * np.sqrt(max(sums[NEAR_YY, at] * weight - near * near, 0))
        images[4, at] = f32(3) * sums[NEAR_SILENT, at] * weight
    for at in range(SQUARES):
        images[5, at] = (sums[FAR_Y, at] - shift * sums[FAR, at]) / (sums[FAR, at] + one) * gain
        images[6, at] = f32(decades(1 + 30 * min(sums[FAR, at], 60))) - f32(1.5)
    for at in range(SQUARES):
        images[7, at] = f32(decades(one + f32(1e4) * sums[NEAREST, at])) - f32(2)
    # The rest ask how well a transmitter in the square, with no buildings, explains the readings.
    own, best = f32(variance / spread**2 + 0.01), f32(0)
    for at in range(SQUARES):
        log = sums[LOG, at] * share
        log_variance = max(sums[LOG_LOG, at] * share - log * log, f32(0)) + f32(0.004)
        covariance = (sums[LOG_Y, at] * share - log * shift) * gain
        images[8, at] = f32(2) * log
        images[9, at] = f32(-2) * covariance / np.sqrt(log_variance * own)
        images[10, at] = f32(4) * np.sqrt(log_variance) - f32(1.5)
    for at in range(SQUARES):
        best = max(best, images[9, at])
    for at in range(SQUARES):
        images[11, at] = f32(3) / (one + f32(20) * (best - images[9, at]))
    return level, spread
