"""Flight by waypoints: in one step, a UAV flies the shortest way to a place, and measures there.

The UAVs of a team take turns within the step, and each flies round the others.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.flight.actions import CLIMB
from uavradio_env.flight.energy import in_cells, spend, usable_m
from uavradio_env.flight.homing import Cell, advance, cell_of, cost_home, move_cells, moved
from uavradio_env.flight.legs import measure
from uavradio_env.flight.moves import right_angles
from uavradio_env.flight.places import APPROACH, REACH, offset_of, rise_of, stride_in
from uavradio_env.flight.search import Scratch, is_clear, new_scratch, shortest_way
from uavradio_env.flight.sensor import is_spent
from uavradio_env.flight.state import Arrays, Flight, Grids, State, Uav, centre
from uavradio_env.flight.stepping import begin_step, end_step

WALL_PENALTY = 6  # cells. A reading beside a wall may hear nothing
MOST_LEGS = 1024  # of one step, so that the record of the flight has room for them


def step_waypoints(arrays: Arrays, maps: Arrays, actions: np.ndarray, moving: np.ndarray) -> bool:
    """Step by float32 [env, uav, axis] actions from -1 to 1. None is ever refused."""

    def step_some(counter: np.ndarray) -> None:
        _step(counter, arrays, maps, actions, moving, new_scratch(Grids(*maps)))

    in_threads(step_some, len(actions) // 16)
    return True


@in_place
def _step(
    counter: np.ndarray,
    arrays: Arrays,
    maps: Arrays,
    actions: np.ndarray,
    moving: np.ndarray,
    scratch: Scratch,
) -> None:
    state, grids = State(*arrays), Grids(*maps)
    for env in jobs(counter, len(actions)):
        begin_step(state, env, moving)
        taken = state.flights[env].taken
        for number in range(actions.shape[1]):
            if state.uavs[env, number].active:
                _fly_and_measure(state, grids, env, number, actions[env, number], scratch)
        for uav in state.uavs[env]:  # if none could measure, waiting would change nothing
            uav.landed |= uav.active and state.flights[env].taken == taken
        end_step(state, grids, (env,))


@inlined
def _fly_and_measure(
    state: State, grids: Grids, env: int, number: int, action: np.ndarray, scratch: Scratch
) -> None:
    """If it can afford no new cell on the way, it takes the nearest, or one on the way home. If
    no way leads to any, it waits for its teammates to move.
    """
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    goal, share = _goal(state, grids, env, number, action, scratch), 1.0
    for _ in range(2):
        way = scratch[-1][shortest_way(state, grids, env, number, goal, False, scratch) :]
        moves = _affordable(state, grids, env, number, way, share * len(way))
        if moves:
            break
        goal, share = cell_of(uav), 1 / uav.samples_left
        if flight.return_home:
            goal = uav.home_layer + 0, int(uav.home.real), int(uav.home.imag)
    for index in range(moves):
        level_m = (way[index] < CLIMB) * flight.cell_m
        spend(uav, level_m + flight.turn_cost_m * right_angles(uav.heading, way[index]))
        advance(state, grids, env, number, way[index], index > 0 and way[index] == uav.heading)
        uav.heading, uav.flown_m = way[index], uav.flown_m + level_m
    uav.claim_from = uav.claim_to = centre(uav.row, uav.col)
    uav.claim_from_m, uav.sampled = uav.altitude_m, moves > 0
    uav.landed = (not moves and len(way) > 0) or in_cells(usable_m(uav, flight), flight) < 1
    measure(state, grids, env, number)


@inlined
def _goal(
    state: State, grids: Grids, env: int, number: int, action: np.ndarray, scratch: Scratch
) -> Cell:
    """The cell that an action names, or if that is out of reach, one on the way to it."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    stride = stride_in(uav, flight)
    down, right = offset_of(np.float64(action[0]), np.float64(action[1]), stride)
    named = (
        min(max(uav.layer + rise_of(action[-1], flight.layers), 0), flight.layers - 1),
        min(max(uav.row + round(down), 0), flight.rows - 1),
        min(max(uav.col + round(right), 0), flight.cols - 1),
    )
    goal = _nearest_new(state, grids, env, number, named, False)
    way = scratch[-1][shortest_way(state, grids, env, number, goal, True, scratch) :]
    if max(abs(down) + abs(right), len(way)) <= REACH * stride or len(way) <= APPROACH * stride:
        return goal
    cell = cell_of(uav)
    for direction in way[: int(APPROACH * stride)]:
        cell = moved(cell, direction, 1)
    return _nearest_new(state, grids, env, number, (goal[0], cell[1], cell[2]), True)


@inlined
def _nearest_new(
    state: State, grids: Grids, env: int, number: int, place: Cell, is_free_to_move: bool
) -> Cell:
    """The nearest cell of the UAV's own region that has no sample, and no teammate beside it.

    It is in the place's layer, or failing that, in the next one towards the UAV's. A cell
    beside a wall counts as further off, unless it is the place itself and that was asked for.
    """
    flight: Flight = state.flights[env]
    own, regions = cell_of(state.uavs[env, number]), grids.starts[flight.site]
    (top, row, col), nearest, least = place, place, math.inf
    for layer in range(top, own[0] + (1 if top <= own[0] else -1), 1 if top <= own[0] else -1):
        for out in range(max(flight.rows, flight.cols)):  # square rings round the place
            if out * out >= least:
                return nearest
            for r in range(max(row - out, 0), min(row + out + 1, flight.rows)):
                for c in range(col - out, col + out + 1, 1 if abs(r - row) == out else 2 * out):
                    cell, squared = (layer, r, c), (r - row) ** 2 + (c - col) ** 2
                    if not (0 <= c < flight.cols and regions[cell] == regions[own]):
                        continue
                    squared += WALL_PENALTY**2 * (
                        (out > 0 or is_free_to_move) and _is_by_a_wall(grids, flight, cell)
                    )
                    is_new = squared < least and not is_spent(state, grids, env, cell)
                    if is_new and is_clear(state, grids, env, number, cell, cell):
                        nearest, least = cell, squared
    return nearest


@inlined
def _affordable(
    state: State, grids: Grids, env: int, number: int, way: np.ndarray, wanted: float
) -> int:
    """The moves along a way to a new cell: the first after the `wanted` moves, or else the last
    that leaves enough range for the sample and any way home.
    """
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    cell, heading, turn = cell_of(uav), uav.heading + 0, flight.turn_cost_m / flight.cell_m
    left, legs, moves = in_cells(usable_m(uav, flight), flight), 0, 0
    for index, direction in enumerate(way):
        left -= move_cells(flight, grids.altitudes_m[flight.site], cell[0], direction)
        left -= turn * right_angles(heading, direction)
        cell, legs, heading = moved(cell, direction, 1), legs + (direction != heading), direction
        back = (
            cost_home(state.cost_to_go[env, number], cell, heading, turn)
            if flight.return_home
            else 0
        )
        if left < back or legs >= MOST_LEGS or moves >= wanted:
            break
        if not is_spent(state, grids, env, cell):
            moves = index + 1
    return moves


@inlined
def _is_by_a_wall(grids: Grids, flight: Flight, cell: Cell) -> bool:
    runs = grids.free_distance[flight.site][cell]
    return min(runs[0], runs[1], runs[2], runs[3]) < 2
