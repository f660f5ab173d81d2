"""Taking samples. Motion says where, and only `read_signal` meets the true map."""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.flight.rng import normal
from uavradio_env.flight.rules import READING_LIMITS
from uavradio_env.flight.state import NOISE, Flight, Grid, Grids, State, Uav, has_layers, write_cell

DISPLACEMENTS = 100  # drawn in search of a free cell, before the reported one is read


@inlined
def _filter_bit(cell: tuple[int, int, int]) -> tuple[int, int]:
    """A cell's byte and bit in `taken_bits`."""
    return divmod((cell[1] * 23 + cell[2] * 7 + cell[0] * 101) & 255, 8)


@inlined
def has_sample(state: State, env: int, cell: tuple[int, int, int]) -> bool:
    """Whether the team has measured this [layer, row, col]."""
    flight: Flight = state.flights[env]
    cells, row, col, found = state.cells[env], np.int16(cell[1]), np.int16(cell[2]), False
    first = np.int16(cell[0]) if has_layers(state) else row
    byte, bit = _filter_bit(cell)
    for index in range(flight.taken if flight.taken_bits[byte] >> bit & 1 else 0):
        found |= (cells[index, 0] == first) & (cells[index, -2] == row) & (cells[index, -1] == col)
    return found


@inlined
def take_sample(state: State, env: int, number: int) -> bool:
    """Spend one on the UAV's cell, unless its team already has one there."""
    flight: Flight = state.flights[env]
    uav: Uav = state.uavs[env, number]
    cell = int(uav.layer), uav.row, uav.col
    found = has_sample(state, env, cell)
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
        if flight.is_exact:
            state.values[env, index] = uav.rss = grids.signal[flight.entry, layer, row, col]
        else:
            signal, free = grids.signal[flight.entry, layer], grids.starts[flight.site, layer]
            value = _reading(flight, grid, signal, free, row, col, state.rng_states[env, NOISE])
            state.values[env, index], uav.rss = value, min(max(value, 0.0), 1.0)
        uav.rss_dbm = grid.floor_dbm + grid.span_db * state.values[env, index]
    flight.sensed = flight.taken


@in_place
def _reading(
    flight: Flight,
    grid: Grid,
    signal: np.ndarray,
    free: np.ndarray,
    row: int,
    col: int,
    rng_state: np.ndarray,
) -> float:
    """signal[a free cell nearby] + (10 log10 |h|² + N(0, noise_db)) / span_db.

    h is Rician, with a mean power of 1. With noise alone, clipped, this is the paper's equation 1.
    """
    value, spread = float(np.float64(signal[row, col])), flight.position_error_m / grid.cell_m
    for _ in range(DISPLACEMENTS if spread > 0 else 0):
        r, c = row + round(spread * normal(rng_state)), col + round(spread * normal(rng_state))
        if 0 <= r < grid.rows and 0 <= c < grid.cols and free[r, c]:
            value = float(np.float64(signal[r, c]))
            break
    if flight.scattered_share > 0:
        direct, each = math.sqrt(1 - flight.scattered_share), math.sqrt(flight.scattered_share / 2)
        power = (direct + each * normal(rng_state)) ** 2 + (each * normal(rng_state)) ** 2
        value += 10 * math.log10(power) / grid.span_db
    if flight.noise_db > 0:
        value += normal(rng_state) * flight.noise_db / grid.span_db
    low, high = (0.0, 1.0) if flight.clip_readings else READING_LIMITS
    return min(max(value, low), high)
