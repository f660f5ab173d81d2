"""The any-angle path of least loss round the buildings, from one transmitter to every cell.

This is Dijkstra's search over cells, in which each cell remembers its path's last corner, as
Theta* does. Losses are in grey levels, so a bucket queue replaces the heap.
"""

import math

import numpy as np

from uavradio_env.compiled.fast_math import angle, decades
from uavradio_env.compiled.jit import inlined, kernel

LEVEL_AT_ONE_METRE = 257.64
LOSS_PER_DECADE = 74.12
LOSS_PER_RADIAN = 22.44
LOSS_PER_TURN = 4.39
FULL_TURN_RAD = 0.1  # a smaller bend counts as that fraction of a turn

BUCKETS_PER_LEVEL = 16
BUCKETS = 258 * BUCKETS_PER_LEVEL
CLOSED = -2
AROUND_ROW, AROUND_COL = np.array([(0, 0, -1, 1, -1, -1, 1, 1), (-1, 1, 0, 0, -1, 1, -1, 1)])

# Columns of the table of corners. The heading is that of the path as it arrives.
ROW, COL, LENGTH, BEND_LOSS, HEADING_ROW, HEADING_COL = range(6)


@kernel
def ground_levels(
    blocked: np.ndarray, in_sight: np.ndarray, row: int, col: int, cell_m: float
) -> np.ndarray:
    """Grey levels of the cells that are out of sight; 0 where no path is audible."""
    height, width = blocked.shape[0] + 2, blocked.shape[1] + 2  # a border spares bounds checks
    clearance = clearance_of(blocked)
    loss = np.full(height * width, LEVEL_AT_ONE_METRE, np.float32)
    corner_of = np.zeros(height * width, np.int32)
    # The corner that a cell last heard from: most of its neighbours would offer the same again.
    tried = np.full(height * width, CLOSED, np.int32)
    corners = np.empty((height * width, 6), np.float32)
    corners[0] = 0
    corners[0, ROW], corners[0, COL] = row + 1, col + 1
    corner_count = 1
    bucket_head = np.full(BUCKETS, -1, np.int32)
    queue = np.empty((17 * height * width, 2), np.int32)  # (cell, next entry); mostly untouched
    queued = 0
    around = AROUND_ROW * width + AROUND_COL

    for r in range(1, height - 1):
        for c in range(1, width - 1):
            if not blocked[r - 1, c - 1] and not in_sight[r - 1, c - 1]:
                tried[r * width + c] = -1
    for r in range(1, height - 1):
        for c in range(1, width - 1):
            cell = r * width + c
            if in_sight[r - 1, c - 1] and (
                max(tried[cell - 1], tried[cell + 1], tried[cell - width], tried[cell + width])
                != CLOSED
            ):
                loss[cell] = _loss_via(corners, 0, r, c, cell_m)
                bucket = min(int(loss[cell] * BUCKETS_PER_LEVEL), BUCKETS - 1)
                queue[queued, 0], queue[queued, 1] = cell, bucket_head[bucket]
                bucket_head[bucket] = queued
                queued += 1

    for bucket in range(BUCKETS):
        while bucket_head[bucket] >= 0:
            cell = queue[bucket_head[bucket], 0]
            bucket_head[bucket] = queue[bucket_head[bucket], 1]
            corner = corner_of[cell]
            if tried[cell] == CLOSED and corner != 0:
                continue
            tried[cell] = CLOSED
            r, c = cell // width, cell % width
            own_corner = -1
            for k in range(8):
                other = np.uintp(cell + around[k])  # an unsigned index skips a test for negatives
                if tried[other] == CLOSED or tried[other] == corner:
                    continue
                other_r, other_c = r + AROUND_ROW[k], c + AROUND_COL[k]
                if k >= 4 and not (clearance[r, other_c] or clearance[other_r, c]):
                    continue
                via = corner
                offer = _loss_via(corners, via, other_r, other_c, cell_m)
                if offer >= loss[other]:
                    tried[other] = corner
                    continue
                if corner == 0 or not _sees(clearance, corner_of, corners, via, other_r, other_c):
                    if own_corner < 0:
                        own_corner = corner_count
                        corner_count += 1
                        _add_corner(corners, own_corner, corner, r, c)
                    via = own_corner
                    offer = _loss_via(corners, via, other_r, other_c, cell_m)
                    if offer >= loss[other]:
                        continue
                loss[other], corner_of[other], tried[other] = offer, via, via
                later = max(int(offer * BUCKETS_PER_LEVEL), bucket)
                queue[queued, 0], queue[queued, 1] = other, bucket_head[later]
                bucket_head[later] = queued
                queued += 1

    return np.float32(LEVEL_AT_ONE_METRE) - loss.reshape(height, width)[1:-1, 1:-1]


