"""Readings as the likelihood takes them. This is arithmetic on a few dozen numbers, which compiled
code does far sooner than torch can start.
"""

import math

import numpy as np

from rme_models.conditioning import dot, invert_cholesky
from rme_models.filter_net.squares import (
    FLOOR,
    GRID,
    LOSS_PER_NEPER,
    LOWEST,
    SQUARES,
    STEP,
    USUAL_SIDE_M,
    Squares,
)
from uavradio_env.compiled.jit import inlined, kernel

# A reading is compared with these of the WINDOW before it: the nearest few, and some at shares of
# the way down the list by distance.
RANKS, WINDOW = np.array([0, 0, 0, 0.1, 0.25, 0.5, 0.8]), 200
NEIGHBOURS = len(RANKS)
# The covariance of errors from which the learnt weights of those neighbours start
LENGTH_M, NUGGET, COMMON = 25.0, 0.6, 0.5

# A point's entries: its place in squares; that place as `grid_sample` takes it; its level as a
# field's byte; the least of that and the floor; a trust that falls with the number of earlier
# readings near it; and 1. Padding is all 0.
ROW, COL, X, Y, LEVEL, LOW, TRUST, ONE, POINT = range(9)

# A reading is judged by FIELDS fields: its two corners', its neighbours' and the one in sight.
FIELDS = 2 + NEIGHBOURS + 1
# The columns of its description: for each field, and then for a constant, the level that it is
# measured from and its weight in the error; then the network's other inputs.
LEVELS, WEIGHTS, DISTANCES = 0, FIELDS + 1, 2 * (FIELDS + 1)
CHANGES, SIZES, OTHERS = (DISTANCES + k * NEIGHBOURS for k in (1, 2, 3))
WIDTH = OTHERS + 8


