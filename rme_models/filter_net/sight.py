"""Lines of sight between squares, over buildings that are drawn FINE times finer than the squares.

Half of a table's error comes from the edges of its shadows, and rays cost far less than the search
round the buildings does. So the rays alone go over the finer grid.
"""

from typing import Any

import numpy as np

from uavradio_env.compiled.jit import in_place, kernel
from uavradio_env.simulation.map_physics.dominant_path import WallDistances

FINE = 4
MARGIN = 4  # free cells at each end of a line of the mask, for the rays that leave the map
# The squared distance of each square's cells from its middle, with a little noise to break the ties
OFF_MIDDLE = np.random.default_rng(0).random((256 // FINE, 256 // FINE, FINE**2), np.float32)
OFF_MIDDLE += np.square(np.indices((FINE, FINE)) - (FINE - 1) / 2).sum(0).ravel()


class Sight:
    """From a (FINE × rows, FINE × cols) mask of the buildings, at most 256 cells a side."""

    def __init__(self, blocked: np.ndarray) -> None:
        padded = (np.pad(one, [(0, 0), (MARGIN, MARGIN)]) for one in (blocked, blocked.T))
        self._masks = tuple(np.ascontiguousarray(one, np.uint8) for one in padded)
        # A square is stood for by the free cell nearest to its middle, away from a wall if it can.
        free = np.pad(~blocked, 1, "edge")
        is_clear = free[:-2, 1:-1] & free[2:, 1:-1] & free[1:-1, :-2] & free[1:-1, 2:]
        rows, cols = np.floor_divide(blocked.shape, FINE)
        badness = (blocked.view(np.uint8) + (blocked | ~is_clear)).reshape(rows, FINE, cols, FINE)
        cells = np.ascontiguousarray(badness.swapaxes(1, 2)).reshape(rows, cols, -1)
        best = (np.float32(10) * cells + OFF_MIDDLE[:rows, :cols]).argmin(2)
        self._points = (FINE * np.indices((rows, cols)) + divmod(best, FINE)).astype(np.uint8)

    def walls_from(self, row: int, col: int) -> WallDistances:
        """Where the way from this square to each other one meets walls, in squares."""
        return _walls_from(self._masks, self._points, row, col)


@kernel
def _walls_from(
    masks: tuple[np.ndarray, ...], points: np.ndarray, row: int, col: int
) -> WallDistances:
    """Cast a fan of rays up, down, left and right. Each square goes by the nearest ray."""
    source: Any = np.int64(points[0, row, col]), np.int64(points[1, row, col])
    side = max(len(masks[0]), len(masks[1]))
    first, last = np.zeros((4, side + 1), np.uint8), np.empty((4, side, side + 1), np.uint8)
    halves = np.empty(4, np.float32)
    for fan in range(4):
        axis, sign = fan // 2, 2 * (fan % 2) - 1
        line, start = source[axis], source[1 - axis]
        halves[fan] = _cast_fan(masks[axis], line, start, sign, first[fan], last[fan])

    first_wall = np.zeros(points.shape[1:], np.float32)
    last_wall = np.zeros(points.shape[1:], np.float32)
    for r in range(points.shape[1]):
        for c in range(points.shape[2]):
            down, right = points[0, r, c] - source[0], points[1, r, c] - source[1]
            is_level = abs(right) > abs(down)
            along, across = (right, down) if is_level else (down, right)
            way, step = np.uint32(2 * is_level + (along > 0)), np.uint32(abs(along))
            slope = np.float32(across) / np.float32(max(abs(along), 1))
            ray = np.uint32(halves[way] * (slope + np.float32(1)) + np.float32(0.5))
            stride = np.sqrt(np.float32(1) + slope * slope) * np.float32(1 / FINE)
            if last[way, step, ray]:
                first_wall[r, c] = (first[way, ray] - 0.5) * stride
                last_wall[r, c] = (last[way, step, ray] + 0.5) * stride
    return first_wall, last_wall


@in_place
def _cast_fan(
    mask: np.ndarray, row: int, start: int, sign: int, first: np.ndarray, last: np.ndarray
) -> int:
    """Note the step at which each ray first meets a wall, and after each step, at which it last
    did. Return the number of rays on each side of the middle one.
    """
    steps, width = row + 1 if sign < 0 else len(mask) - row, mask.shape[1] - 2 * MARGIN
    half = max(steps // 2, 1)
    for ray in range(2 * half + 1):
        last[0, ray] = 0
    for step in range(1, steps):
        low = max(half - start * half // step - 1, 0)  # the others have left the map
        high = min(half + (width - 1 - start) * half // step + 2, 2 * half + 1)
        line, hits, before = mask[row + sign * step], last[step, low:high], last[step - 1, low:high]
        apart = (step << 16) // half  # places count 65,536ths of a cell
        place, firsts = ((start + MARGIN) << 16) + 2**15 + (low - half) * apart, first[low:high]
        for ray in range(len(hits)):
            hits[ray] = line[np.uint32((place + ray * apart) >> 16)]
        for ray in range(len(hits)):
            hit, earlier = np.uint8(hits[ray] * np.uint8(step)), before[ray]
            hits[ray] = max(hit, earlier)
            firsts[ray] |= hit * (earlier == 0)
    return half
