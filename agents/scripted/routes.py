"""Routes round buildings. A route is an (n, 2) array of every cell flown through."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage

from uavradio_env.flight.actions import COL_STEP, ROW_STEP
from uavradio_env.flight.moves import can_move
from uavradio_env.jit import kernel


class Router:
    """Joins points by shortest ways, within the region that can be reached from `start`."""

    def __init__(self, blocked: np.ndarray, start: tuple[int, int]) -> None:
        regions, _ = ndimage.label(~blocked)
        self._blocked, self._start = blocked, start
        self.reachable = np.argwhere(regions == regions[start])

    def through(self, points: Iterable[Sequence[float]]) -> np.ndarray:
        """From the start through the reachable cell nearest to each point."""
        parts = [np.array([self._start])]
        rows, cols = self.reachable.T
        for row, col in points:
            target = self.reachable[np.argmin((rows - row) ** 2 + (cols - col) ** 2)].copy()
            parts.append(self.way(parts[-1][-1], target))
        return np.concatenate([parts[0], *(part[1:] for part in parts[1:])])

    def way(self, start: Sequence[int] | np.ndarray, end: Sequence[int] | np.ndarray) -> np.ndarray:
        return _shortest_way(self._blocked, np.array(start), np.array(end))


def cost_m(route: np.ndarray, cell_m: float, turn_cost_m: float) -> float:
    moves = np.diff(route, axis=0)
    right_angles = (1 - (moves[1:] * moves[:-1]).sum(1)).sum()
    return len(moves) * cell_m + right_angles * turn_cost_m


@kernel
def _shortest_way(blocked: np.ndarray, start: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Search outwards from the target, then follow the distances down, turning only when forced."""
    distance = np.full(blocked.shape, -1, np.int32)
    queue = np.empty((blocked.size, 2), np.int64)
    distance[target[0], target[1]], queue[0, 0], queue[0, 1] = 0, target[0], target[1]
    head, tail = 0, 1
    while distance[start[0], start[1]] < 0:
        row, col = queue[head, 0], queue[head, 1]
        head += 1
        for way in range(4):
            r, c = row + ROW_STEP[way], col + COL_STEP[way]
            if can_move(blocked, row, col, way) and distance[r, c] < 0:
                distance[r, c] = distance[row, col] + 1
                queue[tail, 0], queue[tail, 1] = r, c
                tail += 1

    route = np.empty((distance[start[0], start[1]] + 1, 2), np.int64)
    route[0, 0], route[0, 1], way = start[0], start[1], 0
    for index in range(1, len(route)):
        row, col = route[index - 1, 0], route[index - 1, 1]
        while not (
            can_move(blocked, row, col, way)
            and distance[row + ROW_STEP[way], col + COL_STEP[way]] == distance[row, col] - 1
        ):
            way = (way + 1) % 4
        route[index, 0], route[index, 1] = row + ROW_STEP[way], col + COL_STEP[way]
    return route
