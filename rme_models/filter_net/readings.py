"""Readings as the likelihood takes them. This is arithmetic on a few dozen numbers, which compiled
code does far sooner than torch can start.
"""

import math
from typing import Any

import numpy as np

from rme_models.conditioning import dot, invert_cholesky
from rme_models.filter_net.squares import (
    GRID,
    LOSS_PER_NEPER,
    LOWEST,
    SQUARES,
    STEP,
    USUAL_SIDE_M,
    Squares,
)
from rme_models.networks.points import Points
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.compiled.threads import grouped_jobs, in_threads

# A reading is compared with these of the WINDOW before it: the nearest few, and some at shares of
# the way down the list by distance.
RANKS, WINDOW = np.array([0, 0, 0, 0.1, 0.25, 0.5, 0.8]), 200
NEIGHBOURS = len(RANKS)
# The covariance of errors from which the learnt weights of those neighbours start
LENGTH_M, NUGGET, COMMON = 25.0, 0.6, 0.5

# A point's entries: its place in squares; its level as a field's byte; a trust that falls with the
# number of earlier readings near it; 1; and the open square that it is nearest to. Padding is 0.
ROW, COL, LEVEL, TRUST, ONE, SQUARE, POINT = range(7)
# What is kept of a survey's map. The shape counts squares, and the rest are those of `Squares`.
_GEOMETRY = [("shape", float, 2), ("squares_per_cell", float, 2), ("side_m", float)]
LAYOUT = np.dtype([*_GEOMETRY, ("share", "f4", SQUARES), ("nearest_open", "i2", SQUARES)])

# A reading is compared with FIELDS fields: its two corners' and its neighbours'.
FIELDS = 2 + NEIGHBOURS
# The columns of its feature row: the reading that each field is compared with, the offset of the
# field in sight, and the network's inputs. Those begin with each field's usual weight in the error.
LEVELS, SIGHT_OFFSET, WEIGHTS = 0, FIELDS, FIELDS + 1
DISTANCES = WEIGHTS + FIELDS + 2  # the stored networks have two inputs that are always 0
CHANGES, SIZES, OTHERS = (DISTANCES + k * NEIGHBOURS for k in (1, 2, 3))
WIDTH = OTHERS + 8


class Readings(Points):
    """The readings of a batch of surveys, on the squares of their maps."""

    def __init__(self, surveys: int) -> None:
        super().__init__(surveys, POINT)
        self._layouts = np.zeros(surveys, LAYOUT)

    def reset(self, survey: int, squares: Squares, shape: tuple[int, ...]) -> None:
        """Begin a survey of a map that has this shape in cells."""
        self.clear(survey)
        sizes = squares.shape, np.divide(squares.shape, shape), squares.side_m
        self._layouts[survey] = *sizes, squares.share, squares.nearest_open

    def add(
        self, surveys: np.ndarray, cells: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each new reading: the (FIELDS,) squares of its fields, and its feature row."""
        self.make_room(surveys)
        squares = np.zeros((len(surveys), FIELDS), np.int64)
        rows = np.zeros((len(surveys), WIDTH), np.float32)
        kept = self.points, self.counts, self._layouts
        new = surveys, cells, values.astype(np.float32, copy=False)
        in_threads(_add, len(surveys) // 128, *kept, *new, squares, rows)
        return squares, rows


@kernel
def _add(
    counter: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    layouts: np.ndarray,
    surveys: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
) -> None:
    for index in grouped_jobs(counter, surveys):
        survey = surveys[index]
        layout, point = layouts[survey], points[survey, counts[survey]]
        for axis in (ROW, COL):
            place = (cells[index, axis] + 0.5) * layout["squares_per_cell"][axis] - 0.5
            point[axis] = min(max(place, 0), layout["shape"][axis] - 1)
        point[LEVEL], point[ONE] = (values[index] - LOWEST) / STEP, 1
        _find_corners(layout, point, rows[index], squares[index])
        _compare(points[survey], counts[survey], layout["side_m"], rows[index], squares[index])
        counts[survey] += 1


@inlined
def _find_corners(layout: Any, point: np.ndarray, row: np.ndarray, own: np.ndarray) -> None:
    """Describe a point by the two heaviest corners of its bilinear interpolation.

    All four would cost twice as much and gain little.
    """
    share, nearest_open = layout["share"], layout["nearest_open"]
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
    row[OTHERS], point[SQUARE] = 3 * free - 2, own[0]


@inlined
def _compare(
    points: np.ndarray, number: int, side_m: float, row: np.ndarray, own: np.ndarray
) -> None:
    """Describe the point of this number by its neighbours among the earlier points.

    A missing neighbour is the point itself, with no weight.
    """
    first, level = max(number - WINDOW, 0), points[number, LEVEL]
    apart, close, near = np.empty(number), 0.0, 0.0
    for other in range(number):
        apart[other] = _metres(points, number, other, side_m)
        close += 1 / (1 + (apart[other] / 8) ** 2) ** 2
        near += 1 / (1 + (apart[other] / 40) ** 2) ** 2
    points[number, TRUST], log_side = 1 / (1 + close + near / 4), math.log(side_m / USUAL_SIDE_M)
    own[2:], row[LEVELS:SIGHT_OFFSET], row[DISTANCES:CHANGES] = own[0], level, 2
    row[SIGHT_OFFSET] = -LOSS_PER_NEPER * log_side

    order, count = np.argsort(apart[first:]) + first, min(number, NEIGHBOURS)
    chosen, covariance, cross = np.empty(count, np.int64), np.empty((count, count)), np.empty(count)
    for k in range(count):
        other = chosen[k] = order[max(k, int(RANKS[k] * len(order)))]
        change = (level - points[other, LEVEL]) * STEP
        own[2 + k], row[LEVELS + 2 + k] = points[other, SQUARE], points[other, LEVEL]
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
