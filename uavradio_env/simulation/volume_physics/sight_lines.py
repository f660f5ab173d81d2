"""What stands between a transmitter and each cell of a volume, along a fan of roof profiles."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.simulation.antennas import gain_at

RAYS_PER_CELL = 4  # of the grid's longer side
# A profile's steps, in cells, grow with the distance, since a near edge shades the most.
FIRST_STEP, STEP_GROWTH = 0.25, 0.06
TICKS_PER_CELL = np.float32(2**18)  # the largest grid's diagonal still fits an int32
FAR = 1e6


class Geometry(NamedTuple):
    """A transmitter in a city: the checked arguments of the model of volumes."""

    heights_m: np.ndarray  # float32 (H, W): the highest roof in each cell
    altitudes_m: np.ndarray  # (L,): the layers
    cell_m: float
    transmitter: tuple[float, float, float]  # row, col and metres above the ground
    pattern: np.ndarray  # the antenna's, as `SectorAntenna.pattern` gives it


class SightLines(NamedTuple):
    """float32 (H, W, L) grids. The first three are 0 in line of sight."""

    over_roof_m: np.ndarray  # how much longer the path is over the edge that hides most
    round_corner_m: np.ndarray  # the same, by the nearest cell to one side that is in sight
    inside_m: np.ndarray  # the length of the straight line inside buildings
    antenna: np.ndarray  # its linear gain along the path


def sight_lines(geometry: Geometry) -> SightLines:
    """Follow the roofs along each bearing from the transmitter, and measure what they hide."""
    (rows, cols), layers = geometry.heights_m.shape, len(geometry.altitudes_m)
    row, col, _ = geometry.transmitter
    rays = RAYS_PER_CELL * max(rows, cols, 16)
    north = np.float32(row) - np.arange(rows, dtype=np.float32)[:, None]
    bearings = np.arctan2(np.arange(cols, dtype=np.float32) - np.float32(col), north)
    ray_of_cell = (bearings * (rays / (2 * math.pi)) + (rays + 0.5)).astype(np.int32) % rays
    marks = _marks(math.ceil(math.hypot(rows, cols)))
    found = np.zeros((4, rows, cols, layers), np.float32)
    first_cell, profile = np.full(rays, -1, np.int32), np.empty((3, len(marks[0])), np.float32)
    _follow_rays(geometry, marks, ray_of_cell, first_cell, profile, found)
    # The way round lies across the ray: along a row if that runs north, and else along a column.
    northward = np.repeat(np.cos(bearings) ** 2, layers, axis=1)
    along_row = (found[2] > 0).reshape(rows, -1) * np.float32(FAR)
    _widen_corners(along_row, along_row.copy(), northward, layers, found[1].reshape(rows, -1))
    return SightLines(*found)


@lru_cache(maxsize=8)
def _marks(reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distances in cells at which a profile is read, and the step from each.

    Also, for each multiple of FIRST_STEP, how many lie at least half a cell short of it.
    """
    marks = [0.5]
    while marks[-1] <= reach + 1:
        marks.append(marks[-1] + min(max(marks[-1] * STEP_GROWTH, FIRST_STEP), 1.0))
    within = np.searchsorted(marks, np.arange(0, reach + 1, FIRST_STEP) - 0.5)
    return np.array(marks[:-1], np.float32), np.diff(marks).astype(np.float32), within


