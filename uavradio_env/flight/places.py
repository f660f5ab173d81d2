"""How a waypoint action names a place, and which action names a given one.

The action (down, right) gives a direction. Its larger part a, from 0 to 1, gives the distance, so
small actions place a reading finely:

    |rows| + |columns| = 4 × a² × stride          stride = range left / readings left

A stride is the pace that would spend the range and the readings together. It is at least one cell,
and at most 0.4 × the map's (rows + columns). On a battery, it counts no more readings than 60% of
the charge would hover for, and it leaves their hovering out.

- The UAV flies to a place within 2.5 strides by the shortest way, round buildings, no-fly zones and
  teammates. It approaches a farther place by 1.25 strides, so a policy that only gives a direction
  keeps an even pace.
- If the place is shut, out of the UAV's region or read already, the nearest usable cell takes its
  place. A cell beside a wall then counts as further off, because a reading there may hear nothing.
- If the range, the battery or `return_home` does not allow the whole way, the UAV reads the last
  new cell that it can afford. If it can afford none, its flight ends.
- The way is the shortest in metres, or in a volume in joules. Its turns are paid for, but
  `turn_cost_m` does not change it. `max_leg_m` and momentum play no part.
- In a volume, a third part h changes the layer. Between −0.5 and 0.5 it keeps the layer. From 0.5
  to 1 it climbs from one layer to all of them, in even steps, and below −0.5 it descends likewise.
- The UAVs of a team fly in turn within the step. One that its teammates shut in waits, and all land
  if none can move.

`actions="ring"` is the discrete form, `Discrete(48)`, for DQN. Action k + 16 j heads k sixteenths
of a turn clockwise from the right, for 0.3, 1 or 2 strides as j is 0, 1 or 2. A volume adds j = 3,
which climbs one layer, and j = 4, which descends one.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from uavradio_env.compiled.formulas import formula
from uavradio_env.compiled.jit import inlined
from uavradio_env.flight.energy import ROUNDING
from uavradio_env.flight.state import Flight, Uav
from uavradio_env.flight.survey import Survey

# In strides. A place within REACH is flown to, which covers the planners' longest hops. One beyond
# it is approached by APPROACH. So a policy that only gives a direction keeps to an even pace.
FARTHEST, REACH, APPROACH = 4.0, 2.5, 1.25
DIRECTIONS, RING_STRIDES = 16, (0.3, 1.0, 2.0)
LEVEL = 0.5  # half of the actions keep their layer, since a climb is dear
MOST_HOVERING = 0.6  # of a battery. Any further samples would lie too close to be worth taking


@formula
def stride_of(range_cells: float, samples_left: int, hover_cells: float, span: int) -> float:
    """In cells. It is at least 1, and at most what brings `span`, the rows plus the columns of the
    map, within reach.
    """
    paid = MOST_HOVERING * range_cells / max(hover_cells, ROUNDING)
    return max(min(range_cells / max(min(samples_left, paid), 1) - hover_cells, span / REACH), 1.0)


@inlined
def stride_in(uav: Uav, flight: Flight) -> float:
    left, hover = uav.range_left_m / flight.cell_m, flight.sample_cost_m / flight.cell_m
    return stride_of(left, uav.samples_left, hover, flight.rows + flight.cols)


@formula
def offset_of(down: float, right: float, stride: float) -> tuple[float, float]:
    """The rows and columns from the UAV to the place that an action names."""
    distance = FARTHEST * max(abs(down), abs(right)) ** 2 * stride
    scale = distance / max(abs(down) + abs(right), 1e-12)
    return down * scale, right * scale


@formula
def towards(rows: float, cols: float, stride: float) -> tuple[float, float]:
    """The action that names this offset, or the farthest place in its direction."""
    larger = math.sqrt(min((abs(rows) + abs(cols)) / (FARTHEST * stride), 1.0))
    scale = larger / max(abs(rows), abs(cols), 1e-12)
    return rows * scale, cols * scale


@formula
def rise_of(height: float, layers: int) -> int:
    beyond = (abs(height) - LEVEL) / (1 - LEVEL)
    return int(math.copysign(1 + int(beyond * (layers - 1)), height)) if beyond >= 0 else 0


@formula
def height_towards(rise: float, layers: int) -> float:
    """The third part of the action that climbs so many layers."""
    beyond = min((abs(rise) - 0.5) / max(layers - 1, 1), 1.0)
    return math.copysign(LEVEL + (1 - LEVEL) * beyond, rise) if beyond > 0 else 0.9 * rise


@cache
def ring(axes: int) -> np.ndarray:
    """The waypoint action that each action of the discrete form stands for.

    Action k + DIRECTIONS × j heads k sixteenths of a turn clockwise from the right. j is the place
    in RING_STRIDES, and in a volume 3 climbs a layer and 4 descends, on the shortest stride.
    """
    angles = np.arange(DIRECTIONS) * math.tau / DIRECTIONS
    headings = np.column_stack([np.sin(angles), np.cos(angles)])
    headings /= np.abs(headings).sum(1, keepdims=True)
    hops = [(strides, 0.0) for strides in RING_STRIDES]
    hops += [(RING_STRIDES[0], height) for height in (LEVEL, -LEVEL)] * (axes - 2)
    actions = [(*towards(far * r, far * c, 1.0), up) for far, up in hops for r, c in headings]
    return np.array(actions, np.float32)[:, :axes]


def waypoint_action(survey: Survey, cell: Any, actions: str = "waypoints") -> Any:
    """The action that names this [row, col] or [layer, row, col], or heads for it if it is far.

    With `actions="ring"`, it is the nearest of that form's.
    """
    *layers, rows, cols = survey.site.shape
    *rise, down, right = np.subtract(cell, survey.position).tolist()
    left, hover = survey.range_left_m / survey.cell_m, survey.rules.sample_cost_m / survey.cell_m
    stride = stride_of(left, survey.samples_left, hover, rows + cols)
    action = np.array([*towards(down, right, stride), *map(height_towards, rise, layers)], "f4")
    if actions == "ring":
        return int(np.square(ring(len(action)) - action).sum(1).argmin())
    return action