class Readings:
    """Each survey's `counts` readings so far, as `points`."""

    def __init__(self, surveys: int) -> None:
        self.points, self.counts = (
            np.zeros((surveys, 64, POINT), np.float32),
            np.zeros(surveys, int),
        )
        self._sites = np.zeros((surveys, 5))  # rows, columns, squares to a cell each way, side
        self._share = np.empty((surveys, SQUARES), np.float32)
        self._nearest_open = np.empty((surveys, SQUARES), np.int16)
        self._corners = np.zeros((surveys, 64), np.int16)  # each point's first

    def reset(self, survey: int, squares: Squares, shape: tuple[int, ...]) -> None:
        rows, cols = squares.shape
        self._sites[survey] = rows, cols, rows / shape[0], cols / shape[1], squares.side_m
        self._share[survey], self._nearest_open[survey] = squares.share, squares.nearest_open
        self.points[survey], self.counts[survey] = 0, 0

    def add(
        self, surveys: np.ndarray, cells: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each new reading: the (FIELDS - 1,) squares of its fields, and its description."""
        most = (self.counts + np.bincount(surveys, minlength=len(self.counts))).max()
        if most > self.points.shape[1]:
            self.points = np.pad(self.points, [(0, 0), (0, most), (0, 0)])
            self._corners = np.pad(self._corners, [(0, 0), (0, most)])
        kept = self.points, self._corners, self.counts, self._sites, self._share, self._nearest_open
        return _add(*kept, surveys, cells, values.astype(np.float32, copy=False))


@kernel
def _add(
    points: np.ndarray,
    corners: np.ndarray,
    counts: np.ndarray,
    sites: np.ndarray,
    share: np.ndarray,
    nearest_open: np.ndarray,
    surveys: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    squares = np.zeros((len(surveys), FIELDS - 1), np.int64)
    rows = np.zeros((len(surveys), WIDTH), np.float32)
    for index, survey in enumerate(surveys):
        row, site, number, own = rows[index], sites[survey], counts[survey], squares[index]
        point = points[survey, number]
        for axis in (ROW, COL):
            place = (cells[index, axis] + 0.5) * site[2 + axis] - 0.5
            point[axis] = min(max(place, 0), site[axis] - 1)
            point[Y - axis] = point[axis] * 2 / (GRID - 1) - 1
        point[LEVEL] = (values[index] - LOWEST) / STEP
        point[LOW], point[ONE] = min(point[LEVEL], FLOOR), 1
        counts[survey] += 1
        _find_corners(share[survey], nearest_open[survey], point, row, own)
        corners[survey, number] = own[0]
        _compare(points[survey], corners[survey], number, site[4], row, own)
    return squares, rows


@inlined
def _find_corners(
    share: np.ndarray, nearest_open: np.ndarray, point: np.ndarray, row: np.ndarray, own: np.ndarray
) -> None:
    """The two heaviest of bilinear interpolation. All four cost twice as much and gain little."""
    top, left = min(int(point[ROW]), GRID - 2), min(int(point[COL]), GRID - 2)
    first = second = free = 0.0
    for r in (top, top + 1):
        for c in (left, left + 1):
            square, weight = r * GRID + c, (1 - abs(point[ROW] - r)) * (1 - abs(point[COL] - c))
            free += weight * share[square]
            weight *= 1.0 if nearest_open[square] == square else 1e-3
            if weight > first:
                first, second, own[0], own[1] = weight, first, nearest_open[square], own[0]
            elif weight > second:
                second, own[1] = weight, nearest_open[square]
    if second < 0.05 * first:
        second, own[1] = 0.0, own[0]
    row[WEIGHTS], row[WEIGHTS + 1] = first / (first + second), second / (first + second)
    row[OTHERS] = 3 * free - 2


@inlined
def _compare(
    points: np.ndarray,
    corners: np.ndarray,
    number: int,
    side_m: float,
    row: np.ndarray,
    own: np.ndarray,
) -> None:
    """A missing neighbour is the reading itself, with no weight."""
    first, level = max(number - WINDOW, 0), points[number, LEVEL]
    apart, close, near = np.empty(number), 0.0, 0.0
    for other in range(number):
        apart[other] = _metres(points, number, other, side_m)
        close += 1 / (1 + (apart[other] / 8) ** 2) ** 2
        near += 1 / (1 + (apart[other] / 40) ** 2) ** 2
    points[number, TRUST], log_side = 1 / (1 + close + near / 4), math.log(side_m / USUAL_SIDE_M)
    own[2:], row[LEVELS : LEVELS + FIELDS], row[DISTANCES:CHANGES] = own[0], -level, 2
    row[LEVELS + FIELDS - 1], row[LEVELS + FIELDS] = -level - LOSS_PER_NEPER * log_side, 1

    order, count = np.argsort(apart[first:]) + first, min(number, NEIGHBOURS)
    chosen, covariance, cross = np.empty(count, np.int64), np.empty((count, count)), np.empty(count)
    for k in range(count):
        other = chosen[k] = order[max(k, int(RANKS[k] * len(order)))]
        change = (level - points[other, LEVEL]) * STEP
        own[2 + k], row[LEVELS + 2 + k] = corners[other], -points[other, LEVEL]
        row[DISTANCES + k] = math.log(min(apart[other], 400) + 2) / 1.5 - 2
        row[CHANGES + k], row[SIZES + k] = 6 * change, 10 * abs(change)
        cross[k] = _covariance(apart[other])
        for j in range(k + 1):
            covariance[k, j] = _covariance(_metres(points, other, chosen[j], side_m))
        covariance[k, k] += NUGGET
    left = _covariance(0.0) + NUGGET
    for k, whitening in enumerate(invert_cholesky(covariance)):
        overlap = dot(whitening, cross, k + 1)
        left -= overlap * overlap
        for j in range(k + 1):
            row[WEIGHTS + 2 + j] -= overlap * whitening[j]

    value = LOWEST + STEP * level
    row[OTHERS + 1], row[OTHERS + 2] = 6 * value - 2, max(1 - abs(value) / 0.05, 0)
    row[OTHERS + 3], row[OTHERS + 4] = math.log1p(min(number, WINDOW)) - 2, 3 * math.log(left)
    row[OTHERS + 5], row[OTHERS + 6] = math.log1p(min(close, 30)), math.log1p(min(near, 100)) - 1
    row[OTHERS + 7] = min(max(log_side, -1), 1)


@inlined
def _metres(points: np.ndarray, one: int, other: int, side_m: float) -> float:
    down, right = points[one, ROW] - points[other, ROW], points[one, COL] - points[other, COL]
    return math.sqrt(down * down + right * right) * side_m


@inlined
def _covariance(apart_m: float) -> float:
    return COMMON + 1 / (1 + apart_m / (2 * LENGTH_M)) ** 2
