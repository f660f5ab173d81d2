"""What it costs to get home from anywhere, so that a UAV can always keep that much in hand.

A UAV's `cost_to_go` (L, H, W, directions) holds the cells of range that home costs, by the first
move's direction. Where turns are free, one entry stands for all directions.

With `return_home=True`, a leg stops where the range left would no longer pay for the cheapest way
home, turns and climbs included. The survey ends when the readings are spent or the chosen leg
cannot begin, and that last step flies home. The observation gains `home` (3,): its row and column
shares, and the share of the range left that the way there needs. The table takes 8 bytes for each
entry.

In a team, each UAV keeps the separation from its teammates' homes too. A spent UAV flies home as
soon as it can afford a way that keeps the separation from every teammate in the air, and it waits
until then. Only if all are spent and stand in each other's way does one pass over the others.
"""

from typing import Any

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined, kernel
from uavradio_env.flight.actions import CLIMB, COL_STEP, LAYER_STEP, ROW_STEP
from uavradio_env.flight.energy import ROUNDING, change_layer, rise_m, spend, vertical_cost_m
from uavradio_env.flight.moves import right_angles
from uavradio_env.flight.separation import close_ways_near_teammates
from uavradio_env.flight.state import Arrays, Flight, Grids, State, Uav, add_waypoint, centre
from uavradio_env.flight.stepping import end_step

Cell = tuple[int, int, int]


@in_place
def fill_cost_to_go(
    costs: np.ndarray, flight: Flight, free: np.ndarray, altitudes_m: np.ndarray, goal: Cell
) -> None:
    """From the `free` distances of the flight's site. Each sweep extends the ways by a leg."""
    turn = flight.turn_cost_m / flight.cell_m
    costs.fill(np.inf)
    costs[goal].fill(-np.inf)  # no last turn
    changed = True
    while changed:
        changed = False
        for way in range(free.shape[-1]):
            up, down, right = LAYER_STEP[way], ROW_STEP[way], COL_STEP[way]
            own = way % costs.shape[-1]
            for layer in _against(up, flight.layers):
                cells = move_cells(flight, altitudes_m, layer, way)
                for r in _against(down, flight.rows):
                    for c in _against(right, flight.cols):
                        here = np.uintp(layer), np.uintp(r), np.uintp(c)
                        if free[here][way]:
                            to = (layer + up, r + down, c + right)
                            offer = cells + cost_home(costs, to, way, turn)
                            if offer < costs[here][own]:
                                costs[here][own], changed = offer, True


@inlined
def _against(step: int, count: int) -> range:
    """The indices from which a step stays on the grid, each after the one that it leads to."""
    return range(count - 2, -1, -1) if step > 0 else range(-step, count, 1)


@inlined
def move_cells(flight: Flight, altitudes_m: np.ndarray, layer: int, way: int) -> float:
    if way < CLIMB:
        return 1.0
    rise = altitudes_m[layer + LAYER_STEP[way]] - altitudes_m[layer]
    return vertical_cost_m(flight, rise) / flight.cell_m


@inlined
def moved(cell: Cell, way: int, cells: int) -> Cell:
    return (
        cell[0] + LAYER_STEP[way] * cells,
        cell[1] + ROW_STEP[way] * cells,
        cell[2] + COL_STEP[way] * cells,
    )


@inlined
def cost_home(cost_to_go: np.ndarray, cell: Cell, heading: int, turn: float) -> float:
    layer, row, col = np.uintp(cell[0]), np.uintp(cell[1]), np.uintp(cell[2])
    if cost_to_go.shape[-1] == 1:
        return max(cost_to_go[layer, row, col, 0], 0.0)
    least, costs = np.inf, cost_to_go[layer, row, col]
    for way in range(6):  # a fixed count is unrolled
        if way < CLIMB or len(costs) > CLIMB:
            least = min(least, costs[way] + turn * right_angles(heading, way))
    return max(least, 0.0)


@kernel
def next_way(
    costs: np.ndarray,
    flight: Flight,
    free: np.ndarray,
    altitudes_m: np.ndarray,
    cell: Cell,
    heading: int,
) -> int:
    """The first direction of a cheapest way, which is straight on if that is as cheap."""
    best, least, turn = 0, np.inf, flight.turn_cost_m / flight.cell_m
    tie = ROUNDING * (free.shape[-1] > CLIMB)  # a climb's cost is no whole number of cells
    for way in range(free.shape[-1]):
        if free[cell][way]:
            offer = move_cells(flight, altitudes_m, cell[0], way)
            offer += cost_home(costs, moved(cell, way, 1), way, turn)
            offer += turn * right_angles(heading, way)
            if offer < least - tie or (offer <= least + tie and way == heading):
                best, least = way, offer
    return best


