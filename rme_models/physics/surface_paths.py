"""A second propagation model: the path of least loss over the surface of the ground and the roofs.

It has the losses of `ground_paths`, with lengths and bends in three dimensions. Each cell, on the
ground or on a roof, keeps one path. So a path may cross one roof and go round the next building,
and one that loses to another in the gap between two buildings never reaches the second roof.
RadioMapSeer's deep shadows show both. The model is not reciprocal, so it cannot search for a
transmitter: it only judges those that were found.
"""

import math

import numpy as np

from uavradio_env.compiled.fast_math import angle, decades
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.simulation.map_physics.dominant_path import ROOF_ABOVE_ANTENNA_M
from uavradio_env.simulation.map_physics.ground_paths import (
    AROUND_COL,
    AROUND_ROW,
    BUCKETS_PER_LEVEL,
    FULL_TURN_RAD,
    LEVEL_AT_ONE_METRE,
    LOSS_PER_DECADE,
    LOSS_PER_RADIAN,
    LOSS_PER_TURN,
    clearance_of,
)

MOST_LOSS = 280  # more than is audible, since a path gains as its descent from a roof flattens
VISITS = 3  # for the same reason, a cell may be offered a better path after its turn
# Columns of the table of corners, in metres. The heading is that of the path as it arrives.
ROW, COL, HEIGHT, LENGTH, BEND_LOSS, HEADING_ROW, HEADING_COL, HEADING_UP = range(8)


@kernel
def surface_levels(blocked: np.ndarray, in_sight: np.ndarray, row: int, col: int) -> np.ndarray:
    """Grey levels of the cells that are out of sight, on a grid of 1 m. They may be negative."""
    height, width = blocked.shape[0] + 2, blocked.shape[1] + 2  # a border spares bounds checks
    clearance, cells = clearance_of(blocked), height * width
    loss, corner_of = np.full(cells, MOST_LOSS, np.float32), np.zeros(cells, np.int32)
    visits, is_due = np.full(cells, VISITS, np.int8), np.zeros(cells, np.bool_)
    tried = np.full(cells, -1, np.int32)  # the corner that a cell last heard from
    corners, corner_count = np.empty((VISITS * cells, 8), np.float32), 1
    corners[0] = 0
    corners[0, ROW], corners[0, COL] = row + 1, col + 1
    bucket_head = np.full(MOST_LOSS * BUCKETS_PER_LEVEL + 1, -1, np.int32)
    queue, queued = np.empty((8 * VISITS * cells, 2), np.int32), 0  # (cell, next entry)
    around = AROUND_ROW * width + AROUND_COL

    for r in range(1, height - 1):
        for c in range(1, width - 1):
            visits[r * width + c] = VISITS * in_sight[r - 1, c - 1]
    for r in range(1, height - 1):
        for c in range(1, width - 1):
            cell = r * width + c
            beside = visits[cell - 1], visits[cell + 1], visits[cell - width], visits[cell + width]
            if visits[cell] and min(beside) == 0:
                bucket = int(min(_loss_via(corners, 0, r, c, 0.0), MOST_LOSS) * BUCKETS_PER_LEVEL)
                queue[queued, 0], queue[queued, 1] = cell, bucket_head[bucket]
                bucket_head[bucket], is_due[cell] = queued, True
                queued += 1

    for bucket in range(len(bucket_head)):
        while bucket_head[bucket] >= 0:
            cell = queue[bucket_head[bucket], 0]
            bucket_head[bucket] = queue[bucket_head[bucket], 1]
            if not is_due[cell]:
                continue
            is_due[cell] = False
            visits[cell] += 1
            r, c, corner, own_corner = cell // width, cell % width, corner_of[cell], -1
            up = 0.0 if clearance[r, c] else ROOF_ABOVE_ANTENNA_M
            for k in range(8):
                other = np.uintp(cell + around[k])
                if tried[other] == corner or visits[other] >= VISITS:
                    continue
                other_r, other_c = r + AROUND_ROW[k], c + AROUND_COL[k]
                other_up = 0.0 if clearance[other_r, other_c] else ROOF_ABOVE_ANTENNA_M
                is_slit = not (clearance[r, other_c] or clearance[other_r, c])
                if k >= 4 and up + other_up == 0 and is_slit:
                    continue
                via = corner
                offer = _loss_via(corners, via, other_r, other_c, other_up)
                if offer >= loss[other]:
                    tried[other] = corner
                    continue
                is_hidden = corner == 0 and other_up == 0
                if is_hidden or not _sees(clearance, corner_of, corners, via, other_r, other_c):
                    if own_corner < 0:
                        own_corner = corner_count
                        corner_count += 1
                        _add_corner(corners, own_corner, corner, r, c, up)
                    via = own_corner
                    offer = _loss_via(corners, via, other_r, other_c, other_up)
                    if offer >= loss[other]:
                        continue
                loss[other], corner_of[other], tried[other], is_due[other] = offer, via, via, True
                later = max(int(offer * BUCKETS_PER_LEVEL), bucket)
                queue[queued, 0], queue[queued, 1] = other, bucket_head[later]
                bucket_head[later] = queued
                queued += 1

    return np.float32(LEVEL_AT_ONE_METRE) - loss.reshape(height, width)[1:-1, 1:-1]


