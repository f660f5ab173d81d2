"""Flight in straight legs from cell to cell: the motion of every id but the continuous one.

`turn_cost_m` is charged for each right angle, before the UAV flies and even towards a wall. The
first leg has no turn, and the start and end of a climb count as one each. `max_leg_m` limits level
legs only. On a battery, a leg stops where the UAV could no longer pay for a reading.
"""

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.flight.actions import (
    ACTIONS,
    CLIMB,
    COL_STEP,
    LONGEST_LEG,
    ROW_STEP,
    VOLUME_ACTIONS,
)
from uavradio_env.flight.energy import (
    change_layer,
    in_cells,
    rise_m,
    spend,
    spend_for,
    usable_m,
    vertical_cost_m,
)
from uavradio_env.flight.homing import run_within_reserve
from uavradio_env.flight.moves import right_angles
from uavradio_env.flight.sensor import read_signal, take_sample
from uavradio_env.flight.separation import separated_run
from uavradio_env.flight.state import (
    Arrays,
    Flight,
    Grids,
    State,
    Uav,
    add_waypoint,
    centre,
    has_layers,
)
from uavradio_env.flight.stepping import begin_step, end_step, fetch_cell, look_around

STEPS = np.array([ROW_STEP, COL_STEP])  # indexing a tuple would compile to branches


@in_place
def step_legs(arrays: Arrays, maps: Arrays, actions: np.ndarray, moving: np.ndarray) -> bool:
    """Step by int64 [env, uav] actions. If any is out of range, step nothing and say so."""
    state, grids = State(*arrays), Grids(*maps)
    is_valid, count = True, VOLUME_ACTIONS if has_layers(state) else ACTIONS
    for action in actions.flat:
        is_valid &= (action >= 0) & (action < count)
    if not is_valid:
        return False
    if state.uavs.shape[1] == 1:
        _step_alone(state, grids, actions, moving)
    else:
        _step_teams(state, grids, actions, moving)
    return True


@inlined
def _step_teams(state: State, grids: Grids, actions: np.ndarray, moving: np.ndarray) -> None:
    for env in range(len(state.flights)):
        begin_step(state, env, moving)
        for number, uav in enumerate(state.uavs[env]):
            if uav.active:
                _fly_leg(state, grids, env, number, actions[env, number])
                measure(state, grids, env, number)
        for uav in state.uavs[env]:
            uav.claim_from, uav.claim_from_m = uav.claim_to, uav.altitude_m
    end_step(state, grids, range(len(state.flights)))


@inlined
def _step_alone(state: State, grids: Grids, actions: np.ndarray, moving: np.ndarray) -> None:
    """All move before any measures, so that what they will read is fetched meanwhile."""
    queued = 0
    for env in range(len(state.flights)):
        begin_step(state, env, moving)
        if state.uavs[env, 0].active:
            _fly_leg(state, grids, env, 0, actions[env, 0])
            fetch_cell(grids, state.flights[env], state.uavs[env, 0])
    for env in range(len(state.flights)):
        state.queue[queued] = env
        queued += state.uavs[env, 0].sampled
    for env in state.queue[:queued]:
        measure(state, grids, env, 0)
        read_signal(state, grids, env)
    for env in range(len(state.flights)):
        look_around(state, grids, env)


@inlined
def measure(state: State, grids: Grids, env: int, number: int) -> None:
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    uav.sampled = uav.sampled and take_sample(state, grids, env, number)
    if flight.sample_cost_m and uav.sampled:
        spend_for(uav, flight, flight.sample_cost_m, flight.hover_s)
        uav.landed |= in_cells(usable_m(uav, flight), flight) < 1
    uav.landed |= uav.samples_left == 0


@inlined
def _fly_leg(state: State, grids: Grids, env: int, number: int, action: int) -> None:
    """It sets `sampled` if a sample is wanted. Random actions would defeat a branch on that."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    direction, measures, length = action & 3, action & 4, 1 << (action >> 3)
    if action >= ACTIONS:
        direction, measures, length = CLIMB + (action & 1), action & 2, 1
    run = free = unclaimed = int(uav.free_distance[direction])
    if state.uavs.shape[1] > 1:
        free = int(grids.free_distance[flight.site, uav.layer, uav.row, uav.col, direction])
        run = unclaimed = separated_run(flight, state.uavs[env], number, direction, free)
    if flight.return_home:
        run = run_within_reserve(state, env, number, direction, unclaimed)
        if run < 0:
            uav.landed = True
            return

    if flight.turn_cost_m:
        spend(uav, flight.turn_cost_m * right_angles(uav.heading, direction))
    wanted, reach_m = length, min(usable_m(uav, flight), flight.longest_leg_m)
    is_short = reach_m < (LONGEST_LEG + 2) * flight.cell_m  # seldom, which saves two divisions
    if direction >= CLIMB:
        spare_m = usable_m(uav, flight) - vertical_cost_m(flight, rise_m(uav, direction))
        wanted, is_short = int(in_cells(spare_m, flight) >= 0), True
    elif is_short:
        wanted = int(min(length, in_cells(reach_m, flight)))
    flown = min(run, wanted)
    uav.heading, uav.collided = direction, (flown < wanted) & (run == unclaimed)
    uav.yielded = uav.collided & (unclaimed < free)
    if direction >= CLIMB and flown:
        change_layer(uav, flight, direction, rise_m(uav, direction))
    else:
        spend(uav, max(flown, 1) * flight.cell_m)
        uav.row += STEPS[0, direction] * flown
        uav.col += STEPS[1, direction] * flown
        uav.flown_m += flown * flight.cell_m
    if state.uavs.shape[1] > 1:
        uav.claim_to = centre(uav.row, uav.col)
    add_waypoint(uav, state.waypoints[env, number])
    uav.legs -= flown == 0
    uav.sampled = (flown > 0) & (measures > 0)
    uav.landed = is_short and in_cells(usable_m(uav, flight), flight) < 1
