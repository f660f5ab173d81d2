"""The last entries of "features" where no estimator sums the readings up, as on Hunt.

- 56 to 59, `FREE_RUNS`: √(32 × the free cells up, down, left and right / the map's longer side) −
  1.
- 60 to 71, `SLOPES`: three planes through the last 64 readings, weighted by nearness over 6, 12 and
  25% of the side. Each has 12 × its rise down and to the right over that length, and then where
  those readings' centre lies.
- 72 to 89, `RECENT_READINGS`: the team's six latest readings, newest first, without the one under
  the UAV. Each has 8 × its rows and columns from the UAV as shares of the side, and 8 × how much
  stronger it was than the UAV's latest.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import inlined
from uavradio_env.flight.state import Flight, State, Uav

RECENT = 6  # readings, each with its rows, its columns and its level
SLOPE_LENGTHS = (0.06, 0.12, 0.25)  # as shares of the map's longer side
FREE_RUNS, SLOPES, RECENT_READINGS = 0, 4, 4 + 4 * len(SLOPE_LENGTHS)
READING_SIZE = RECENT_READINGS + 3 * RECENT
FITTED = 64  # the latest readings, to which the slopes are fitted
RIDGE = 0.1  # keeps a slope flat across a straight track, where the readings say nothing of it


@inlined
def fill_readings(row: np.ndarray, state: State, env: int, number: int) -> None:
    """Write the free runs round the UAV, the signal's slopes, and the team's recent readings."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    cells, values, side = state.cells[env], state.values[env], max(flight.rows, flight.cols)
    for direction in range(4):
        row[FREE_RUNS + direction] = math.sqrt(32 * uav.free_distance[direction] / side) - 1
    for index, share in enumerate(SLOPE_LENGTHS):
        known = cells[: flight.taken], values[: flight.taken]
        fit_plane(row[SLOPES + 4 * index :], *known, uav.row, uav.col, share * side)
    at = RECENT_READINGS
    for index in range(flight.taken - 1, -1, -1):
        down, right = cells[index, -2] - uav.row, cells[index, -1] - uav.col
        if down or right:
            row[at], row[at + 1] = 8 * down / side, 8 * right / side
            row[at + 2], at = 8 * (values[index] - uav.rss), at + 3
        if at == READING_SIZE:
            break


@inlined
def fit_plane(
    out: np.ndarray, cells: np.ndarray, values: np.ndarray, row: int, col: int, length: float
) -> None:
    """A plane through the readings round a cell, weighted by 1 / (1 + (distance / 2 length)²)³.

    It writes the rise downwards and to the right, and where the readings' centre lies. A UAV that
    leaves that centre behind reads new ground.
    """
    total, r, c, v, rr, rc, cc, rv, cv = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(max(len(cells) - FITTED, 0), len(cells)):
        down, right = (cells[index, -2] - row) / length, (cells[index, -1] - col) / length
        weight, value = (1 + (down * down + right * right) / 4) ** -3, values[index]
        total, r, c, v = total + weight, r + weight * down, c + weight * right, v + weight * value
        rr, rc, cc = rr + weight * down**2, rc + weight * down * right, cc + weight * right**2
        rv, cv = rv + weight * down * value, cv + weight * right * value
    rr, rc, cc = rr - r * r / total + RIDGE, rc - r * c / total, cc - c * c / total + RIDGE
    rv, cv, scale = rv - r * v / total, cv - c * v / total, 12 / (rr * cc - rc * rc)
    out[0], out[1] = scale * (cc * rv - rc * cv), scale * (rr * cv - rc * rv)
    out[2], out[3] = 2 * r / total, 2 * c / total
