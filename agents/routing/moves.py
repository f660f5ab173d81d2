"""Shortest ways over a grid, counted in moves: the cells of level flight that they cost.

A map is a volume of one layer. `climbs` (L, 2) holds the moves that it costs to go up and down from
each layer. Cells have as many columns as their grid has axes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.flight.actions import CLIMB, COL_STEP, LAYER_STEP, ROW_STEP

UNREACHED, OBSTACLE = -1, -2
FAR = 2**30
NO_CLIMBS = np.zeros((1, 2), np.int64)

Cell = Sequence[int] | np.ndarray


def moves_from(
    obstacles: np.ndarray,
    cells: Sequence[Cell] | np.ndarray,
    most: int = FAR,
    climbs: np.ndarray = NO_CLIMBS,
    until: Cell | None = None,
) -> np.ndarray:
    """int32: the moves to each cell from the nearest of these.

    They are negative beyond `most`, and beyond the cell `until`.
    """
    sources = np.zeros((len(cells), 3), np.int64)
    sources[:, -obstacles.ndim :] = cells
    goal = _in_volume((-1, -1) if until is None else until)
    grid = _flood(obstacles.reshape(-1, *obstacles.shape[-2:]), climbs, sources, most, *goal)
    return grid[:, 1:-1, 1:-1] if obstacles.ndim == 3 else grid[0, 1:-1, 1:-1]


def way_down(moves: np.ndarray, cell: Cell, climbs: np.ndarray = NO_CLIMBS) -> np.ndarray:
    """From a reached cell to where `moves` were counted from, turning only when forced."""
    route = _way_down(moves if moves.ndim == 3 else moves[None], climbs, _in_volume(cell))
    return route[:, -moves.ndim :].copy()


def _in_volume(cell: Cell) -> Any:
    return (0, *map(int, cell))[-3:]


@kernel
def _flood(
    obstacles: np.ndarray,
    climbs: np.ndarray,
    sources: np.ndarray,
    most: int,
    goal_layer: int,
    row: int,
    col: int,
) -> np.ndarray:
    """Breadth first, with a queue for each layer. That is read three times: for level moves, and
    later for climbs and for descents. A border of obstacles spares checking the bounds.
    """
    layers, rows, cols = obstacles.shape
    grid = np.empty((layers, rows + 2, cols + 2), np.int32)
    grid[:, 0] = grid[:, -1] = grid[:, :, 0] = grid[:, :, -1] = OBSTACLE
    # Unsigned indices spare numba's test for negative ones, and with it half of the time.
    moves, width, area, one = grid.ravel(), np.uint64(cols + 2), grid[0].size, np.uint64(1)
    queue, room = np.empty(obstacles.size + layers * len(sources), np.uint32), rows * cols
    heads, tails = np.empty((layers, 3), np.uint64), np.empty(layers, np.uint64)
    for layer in range(layers):
        heads[layer] = tails[layer] = layer * (room + len(sources))
        for r in range(rows):
            line, is_obstacle = grid[layer, r + 1, 1:], obstacles[layer, r]
            for c in range(cols):
                line[c] = OBSTACLE if is_obstacle[c] else UNREACHED
    for index in range(len(sources)):
        layer, r, c = sources[index, 0], sources[index, 1] + 1, sources[index, 2] + 1
        queue[tails[layer]], grid[layer, r, c] = layer * area + r * (cols + 2) + c, 0
        tails[layer] += one

    def reach(cell: Any, level: int, tail: Any) -> Any:
        if moves[cell] == UNREACHED:
            moves[cell], queue[tail] = level, cell
            tail += one
        return tail

    level, goes_on = 0, True
    while goes_on and level < most and grid[goal_layer, row + 1, col + 1] < 0:
        level, goes_on = level + 1, False
        for layer in range(layers):
            head, end, tail = heads[layer, 2], tails[layer], tails[layer]
            while head < end:
                here, head = np.uint64(queue[head]), head + one
                tail = reach(here + width, level, reach(here - width, level, tail))
                tail = reach(here + one, level, reach(here - one, level, tail))
            heads[layer, 2], tails[layer] = head, tail
            goes_on |= head < tail
        for lower in range(layers - 1):
            for down in range(2):
                layer, to, step = lower + down, lower + 1 - down, area * (1 - 2 * down)
                head, end, tail = heads[layer, down], tails[layer], tails[to]
                goes_on |= head < end
                latest = level - climbs[layer, down]
                while head < end and moves[queue[head]] <= latest:
                    tail, head = reach(np.uint64(queue[head] + step), level, tail), head + one
                heads[layer, down], tails[to] = head, tail
    return grid


@inlined
def step_down(moves: np.ndarray, climbs: np.ndarray, cell: Any, way: int) -> Any:
    """The cell from which this one was reached, and its direction, trying `way` first."""
    layers, rows, cols = moves.shape
    while True:
        layer, r, c = cell[0] + LAYER_STEP[way], cell[1] + ROW_STEP[way], cell[2] + COL_STEP[way]
        if 0 <= layer < layers and 0 <= r < rows and 0 <= c < cols:
            cost = 1 if way < CLIMB else climbs[layer, int(way == CLIMB)]
            if 0 <= moves[layer, r, c] == moves[cell] - cost:
                return (layer, r, c), way
        way = (way + 1) % len(LAYER_STEP)


@kernel
def _way_down(moves: np.ndarray, climbs: np.ndarray, cell: Any) -> np.ndarray:
    route, count, way = np.empty((moves[cell] + 1, 3), np.int64), 0, 0
    while True:
        route[count, 0], route[count, 1], route[count, 2] = cell
        count += 1
        if not moves[cell]:
            return route[:count]
        cell, way = step_down(moves, climbs, cell, way)
