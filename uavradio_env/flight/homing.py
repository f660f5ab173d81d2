"""What it costs to get home from anywhere, so that a UAV can always keep that much in hand."""

from typing import Any

import numpy as np

from uavradio_env.flight.actions import COL_STEP, ROW_STEP
from uavradio_env.flight.fleet import ROUNDING
from uavradio_env.flight.moves import right_angles
from uavradio_env.jit import inlined, kernel


@kernel
def find_ways_home(runs: np.ndarray, row: int, col: int, turn: float, ways: np.ndarray) -> None:
    """Fill (H, W, 4) `ways` with the cells of range that home costs, by the first move's direction.

    `turn` is the cost of a right angle. Each sweep extends the ways by one straight leg.
    """
    rows, cols = runs.shape[0], runs.shape[1]
    ways.fill(np.inf)
    ways[row, col].fill(-np.inf)  # so that no turn is paid for on arrival
    changed = True
    while changed:
        changed = False
        for way in range(4):
            down, right = ROW_STEP[way], COL_STEP[way]
            for r in range(rows - 1, -1, -1) if down > 0 else range(0, rows, 1):
                for c in range(cols - 1, -1, -1) if right > 0 else range(0, cols, 1):
                    if runs[r, c, way]:
                        offer = 1 + cost_home(ways, r + down, c + right, way, turn)
                        if offer < ways[r, c, way]:
                            ways[r, c, way], changed = offer, True


@inlined
def cost_home(ways: np.ndarray, row: int, col: int, heading: int, turn: float) -> float:
    least = np.inf
    for way in range(4):
        least = min(least, ways[row, col, way] + turn * right_angles(heading, way))
    return max(least, 0.0)


@kernel
def keep_reserve(
    fleet: np.ndarray, sites: np.ndarray, ways: np.ndarray, actions: np.ndarray, turn_cost_m: float
) -> None:
    """Cut each leg short where the reserve begins. If none of it is left, the survey ends."""
    for slot in range(len(fleet)):
        uav, way = fleet[slot], actions[slot] & 3
        if uav.over:
            continue
        cell_m = sites[uav.entry].cell_m
        turn = turn_cost_m / cell_m
        left = uav.range_left_m / cell_m - turn * right_angles(uav.heading, way) + ROUNDING
        run: Any = np.int64(uav.runs[way])
        while not _can_pay(ways[slot], uav, way, run, turn, left):
            run -= 1
            if run <= 0:
                uav.over, uav.action = True, actions[slot]
                uav.steps += 1
                break
        uav.runs[way] = max(run, 0)


@inlined
def _can_pay(ways: np.ndarray, uav: Any, way: int, run: int, turn: float, left: float) -> bool:
    row, col = uav.row + ROW_STEP[way] * run, uav.col + COL_STEP[way] * run
    return max(run, 1) + cost_home(ways, row, col, way, turn) <= left


def way_home(
    ways: np.ndarray, cell: np.ndarray, heading: int, turn: float
) -> tuple[list[Any], float]:
    """The end of each leg on the cheapest way home, and its cost in cells of range."""
    ends: list[Any] = []
    cost = 0.0
    while (options := ways[tuple(cell)])[0] > -np.inf:
        turns = [turn * right_angles(heading, way) for way in range(4)]
        way = min(range(4), key=lambda one: (options[one] + turns[one], one != heading))
        cell, cost = cell + np.array([ROW_STEP[way], COL_STEP[way]]), cost + 1 + turns[way]
        ends[len(ends) - (way == heading and len(ends) > 0) :] = [cell]
        heading = way
    return ends, cost
