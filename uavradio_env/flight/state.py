"""The state of a batch of flights, as arrays that compiled code steps. It knows of no reward.

`Uav`, `Flight` and `Grid` type the records of those arrays, and give their dtypes. A map is a
volume of one layer, at altitude 0. Only its lists of cells leave the layer out.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from uavradio_env.compiled.jit import inlined
from uavradio_env.flight.rules import Rules

Int32 = Annotated[int, np.int32]  # a batch steps faster if what it uses lies in few cache lines


class Uav:
    """A place or a velocity is the complex number row + col j, in cells. Cell 0 spans 0 to 1."""

    # What `info` reports, in this order.
    row: int
    col: int
    rss_dbm: float
    sampled: bool
    collided: bool
    samples_left: int
    range_left_m: float
    map_index: int

    landed: bool  # its samples or its range are spent
    is_home: bool  # and it has flown home, where it is on the ground
    active: bool  # it takes part in this step
    yielded: bool  # a teammate changed its course in this step
    free_distance: Annotated[np.ndarray, (np.uint8, 6)]  # cells, in each direction
    layer: Annotated[int, np.int16]
    rss: Annotated[float, np.float32]
    heading: Int32
    legs: Int32
    flown_m: float
    home: complex
    claim_from: complex  # the stretch from which its teammates keep their distance
    claim_to: complex

    # For a point mass, whose time is in ticks.
    place: complex
    velocity: complex
    since_reading_s: float
    range_before_m: float

    # In a volume. `info` reports the first four, `VOLUME_FIELDS`.
    altitude_m: float
    time_s: float
    energy_j: float
    energy_left_j: float
    extra_s: float  # the time, less what the range spent would take in level flight
    next_altitudes_m: Annotated[np.ndarray, (float, 2)]  # above and below, or else its own
    home_layer: int
    home_m: float  # the altitudes of `home` and `claim_from`
    claim_from_m: float


class Flight:
    """One environment's episode."""

    over: bool
    return_home: bool
    is_exact: bool
    clip_readings: bool
    is_measured: bool  # its map has `readings`
    entry: Int32  # of its map in `Grids`
    site: Int32  # and of the map's buildings
    taken: Int32  # samples, by the whole team
    sensed: Int32  # how many of them have their value
    rows: Int32
    cols: Int32
    steps: int
    taken_bits: Annotated[np.ndarray, (np.uint8, 32)]  # a Bloom filter of the samples' cells
    cell_m: float
    longest_leg_m: float  # this, and all else that `Rules` has, is from there
    turn_cost_m: float
    sample_cost_m: float
    noise_db: float
    speed_m_s: float
    acceleration_m_s2: float
    sensor_hz: float  # 0 for once a step
    separation_m: float
    separation: float  # in cells
    range_bounds_m: Annotated[np.ndarray, (float, 2)]
    auto_cells: int  # the range where those bounds are 0
    range_m: float  # as drawn
    scattered_share: Annotated[float, np.float32]
    position_error_m: Annotated[float, np.float32]
    layers: int
    climb_m_s: float
    hover_s: float
    level_j_m: float
    climb_cost: float  # metres of range, for a metre
    descent_cost: float


class Grid:
    """A map's size and scale."""

    site: int
    start_layer: int  # the lowest on which a flight may begin
    layers: int
    rows: int
    cols: int
    cell_m: float
    floor_dbm: float
    span_db: float
    is_measured: bool


def _dtype(record: type) -> np.dtype[Any]:
    hints = record.__annotations__.items()
    layout = [(name, getattr(hint, "__metadata__", [hint])[0]) for name, hint in hints]
    return np.dtype(layout, align=True)


UAV, FLIGHT, GRID = _dtype(Uav), _dtype(Flight), _dtype(Grid)
VOLUME_FIELDS = ("altitude_m", "time_s", "energy_j", "energy_left_j")

# Each environment has three random streams. The first seeds the other two at every start, so an
# episode depends on how many came before it, but not on what happened in them.
EPISODES, START, NOISE = range(3)


class State(NamedTuple):
    flights: np.ndarray  # FLIGHT [env]
    uavs: np.ndarray  # UAV [env, uav]
    waypoints: np.ndarray  # int16 [env, uav, leg, axis]: the start, and the end of each leg
    cost_to_go: np.ndarray  # [env, uav, layer, row, col, direction]: see `homing`
    cells: np.ndarray  # int16 [env, sample, axis]: where the team's samples were taken, in order
    takers: np.ndarray  # uint8 [env, sample]: by which UAV
    values: np.ndarray  # float32 [env, sample]: what they read, on the map's scale
    rng_states: np.ndarray  # uint64 [env, stream, 1]
    queue: np.ndarray  # uint32 [env]: scratch, to list environments without a branch on each

    @classmethod
    def empty(cls, envs: int, rules: Rules, axes: int = 2) -> "State":
        """A cell has 2 `axes` on a map, and 3 in a volume."""
        team, samples = (envs, rules.uavs), (envs, rules.uavs * rules.samples)
        state = cls(
            np.zeros(envs, FLIGHT),
            np.zeros(team, UAV),
            np.zeros((*team, 1, axes), np.int16),
            np.zeros((*team, 1, 1, 1, 1)),
            np.zeros((*samples, axes), np.int16),
            np.zeros(samples, np.uint8),
            np.zeros(samples, np.float32),
            np.zeros((envs, 3, 1), np.uint64),
            np.zeros(envs, np.uint32),
        )
        state.flights["entry"] = -1
        state.set_rules(slice(None), rules)
        return state

    def set_rules(self, envs: int | slice, rules: Rules) -> None:
        self.flights["range_bounds_m"][envs] = rules.range_bounds_m()
        for name in Flight.__annotations__.keys() & set(dir(rules)) - {"range_m", "range_bounds_m"}:
            self.flights[name][envs] = getattr(rules, name) or 0
        level_j_m, climb_j_m, descent_j_m, _ = rules.costs
        self.flights["level_j_m"][envs] = level_j_m
        self.flights["climb_cost"][envs] = climb_j_m / level_j_m
        self.flights["descent_cost"][envs] = descent_j_m / level_j_m


class Grids(NamedTuple):
    """The maps in use, padded to one size. Only the sensor reads `signal` and `readings`."""

    sizes: np.ndarray  # GRID [entry]
    free_distance: np.ndarray  # uint8 [site, layer, row, col, direction], of 4 or 6
    starts: np.ndarray  # uint8 [site, layer, row, col], as `start_regions` numbers them
    signal: np.ndarray  # float32 [entry, layer, row, col]
    altitudes_m: np.ndarray  # [site, layer]
    readings: np.ndarray  # float32 [entry, row, col, reading]: a measured map's, and then NaN


# Either of those as a plain tuple, which numba takes 2 µs sooner: a fifth of a single step.
Arrays = tuple[np.ndarray, ...]


@inlined
def centre(row: int, col: int) -> complex:
    return complex(row + 0.5, col + 0.5)


@inlined
def add_waypoint(uav: Uav, waypoints: np.ndarray) -> None:
    uav.legs += 1
    write_cell(uav, waypoints[np.uintp(uav.legs)])


@inlined
def write_cell(uav: Uav, cell: np.ndarray) -> None:
    cell[0] = uav.layer  # on a map, the row takes its place
    cell[np.uintp(len(cell) - 2)], cell[np.uintp(len(cell) - 1)] = uav.row, uav.col


@inlined
def has_layers(state: State) -> bool:
    return state.cells.shape[2] == 3