@inlined
def _bend_loss(corners: np.ndarray, corner: int, down: float, right: float) -> float:
    """What a path has lost to bends once it leaves this corner in the direction given."""
    if corner == 0:
        return 0.0
    heading_row, heading_col = corners[corner, HEADING_ROW], corners[corner, HEADING_COL]
    bend = angle(
        abs(heading_row * right - heading_col * down), heading_row * down + heading_col * right
    )
    turn = min(bend * (1 / FULL_TURN_RAD), 1.0)
    return corners[corner, BEND_LOSS] + LOSS_PER_RADIAN * bend + LOSS_PER_TURN * turn


@inlined
def _loss_via(corners: np.ndarray, corner: int, row: int, col: int, cell_m: float) -> float:
    down, right = row - corners[corner, ROW], col - corners[corner, COL]
    length_m = (corners[corner, LENGTH] + math.sqrt(down * down + right * right)) * cell_m
    return LOSS_PER_DECADE * decades(length_m) + _bend_loss(corners, corner, down, right)


@inlined
def _add_corner(corners: np.ndarray, new: int, previous: int, row: int, col: int) -> None:
    down, right = row - corners[previous, ROW], col - corners[previous, COL]
    corners[new, ROW], corners[new, COL] = row, col
    corners[new, LENGTH] = corners[previous, LENGTH] + math.sqrt(down * down + right * right)
    corners[new, BEND_LOSS] = _bend_loss(corners, previous, down, right)
    corners[new, HEADING_ROW], corners[new, HEADING_COL] = down, right


@inlined
def _sees(
    clearance: np.ndarray,
    corner_of: np.ndarray,
    corners: np.ndarray,
    corner: int,
    row: int,
    col: int,
) -> bool:
    """Walk the line to the corner, jumping as far as each cell's clearance allows."""
    down, right = corners[corner, ROW] - row, corners[corner, COL] - col
    # The line passes between two neighbours. If both see the corner, no building fits in between.
    width = clearance.shape[1]
    row_step, col_step = (int(down > 0) - int(down < 0)) * width, int(right > 0) - int(right < 0)
    cell, straight = row * width + col, row_step if abs(down) > abs(right) else col_step
    if corner_of[cell + straight] == corner and corner_of[cell + row_step + col_step] == corner:
        return True
    steps = max(abs(down), abs(right))
    down, right = down / steps, right / steps
    step = int(clearance[row, col])
    while step < steps:
        jump = clearance[int(row + 0.5 + down * step), int(col + 0.5 + right * step)]
        if jump == 0:
            return False
        step += jump
    return True


@kernel
def clearance_of(blocked: np.ndarray) -> np.ndarray:
    """The chessboard distance to the nearest building, on the grid with its border."""
    height, width = blocked.shape
    clearance = np.full((height + 2, width + 2), 254, np.uint8)
    for r in range(1, height + 1):
        for c in range(1, width + 1):
            above = min(clearance[r - 1, c - 1], clearance[r - 1, c], clearance[r - 1, c + 1])
            nearest = min(above, clearance[r, c - 1], 253) + 1
            clearance[r, c] = 0 if blocked[r - 1, c - 1] else nearest
    for r in range(height, 0, -1):
        for c in range(width, 0, -1):
            below = min(clearance[r + 1, c - 1], clearance[r + 1, c], clearance[r + 1, c + 1])
            clearance[r, c] = min(clearance[r, c], min(below, clearance[r, c + 1]) + 1)
    return clearance
