"""The straight walls and the corners that a mask of buildings stands for.

A point is the complex number col + row j, and whole numbers are cells' centres.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from uavradio_env.compiled.jit import kernel

FREE, INSIDE, FIRST_CORNER = -1, -2, -3
TOLERANCE = 0.95  # how far, in cells, an outline may stray from one wall
LEAST_TURN_RAD = 0.3  # of a corner
ROWS, COLS = np.array([(-1, 0, 1, 0), (0, 1, 0, -1)])  # clockwise from north


class Outlines(NamedTuple):
    """`cells` holds the number of its wall in each cell along a building's edge, INSIDE deeper in,
    FIRST_CORNER − k in the free cell just off corner k, and otherwise FREE.
    """

    cells: np.ndarray  # int32 (H, W)
    walls: np.ndarray  # complex (n, 2): a point on each, and its unit normal, which points out
    corners: np.ndarray  # complex (m, 3): where each is, and the directions of its two faces


def find_outlines(blocked: np.ndarray) -> Outlines:
    """Fit straight walls to the edges of a bool (H, W) mask, and find its outward corners."""
    padded = np.pad(blocked, 2)
    cells = np.where(padded, np.int32(INSIDE), np.int32(FREE))
    most = np.count_nonzero(np.diff(padded, axis=0)) + np.count_nonzero(np.diff(padded, axis=1))
    walls, corners = np.empty((most, 2), complex), np.empty((most, 3), complex)
    sides, points = np.empty((most + 1, 3), np.int64), np.empty(2 * most, complex)
    counts = _find(padded, np.zeros_like(padded), sides, points, Outlines(cells, walls, corners))
    return Outlines(cells[2:-2, 2:-2].copy(), walls[: counts[0]], corners[: counts[1]])


@kernel
def _find(
    blocked: np.ndarray, is_seen: np.ndarray, sides: np.ndarray, points: np.ndarray, found: Outlines
) -> tuple[int, int]:
    """Walk round each building and fill in `found`. Return the counts of walls and of corners."""
    cells, walls, corners = found
    wall_count = corner_count = 0
    for row in range(1, blocked.shape[0]):
        for col in range(blocked.shape[1]):
            if not blocked[row, col] or blocked[row - 1, col] or is_seen[row, col]:
                continue
            count = _walk_round(blocked, row, col, is_seen, sides, points)
            start = first = _farthest(points, 0, count, points[0], 0j)[0]
            first_wall = wall_count
            while start < first + count:
                end = _end_of_wall(points, start, first + count)
                walls[wall_count, 0], walls[wall_count, 1] = _fitted(points, start, end)
                for index in range(start, end):
                    r, c, way = sides[index % count]
                    cells[r, c] = wall_count
                    if cells[r - ROWS[way], c - COLS[way]] == INSIDE:
                        cells[r - ROWS[way], c - COLS[way]] = wall_count
                corners[corner_count + wall_count - first_wall, 0] = points[start]
                start, wall_count = end, wall_count + 1
            corner_count = _keep_corners(walls[first_wall:wall_count], corners, corner_count, cells)
    return wall_count, corner_count


@kernel
def _walk_round(
    blocked: np.ndarray,
    row: int,
    col: int,
    is_seen: np.ndarray,
    sides: np.ndarray,
    points: np.ndarray,
) -> int:
    """List the cells' open sides clockwise from this northern one, and their middles twice over."""
    r, c, way, count = row, col, 0, 0
    while count == 0 or (r, c, way) != (row, col, 0):
        is_seen[r, c] |= way == 0
        sides[count, 0], sides[count, 1], sides[count, 2] = r, c, way
        points[count] = complex(c + COLS[way] / 2 - 2, r + ROWS[way] / 2 - 2)  # less the padding
        count, ahead = count + 1, (way + 1) % 4
        next_r, next_c = r + ROWS[ahead], c + COLS[ahead]
        if blocked[next_r + ROWS[way], next_c + COLS[way]]:
            r, c, way = next_r + ROWS[way], next_c + COLS[way], (way + 3) % 4
        elif blocked[next_r, next_c]:
            r, c = next_r, next_c
        else:
            way = ahead
    for index in range(count):
        points[count + index] = points[index]
    return count


@kernel
def _end_of_wall(points: np.ndarray, start: int, end: int) -> int:
    """As Douglas and Peucker do: cut at the point farthest from the chord until none is far."""
    while True:
        index, distance = _farthest(points, start, end, points[start], points[end] - points[start])
        if distance <= TOLERANCE:
            return end
        end = index


@kernel
def _farthest(
    points: np.ndarray, start: int, end: int, origin: complex, chord: complex
) -> tuple[int, float]:
    """From the segment that runs from `origin` along `chord`."""
    found, most, scale = start, 0.0, 1 / max(chord.real**2 + chord.imag**2, 1e-9)
    for index in range(start, end):
        offset = points[index] - origin
        offset -= chord * min(max((offset * chord.conjugate()).real * scale, 0.0), 1.0)
        square = offset.real**2 + offset.imag**2
        if square > most:
            found, most = index, square
    return found, math.sqrt(most)


@kernel
def _fitted(points: np.ndarray, start: int, end: int) -> tuple[complex, complex]:
    """The middle and normal of the line of least squares. Its ends may be its neighbours'."""
    trim = int(end - start > 3)
    middle, moment, count = 0j, 0j, end - start + 1 - 2 * trim
    for index in range(start + trim, end + 1 - trim):
        middle += points[index] / count
    for index in range(start + trim, end + 1 - trim):
        moment += (points[index] - middle) * (points[index] - middle)
    along = cmath.rect(1.0, cmath.phase(moment) / 2)
    is_forwards = ((points[end] - points[start]) * along.conjugate()).real > 0
    return middle, along * (-1j if is_forwards else 1j)


@kernel
def _keep_corners(walls: np.ndarray, corners: np.ndarray, count: int, cells: np.ndarray) -> int:
    """Of one outline's vertices, which wait in `corners` from `count` on, those that stick out."""
    first = count
    for index in range(len(walls)):
        point, before, after = corners[first + index, 0], walls[index - 1, 1], walls[index, 1]
        if cmath.phase(after * before.conjugate()) < LEAST_TURN_RAD:
            continue
        outwards = (before + after) / abs(before + after + 1e-9)
        for reach in (0.7, 1.4):
            off = point + reach * outwards
            r, c = round(off.imag) + 2, round(off.real) + 2
            if 2 <= r < cells.shape[0] - 2 and 2 <= c < cells.shape[1] - 2 and cells[r, c] == FREE:
                cells[r, c] = FIRST_CORNER - count
                corners[count, 0] = point + 0.4 * outwards
                corners[count, 1], corners[count, 2] = -1j * before, 1j * after
                count += 1
                break
    return count