@inlined
def _leg(
    corners: np.ndarray, corner: int, row: int, col: int, height: float
) -> tuple[float, float]:
    """The length of a path that goes on from this corner to a point, and its loss to bends."""
    down, right = row - corners[corner, ROW], col - corners[corner, COL]
    up, before = height - corners[corner, HEIGHT], corners[corner]
    squared = down * down + right * right + up * up
    along = before[HEADING_ROW] * down + before[HEADING_COL] * right + before[HEADING_UP] * up
    bend = angle(math.sqrt(max(squared - along * along, 0.0)), along) if corner else 0.0
    bend_loss = LOSS_PER_RADIAN * bend + LOSS_PER_TURN * min(bend * (1 / FULL_TURN_RAD), 1.0)
    return before[LENGTH] + math.sqrt(squared), before[BEND_LOSS] + bend_loss


@inlined
def _loss_via(corners: np.ndarray, corner: int, row: int, col: int, height: float) -> float:
    length_m, bend_loss = _leg(corners, corner, row, col, height)
    return LOSS_PER_DECADE * decades(length_m) + bend_loss


@inlined
def _add_corner(
    corners: np.ndarray, new: int, previous: int, row: int, col: int, height: float
) -> None:
    corners[new, ROW], corners[new, COL], corners[new, HEIGHT] = row, col, height
    corners[new, LENGTH], corners[new, BEND_LOSS] = _leg(corners, previous, row, col, height)
    step = max(corners[new, LENGTH] - corners[previous, LENGTH], 1.0)
    for axis in (ROW, COL, HEIGHT):
        corners[new, HEADING_ROW + axis] = (corners[new, axis] - corners[previous, axis]) / step


@inlined
def _sees(
    clearance: np.ndarray,
    corner_of: np.ndarray,
    corners: np.ndarray,
    corner: int,
    row: int,
    col: int,
) -> bool:
    """Roofs see each other. Any other line must be clear, but for a roof's outermost cells."""
    is_roof, from_roof = clearance[row, col] == 0, corners[corner, HEIGHT] > 0
    if is_roof and from_roof:
        return True
    down, right = corners[corner, ROW] - row, corners[corner, COL] - col
    if clearance[row, col] > 1:  # the line passes between two neighbours, which may both see it
        width = clearance.shape[1]
        row_step = (int(down > 0) - int(down < 0)) * width
        col_step = int(right > 0) - int(right < 0)
        cell, straight = row * width + col, row_step if abs(down) > abs(right) else col_step
        if corner_of[cell + straight] == corner == corner_of[cell + row_step + col_step]:
            return True
    steps = max(abs(down), abs(right), 1.0)
    down, right = down / steps, right / steps
    step = 2 if is_roof else int(clearance[row, col])
    while step < steps - from_roof:
        jump = clearance[int(row + 0.5 + down * step), int(col + 0.5 + right * step)]
        if jump == 0:
            return False
        step += jump
    return True
