"""The any-angle path of least loss round the buildings, from one transmitter to every cell.

This is Dijkstra's search over cells, in which each cell remembers its path's last corner, as
Theta* does. Losses are in grey levels, so a bucket queue replaces the heap.
"""

import math
from typing import Any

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
LARGE_MAP = 300**2  # from so many cells, jumping along a line of sight is quicker than stepping
AROUND_ROW, AROUND_COL = np.array([(0, 0, -1, 1, -1, -1, 1, 1), (-1, 1, 0, 0, -1, 1, -1, 1)])
LOWEST_BIT = np.array([(byte ^ (byte - 1)).bit_length() - 1 for byte in range(256)], np.uint8)

# The path to a cell as it arrives there. Any cell may become the corner of a longer path.
PATH = np.dtype(
    [(name, np.int32) for name in ("row", "col")]
    + [(name, np.float32) for name in ("length", "bend_loss", "heading_row", "heading_col")],
    align=True,
)
TRANSMITTER = 0  # its path is kept in a cell of the border

unsigned: Any = np.uintp  # such an index spares the test for a negative one


@kernel
def ground_levels(
    blocked: np.ndarray, first_wall: np.ndarray, row: int, col: int, cell_m: float
) -> np.ndarray:
    """Grey levels of the free cells that are out of sight, where `first_wall` is not 0.

    They are 0 where no path is audible.
    """
    rows, cols = blocked.shape
    width = cols + 2  # a border spares bounds checks
    cells = (rows + 2) * width
    clearance = clearance_of(blocked).ravel() if cells > LARGE_MAP else np.full(cells, 1, np.uint8)
    loss = np.full(cells, LEVEL_AT_ONE_METRE, np.float32)
    corner_of = np.zeros(cells, np.uint32)
    # The corner that a cell last heard from: most of its neighbours would offer the same again.
    tried = np.full(cells, CLOSED, np.int32)
    paths = np.empty(cells, PATH)
    origin = paths[TRANSMITTER]
    origin.row, origin.col = row + 1, col + 1
    origin.length = origin.bend_loss = origin.heading_row = origin.heading_col = 0
    bucket_head = np.zeros(BUCKETS, np.uint32)
    queue = np.empty((9 * cells, 2), np.uint32)  # (cell, next entry); mostly untouched
    queued = 1  # entry 0 ends a bucket

    for r in range(rows):
        for c in range(cols):
            cell = unsigned((r + 1) * width + c + 1)
            clearance[cell] *= not blocked[r, c]
            tried[cell] = CLOSED if blocked[r, c] | (first_wall[r, c] == 0) else -1
    for r in range(rows):
        for c in range(cols):
            cell = (r + 1) * width + c + 1
            beside = max(tried[unsigned(cell - 1)], tried[unsigned(cell + 1)])
            beside = max(beside, tried[unsigned(cell - width)], tried[unsigned(cell + width)])
            if (
                (beside != CLOSED) & (first_wall[r, c] == 0) & (not blocked[r, c])
            ):  # a shadow's edge
                path = paths[cell]
                path.row, path.col = r + 1, c + 1
                loss[cell], path.length, path.bend_loss = _continued(origin, r + 1, c + 1, cell_m)
                bucket = min(int(loss[cell] * BUCKETS_PER_LEVEL), BUCKETS - 1)
                queued = _push(queue, queued, bucket_head, bucket, cell)

    for bucket in range(BUCKETS):
        while bucket_head[bucket]:
            cell = queue[bucket_head[bucket], 0]
            bucket_head[bucket] = queue[bucket_head[bucket], 1]
            corner = corner_of[cell]
            if tried[cell] == CLOSED and corner != TRANSMITTER:
                continue
            tried[cell] = CLOSED
            own, before = paths[cell], paths[corner]
            own.heading_row, own.heading_col = own.row - before.row, own.col - before.col
            ways = (
                0  # a bit for each neighbour, since a branch for each would often be mispredicted
            )
            for way in range(8):
                heard = tried[unsigned(cell + AROUND_ROW[way] * width + AROUND_COL[way])]
                ways += ((heard != CLOSED) & (heard != corner)) << way
            while ways:
                way = LOWEST_BIT[ways]
                ways &= ways - 1
                down, right = AROUND_ROW[way], AROUND_COL[way]
                if (
                    clearance[unsigned(cell + down * width)] | clearance[unsigned(cell + right)]
                    == 0
                ):
                    continue
                other = unsigned(cell + down * width + right)
                r, c = own.row + down, own.col + right
                via = corner
                offer, length, bend_loss = _continued(before, r, c, cell_m)
                if offer >= loss[other]:
                    tried[other] = corner
                    continue
                if corner == TRANSMITTER or not _sees(
                    clearance, corner_of, width, corner, before, r, c
                ):
                    via = cell
                    offer, length, bend_loss = _continued(own, r, c, cell_m)
                    if offer >= loss[other]:
                        continue
                loss[other], corner_of[other], tried[other] = offer, via, via
                path = paths[other]
                path.row, path.col, path.length, path.bend_loss = r, c, length, bend_loss
                later = max(int(offer * BUCKETS_PER_LEVEL), bucket)
                queued = _push(queue, queued, bucket_head, later, other)

    levels = np.empty((rows, cols), np.float32)
    for r in range(rows):
        for c in range(cols):
            levels[r, c] = np.float32(LEVEL_AT_ONE_METRE) - loss[unsigned((r + 1) * width + c + 1)]
    return levels