@kernel
def run_within_reserve(state: State, env: int, number: int, way: int, run: int) -> int:
    """How many of `run` cells leave enough range for a sample and any way home, or -1 if the leg
    cannot begin.
    """
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    turn, each = flight.turn_cost_m / flight.cell_m, 1.0
    left = (uav.range_left_m - flight.sample_cost_m) / flight.cell_m
    left = left - turn * right_angles(uav.heading, way) + ROUNDING
    if way >= CLIMB:
        each = vertical_cost_m(flight, rise_m(uav, way)) / flight.cell_m
    for cells in range(run, min(run, 1) - 1, -1):
        cost, end = each * cells if cells else 1.0, moved(cell_of(uav), way, cells)
        if flight.return_home:
            cost += cost_home(state.cost_to_go[env, number], end, way, turn)
        if cost <= left:
            return cells
    return -1


@kernel
def affordable_runs(arrays: Arrays, env: int, number: int, directions: int) -> np.ndarray:
    state, runs = State(*arrays), np.empty(directions, np.int64)
    for way in range(directions):
        run = int(state.uavs[env, number].free_distance[way])
        runs[way] = max(run_within_reserve(state, env, number, way, run), 0)
    return runs


@inlined
def cell_of(uav: Uav) -> Cell:
    return np.int64(uav.layer), uav.row, uav.col  # type: ignore[return-value]


def next_to_fly_home(
    state: State, grids: Grids, env: int
) -> tuple[int, np.ndarray, np.ndarray] | None:
    """A UAV that is spent and can go home now, with its costs to go and its free distances.

    It must be able to afford a way round the teammates that are in the air, or else it waits. Once
    all are spent and each is in another's way, the first passes over the rest.
    """
    flight, team = state.flights[env], state.uavs[env]
    free, altitudes_m = grids.free_distance[flight["site"]], grids.altitudes_m[flight["site"]]
    waiting = np.flatnonzero(team["landed"] & ~team["is_home"]).tolist()
    for number in waiting if np.count_nonzero(~team["is_home"]) > 1 else ():
        uav, costs, clear = team[number], np.empty_like(state.cost_to_go[env, number]), free.copy()
        close_ways_near_teammates(clear, flight, team, number, altitudes_m)
        home = int(uav["home_layer"]), int(uav["home"].real), int(uav["home"].imag)
        fill_cost_to_go(costs, flight, clear, altitudes_m, home)
        if _can_afford(costs, state.cost_to_go[env, number], flight, uav):
            return number, costs, clear
    return (
        (waiting[0], state.cost_to_go[env, waiting[0]], free)
        if waiting and flight["over"]
        else None
    )


@kernel
def _can_afford(costs: np.ndarray, least_costs: np.ndarray, flight: Flight, uav: Uav) -> bool:
    cell, turn = cell_of(uav), flight.turn_cost_m / flight.cell_m
    reserve = max(cost_home(least_costs, cell, uav.heading, turn), uav.range_left_m / flight.cell_m)
    return cost_home(costs, cell, uav.heading, turn) <= reserve + ROUNDING


@inlined
def advance(state: State, grids: Grids, env: int, number: int, way: int, goes_on: bool) -> None:
    """Move a UAV by one cell, on a new leg unless it `goes_on`. Only a climb is charged for."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    if way >= CLIMB:
        altitudes_m = grids.altitudes_m[flight.site]
        rise = altitudes_m[uav.layer + LAYER_STEP[way]] - altitudes_m[uav.layer]
        change_layer(uav, flight, way, rise)
    uav.row, uav.col = uav.row + ROW_STEP[way], uav.col + COL_STEP[way]
    uav.legs -= goes_on
    add_waypoint(uav, state.waypoints[env, number])


@in_place
def fly_home(
    state: State, grids: Grids, env: int, number: int, costs: np.ndarray, free: np.ndarray
) -> None:
    """By the cheapest way, which adds at most 3 + twice the least cost in cells of waypoints."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    turn, altitudes_m = flight.turn_cost_m / flight.cell_m, grids.altitudes_m[flight.site]
    heading: Any = np.int64(uav.heading)
    has_moved, moves, cost = False, 0, 0.0
    while costs[cell_of(uav)][0] > -np.inf:
        way = next_way(costs, flight, free, altitudes_m, cell_of(uav), heading)
        advance(state, grids, env, number, way, has_moved and way == heading)
        moves, cost = (
            moves + (way < CLIMB),
            cost + (way < CLIMB) + turn * right_angles(heading, way),
        )
        heading, has_moved = way, True
    spend(uav, cost * flight.cell_m)
    uav.flown_m += moves * flight.cell_m
    uav.place = uav.claim_from = uav.claim_to = centre(uav.row, uav.col)
    uav.claim_from_m, uav.is_home = uav.altitude_m, True
    end_step(state, grids, (env,))
