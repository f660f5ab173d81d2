"""The observation "features": one flat vector, `Box(-3, 3, (56,))`, or (60,) in a volume.

It is built from the survey, the estimate's posterior over the transmitter, and the objective's
`risk`, which says where the error is expected. So it serves any objective and any estimator. A
chance or a risk that the estimator cannot give is spread evenly. Nothing here is given the true
signal.

A length of x cells is given as log(8 x / the map's longer side + 0.1). A place takes three entries:
the waypoint action that heads for it, and its distance as such a length. A place that does not
exist is three zeros. This module names each index:

- 0 and 1, `POSITION`: the row and the column, from −2 to 2 across the map.
- 2 and 3, `SAMPLES_LEFT` and `RANGE_LEFT`: from 2 at the start to −2 when spent.
- 4, `STRIDE`: the length of a stride.
- 5 and 6, `LATEST` and `STRONGEST`: 5 × the reading − 2, for the UAV's latest and the team's
  strongest. Both are 0 before the first reading.
- 7, `CHANGE`: 5 × the rise from the UAV's previous reading to its latest.
- 8 to 10, `TO_TRANSMITTER`: the estimated transmitter.
- 11 to 13, `TO_CHANCE`: the place where the transmitter is likeliest, weighed by how near,
  reachable and far from earlier readings it is.
- 14 to 16, `TO_RISK`: the same for the risk.
- 17 to 19, `TO_STRONGEST`: the strongest reading.
- 20 to 22, `TO_PREVIOUS`: the UAV's reading before its latest.
- 23 to 25, `TO_HOME`: its home, with `return_home`.
- 26 to 28, `TO_TEAMMATE`: the nearest teammate.
- 29, `SPREAD`: the expected length from the estimated transmitter to the true one, on a grid of 16
  × 16 blocks.
- 30, `EXPECTED`: log(the error that the estimate expects × the objective's `reward_scale` / 3), or
  0 if it expects none.
- 31, `WAY_HOME`: twice the share of the range left that the way home needs.
- 32 to 39, `CHANCE_AHEAD`: for eight directions clockwise from the right, 4 × the root of the
  transmitter's chance round the place 1.5 strides ahead.
- 40 to 47, `RISK_AHEAD`: the same for the share of the risk.
- 48 to 55, `GAP_AHEAD`: how much nearer to the risk a reading 0.8 strides ahead would lie than the
  last 128 readings do, against the mean of the eight.
- 56, `LAYER`: from −1 at the lowest layer to 1 at the highest.
- 57 and 58, `UP_TO_TRANSMITTER` and `UP_TO_RISK`: the third part of the action that leads to that
  layer.
- 59, `CLIMB_COST`: 10 × the share of the range left that one layer's climb takes.
"""

import math

import numpy as np
from gymnasium import spaces

from uavradio_env.compiled.formulas import ONE, ZERO, at_least, at_most, f32
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.envs.reading_features import READING_SIZE, fill_readings
from uavradio_env.flight.homing import cell_of, cost_home
from uavradio_env.flight.places import height_towards, stride_in, towards
from uavradio_env.flight.state import Arrays, Flight, Grids, State, Uav, has_layers
from uavradio_env.objectives.objective import Objective
from uavradio_env.objectives.outlook import BLOCKS, CHANCE, RISK, Outlook

LIMIT = 3.0
POSITION, SAMPLES_LEFT, RANGE_LEFT, STRIDE, LATEST, STRONGEST, CHANGE = 0, 2, 3, 4, 5, 6, 7
# Each of these places has its action (down, right), and then the logarithm of its distance.
TO_TRANSMITTER, TO_CHANCE, TO_RISK, TO_STRONGEST, TO_PREVIOUS, TO_HOME, TO_TEAMMATE = range(
    8, 29, 3
)
SPREAD, EXPECTED, WAY_HOME = 29, 30, 31
# Each of these has an entry for each of the DIRECTIONS, clockwise from the right.
DIRECTIONS = 8
CHANCE_AHEAD, RISK_AHEAD, GAP_AHEAD, SIZE = range(32, 64, DIRECTIONS)
LAYER, UP_TO_TRANSMITTER, UP_TO_RISK, CLIMB_COST, VOLUME_SIZE = range(SIZE, SIZE + 5)

LATEST_SAMPLES = 128  # earlier ones leave no mark on the gaps
BLUR = np.exp(-np.square(np.subtract.outer(*[range(BLOCKS)] * 2)) / (2 * 1.5**2)).astype(f32)
_ANGLES = np.arange(DIRECTIONS) * math.tau / DIRECTIONS
HEADINGS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
MIDDLES = ((np.indices((BLOCKS, BLOCKS)).reshape(2, -1) + 0.5) / BLOCKS).astype(f32)