@inlined
def _push(queue: np.ndarray, queued: int, bucket_head: np.ndarray, bucket: int, cell: int) -> int:
    """Put a cell at the head of a bucket, and give the new count of entries."""
    queue[unsigned(queued), 0] = cell
    queue[unsigned(queued), 1] = bucket_head[unsigned(bucket)]
    bucket_head[unsigned(bucket)] = queued
    return queued + 1


@inlined
def _continued(path: Any, row: int, col: int, cell_m: float) -> tuple[float, float, float]:
    """The loss, the length in cells and the loss to bends of a path that goes on to this cell."""
    down, right = row - path.row, col - path.col
    length = path.length + math.sqrt(down * down + right * right)
    length_loss = LOSS_PER_DECADE * decades(length * cell_m)
    across = abs(path.heading_row * right - path.heading_col * down)
    bend = angle(across, path.heading_row * down + path.heading_col * right)
    turn = min(bend * (1 / FULL_TURN_RAD), 1.0)
    bend_loss = path.bend_loss + LOSS_PER_RADIAN * bend + LOSS_PER_TURN * turn
    return length_loss + bend_loss, length, bend_loss


@inlined
def _sees(
    clearance: np.ndarray,
    corner_of: np.ndarray,
    width: int,
    corner: int,
    path: Any,
    row: int,
    col: int,
) -> bool:
    """Whether no building stands between a cell and a corner, whose path is given."""
    down, right = path.row - row, path.col - col
    row_step, col_step = np.sign(down) * width, np.sign(right)
    is_steep = abs(down) > abs(right)
    cell, straight = row * width + col, row_step if is_steep else col_step
    # The line passes between two neighbours. If both see the corner, no building fits in between.
    ahead = corner_of[unsigned(cell + straight)]
    aslant = corner_of[unsigned(cell + row_step + col_step)]
    if (ahead ^ corner) | (aslant ^ corner) == 0:
        return True
    steps = max(abs(down), abs(right))
    slope = (right if is_steep else down) / steps
    start, sideways = (col, 1) if is_steep else (row, width)
    edge = cell - start * sideways
    near, far = 1, steps - 1  # from both ends, where a wall is likeliest
    while near <= far:
        near_cell = edge + straight * near + sideways * int(start + 0.5 + slope * near)
        far_cell = edge + straight * far + sideways * int(start + 0.5 + slope * far)
        near_jump, far_jump = clearance[unsigned(near_cell)], clearance[unsigned(far_cell)]
        if near_jump * far_jump == 0:
            return False
        # A constant step need not wait for the cell that was just read.
        near += near_jump if len(clearance) > LARGE_MAP else 1
        far -= far_jump if len(clearance) > LARGE_MAP else 1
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
