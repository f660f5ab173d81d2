"""Taking samples. Motion says where, and only `read_signal` meets the true map.

A reading is the map's value with these errors in turn, each drawn anew:

1. `position_error_m` takes the reading from a cell near the reported one. The offset is Gaussian
   along each axis, within the layer, and among the cells where a flight may start. So a reading
   never comes from inside a building.
2. `rician_k_db` adds Rician fading with that K factor. 10 is a clear line of sight, and −30 is
   nearly Rayleigh. The mean power stays, so the mean in dB falls by up to 2.5 dB.
3. `noise_db` adds Gaussian noise.
4. `clip_readings=True` clips to [0, 1], as the paper does, which raises the mean of readings near
   the floor. With False, the estimator, `survey.values`, `rss_dbm` and rollouts get readings as far
   as −0.5 and 1.5. Observations always show them clipped.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.flight.rng import below, normal
from uavradio_env.flight.rules import READING_LIMITS
from uavradio_env.flight.state import NOISE, Flight, Grid, Grids, State, Uav, has_layers, write_cell

DISPLACEMENTS = 100  # drawn in search of a free cell, before the reported one is read


@inlined
def _filter_bit(cell: tuple[int, int, int]) -> tuple[int, int]:
    """A cell's byte and bit in `taken_bits`."""
    return divmod((cell[1] * 23 + cell[2] * 7 + cell[0] * 101) & 255, 8)


@inlined
def has_readings(grids: Grids, flight: Flight, row: int, col: int) -> bool:
    return not (flight.is_measured and math.isnan(grids.readings[flight.entry, row, col, 0]))


@inlined
def is_spent(state: State, grids: Grids, env: int, cell: tuple[int, int, int]) -> bool:
    """Whether this [layer, row, col] has nothing new: the team has read it, or no one can."""
    flight: Flight = state.flights[env]
    cells, row, col, found = state.cells[env], np.int16(cell[1]), np.int16(cell[2]), False
    first = np.int16(cell[0]) if has_layers(state) else row
    byte, bit = _filter_bit(cell)
    for index in range(flight.taken if flight.taken_bits[byte] >> bit & 1 else 0):
        found |= (cells[index, 0] == first) & (cells[index, -2] == row) & (cells[index, -1] == col)
    return found or not has_readings(grids, flight, cell[1], cell[2])


@inlined
def take_sample(state: State, grids: Grids, env: int, number: int) -> bool:
    """Spend one on the UAV's cell, unless that has nothing new."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    cell = int(uav.layer), uav.row, uav.col
    found = is_spent(state, grids, env, cell)
    if not found:
        new, (byte, bit) = np.uintp(flight.taken), _filter_bit(cell)
        write_cell(uav, state.cells[env, new])
        state.takers[env, new] = number
        flight.taken_bits[byte] |= 1 << bit
        flight.taken += 1
        uav.samples_left -= 1
        uav.sampled = True
    return not found


@inlined
def read_signal(state: State, grids: Grids, env: int) -> None:
    """Give the new samples their values. `rss` is observed, so it always lies in [0, 1]."""
    flight: Flight = state.flights[env]
    grid: Grid = grids.sizes[flight.entry]
    for index in range(flight.sensed, flight.taken):
        row, col = state.cells[env, index, -2], state.cells[env, index, -1]
        layer = np.uintp(state.cells[env, index, 0] if has_layers(state) else 0)
        uav: Uav = state.uavs[env, state.takers[env, index]]
        if flight.is_exact and not flight.is_measured:
            state.values[env, index] = uav.rss = grids.signal[flight.entry, layer, row, col]
        else:
            value = _reading(flight, grids, layer, row, col, state.rng_states[env, NOISE])
            state.values[env, index], uav.rss = value, min(max(value, 0.0), 1.0)
        uav.rss_dbm = grid.floor_dbm + grid.span_db * state.values[env, index]
    flight.sensed = flight.taken


@in_place
def _reading(
    flight: Flight,
    grids: Grids,
    layer: np.uintp,
    row: int,
    col: int,
    rng_state: np.ndarray,
) -> float:
    """signal[a free cell nearby] + (10 log10 |h|² + N(0, noise_db)) / span_db.

    h is Rician, with a mean power of 1. With noise alone, clipped, this is the paper's equation 1.
    On a measured map, one of the cell's own readings takes the signal's place.
    """
    grid: Grid = grids.sizes[flight.entry]
    free, spread = grids.starts[flight.site, layer], flight.position_error_m / grid.cell_m
    for _ in range(DISPLACEMENTS if spread > 0 else 0):
        r, c = row + round(spread * normal(rng_state)), col + round(spread * normal(rng_state))
        is_free = 0 <= r < grid.rows and 0 <= c < grid.cols and free[r, c] > 0
        if is_free and has_readings(grids, flight, r, c):
            row, col = r, c
            break
    value = float(np.float64(grids.signal[flight.entry, layer, row, col]))
    if flight.is_measured:
        own, count = grids.readings[flight.entry, row, col], 0
        for reading in own:
            count += not math.isnan(reading)
        value = float(np.float64(own[below(rng_state, count)]))
    if flight.scattered_share > 0:
        direct, each = math.sqrt(1 - flight.scattered_share), math.sqrt(flight.scattered_share / 2)
        power = (direct + each * normal(rng_state)) ** 2 + (each * normal(rng_state)) ** 2
        value += 10 * math.log10(power) / grid.span_db
    if flight.noise_db > 0:
        value += normal(rng_state) * flight.noise_db / grid.span_db
    low, high = (0.0, 1.0) if flight.clip_readings else READING_LIMITS
    return min(max(value, low), high)
