"""The shortest way from a UAV to one cell, round the buildings and its teammates.

This is A* with a stack for each length of detour (Hadlock, 1977). So in the open it looks at
little more than the way itself, and it turns only where it must. A climb counts as the level moves
that cost as much, rounded up.
"""

import math
from typing import Any

import numpy as np

from uavradio_env.compiled.jit import inlined
from uavradio_env.flight.actions import (
    CLIMB,
    COL_STEP,
    DESCEND,
    DOWN,
    LAYER_STEP,
    LEFT,
    RIGHT,
    ROW_STEP,
    UP,
)
from uavradio_env.flight.homing import Cell, cell_of, move_cells
from uavradio_env.flight.sensor import is_spent
from uavradio_env.flight.separation import is_separated
from uavradio_env.flight.state import Flight, Grids, State, centre

STEPS = np.array([LAYER_STEP, ROW_STEP, COL_STEP]).T  # indexing a tuple would compile to branches
# The columns of an entry in the stacks: its cell, the move into that, the entry that the move began
# at, and the entry beneath it in its stack. Entry 0 stands for none.
LAYER, ROW, COL, MOVE, BEFORE, BENEATH, ENTRY = range(7)

LONGEST_DETOUR = 1023  # moves. A dearer climb counts as this

# Whether each cell has been reached, the entries, the top of each stack, and the way that is found
Scratch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def new_scratch(grids: Grids) -> Scratch:
    """Only the part that a search uses ever takes memory."""
    *shape, directions = grids.free_distance.shape[1:]
    cells = math.prod(shape)
    entries, tops = (
        np.empty((directions * cells + 2, ENTRY), np.int32),
        np.empty(LONGEST_DETOUR + 1, np.int32),
    )
    return np.zeros(shape, bool), entries, tops, np.empty(cells, np.int64)


@inlined
def shortest_way(
    state: State, grids: Grids, env: int, number: int, goal: Cell, is_direct: bool, scratch: Scratch
) -> int:
    """Write the directions of its moves to the end of the last `scratch`, and say where they begin.

    If no way leads to the goal, it ends as near as it can. If the goal is the UAV's own cell, it
    leads to the nearest other cell that has no sample. Of the shortest ways, it takes one with few
    turns, or if `is_direct`, one that keeps to the straight line.
    """
    flight: Flight = state.flights[env]
    (is_reached, entries, tops, moves), start = scratch, cell_of(state.uavs[env, number])
    free, is_team = grids.free_distance[flight.site], state.uavs.shape[1] > 1
    directions, stacks = free.shape[-1], 3
    for low in range(flight.layers - 1):
        stacks = max(stacks, _up_and_down(flight, grids, low) + 1)
    tops = tops[:stacks]  # they are used in a circle
    tops.fill(0)
    entries[1, LAYER], entries[1, ROW], entries[1, COL] = start
    entries[1, MOVE] = entries[1, BEFORE] = entries[1, BENEATH] = stack = 0
    tops[0], count, waiting, best, least = 1, 2, 1, 1, math.inf
    while waiting and least:
        while not tops[stack]:
            stack = stack + 1 if stack + 1 < stacks else 0
        at = tops[stack]
        tops[stack], waiting = entries[at, BENEATH], waiting - 1
        layer, row, col = _cell_in(entries[at])
        here = np.uintp(layer), np.uintp(row), np.uintp(col)
        if is_reached[here]:
            continue
        is_reached[here], down, right = True, goal[1] - row, goal[2] - col
        apart = 0 if goal == start else down**2 + right**2 + abs(goal[0] - layer)
        if apart < least and at > 1 and not is_spent(state, grids, env, (layer, row, col)):
            best, least = at, apart
        if at > 1 and (layer, row, col) == goal:
            best, least = at, 0
        way = entries[at, MOVE]
        if is_direct:
            lags = abs(down * (goal[2] - start[2])) > abs(right * (goal[1] - start[1])) or not right
            way = np.int32((DOWN if down > 0 else UP) if lags else (RIGHT if right > 0 else LEFT))
        for _ in range(directions):  # `way` is stacked last, and so is tried first
            way = np.int32(way + 1 if way + 1 < directions else 0)
            step = STEPS[np.uintp(way)]
            to = layer + step[0], row + step[1], col + step[2]
            if (
                not free[here][np.uintp(way)]
                or is_reached[np.uintp(to[0]), np.uintp(to[1]), np.uintp(to[2])]
            ):
                continue
            if is_team and not is_clear(state, grids, env, number, (layer, row, col), to):
                continue
            detour = 2 * (step[1] * down + step[2] * right <= 0)
            if way >= CLIMB:  # one that leads away from the goal's layer must be undone
                is_away = step[0] * (goal[0] - layer) <= 0
                detour = is_away * _up_and_down(flight, grids, min(layer, to[0]))
            onto = stack + detour
            onto -= stacks * (onto >= stacks)
            entry = entries[np.uintp(count)]
            entry[LAYER], entry[ROW], entry[COL] = to
            entry[MOVE], entry[BEFORE], entry[BENEATH] = way, at, tops[onto]
            tops[onto], count, waiting = count, count + 1, waiting + 1
    for at in range(1, count):
        is_reached[entries[at, LAYER], entries[at, ROW], entries[at, COL]] = False
    first = len(moves)
    while best > 1:
        first -= 1
        moves[first], best = entries[best, MOVE], entries[best, BEFORE]
    return first


@inlined
def _cell_in(entry: np.ndarray) -> Any:
    return np.int64(entry[LAYER]), np.int64(entry[ROW]), np.int64(entry[COL])


@inlined
def _up_and_down(flight: Flight, grids: Grids, low: int) -> int:
    """The moves that it costs to climb from this layer to the next, and to come back."""
    altitudes_m = grids.altitudes_m[flight.site]
    up, down = (
        move_cells(flight, altitudes_m, low, CLIMB),
        move_cells(flight, altitudes_m, low + 1, DESCEND),
    )
    return min(math.ceil(up + down), LONGEST_DETOUR)


@inlined
def is_clear(state: State, grids: Grids, env: int, number: int, start: Cell, end: Cell) -> bool:
    """Whether a move keeps the separation from every teammate."""
    flight: Flight = state.flights[env]
    span = grids.altitudes_m[flight.site, start[0]], grids.altitudes_m[flight.site, end[0]]
    ends = centre(start[1], start[2]), centre(end[1], end[2])
    return is_separated(flight, state.uavs[env], number, ends[0], ends[1], span)
