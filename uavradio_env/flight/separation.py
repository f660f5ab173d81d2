"""Keeping a team's UAVs apart.

Each UAV claims a line segment: the leg that it flies in this step, or the way on which it could
brake. A new claim is granted only if it keeps the separation from every other, so the UAVs stay
apart however their moves are timed. With `return_home`, each one's home is claimed throughout.

A segment is level or upright. So the distance between two is the hypotenuse of their distance on
the map and the gap between their spans of altitude.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.flight.actions import CLIMB, COL_STEP, LAYER_STEP, ROW_STEP
from uavradio_env.flight.energy import ROUNDING
from uavradio_env.flight.state import Flight, Uav, centre

Span = tuple[float, float]  # a segment's altitudes at its two ends, in metres


@kernel
def is_separated(
    flight: Flight, team: np.ndarray, number: int, start: complex, end: complex, span: Span
) -> bool:
    """Whether this UAV may claim the segment from `start` to `end`."""
    for other in range(len(team)):
        if other != number:
            mate: Uav = team[other]
            gap = _between_segments(start, end, mate.claim_from, mate.claim_to)
            gap = _in_space(flight, gap, span, (mate.claim_from_m, mate.altitude_m))
            if flight.return_home:
                to_home = _to_segment(mate.home, start, end)
                gap = min(gap, _in_space(flight, to_home, span, (mate.home_m, mate.home_m)))
            if gap < flight.separation - ROUNDING:
                return False
    return True


@kernel
def separated_run(flight: Flight, team: np.ndarray, number: int, direction: int, run: int) -> int:
    """How many of `run` cells in this direction the UAV may claim."""
    uav: Uav = team[number]
    here, step = centre(uav.row, uav.col), complex(ROW_STEP[direction], COL_STEP[direction])
    end_m = uav.altitude_m if direction < CLIMB else uav.next_altitudes_m[direction - CLIMB]
    span = (uav.altitude_m, end_m)
    while run and not is_separated(flight, team, number, here, here + run * step, span):
        run -= 1
    return run


@kernel
def close_ways_near_teammates(
    free: np.ndarray, flight: Flight, team: np.ndarray, number: int, altitudes_m: np.ndarray
) -> None:
    """In `free` distances, bar each move of one cell that passes too near a teammate in the air."""
    for other, mate in enumerate(team):
        if other == number or mate.is_home:
            continue
        start, end, span = mate.claim_from, mate.claim_to, (mate.claim_from_m, mate.altitude_m)
        reach = int(flight.separation + abs(end - start)) + 2
        rows = range(max(mate.row - reach, 0), min(mate.row + reach + 1, flight.rows))
        cols = range(max(mate.col - reach, 0), min(mate.col + reach + 1, flight.cols))
        for layer, r, c, way in np.ndindex(flight.layers, len(rows), len(cols), free.shape[-1]):
            row, col = rows.start + r, cols.start + c
            if free[layer, row, col, way]:
                there = centre(row + ROW_STEP[way], col + COL_STEP[way])
                gap = _between_segments(centre(row, col), there, start, end)
                own = altitudes_m[layer], altitudes_m[layer + LAYER_STEP[way]]
                free[layer, row, col, way] = (
                    _in_space(flight, gap, own, span) >= flight.separation - ROUNDING
                )


@inlined
def _in_space(flight: Flight, on_map: float, one: Span, other: Span) -> float:
    gap_m = max(min(one) - max(other), min(other) - max(one))
    return math.hypot(on_map, gap_m / flight.cell_m) if gap_m > 0 else on_map


@inlined
def _between_segments(a: complex, b: complex, c: complex, d: complex) -> float:
    if _side(a, b, c) * _side(a, b, d) < 0 and _side(c, d, a) * _side(c, d, b) < 0:
        return 0.0
    return min(
        _to_segment(a, c, d), _to_segment(b, c, d), _to_segment(c, a, b), _to_segment(d, a, b)
    )


@inlined
def _side(start: complex, end: complex, point: complex) -> float:
    return ((point - start) * (end - start).conjugate()).imag


@inlined
def _to_segment(point: complex, start: complex, end: complex) -> float:
    way = end - start
    along = ((point - start) * way.conjugate()).real / max(way.real**2 + way.imag**2, ROUNDING**2)
    return abs(start + min(max(along, 0.0), 1.0) * way - point)
