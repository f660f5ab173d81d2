"""Where a flight may begin, and beginning it."""

import numpy as np

from uavradio_env.compiled.jit import in_place, kernel
from uavradio_env.flight.actions import NO_HEADING
from uavradio_env.flight.rng import below, bits, uniform
from uavradio_env.flight.separation import is_separated
from uavradio_env.flight.state import (
    EPISODES,
    NOISE,
    START,
    Arrays,
    Flight,
    Grids,
    State,
    Uav,
    centre,
    has_layers,
    write_cell,
)
from uavradio_env.flight.stepping import end_step
from uavradio_env.maps.radio_map import RadioMap

DRAWN = np.empty((0, 0, 2), np.int64)  # in place of the starts
ATTEMPTS = 1000


def start_regions(
    radio_map: RadioMap, samples: int, obstacles: np.ndarray | None = None
) -> np.ndarray:
    """uint8: a number for each connected free region that is large enough for the samples, and
    elsewhere 0. After 255 the numbers begin again.
    """
    from scipy import ndimage  # a quarter of a second that `import uavradio_env` need not spend

    is_free = ~(radio_map.obstacles if obstacles is None else obstacles)
    regions, _ = ndimage.label(is_free, output=np.intp)  # as bincount and take want
    readable = radio_map.readable
    sizes = np.bincount(regions.ravel(), None if readable is None else readable.ravel()).astype(int)
    sizes[0] = 0
    if sizes.max() < max(samples, 2):
        raise ValueError(
            f"The largest connected free region of {radio_map!r} has {sizes.max()} cells "
            f"to read, which is too few for a flight of {samples} samples."
        )
    is_large = sizes >= max(samples, 2)
    return (is_large * ((is_large.cumsum() - 1) % 255 + 1)).astype(np.uint8).take(regions)


@kernel
def draw_start(allowed: np.ndarray, rng_state: np.ndarray) -> tuple[int, int]:
    while True:
        row, col = below(rng_state, allowed.shape[0]), below(rng_state, allowed.shape[1])
        if allowed[row, col]:
            return row, col


@kernel
def draw_maps(rng_states: np.ndarray, envs: np.ndarray, maps: int) -> np.ndarray:
    """Seed a new episode in each of these environments, and choose its map."""
    indices = np.empty(len(envs), np.int64)
    for place, env in enumerate(envs):
        rng_states[env, START, 0] = bits(rng_states[env, EPISODES])
        rng_states[env, NOISE, 0] = bits(rng_states[env, EPISODES])
        indices[place] = below(rng_states[env, START], maps)
    return indices


@in_place
def take_off(
    arrays: Arrays,
    maps: Arrays,
    envs: np.ndarray,
    indices: np.ndarray,
    entries: np.ndarray,
    starts: np.ndarray,
    margin: float,
) -> bool:
    """Begin episodes on these maps, from these (uavs, axes) starts. False if a team finds no room.

    `margin` is added to the separation, in cells.
    """
    state, grids = State(*arrays), Grids(*maps)
    for place, env in enumerate(envs):
        flight: Flight = state.flights[env]
        grid, team, rng_state = (
            grids.sizes[entries[place]],
            state.uavs[env],
            state.rng_states[env, START],
        )
        flight.entry, flight.site = entries[place], grid.site
        flight.is_measured = grid.is_measured
        flight.layers, flight.rows, flight.cols = grid.layers, grid.rows, grid.cols
        flight.cell_m, low, high = grid.cell_m, flight.range_bounds_m[0], flight.range_bounds_m[1]
        flight.range_m = low + (high - low) * uniform(rng_state) or flight.auto_cells * grid.cell_m
        flight.separation = flight.separation_m / grid.cell_m + margin * (flight.separation_m > 0)
        flight.steps = flight.taken = flight.sensed = 0
        flight.taken_bits[:] = 0
        allowed = grids.starts[flight.site, grid.start_layer, : grid.rows, : grid.cols]
        for number in range(len(team)):
            uav: Uav = team[number]
            for _ in range(ATTEMPTS):
                uav.layer = grid.start_layer
                if len(starts):
                    uav.layer = starts[place, number, 0] if has_layers(state) else 0
                    uav.row, uav.col = starts[place, number, -2], starts[place, number, -1]
                else:
                    uav.row, uav.col = draw_start(allowed, rng_state)
                uav.place = uav.home = uav.claim_from = uav.claim_to = centre(uav.row, uav.col)
                uav.altitude_m = grids.altitudes_m[flight.site, uav.layer]
                uav.home_layer, uav.home_m, uav.claim_from_m = (
                    uav.layer,
                    uav.altitude_m,
                    uav.altitude_m,
                )
                span = (uav.home_m, uav.home_m)
                if not number or is_separated(
                    flight, team[:number], number, uav.home, uav.home, span
                ):
                    break
            else:
                return False
            uav.map_index, uav.range_left_m = indices[place], flight.range_m
            uav.rss, uav.rss_dbm, uav.since_reading_s = 0.0, grid.floor_dbm, np.inf
            uav.sampled = uav.collided = uav.yielded = uav.landed = uav.active = False
            uav.is_home = False
            uav.heading, uav.samples_left = NO_HEADING, state.values.shape[1] // len(team)
            uav.legs, uav.flown_m, uav.extra_s, uav.velocity = 0, 0.0, 0.0, 0j
            write_cell(uav, state.waypoints[env, number, 0])
    end_step(state, grids, envs)
    return True