@in_place
def _follow_rays(
    geometry: Geometry,
    profile_marks: tuple[np.ndarray, np.ndarray, np.ndarray],
    links: np.ndarray,
    first_cell: np.ndarray,
    profile: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill in the four grids of `found`, ray by ray. `profile_marks` is what `_marks` gives.

    `links` holds each cell's ray, and becomes for each ray a linked list of row << 16 | col.
    """
    for r in range(links.shape[0]):
        for c in range(links.shape[1]):
            ray = links[r, c]
            links[r, c], first_cell[ray] = first_cell[ray], r << 16 | c
    heights_m, altitudes_m, cell_m, (row, col, height_m), pattern = geometry
    marks, steps, marks_within = profile_marks
    slopes, horizons, edges = profile[0], profile[1], profile[2]
    for ray in range(len(first_cell)):
        turn, cell = ray / len(first_cell), first_cell[ray]
        south, east = -math.cos(2 * math.pi * turn), math.sin(2 * math.pi * turn)
        known, horizon, edge = 0, np.float32(-FAR), np.float32(0)
        while cell >= 0:
            r, c = cell >> 16, cell & 0xFFFF
            cell = links[r, c]
            distance = max(math.sqrt((r - row) ** 2 + (c - col) ** 2), FIRST_STEP)
            count = marks_within[int(distance / FIRST_STEP)]
            for k in range(known, count):
                y, x = row + south * marks[k], col + east * marks[k]
                slopes[k] = (_roof_m(heights_m, y, x, steps[k]) - height_m) / (marks[k] * cell_m)
                if slopes[k] > horizon:
                    horizon, edge = slopes[k], marks[k]
                horizons[k], edges[k] = horizon, edge
            known = max(known, count)
            highest: Any = horizons[count - 1] if count else np.float32(-FAR)
            per_m = 1 / (distance * cell_m)
            for layer in range(len(altitudes_m)):
                slope: Any = np.float32((altitudes_m[layer] - height_m) * per_m)
                found[3, r, c, layer] = gain_at(pattern, turn, max(slope, highest))
                if slope < highest:
                    # A bend by θ at the transmitter lengthens the path by θ² d d₁ / 2 (d − d₁).
                    lever = edges[count - 1] / (2 * (distance - edges[count - 1]))
                    bend = (highest - slope) ** 2 / ((1 + highest**2) * (1 + slope**2))
                    found[0, r, c, layer] = bend * distance * cell_m * lever
                    found[1, r, c, layer] = lever * cell_m / distance
                    found[2, r, c, layer] = _length_above(slopes, steps, count, slope) * cell_m


@inlined
def _roof_m(heights_m: np.ndarray, row: float, col: float, step: float) -> float:
    """A cell holds its highest roof, so walls stand somewhat inside it.

    They are moved in only so far that no step passes through a wall one cell thick.
    """
    inset, last_row, last_col = (1 - step) / 2, heights_m.shape[0] - 1, heights_m.shape[1] - 1
    north = min(max(int(row + 0.5 - inset), 0), last_row)
    west = min(max(int(col + 0.5 - inset), 0), last_col)
    if inset == 0:
        return heights_m[north, west]
    south = min(max(int(row + 0.5 + inset), 0), last_row)
    east = min(max(int(col + 0.5 + inset), 0), last_col)
    northern = min(heights_m[north, west], heights_m[north, east])
    return min(northern, heights_m[south, west], heights_m[south, east])


@in_place
def _length_above(slopes: np.ndarray, steps: np.ndarray, count: int, slope: float) -> float:
    """Whole numbers sum to the same in any order, so the compiler may vectorise the loop."""
    ticks = np.int32(0)
    for k in range(count):
        step = np.int32(steps[k] * TICKS_PER_CELL + np.float32(0.5))
        ticks = np.int32(ticks + step * (slopes[k] > slope))
    return float(ticks / TICKS_PER_CELL)


@in_place
def _widen_corners(
    along_row: np.ndarray,
    along_col: np.ndarray,
    northward: np.ndarray,
    layers: int,
    round_corner_m: np.ndarray,
) -> None:
    """Multiply by the squared cells sideways to the nearest in sight. All grids are (H, W × L).

    The first two are 0 in sight and FAR elsewhere, and become distances from a 0.
    """
    one, (rows, length) = np.float32(1), along_row.shape
    for start, stop, way in ((1, rows, 1), (rows - 2, -1, -1)):
        for r in range(start, stop, way):
            line, before = along_col[r], along_col[r - way]
            for k in range(length):
                line[k] = min(line[k], before[k] + one)
    for r in range(rows):
        line, other, share, result = along_row[r], along_col[r], northward[r], round_corner_m[r]
        for k in range(layers, length):
            line[k] = min(line[k], line[k - layers] + one)
        for k in range(length - layers - 1, -1, -1):
            line[k] = min(line[k], line[k + layers] + one)
        for k in range(length):
            row, col = max(line[k], one), max(other[k], one)
            result[k] /= share[k] / (row * row) + (one - share[k]) / (col * col)