def feature_space(axes: int, objective: Objective) -> spaces.Box:
    return spaces.Box(-LIMIT, LIMIT, (_size(axes, objective),), np.float32)


def _size(axes: int, objective: Objective) -> int:
    return (VOLUME_SIZE if axes == 3 else SIZE) + READING_SIZE * objective.has_flight_error


def features(state: State, outlook: Outlook, grids: Grids) -> np.ndarray:
    """A row for each UAV, in the order [env, uav]."""
    rows = np.zeros((state.uavs.size, _size(state.cells.shape[2], outlook.objective)), f32)
    known = outlook.blocks, outlook.transmitters, outlook.risk_layers, outlook.expected
    in_threads(
        _fill,
        len(rows) // 24,
        tuple(state),
        *known,
        outlook.scale,
        grids.starts,
        grids.altitudes_m,
        rows,
    )
    return rows


@kernel
def _fill(
    counter: np.ndarray,
    arrays: Arrays,
    blocks: np.ndarray,
    transmitters: np.ndarray,
    risk_layers: np.ndarray,
    expected: np.ndarray,
    scale: float,
    regions: np.ndarray,
    altitudes_m: np.ndarray,
    rows: np.ndarray,
) -> None:
    state, scratch = State(*arrays), np.empty((5, BLOCKS**2), f32)
    for index in jobs(counter, len(rows)):
        env, number = divmod(index, state.uavs.shape[1])
        flight: Flight = state.flights[env]
        uav: Uav = state.uavs[env, number]
        row, (down, right, metres) = rows[index], transmitters[env]
        stride = stride_in(uav, flight)
        _budgets(row, state, env, number, stride)
        _readings(row, state, env, number, stride)
        _point(row, TO_TRANSMITTER, down - uav.row, right - uav.col, stride, flight)
        if expected[env] > 0:
            row[EXPECTED] = math.log(expected[env] * scale / 3)
        _survey_blocks(scratch, state, env, number, regions[flight.site, uav.layer])
        _surroundings(row, flight, stride, blocks[env], (down - uav.row, right - uav.col), scratch)
        if len(row) > VOLUME_SIZE:
            fill_readings(row[-READING_SIZE:], state, env, number)
        if has_layers(state):
            layers_m = altitudes_m[flight.site, : flight.layers]
            row[LAYER] = 2 * (uav.layer + 0.5) / flight.layers - 1
            rise = np.abs(layers_m - metres).argmin() - uav.layer if math.isfinite(down) else 0
            row[UP_TO_TRANSMITTER] = height_towards(rise, flight.layers)
            row[UP_TO_RISK] = height_towards(risk_layers[env] - uav.layer, flight.layers)
            climb_m = (uav.next_altitudes_m[0] - uav.altitude_m) * flight.climb_cost
            row[CLIMB_COST] = 10 * climb_m / (uav.range_left_m + flight.cell_m)
        for column in range(len(row)):
            row[column] = 0 if math.isnan(row[column]) else row[column]  # nothing was estimated
            row[column] = min(max(row[column], -LIMIT), LIMIT)


@inlined
def _point(
    row: np.ndarray, at: int, down: float, right: float, stride: float, flight: Flight
) -> None:
    row[at], row[at + 1] = towards(down, right, stride)
    row[at + 2] = _log_length(math.hypot(down, right), flight)


@inlined
def _log_length(cells: float, flight: Flight) -> float:
    """0 for about an eighth of the map's longer side."""
    return math.log(8 * cells / max(flight.rows, flight.cols) + 0.1)


@inlined
def _budgets(row: np.ndarray, state: State, env: int, number: int, stride: float) -> None:
    """Where the UAV is, what it has left, and where its home and its nearest teammate are."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    row[POSITION] = 4 * (uav.row + 0.5) / flight.rows - 2
    row[POSITION + 1] = 4 * (uav.col + 0.5) / flight.cols - 2
    row[SAMPLES_LEFT] = 4 * uav.samples_left * state.uavs.shape[1] / state.values.shape[1] - 2
    row[RANGE_LEFT] = 4 * uav.range_left_m / flight.range_m - 2
    row[STRIDE] = _log_length(stride, flight)
    if flight.return_home:
        home = uav.home - complex(uav.row + 0.5, uav.col + 0.5)
        _point(row, TO_HOME, home.real, home.imag, stride, flight)
        cells = cost_home(state.cost_to_go[env, number], cell_of(uav), -1, 0.0)
        row[WAY_HOME] = 2 * cells / (uav.range_left_m / flight.cell_m + 1)
    least = math.inf
    for other, mate in enumerate(state.uavs[env]):
        down, right = mate.row - uav.row, mate.col - uav.col
        if other != number and math.hypot(down, right) < least:
            least = math.hypot(down, right)
            _point(row, TO_TEAMMATE, down, right, stride, flight)


@inlined
def _readings(row: np.ndarray, state: State, env: int, number: int, stride: float) -> None:
    """The team's strongest reading, and the UAV's own last two."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    cells, values, strongest, latest, previous = state.cells[env], state.values[env], -1, -1, -1
    for index in range(flight.taken):
        if strongest < 0 or values[index] > values[strongest]:
            strongest = index
        if state.takers[env, index] == number:
            previous, latest = latest, index
    for at, index in ((TO_STRONGEST, strongest), (TO_PREVIOUS, previous)):
        if index >= 0:
            _point(row, at, cells[index, -2] - uav.row, cells[index, -1] - uav.col, stride, flight)
    row[LATEST] = 5 * values[latest] - 2 if latest >= 0 else 0
    row[STRONGEST] = 5 * values[strongest] - 2 if strongest >= 0 else 0
    row[CHANGE] = 5 * (values[latest] - values[previous]) if previous >= 0 else 0


