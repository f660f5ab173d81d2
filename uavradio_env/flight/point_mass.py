"""Flight of a point mass with limited speed and acceleration: the paper's equations 3 and 4.

A velocity is taken only if the UAV could then brake to a stop in a straight line without meeting a
wall or a teammate. Braking is therefore always safe, and no limit is ever broken to avoid either.

Inside this file lengths are in cells, and time is in ticks: half a cell at top speed.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined, kernel
from uavradio_env.flight.actions import DOWN, LEFT, NO_HEADING, RIGHT, UP
from uavradio_env.flight.energy import ROUNDING
from uavradio_env.flight.homing import cost_home
from uavradio_env.flight.sensor import take_sample
from uavradio_env.flight.separation import is_separated
from uavradio_env.flight.state import Arrays, Flight, Grids, State, Uav, add_waypoint
from uavradio_env.flight.stepping import begin_step, end_step

CELLS_PER_STEP = 8
TOP_SPEED = 0.5
TICKS = round(CELLS_PER_STEP / TOP_SPEED)
GRAZING = 1e-6
SPARE_CELLS = 4  # of the reserve, for a step's least cost and for getting to a cell's centre


@in_place
def step_point_masses(
    arrays: Arrays, maps: Arrays, actions: np.ndarray, moving: np.ndarray
) -> bool:
    """Step by float32 [env, uav, 3] actions: the wanted velocity, and whether to measure."""
    state, grids = State(*arrays), Grids(*maps)
    for env in range(len(state.flights)):
        begin_step(state, env, moving)
        flight: Flight = state.flights[env]
        team, grid = state.uavs[env], grids.free_distance[flight.site, 0]
        for uav in team:
            uav.range_before_m = uav.range_left_m
        for tick in range(TICKS):
            for number, uav in enumerate(team):
                if uav.active and not uav.landed:
                    _tick(state, grids, grid, env, number, actions[env, number], tick == TICKS - 1)
        for number, uav in enumerate(team):
            if uav.active and not uav.landed:  # hovering is not free either
                least_left_m = uav.range_before_m - flight.cell_m
                uav.range_left_m = max(min(uav.range_left_m, least_left_m), 0.0)
                uav.landed = uav.range_left_m <= 0
            while uav.landed and flight.return_home and uav.velocity != 0:
                braked = _towards(uav.velocity, 0j, _thrust(flight))
                _advance(uav, flight, grid, state.waypoints[env, number], braked)
    end_step(state, grids, range(len(state.flights)))
    return True


@inlined
def _tick(
    state: State,
    grids: Grids,
    grid: np.ndarray,
    env: int,
    number: int,
    action: np.ndarray,
    is_last: bool,
) -> None:
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    wanted = _capped(np.complex128(complex(action[0], action[1])), 1.0) * TOP_SPEED
    velocity = _steered(flight, state.uavs[env], number, grid, wanted)
    way = _stopping(velocity, _thrust(flight))
    stop = uav.place + way
    if flight.return_home:
        cell = (0, int(stop.real), int(stop.imag))
        back = cost_home(state.cost_to_go[env, number], cell, NO_HEADING, 0.0)
        if abs(way) + back + SPARE_CELLS > uav.range_left_m / flight.cell_m:
            uav.landed = True
            return
    uav.claim_from, uav.claim_to = uav.place, stop
    _advance(uav, flight, grid, state.waypoints[env, number], velocity)
    uav.since_reading_s += _tick_s(flight)
    is_due = (uav.since_reading_s + _tick_s(flight)) * flight.sensor_hz > 1 + ROUNDING
    is_due = is_due if flight.sensor_hz else is_last
    uav.landed = uav.range_left_m <= 0
    if action[2] > 0 and (is_due or uav.landed) and take_sample(state, grids, env, number):
        uav.since_reading_s, uav.landed = 0.0, uav.landed or uav.samples_left == 0


@kernel
def _steered(
    flight: Flight, team: np.ndarray, number: int, grid: np.ndarray, wanted: complex
) -> complex:
    """The command, or else its part along what is in the way, or else braking."""
    uav: Uav = team[number]
    down, across, thrust = complex(wanted.real, 0), complex(0, wanted.imag), _thrust(flight)
    larger, smaller = (down, across) if abs(down) > abs(across) else (across, down)
    for target in (wanted, larger, smaller):
        velocity = _towards(uav.velocity, target, thrust)
        way = _stopping(velocity, thrust)
        if target != 0 and _is_clear(grid, uav.place, way):
            stop = uav.place + way
            if len(team) == 1 or is_separated(flight, team, number, uav.place, stop, (0.0, 0.0)):
                return velocity
            uav.yielded = True
        uav.collided = uav.collided or wanted != 0
    return _towards(uav.velocity, 0j, thrust)


@kernel
def _advance(
    uav: Uav, flight: Flight, grid: np.ndarray, waypoints: np.ndarray, velocity: complex
) -> None:
    is_last = abs(velocity) * flight.cell_m >= uav.range_left_m
    move = _capped(velocity, uav.range_left_m / flight.cell_m)
    uav.place, uav.velocity = uav.place + move, velocity
    uav.flown_m += abs(move) * flight.cell_m
    uav.range_left_m = 0.0 if is_last else uav.range_left_m - abs(move) * flight.cell_m
    row, col = int(uav.place.real), int(uav.place.imag)
    while row != uav.row or col != uav.col:  # the waypoints have no diagonal moves
        vertical = DOWN if row > uav.row else UP
        if row != uav.row and (col == uav.col or grid[uav.row, uav.col, vertical]):
            uav.row, uav.heading = row, vertical
        else:
            uav.col, uav.heading = col, RIGHT if col > uav.col else LEFT
        add_waypoint(uav, waypoints)


@inlined
def _tick_s(flight: Flight) -> float:
    return TOP_SPEED * flight.cell_m / flight.speed_m_s


@inlined
def _thrust(flight: Flight) -> float:
    """The largest change of velocity in a tick."""
    return flight.acceleration_m_s2 * _tick_s(flight) ** 2 / flight.cell_m


@kernel
def _is_clear(grid: np.ndarray, start: complex, way: complex) -> bool:
    """Visits every cell on the line. Past a corner, the cells on both sides must be free."""
    row, col = int(start.real), int(start.imag)
    vertical, down = (DOWN, 1) if way.real > 0 else (UP, -1)
    horizontal, right = (RIGHT, 1) if way.imag > 0 else (LEFT, -1)
    length = abs(way)
    while True:
        to_row = (
            abs(row + (down > 0) - start.real) * length / abs(way.real) if way.real else math.inf
        )
        to_col = (
            abs(col + (right > 0) - start.imag) * length / abs(way.imag) if way.imag else math.inf
        )
        if min(to_row, to_col) > length + GRAZING:
            return True
        if to_row < to_col + GRAZING and not grid[row, col, vertical]:
            return False
        if to_col < to_row + GRAZING and not grid[row, col, horizontal]:
            return False
        row, col = (row + down, col) if to_row < to_col else (row, col + right)


@inlined
def _stopping(velocity: complex, thrust: float) -> complex:
    """One tick at this velocity, and then no more than braking takes."""
    return velocity * (1 + abs(velocity) / (2 * thrust))


@inlined
def _towards(velocity: complex, target: complex, thrust: float) -> complex:
    change = target - velocity
    return target if abs(change) <= thrust else velocity + change * (thrust / abs(change))


@inlined
def _capped(vector: complex, most: float) -> complex:
    return vector if abs(vector) <= most else vector * (most / abs(vector))