@inlined
def _survey_blocks(
    scratch: np.ndarray, state: State, env: int, number: int, regions: np.ndarray
) -> None:
    """For each block: the rows and the columns to it from the UAV, the cells from it to the nearest
    sample, and the share of it that the UAV can reach.
    """
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    downs, rights, gaps, opens, apart = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for block in range(BLOCKS**2):
        downs[block] = MIDDLES[0, block] * f32(flight.rows) - f32(uav.row + 0.5)
        rights[block] = MIDDLES[1, block] * f32(flight.cols) - f32(uav.col + 0.5)
    gaps[:], opens[:], own = max(flight.rows, flight.cols) / 2, 0, regions[uav.row, uav.col]
    for index in range(max(flight.taken - LATEST_SAMPLES, 0), flight.taken):
        cell = state.cells[env, index]
        _distances(apart, downs, rights, cell[-2] - uav.row, cell[-1] - uav.col)
        for block in range(BLOCKS**2):
            gaps[block] = at_most(gaps[block], apart[block]) + ZERO
    for r in range(2 * BLOCKS):  # four probes in each block
        line = regions[np.uintp((2 * r + 1) * flight.rows // (4 * BLOCKS))]
        for c in range(2 * BLOCKS):
            is_open = line[np.uintp((2 * c + 1) * flight.cols // (4 * BLOCKS))] == own
            opens[r // 2 * BLOCKS + c // 2] += f32(0.25) * f32(is_open)


@inlined
def _surroundings(
    row: np.ndarray,
    flight: Flight,
    stride: float,
    blocks: np.ndarray,
    transmitter: tuple[float, float],
    scratch: np.ndarray,
) -> None:
    """The entries that are sums over the blocks. Lengths are in cells, from the UAV."""
    downs, rights, gaps, opens, terms = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    chances, risks, side = (
        blocks[CHANCE].ravel(),
        blocks[RISK].ravel(),
        max(flight.rows, flight.cols),
    )
    hop = max(stride, side / BLOCKS)
    _distances(terms, downs, rights, *transmitter)
    row[SPREAD] = _log_length(np.dot(chances, terms), flight)

    for block in range(BLOCKS**2):  # how open, new and near each one is
        way = (abs(downs[block]) + abs(rights[block])) * f32(0.25 / hop)
        terms[block] = opens[block] * at_most(gaps[block] * f32(8 / side), ONE) / (ONE + way)
    for at, part in ((TO_CHANCE, CHANCE), (TO_RISK, RISK)):
        best = (((BLUR @ blocks[part] @ BLUR).ravel() + f32(1e-3)) * terms).argmax()
        _point(row, at, downs[best], rights[best], stride, flight)

    for way in range(DIRECTIONS):
        down, right = hop * HEADINGS[way, 0], hop * HEADINGS[way, 1]
        _distances(terms, downs, rights, 1.5 * down, 1.5 * right)
        for block in range(BLOCKS**2):
            terms[block] = at_least(ONE - terms[block] * f32(1 / (1.5 * hop)), ZERO)
        row[CHANCE_AHEAD + way] = 4 * math.sqrt(np.dot(chances, terms))
        row[RISK_AHEAD + way] = 4 * math.sqrt(np.dot(risks, terms))
        _distances(terms, downs, rights, 0.8 * down, 0.8 * right)
        for block in range(BLOCKS**2):
            terms[block] = at_least(gaps[block] - terms[block], ZERO) * opens[block]
        row[GAP_AHEAD + way] = np.dot(risks, terms)
    gains = row[GAP_AHEAD:SIZE]
    gains[:] = 2 * (gains - gains.mean()) / (gains.max() + 1e-6)


@inlined
def _distances(out: np.ndarray, downs: np.ndarray, rights: np.ndarray, r: float, c: float) -> None:
    for block in range(BLOCKS**2):
        out[block] = np.sqrt((downs[block] - f32(r)) ** 2 + (rights[block] - f32(c)) ** 2)
